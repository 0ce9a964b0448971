// A cache of folded runs, so that a request on a long run reads only the events that are new to this process.
// It can be thrown away at any time: an entry is used only after the store has shown that it is still true.

import { canonical, toJson } from '../../core/base/json.js';
import { estimateSize } from '../../core/base/size.js';
import type { RunEvent } from '../../core/contracts/events.js';
import type { Guard } from '../../core/contracts/guard.js';
import type { FileRef, Message } from '../../core/contracts/model.js';
import type { Store } from '../../core/contracts/store.js';
import { apply } from '../../core/log/apply.js';
import { INITIAL, type State } from '../../core/log/state.js';
import { type TraceItem, toTrace } from '../../core/log/trace.js';
import type { Watch } from '../../guards/watch.js';

/** A run's log, folded up to its event `last`. */
export interface Folded {
  state: State;
  last: RunEvent | undefined;
  /** About how much memory the events take. */
  bytes: number;
  /** When the fold began at the first event, by `performance.now()`. */
  since: number;
}

/** What a writer needs from the log besides the state. It changes in place, so only one writer may have it. */
export interface Handover extends Folded {
  /** The last writer's guards. */
  watched?: { guards: readonly Guard[]; watch: Watch };
  /** If a reader left this: all that new guards must be told. */
  trace?: readonly TraceItem[];
  placeholders: readonly string[];
  /** The prompt's messages as last asked for, and the end of the transcript that they were made from. */
  messages: { list: Message<FileRef>[]; upTo: State['transcript']['entries'] };
}

interface Entry {
  folded: Folded;
  handover: Handover | undefined;
}

/** A log with fewer events is folded again, which takes less time than checking an entry. */
export const FEWEST_EVENTS = 64;
const MOST_BYTES = 64 * 2 ** 20;
/** The least that an entry counts for. It covers the guards' memory, and allows 512 entries at most. */
const LEAST_BYTES = 128 * 1024;
/** The check does not see an event in the middle of a log that was changed by hand, so no fold is trusted for longer. */
const TRUSTED_MS = 10 * 60_000;

const weightOf = ({ folded }: Entry): number => Math.max(folded.bytes, LEAST_BYTES);

/** The folded runs of one store. */
export class FoldCache {
  /** The entry that was used longest ago comes first. */
  readonly #entries = new Map<string, Entry>();
  #bytes = 0;

  constructor(
    private readonly store: Store,
    private readonly mostBytes = MOST_BYTES,
  ) {}

  /** The run's state as it is stored now, or `INITIAL` if there is no such run. It needs no lock. */
  async read(runId: string): Promise<State> {
    const known = this.#entries.get(runId)?.folded;
    const later = known && (await this.#eventsAfter(runId, known));
    let first: Handover | undefined;
    let folded: Folded;
    if (known && later) folded = foldedWith(known, later, later.reduce(apply, known.state));
    else folded = first = foldForWriter(await this.store.read(runId));
    // A writer may have left a newer fold while the store was being read.
    const entry = this.#entries.get(runId);
    if (!entry || entry.folded === known) this.#set(runId, { folded, handover: entry?.handover ?? first });
    return folded.state;
  }

  /**
   * For the holder of the run's lock: what the first reader or the last writer with the same guards left, and the events
   * since then. If there is no such thing, `events` is the whole log.
   */
  async take(runId: string, guards: readonly Guard[]): Promise<{ handover?: Handover; events: RunEvent[] }> {
    const entry = this.#entries.get(runId);
    const handover = entry?.handover;
    if (entry) entry.handover = undefined;
    const own = handover?.watched?.guards ?? guards;
    const fits = own.length === guards.length && own.every((one, at) => one === guards[at]);
    const later = handover && fits ? await this.#eventsAfter(runId, handover) : undefined;
    return later ? { handover, events: later } : { events: await this.store.read(runId) };
  }

  /** Keeps what a writer has built for the next one. The writer must not use it again. */
  leave(runId: string, handover: Handover): void {
    this.#set(runId, { folded: handover, handover });
  }

  forget(runId: string): void {
    const entry = this.#entries.get(runId);
    if (entry) this.#bytes -= weightOf(entry);
    this.#entries.delete(runId);
  }

  /** Undefined, with the entry forgotten, unless the stored log still begins with what was folded. */
  async #eventsAfter(runId: string, { state, last, since }: Folded): Promise<RunEvent[] | undefined> {
    if (performance.now() - since < TRUSTED_MS) {
      const [stored, ...later] = await this.store.read(runId, state.seq - 1);
      // The run may have been deleted and its id used again. That is checked last, so it covers the read above too.
      const isSame = canonical(toJson(stored)) === canonical(toJson(last));
      if (isSame && begins(state, (await this.store.read(runId, 0, 1))[0])) return later;
    }
    this.forget(runId);
    return undefined;
  }

  #set(runId: string, entry: Entry): void {
    this.forget(runId);
    if (entry.folded.state.seq < FEWEST_EVENTS || weightOf(entry) > this.mostBytes) return;
    this.#entries.set(runId, entry);
    this.#bytes += weightOf(entry);
    for (const [oldest, { folded }] of this.#entries) {
      if (this.#bytes <= this.mostBytes && performance.now() - folded.since < TRUSTED_MS) return;
      this.forget(oldest);
    }
  }
}

/** A request reads a run before it takes the lock. This saves it from reading the whole log again afterwards. */
function foldForWriter(events: readonly RunEvent[]): Handover {
  const trace: TraceItem[] = [];
  const placeholders: string[] = [];
  let state = INITIAL;
  for (const event of events) {
    trace.push(...toTrace(state, event));
    if (event.placeholders) placeholders.push(...event.placeholders);
    state = apply(state, event);
  }
  return {
    ...foldedWith(nothingFolded(), events, state),
    trace,
    placeholders,
    messages: { list: [], upTo: undefined },
  };
}

export function begins({ header }: State, first: RunEvent | undefined): boolean {
  if (first?.type !== 'run_started') return false;
  const { at, nonce, owner, agent } = first;
  return at === header.createdAt && nonce === header.nonce && owner === header.owner && agent === header.agent;
}

export function nothingFolded(): Folded {
  return { state: INITIAL, last: undefined, bytes: 0, since: performance.now() };
}

/** `state` already includes the events. */
export function foldedWith(before: Folded, events: readonly RunEvent[], state: State): Folded {
  return { state, last: events.at(-1) ?? before.last, bytes: before.bytes + estimateSize(events), since: before.since };
}

const CACHES = new WeakMap<Store, FoldCache>();

/** All the agents on one store share a cache, so an agent that is made for each request finds it filled. */
export function getFoldCache(store: Store): FoldCache {
  const cache = CACHES.get(store) ?? new FoldCache(store);
  CACHES.set(store, cache);
  return cache;
}

/** Use this in place of `fold(await store.read(runId))`, which takes longer as the run grows. */
export function readState(store: Store, runId: string): Promise<State> {
  return getFoldCache(store).read(runId);
}
