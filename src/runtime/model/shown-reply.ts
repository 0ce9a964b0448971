import type { EventOf } from '../../core/contracts/events.js';
import type { Run } from '../run/run.js';
import type { TextListener } from './generate.js';
import { redactedStream, type TextStream } from './redact-reply.js';

type Kind = 'text' | 'reasoning';

/** Shows one reply to whoever follows the run: piece by piece as it comes, and corrected once it is whole. */
export class ShownReply implements TextListener {
  readonly #streamed = { text: '', reasoning: '' };
  readonly #streams: Partial<Record<Kind, TextStream>> = { text: undefined, reasoning: undefined };
  /** While an answer stands, the gate decides what a further reply adds to it. */
  readonly #holdsDraft: boolean;

  constructor(private readonly run: Run) {
    this.#holdsDraft = run.state.turn.holdsDraft;
  }

  hear(kind: Kind, text: string): void {
    if (kind === 'text' && this.#holdsDraft) return;
    if (kind === 'text') this.#streams.reasoning?.flush();
    this.#streams[kind] ??= redactedStream(this.run.setup, (clean) => {
      this.#streamed[kind] += clean;
      this.run.emit({ type: 'delta', kind: kind === 'text' ? 'answer' : 'thought', text: clean });
    });
    this.#streams[kind].write(text);
  }

  /** The attempt has failed. */
  retract(): void {
    if (this.#streamed.text) this.run.emit({ type: 'retract', why: 'retry' });
  }

  /** The reply is whole, so nothing needs to be held back for redaction. */
  flush(): void {
    this.#streams.reasoning?.flush();
    this.#streams.text?.flush();
  }

  /** Text is streamed as the answer, and turns out to be a thought if calls follow it. */
  settle({
    text,
    reasoning,
    calls,
    paused,
  }: Pick<EventOf<'model_replied'>, 'text' | 'reasoning' | 'calls' | 'paused'>): void {
    const { run } = this;
    const streamed = this.#streamed;
    const kind = calls.length > 0 || paused ? 'thought' : 'answer';
    if (reasoning && !streamed.reasoning) run.emit({ type: 'delta', kind: 'thought', text: reasoning });
    const stands = kind === 'answer' && streamed.text.trim() === text.trim();
    if (streamed.text && !stands) run.emit({ type: 'retract', why: 'thought' });
    if (text && !stands && !(this.#holdsDraft && kind === 'answer')) run.emit({ type: 'delta', kind, text });
  }
}
