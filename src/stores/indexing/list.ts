// Lists from the index of a SQL store.
import type { InboxPage, InboxQuery, RunPage, RunQuery } from '../../core/contracts/store.js';
import { hasEnded } from '../../core/log/tally.js';
import { type Term, wordsOf } from '../../core/search/terms.js';
import { markTests } from '../../core/stats/marks.js';
import { filtersTurns, type Position, readPaging } from '../contract.js';
import { decodePage, type SummaryRow } from '../encoding.js';
import { allOf, numbersIn, Parameters, type Sql } from './sql.js';

/** A word in at most this many texts is rare. */
const RARE = 5000;
/** The longest piece of the list that is searched run by run. */
const MOST_AT_ONCE = 15_000;

export async function listIndexed(sql: Sql, query: RunQuery): Promise<RunPage> {
  const { limit, after } = readPaging(query);
  const words = wordsOf(query.search);
  await sql.catchUp(words.length > 0 || filtersTurns(query) ? 'all' : 'waiting');
  const found = await (words.length > 0
    ? search(sql, query, words, after, limit + 1)
    : next(sql, query, after, limit + 1));
  const ids = found.slice(0, limit).map(({ id }) => id);
  const { runs } = await summariesOf(sql, ids, query);
  const last = found.length > limit ? found[limit - 1] : undefined;
  return { runs, ...(last && { next: `${last.createdAt}-${last.id}` }), filtered: true };
}

export async function inboxOf(sql: Sql, { agent, owner, limit: asked }: InboxQuery): Promise<InboxPage> {
  const { limit } = readPaging({ limit: asked });
  await sql.catchUp('waiting');
  const given = new Parameters();
  const tests = allOf(['waiting_since IS NOT NULL', ...given.equal({ agent, owner })]);
  const from = `FROM ${sql.prefix}index_turns ${sql.using('index_waiting')} WHERE ${tests}`;
  const [count] = await sql.all<{ total: number | string }>(`SELECT count(*) AS total ${from}`, given.values);
  const oldest = `SELECT run ${from} ORDER BY waiting_since, created_at, run LIMIT ${given.integer(limit)}`;
  const ids = (await sql.all<{ run: number | string }>(oldest, given.values)).map(({ run }) => Number(run));
  return { runs: (await summariesOf(sql, ids, { agent, owner })).runs, total: Number(count?.total) };
}

/** In the order of `ids`. The owner is tested again, because a deleted run's row may be another run's by now. */
async function summariesOf(sql: Sql, ids: readonly number[], { owner }: RunQuery): Promise<RunPage> {
  const given = new Parameters();
  const tests = [sql.among('id', given.text(JSON.stringify(ids))), ...given.equal({ owner })];
  const select = `SELECT id, summary FROM ${sql.prefix}runs ${sql.using()} WHERE ${allOf(tests)}`;
  const rows = await sql.all<SummaryRow>(select, given.values);
  const byId = new Map(rows.map((row) => [Number(row.id), row]));
  const ordered = ids.flatMap((id) => byId.get(id) ?? []);
  return decodePage(ordered, ordered.length, sql.where);
}

/**
 * A database cannot know how rare a word is, so the way is chosen here. If a word is rare, only its runs are looked at.
 * If all are common, the list is read in its order, in growing pieces, until enough runs have them. If that takes long,
 * the words seldom meet, and all the runs of each are fetched and compared.
 */
async function search(sql: Sql, query: RunQuery, words: Term[][], after: Position, count: number): Promise<Position[]> {
  async function withAllWords(runs: Position[]): Promise<Position[]> {
    let ids = runs.map(({ id }) => id);
    for (const word of words) if (ids.length > 0) ids = await sql.narrow(ids, word);
    const kept = new Set(ids);
    return runs.filter(({ id }) => kept.has(id));
  }

  for (const word of words) {
    const ids = await sql.runsWith(word, RARE + 1);
    if (ids.length <= RARE) return withAllWords(await next(sql, query, after, RARE, ids));
  }
  let found: Position[] = [];
  let from = after;
  for (let size = 4 * count; size <= MOST_AT_ONCE; size *= 4) {
    const runs = await next(sql, query, from, size);
    found = found.concat(await withAllWords(runs));
    const last = runs[size - 1];
    if (!last || found.length >= count) return found;
    from = last;
  }
  return found.concat(await next(sql, query, from, count, await runsWithAll(sql, words)));
}

async function runsWithAll(sql: Sql, words: Term[][]): Promise<number[]> {
  let shared: Float64Array | undefined;
  for (const word of words) {
    const own = Float64Array.from(await sql.runsWith(word, Number.MAX_SAFE_INTEGER)).sort();
    let at = 0;
    const isOwn = (id: number): boolean => {
      while ((own[at] ?? Infinity) < id) at++;
      return own[at] === id;
    };
    shared = shared ? shared.filter(isOwn) : own.filter((id, place) => id !== own[place - 1]);
    if (shared.length === 0) break;
  }
  return Array.from(shared ?? []);
}

/** The next runs in the list that meet all of the query but its search. With `ids`, only runs among those. */
async function next(sql: Sql, query: RunQuery, after: Position, count: number, ids?: number[]): Promise<Position[]> {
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
  return places.sort((a, b) => b.createdAt - a.createdAt || b.id - a.id);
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
