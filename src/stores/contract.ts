// The parts of the `Store` contract that every store must enforce in the same way.
import { setImmediate as letOthersRun } from 'node:timers/promises';
import { HaltwiseError } from '../core/base/errors.js';
import { checkOptions, FLAG, oneOf, type Rule, type Rules, STRING, wholeNumber } from '../core/base/options.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { StatsQuery } from '../core/contracts/stats.js';
import type {
  InboxQuery,
  RunFilter,
  RunPage,
  RunQuery,
  RunSummary,
  Store,
  TurnFilter,
} from '../core/contracts/store.js';
import { LONGEST_SEARCH } from '../core/search/terms.js';

const STATUS = oneOf('queued', 'running', 'waiting', 'done', 'stopped', 'failed');
const TIME: Rule = [Number.isSafeInteger, 'a time in whole epoch milliseconds, such as Date.now()'];
const ANY_TIME: Rule = [(value) => typeof value === 'number' && Number.isSafeInteger(Math.ceil(value)), TIME[1]];
const WHOSE = { agent: STRING, owner: STRING };
const LIMIT = wholeNumber(1);

const TURN_FILTER: Record<keyof TurnFilter, Rule> = {
  turnStatus: STATUS,
  turnReason: STRING,
  since: TIME,
  until: TIME,
  proof: oneOf('claimed', 'supported', 'verified'),
  doubts: FLAG,
  doubt: STRING,
  unknown: FLAG,
  failedTool: STRING,
  loopedTool: STRING,
  approvals: FLAG,
  decided: FLAG,
  handoffs: FLAG,
  feedback: oneOf('good', 'bad'),
};

export const LIST: Record<keyof RunQuery, Rule> = {
  ...WHOSE,
  status: STATUS,
  reason: STRING,
  subAgents: FLAG,
  search: [
    (value) => typeof value === 'string' && value.length <= LONGEST_SEARCH,
    `text of at most ${LONGEST_SEARCH} characters`,
  ],
  ...TURN_FILTER,
  wakeBefore: ANY_TIME,
  limit: LIMIT,
  cursor: STRING,
  count: FLAG,
};

const STATS: Record<keyof StatsQuery, Rule> = {
  ...WHOSE,
  since: TIME,
  until: TIME,
  interval: oneOf('hour', 'day', 'week'),
  utcOffset: wholeNumber(-840, 840),
};

export function checkQuery(query: RunQuery, rules: Rules = LIST, what = 'list'): void {
  checkOptions(query, rules, what);
  if ((query.since ?? -Infinity) > (query.until ?? Infinity)) {
    throw new HaltwiseError('CONFIG', 'The period ends before it begins. Make "since" the earlier time.');
  }
}

export function checkStatsQuery(query: StatsQuery): void {
  checkQuery(query, STATS, 'stats');
}

export function checkInboxQuery(query: InboxQuery): void {
  checkOptions(query, { ...WHOSE, limit: LIMIT }, 'inbox');
}

export function filtersTurns(query: RunQuery): boolean {
  return Object.keys(TURN_FILTER).some((field) => query[field as keyof TurnFilter] !== undefined);
}

/** Whether the runs' summaries are not enough to answer the query. */
export function needsIndex(query: RunQuery): boolean {
  return (
    query.search !== undefined || query.wakeBefore !== undefined || query.subAgents === false || filtersTurns(query)
  );
}

/** A run's place in a list. Lists are ordered by `createdAt`, then by the order of arrival in the store. */
export interface Position {
  createdAt: number;
  id: number;
}

export const TOP: Position = { createdAt: Number.MAX_SAFE_INTEGER, id: 0 };
export const PAGE_SIZE = 50;
export const MOST_COUNTED = 10_000;

export function newestFirst(a: Position, b: Position): number {
  return b.createdAt - a.createdAt || b.id - a.id;
}

/** Checks a list's query, and gives the page that it asks for. */
export function readPaging(query: RunQuery): { limit: number; after: Position } {
  checkQuery(query);
  const { limit = PAGE_SIZE, cursor } = query;
  if (!cursor) return { limit, after: TOP };
  const match = /^(\d{1,16})-(\d{1,16})$/.exec(cursor);
  if (!match) throw new HaltwiseError('CONFIG', "That is not a cursor. Pass the last page's `next` unchanged.");
  return { limit, after: { createdAt: Number(match[1]), id: Number(match[2]) } };
}

/** `found` is longer than `limit` if there is a further page. */
export function nextPage(found: readonly Position[], limit: number): Pick<RunPage, 'next'> {
  const last = found.length > limit ? found[limit - 1] : undefined;
  return last ? { next: `${last.createdAt}-${last.id}` } : {};
}

export function capTotal(count: number): Pick<RunPage, 'total' | 'totalIsCapped'> {
  return count > MOST_COUNTED ? { total: MOST_COUNTED, totalIsCapped: true } : { total: count };
}

/**
 * The time that orders the inbox, or undefined for a run that is not in it. A sub-agent's requests are its parent's,
 * and a job waits for no person.
 */
export function inboxTime({ status, parent, reason, waitingSince, updatedAt }: RunSummary): number | undefined {
  return status === 'waiting' && parent === undefined && reason !== 'job' ? (waitingSince ?? updatedAt) : undefined;
}

export function conflict(runId: string): HaltwiseError {
  return new HaltwiseError(
    'CONFLICT',
    `Run ${JSON.stringify(runId)} was changed by another writer first. Read it again before going on.`,
  );
}

export function closed(): HaltwiseError {
  return new HaltwiseError('STORE', 'The store has been closed. Close it only after its runs have ended.');
}

/** Gives the `seq` that the run must stand at for these events to follow on. */
export function seqBefore(runId: string, events: readonly RunEvent[], summary: RunSummary): number {
  const before = summary.seq - events.length;
  if (before < 0 || events.some((event, index) => event.seq !== before + index + 1)) throw conflict(runId);
  return before;
}

/** The events that a read asks for: those whose `seq` is above `after`, and at most `upTo`. */
export interface Range {
  after: number;
  upTo: number;
}

export function readRange(afterSeq = 0, limit?: number): Range {
  if (limit !== undefined) checkOptions({ limit }, { limit: LIMIT }, 'read');
  const after = Math.max(0, afterSeq);
  return { after, upTo: Math.min(after + (limit ?? Infinity), Number.MAX_SAFE_INTEGER) };
}

/** The ids of the runs that this log's sub-agents made. After a crash, the last of them may not exist. */
export function childrenIn(log: readonly RunEvent[]): string[] {
  return log.flatMap((event) => (event.type === 'call_started' && event.child !== undefined ? event.child : []));
}

/** The runs to delete: those that match, but for those in `except`. */
export interface Deletion extends RunFilter {
  except: readonly string[];
}

/**
 * Checks the filter, and deletes with `remove`. A run that is named by its id takes its sub-agents' runs with it, and
 * they are counted.
 */
export async function deleteWithChildren(
  store: Store,
  filter: RunFilter,
  remove: (deletion: Deletion) => Promise<number>,
): Promise<number> {
  // No field may be undefined, since the others alone would delete more than was meant.
  const given = Object.keys(filter ?? {});
  checkOptions(filter, { runId: STRING, owner: STRING, before: ANY_TIME }, 'delete', given);
  if (given.length === 0) {
    throw new HaltwiseError('CONFIG', 'Say which runs to delete: give a runId, an owner or a time in `before`.');
  }
  const { runId, before } = filter;
  // A log that cannot be read must still be deletable.
  const children = runId === undefined ? [] : childrenIn(await store.read(runId).catch(() => []));
  let count = await remove({ ...filter, except: before === undefined ? [] : await findNeededChildren(store, before) });
  for (const child of count > 0 ? children : []) {
    if ((await store.summary(child))?.parent === runId)
      count += await deleteWithChildren(store, { runId: child }, remove);
  }
  return count;
}

/** The old, unfinished runs of sub-agents whose parents stay. Without its run, a sub-agent would repeat its changes. */
async function findNeededChildren(store: Store, before: number): Promise<string[]> {
  async function stays(run: RunSummary | undefined): Promise<boolean> {
    if (!run || run.updatedAt >= before) return run !== undefined;
    return run.parent !== undefined && stays(await store.summary(run.parent));
  }

  const needed: string[] = [];
  for (const status of ['queued', 'running', 'waiting'] as const) {
    // A run that began at `before` or later is not old, so the list starts there.
    let cursor: string | undefined = `${Math.max(0, Math.ceil(before))}-0`;
    while (cursor) {
      const page: RunPage = await store.list({ status, cursor, limit: 500 });
      for (const run of page.runs) if (run.updatedAt < before && (await stays(run))) needed.push(run.runId);
      cursor = page.next;
      if (cursor) await letOthersRun();
    }
  }
  return needed;
}
