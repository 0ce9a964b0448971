// The statement that applies a list's filters, and the choice of an index for it.
import type { RunQuery } from '../../core/contracts/store.js';
import { hasEnded } from '../../core/log/tally.js';
import { markTests } from '../../core/stats/marks.js';
import { filtersTurns, type Position } from '../contract.js';
import { allOf, numbersIn, Parameters, type Sql } from './sql.js';

/** The next runs in the list that meet all of the query but its search. With `ids`, only runs among those. */
export async function nextRuns(
  sql: Sql,
  query: RunQuery,
  after: Position,
  count: number,
  ids?: number[],
): Promise<Position[]> {
  const given = new Parameters();
  const start = `(${given.integer(after.createdAt)}, ${given.integer(after.id)})`;
  const index = ids ? undefined : turnIndexFor(query);
  const select = index ? fromTurns(sql, query, given, start, index) : fromRuns(sql, query, given, start, ids);
  const [row] = await sql.all<{ places: string | null }>(
    `SELECT string_agg(created_at || ',' || id, ',') AS places
     FROM (${select} ORDER BY 1 DESC, 2 DESC LIMIT ${given.integer(count)}) AS page`,
    given.values,
  );
  const numbers = numbersIn(row?.places);
  const places: Position[] = [];
  for (let at = 0; at < numbers.length; at += 2) places.push({ createdAt: numbers[at] ?? 0, id: numbers[at + 1] ?? 0 });
  return places.sort(newestFirst);
}

export function newestFirst(a: Position, b: Position): number {
  return b.createdAt - a.createdAt || b.id - a.id;
}

/** The index of the turns that reaches the query's runs soonest. Undefined if an index of the runs does. */
function turnIndexFor(query: RunQuery): string | undefined {
  const { owner, status, reason, turnStatus, turnReason, wakeBefore } = query;
  if (wakeBefore !== undefined && !filtersTurns(query) && (status ?? 'waiting') === 'waiting' && reason === undefined) {
    return 'index_waking';
  }
  if (!filtersTurns(query) || status !== undefined || reason !== undefined || wakeBefore !== undefined)
    return undefined;
  if (turnStatus !== undefined && !hasEnded(turnStatus)) return undefined;
  if (owner !== undefined) return turnStatus === undefined ? undefined : 'index_by_owner';
  if (markTests(query).some(({ isThere }) => isThere)) return 'index_marked';
  if (turnReason !== undefined) return 'index_by_reason';
  return turnStatus === undefined ? 'index_by_run' : 'index_by_status';
}

function fromTurns(sql: Sql, query: RunQuery, given: Parameters, start: string, index: string): string {
  const { agent, owner, wakeBefore } = query;
  const tests = [`(created_at, run) < ${start}`, ...given.equal({ agent, owner }), ...turnTests(sql, query, given)];
  if (wakeBefore !== undefined) tests.push(`wake_at < ${given.integer(Math.ceil(wakeBefore))}`);
  return `SELECT DISTINCT created_at, run AS id FROM ${sql.prefix}index_turns ${sql.using(index)} WHERE ${allOf(tests)}`;
}

function fromRuns(sql: Sql, query: RunQuery, given: Parameters, start: string, ids: number[] | undefined): string {
  const { agent, owner, status, reason, turnStatus, wakeBefore } = query;
  const tests = [`(created_at, id) < ${start}`, ...given.equal({ agent, owner, status, reason })];
  if (ids) tests.push(sql.among('id', given.text(JSON.stringify(ids))));
  // Only the latest turn can be unfinished, so the run has that status too.
  if (turnStatus !== undefined && !hasEnded(turnStatus)) tests.push(...given.equal({ status: turnStatus }));
  const hasTurn = (own: string[]): string =>
    `EXISTS (SELECT 1 FROM ${sql.prefix}index_turns AS turns ${sql.using('index_by_run')}
     WHERE turns.created_at = runs.created_at AND run = runs.id AND ${allOf(own)})`;
  if (filtersTurns(query)) tests.push(hasTurn(turnTests(sql, query, given)));
  if (wakeBefore !== undefined) tests.push(hasTurn([`wake_at < ${given.integer(Math.ceil(wakeBefore))}`]));
  return `SELECT created_at, id FROM ${sql.prefix}runs AS runs ${ids ? sql.using() : ''} WHERE ${allOf(tests)}`;
}

function turnTests(sql: Sql, query: RunQuery, given: Parameters): string[] {
  const { turnStatus, turnReason, proof, since, until } = query;
  const marks = markTests(query);
  const tests = given.equal({ status: turnStatus, reason: turnReason });
  if (proof !== undefined) tests.push("status = 'done'");
  if (since !== undefined) tests.push(`started_at >= ${given.integer(since)}`);
  if (until !== undefined) tests.push(`started_at < ${given.integer(until)}`);
  for (const { piece, isThere } of marks) {
    tests.push(`${sql.position}(marks, ${given.text(piece)}) ${isThere ? '>' : '='} 0`);
  }
  // These two follow from the others. They are the conditions of partial indexes, which must be spelled out.
  if (turnStatus !== undefined && hasEnded(turnStatus)) tests.push("status IN ('done', 'stopped', 'failed')");
  if (marks.some(({ isThere }) => isThere)) tests.push("marks <> ''");
  return tests;
}
