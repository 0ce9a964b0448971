import { codeOf, messageOf } from '../../core/base/errors.js';
import type { ChildProgress, Delta, EventBody, RunEvent } from '../../core/contracts/events.js';
import type { FileRef, Message } from '../../core/contracts/model.js';
import type { Aborter } from '../../core/contracts/outcome.js';
import type { Store } from '../../core/contracts/store.js';
import { apply } from '../../core/log/apply.js';
import { timeLeft } from '../../core/log/budget.js';
import { withFilesStored, withoutBytes } from '../../core/log/files.js';
import { INITIAL, type State } from '../../core/log/state.js';
import { summarise } from '../../core/log/summary.js';
import { type TraceItem, toTrace } from '../../core/log/trace.js';
import { eventsAfterHalt } from '../../features/mailbox/messages.js';
import type { LedgerEntry } from '../../features/sub-agents/ledger.js';
import { startWatch, type Watch } from '../../guards/watch.js';
import type { Clock } from './clock.js';
import { FEWEST_EVENTS, foldedWith, getFoldCache, type Handover, nothingFolded } from './fold-cache.js';
import { Placeholders } from './redaction.js';
import type { Setup } from './setup.js';

/** The store refused an append, so the run must do nothing more. */
export class StoreFailure extends Error {}

/** A run, as its one writer holds it. Once it is loaded, its state changes only through `commit`. */
export class Run {
  state: State = INITIAL;
  /** It is replaced only before the first commit, to give the run the tools for its context. */
  setup: Setup;
  /** Set by `load`. */
  watch!: Watch;
  readonly placeholders = new Placeholders();
  /** They hear each event once it is stored. */
  readonly listeners: ((event: RunEvent) => unknown)[] = [];
  /** Who aborted the run, if it was aborted through the store. */
  aborter: Aborter | undefined;
  /** The calls that this writer has started, of those that are changes. */
  readonly ownChanges = new Set<string>();
  /** The signal to hand the run over, which its sub-agents heed too. */
  drain: AbortSignal | undefined;
  /** For a sub-agent's run: the run that drives it, and what the rest of the tree has changed. */
  above: { run: Run; ledger: readonly LedgerEntry[] } | undefined;
  /** By call: the sub-agents that this writer has taken up. */
  children: Map<string, Run> | undefined;
  /** The open calls that have passed the limit on calls. */
  readonly counted = new Set<string>();
  onDelta: ((delta: Delta) => void) | undefined;
  onProgress: ((progress: ChildProgress) => void) | undefined;
  /** The answer as it has been streamed so far. */
  private shown = '';
  private messages: Handover['messages'] = { list: [], upTo: undefined };
  /** The log as it was loaded, and the events that were committed since. */
  private loaded = nothingFolded();
  private readonly committed: RunEvent[] = [];
  /** The load and the commits that have not succeeded. While there is one, the guards may not match the log. */
  private unfinished = 1;

  constructor(
    readonly id: string,
    setup: Setup,
    readonly store: Store,
    readonly clock: Clock,
    readonly autoApprove: boolean,
  ) {
    this.setup = this.placeholders.track(setup);
  }

  /** Catches up with what is stored, from where this process's last writer of the run left off if it can. */
  async load(): Promise<void> {
    const { handover, events } = await getFoldCache(this.store).take(this.id, this.setup.guards);
    this.watch = handover?.watched?.watch ?? startWatch(this.setup.guards);
    if (handover) {
      this.state = handover.state;
      this.messages = handover.messages;
      this.placeholders.replay(handover);
      this.tellGuards(handover.trace ?? []);
    }
    this.replay(events);
    this.loaded = foldedWith(handover ?? this.loaded, events, this.state);
    this.unfinished--;
  }

  /** Leaves what this writer has built to the next one. Call it last, before the lock is released. */
  unload(): void {
    if (this.state.seq < FEWEST_EVENTS) return;
    // A crash may have come after the guards saw a result, and before it was stored.
    if (this.unfinished > 0 || this.state.halt?.reason.code === 'crashed') return;
    const { setup, watch, messages } = this;
    const folded = foldedWith(this.loaded, this.committed, this.state);
    const placeholders = this.placeholders.stored();
    getFoldCache(this.store).leave(this.id, {
      watched: { guards: setup.guards, watch },
      placeholders,
      messages,
      ...folded,
    });
  }

  /**
   * Stores the events together, and only then lets them take effect. Two commits must never overlap. If mail has been
   * appended meanwhile, it is read first. So events that depend on what may come by mail are given as a function.
   */
  async commit(bodies: readonly EventBody[] | (() => readonly EventBody[]), at = this.clock.now()): Promise<void> {
    this.unfinished++;
    for (;;) {
      const { events, states } = stage(this.state, typeof bodies === 'function' ? bodies() : bodies, at);
      if (!events[0]) break;
      const placeholders = this.placeholders.unstored();
      if (placeholders) events[0].placeholders = placeholders;
      const state = states.at(-1) as State;
      try {
        await this.store.append(this.id, events, summarise(state));
      } catch (error) {
        if (codeOf(error) === 'CONFLICT' && (await this.readMail())) continue;
        throw new StoreFailure(messageOf(error), { cause: error });
      }
      for (const [place, event] of events.entries()) {
        // A result with a gain has been shown to the guards: that is where the gain came from.
        if (event.type !== 'call_finished' || event.gain === undefined)
          this.tellGuards(toTrace(states[place] as State, event));
      }
      this.placeholders.replay(events[0]);
      this.state = state;
      this.publish(events);
      break;
    }
    this.unfinished--;
  }

  /** False unless the log has grown, and only by mail. Anything else means that this writer has lost the run. */
  private async readMail(): Promise<boolean> {
    const events = await this.store.read(this.id, this.state.seq).catch(() => []);
    if (events.length === 0 || !events.every(({ mail }) => mail)) return false;
    this.replay(events);
    this.publish(events);
    return true;
  }

  private replay(events: readonly RunEvent[]): void {
    for (const event of events) {
      this.tellGuards(toTrace(this.state, event));
      this.placeholders.replay(event);
      this.state = apply(this.state, event);
    }
  }

  private publish(events: readonly RunEvent[]): void {
    this.committed.push(...events);
    for (const listener of this.listeners) announce(listener, events);
  }

  /** Milliseconds that the work at hand may take. */
  timeLeft(): number {
    return timeLeft(this.state, this.clock.now());
  }

  emit(delta: Delta): void {
    if (!this.onDelta) return;
    if (delta.type === 'retract') this.shown = '';
    else if (delta.kind === 'answer') this.shown += delta.text;
    this.onDelta(delta);
  }

  /** Brings the streamed answer to `text`: by adding to it if that is enough, or else by taking it back first. */
  showAnswer(text: string, why: Extract<Delta, { type: 'retract' }>['why']): void {
    const shown = this.shown.trim();
    if (shown === text) return;
    const adds = text.startsWith(shown);
    if (!adds) this.emit({ type: 'retract', why });
    if (text) this.emit({ type: 'delta', kind: 'answer', text: adds ? text.slice(shown.length) : text });
  }

  /**
   * Returns a function that gives the next prompt's messages. Only new messages are collected now, and the whole list
   * is copied only if that function is called.
   */
  promptMessages(): () => Message<FileRef>[] {
    const { entries } = this.state.transcript;
    const fresh: Message<FileRef>[] = [];
    let link = entries;
    for (; link && link !== this.messages.upTo; link = link.rest) fresh.push(link.last.message);
    // After a compaction the chain is a new one, and the old list stays as earlier requests saw it.
    const list = link ? this.messages.list : [];
    while (fresh.length > 0) list.push(fresh.pop() as Message<FileRef>);
    this.messages = { list, upTo: entries };
    const { length } = list;
    return () => list.slice(0, length);
  }

  private tellGuards(trace: readonly TraceItem[]): void {
    for (const item of trace) {
      if ('call' in item) this.watch.recall(item.call, item.result);
      else this.watch.note(item);
    }
  }
}

/** For a sender, who lacks the lock. Undefined if the log has grown since `before` was read. */
export async function appendMail(
  store: Store,
  before: State,
  bodies: readonly EventBody[],
  at: number,
  placeholders?: string[],
): Promise<{ events: RunEvent[]; state: State } | undefined> {
  const events = stamp(before, bodies, at).map(
    (event, place): RunEvent => ({ ...event, mail: true, ...(place === 0 && placeholders && { placeholders }) }),
  );
  const state = events.reduce(apply, before);
  try {
    await store.append(before.header.runId, events, summarise(state));
    return { events, state };
  } catch (error) {
    if (codeOf(error) === 'CONFLICT') return undefined;
    throw error;
  }
}

/** The events of one commit, with the state before each and after the last. */
function stage(state: State, bodies: readonly EventBody[], at: number): { events: RunEvent[]; states: State[] } {
  const events = stamp(state, bodies, at);
  const states = [state];
  for (const event of events) {
    const next = apply(states.at(-1) as State, event);
    states.push(next);
    if (event.type === 'halted' && event === events.at(-1)) events.push(...stamp(next, eventsAfterHalt(next), at));
  }
  return { events, states };
}

export function stamp(state: State, bodies: readonly EventBody[], at: number): RunEvent[] {
  const events: RunEvent[] = [];
  for (const body of withFilesStored(state, bodies)) events.push({ seq: state.seq + events.length + 1, at, ...body });
  return events;
}

/** Each listener gets its own copy of an event, so it cannot change the run. Nor can it break the run by throwing. */
export function announce(listener: (event: RunEvent) => unknown, events: readonly RunEvent[]): void {
  const warn = (error: unknown): void => process.emitWarning(`onEvent threw: ${messageOf(error)}`, 'HaltwiseWarning');
  for (const event of events) {
    try {
      const result = listener(structuredClone(withoutBytes(event)));
      if (result instanceof Promise) result.catch(warn);
    } catch (error) {
      warn(error);
    }
  }
}
