// What a client must be told to get from the answer that it shows to the answer as it is now. Both chat protocols
// are translations of these updates. A client that was slow, or that missed deltas, only gets fewer and larger ones.
import type { LiveReply } from '../contracts/conversation.js';
import type { Viewer } from './visible.js';
import type { ShownCall, ShownStep } from './work.js';

export type Update =
  /** `step` begins a step. `retract` empties the current one, which is then sent again as far as it still stands. */
  | { type: 'step' | 'retract'; place: number }
  | { type: 'thought' | 'text'; place: number; text: string; from?: 'person' }
  | { type: 'call' | 'approval' | 'decision' | 'result'; place: number; call: ShownCall };

/** What a client has of an answer from an earlier stream. */
export interface Held {
  steps: number;
  /** The calls that it shows without a result. */
  openCalls: readonly string[];
}

const EMPTY: ShownStep = { thought: '', calls: [], text: '' };

/** Remembers what one client has been sent of one answer. */
export class Updater {
  /** The `seq` of the live reply that the current step shows, if it shows one. */
  private liveSeq: number | undefined;
  private place = -1;
  private thought = '';
  private text = '';
  private from: 'person' | undefined;
  /** The current step's calls, as they were when they were last sent. */
  private calls: ShownCall[] = [];
  /** The same, for the calls of earlier steps that had no result. */
  private earlier: { place: number; sent: ShownCall }[] = [];

  constructor(private held?: Held) {}

  /**
   * The update for a live reply that only adds to the current step, at a cost that does not grow with the reply.
   * Undefined if the step is not the reply as it was before.
   */
  append(live: LiveReply, { reasoning }: Viewer): Update[] | undefined {
    const { added } = live;
    if (added?.kind === 'thought' && !reasoning) return [];
    if (!added || this.liveSeq !== live.seq || (added.kind === 'thought' && this.text)) return undefined;
    const { kind: type, text } = added;
    if (this[type].length + text.length !== live[type].length) return undefined;
    this[type] = live[type];
    return text ? [{ type, place: this.place, text }] : [];
  }

  *updates(steps: readonly ShownStep[]): Generator<Update> {
    this.liveSeq = steps.at(-1)?.liveSeq;
    const isResumed = this.held !== undefined;
    if (this.held) this.resume(this.held, steps);
    if (isResumed || !this.goesOnIn(steps[this.place] ?? EMPTY)) {
      this.clear();
      yield { type: 'retract', place: this.place };
    }
    for (const { place, sent } of this.earlier) {
      yield* progress(place, sent, steps[place]?.calls.find(({ id }) => id === sent.id) ?? sent);
    }
    this.earlier = this.earlier.filter(({ sent }) => !sent.result);
    yield* this.extend(steps[this.place] ?? EMPTY);
    while (this.place < steps.length - 1) {
      for (const sent of this.calls) if (!sent.result) this.earlier.push({ place: this.place, sent });
      this.clear();
      yield { type: 'step', place: ++this.place };
      yield* this.extend(steps[this.place] ?? EMPTY);
    }
  }

  /** The client's last step is sent again, since nothing says how much of it has arrived. */
  private resume(held: Held, steps: readonly ShownStep[]): void {
    this.held = undefined;
    this.place = Math.min(held.steps, steps.length + 1) - 1;
    this.earlier = steps.slice(0, Math.max(this.place, 0)).flatMap(({ calls }, place) => {
      const open = calls.filter(({ id }) => held.openCalls.includes(id));
      return open.map(({ id, tool, args }) => ({ place, sent: { id, tool, args } }));
    });
  }

  private clear(): void {
    this.thought = '';
    this.text = '';
    this.calls = [];
  }

  /** Whether the step only adds to what has been sent of it. */
  private goesOnIn({ thought, calls, text, message }: ShownStep): boolean {
    return (
      (!this.text || this.from === message?.from) &&
      (this.text ? thought === this.thought : thought.startsWith(this.thought)) &&
      (this.calls.length > 0 ? text === this.text : text.startsWith(this.text)) &&
      this.calls.every((sent, place) => callGoesOn(sent, calls[place]))
    );
  }

  private *extend({ thought, calls, text, message }: ShownStep): Generator<Update> {
    const { place } = this;
    if (thought !== this.thought) yield { type: 'thought', place, text: thought.slice(this.thought.length) };
    this.thought = thought;
    this.from = message?.from;
    if (text !== this.text) yield { type: 'text', place, text: text.slice(this.text.length), from: this.from };
    this.text = text;
    for (const [index, call] of calls.entries()) {
      if (!this.calls[index]) yield { type: 'call', place, call };
      this.calls[index] ??= { id: call.id, tool: call.tool, args: call.args, pageJob: call.pageJob };
      yield* progress(place, this.calls[index], call);
    }
  }
}

function callGoesOn(sent: ShownCall, call: ShownCall | undefined): boolean {
  return call?.args === sent.args && call.pageJob === sent.pageJob && (!sent.approval || call.approval !== undefined);
}

/** Brings `sent` up to `call`. */
function* progress(place: number, sent: ShownCall, call: ShownCall): Generator<Update> {
  for (const type of ['approval', 'decision', 'result'] as const) {
    if (call[type] && call[type] !== sent[type]) yield { type, place, call };
  }
  Object.assign(sent, call);
}
