import { HaltwiseError } from '../core/base/errors.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { RunStatus } from '../core/contracts/outcome.js';
import type { RunFilter, RunPage, RunQuery, RunSummary } from '../core/contracts/store.js';
import { checkPeriod } from '../core/stats/periods.js';

// The parts of the `Store` contract that every store must enforce in the same way.

/** A run's place in a list. Lists are ordered by `createdAt`, then by the order of arrival in the store. */
export interface Position {
  createdAt: number;
  id: number;
}

export const QUERY_FIELDS = ['agent', 'owner', 'status', 'reason'] as const;
const FLAGS = ['doubts', 'unknown', 'approvals', 'decided'] as const;
const NAMES = ['turnStatus', 'turnReason', 'proof', 'doubt', 'failedTool', 'loopedTool'] as const;
const TURN_FIELDS = ['since', 'until', ...NAMES, ...FLAGS] as const;

export function filtersTurns(query: RunQuery): boolean {
  return TURN_FIELDS.some((field) => query[field] !== undefined);
}

/** Whether the runs' summaries are not enough to answer the query. */
export function needsIndex(query: RunQuery): boolean {
  return query.search !== undefined || query.wakeBefore !== undefined || filtersTurns(query);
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

/** The events that a read asks for: those after the first `after`, and at most `most` of them. */
export interface Range {
  after: number;
  most: number;
}

export function readRange(afterSeq = 0, limit?: number): Range {
  if (limit !== undefined && !(Number.isSafeInteger(limit) && limit >= 1)) {
    throw new HaltwiseError('CONFIG', `The limit of a read must be a whole number from 1, not ${limit}.`);
  }
  return { after: Math.max(0, afterSeq), most: limit ?? Number.MAX_SAFE_INTEGER };
}

function givenNames(options: object): string[] {
  return Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : name));
}

/** An unknown field is refused, because a filter without it would delete more than was meant. */
export function checkFilter({ runId, owner, before, ...others }: RunFilter): void {
  const [unknown] = givenNames(others);
  if (unknown !== undefined) {
    throw new HaltwiseError('CONFIG', `delete has no filter "${unknown}". It takes runId, owner and before.`);
  }
  if (runId === undefined && owner === undefined && before === undefined) {
    throw new HaltwiseError('CONFIG', 'Say which runs to delete: give a runId, an owner or a time in `before`.');
  }
  if (before !== undefined && !Number.isFinite(before)) {
    throw new HaltwiseError('CONFIG', '`before` must be a time in epoch milliseconds, such as Date.now().');
  }
}

const LIST_OPTIONS: readonly string[] = [...QUERY_FIELDS, 'search', ...TURN_FIELDS, 'wakeBefore', 'limit', 'cursor'];
const STATUSES: readonly RunStatus[] = ['queued', 'running', 'waiting', 'done', 'stopped', 'failed'];
/** A list may be asked for every second, so each warning is given once. */
const warned = new Set<string>();

export function warn(message: string): void {
  if (!warned.has(message)) process.emitWarning(message, 'HaltwiseWarning');
  warned.add(message);
}

function warnOfMistakes(query: RunQuery): void {
  for (const name of givenNames(query)) {
    if (!LIST_OPTIONS.includes(name))
      warn(`list ignores the unknown option "${name}". It takes ${LIST_OPTIONS.join(', ')}.`);
  }
  if ([query.status, query.turnStatus].some((status) => status !== undefined && !STATUSES.includes(status))) {
    warn(
      `list was given ${JSON.stringify(query.status)}, a status that no run has. Use one of ${STATUSES.join(', ')}.`,
    );
  }
}

function checkFilters(query: RunQuery): void {
  checkPeriod(query);
  const wrong = (name: string, wanted: string): HaltwiseError =>
    new HaltwiseError('CONFIG', `\`${name}\` of a list must be ${wanted}.`);
  for (const name of FLAGS) if (typeof (query[name] ?? true) !== 'boolean') throw wrong(name, 'true or false');
  for (const name of NAMES) if (typeof (query[name] ?? '') !== 'string') throw wrong(name, 'text');
  if (!['claimed', 'supported', 'verified', undefined].includes(query.proof)) {
    throw wrong('proof', 'claimed, supported or verified');
  }
  if (!Number.isSafeInteger(Math.ceil(query.wakeBefore ?? 0))) throw wrong('wakeBefore', 'epoch milliseconds');
}

/** Checks a list's query, and gives the page that it asks for. */
export function readPaging(query: RunQuery): { limit: number; after: Position } {
  warnOfMistakes(query);
  checkFilters(query);
  const { limit = 50, cursor } = query;
  if (!Number.isSafeInteger(limit) || limit < 1) {
    throw new HaltwiseError('CONFIG', `The limit of a list must be a whole number from 1, not ${limit}.`);
  }
  if (!cursor) return { limit, after: { createdAt: Number.MAX_SAFE_INTEGER, id: 0 } };
  const match = /^(\d{1,16})-(\d{1,16})$/.exec(cursor);
  if (!match) throw new HaltwiseError('CONFIG', "That is not a cursor. Pass the last page's `next` unchanged.");
  return { limit, after: { createdAt: Number(match[1]), id: Number(match[2]) } };
}

/** `rows` holds one row more than `limit` if there is a further page. */
export function toPage(rows: readonly { id: number; summary: RunSummary }[], limit: number): RunPage {
  const runs = rows.slice(0, limit).map((row) => row.summary);
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return last ? { runs, next: `${last.summary.createdAt}-${last.id}` } : { runs };
}

/** Whether a waiting run belongs in the inbox. A sub-agent's requests are its parent's, and a job waits for no person. */
export function awaitsPerson({ parent, reason }: RunSummary): boolean {
  return parent === undefined && reason !== 'job';
}
