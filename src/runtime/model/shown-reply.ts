import type { EventOf } from '../../core/contracts/events.js';
import type { Run } from '../run/run.js';
import type { TextListener } from './generate.js';

/**
 * Shows one reply to whoever follows the run: piece by piece as it comes, and corrected once it is whole. With `redact`
 * it is shown only then, since no piece can be judged alone: a secret may be of any length.
 */
export class ShownReply implements TextListener {
  readonly #streamed = { text: '', reasoning: '' };
  /** While an answer stands, the gate decides what a further reply adds to it. */
  readonly #holdsDraft: boolean;

  constructor(private readonly run: Run) {
    this.#holdsDraft = run.state.turn.holdsDraft;
  }

  hear(kind: 'text' | 'reasoning', text: string): void {
    if (this.run.setup.redact || this.run.state.config.checksAnswers || (kind === 'text' && this.#holdsDraft)) return;
    this.#streamed[kind] += text;
    this.run.emit({ type: 'delta', kind: kind === 'text' ? 'answer' : 'thought', text });
  }

  /** The attempt has failed. */
  retract(): void {
    if (this.#streamed.text) this.run.emit({ type: 'retract', why: 'retry' });
  }

  /** Text is streamed as the answer, and turns out to be a thought if calls follow it. */
  settle({
    text,
    reasoning,
    calls,
    paused,
  }: Pick<EventOf<'model_replied'>, 'text' | 'reasoning' | 'calls' | 'paused'>): void {
    const { run } = this;
    // The gate shows the answer once it has passed.
    if (run.state.config.checksAnswers) return;
    const streamed = this.#streamed;
    const kind = calls.length > 0 || paused ? 'thought' : 'answer';
    if (reasoning && !streamed.reasoning) run.emit({ type: 'delta', kind: 'thought', text: reasoning });
    const stands = kind === 'answer' && streamed.text.trim() === text.trim();
    if (streamed.text && !stands) run.emit({ type: 'retract', why: 'thought' });
    if (text && !stands && !(this.#holdsDraft && kind === 'answer')) run.emit({ type: 'delta', kind, text });
  }
}
