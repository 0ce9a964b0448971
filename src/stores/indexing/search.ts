// Search in the index of a SQL store.
import type { RunQuery } from '../../core/contracts/store.js';
import { idsIn, OWNER_MARK } from '../../core/search/ids.js';
import type { Term } from '../../core/search/terms.js';
import type { Position } from '../contract.js';
import { storedName } from '../encoding.js';
import { newestFirst, nextRuns } from './filter.js';
import { Parameters, type Sql } from './sql.js';

/** A word in at most this many texts is rare. */
const RARE = 5000;
/** The longest piece of the list that is searched run by run. */
const LONGEST_PIECE = 15_000;
/** One statement filters at most this many runs, so that it does not block the event loop for long. */
const RUNS_AT_ONCE = 10_000;

/** The next `count` runs in the list that meet the query's filters, and that its search names or that have its words. */
export async function searchRuns(
  sql: Sql,
  query: RunQuery,
  words: Term[][],
  after: Position,
  count: number,
): Promise<Position[]> {
  const named = await nextAmong(sql, query, after, count, await runsNamed(sql, query.search));
  const withWords = await nextWithWords(sql, query, words, after, count);
  return [...new Map([...named, ...withWords].map((run) => [run.id, run])).values()].sort(newestFirst);
}

async function runsNamed(sql: Sql, search: string | undefined): Promise<number[]> {
  const given = new Parameters();
  const tests = idsIn(search).map((id) => {
    const name = storedName(id);
    const start = given.text(name + OWNER_MARK);
    // The range lets the database use its index. Only hexadecimal digits follow the mark, and they come before "g".
    const isInRange = `run_id > ${start} AND run_id < ${given.text(`${name}${OWNER_MARK}g`)}`;
    return `run_id = ${given.text(name)} OR (${isInRange} AND ${sql.position}(run_id, ${start}) = 1)`;
  });
  const select = `SELECT id FROM ${sql.prefix}runs WHERE ${tests.join(' OR ')}`;
  return (await sql.all<{ id: number | string }>(select, given.values)).map(({ id }) => Number(id));
}

/**
 * A database cannot know how rare a word is, so the way is chosen here. If a word is rare, only its runs are looked at.
 * If all are common, the list is read in its order, in growing pieces, until enough runs have them. If that takes long,
 * the words seldom meet, and the runs that have them all are found in the whole index.
 */
async function nextWithWords(
  sql: Sql,
  query: RunQuery,
  words: Term[][],
  after: Position,
  count: number,
): Promise<Position[]> {
  async function withAllWords(runs: Position[]): Promise<Position[]> {
    let ids = runs.map(({ id }) => id);
    for (const word of words) if (ids.length > 0) ids = await sql.narrow(ids, word);
    const kept = new Set(ids);
    return runs.filter(({ id }) => kept.has(id));
  }

  for (const word of words) {
    const ids = await sql.runsWith(word, RARE + 1);
    if (ids.length <= RARE) return withAllWords(await nextAmong(sql, query, after, RARE, ids));
  }
  let found: Position[] = [];
  let from = after;
  // The longest pieces are worth reading only if the words have met in the shorter ones.
  for (let size = Math.min(4 * count, RARE); size <= (found.length > 0 ? LONGEST_PIECE : RARE); size *= 4) {
    const runs = await nextRuns(sql, query, from, size);
    found = found.concat(await withAllWords(runs));
    const last = runs[size - 1];
    if (!last || found.length >= count) return found;
    from = last;
  }
  return found.concat(await nextAmong(sql, query, from, count, await sql.runsWithAll(words)));
}

async function nextAmong(
  sql: Sql,
  query: RunQuery,
  after: Position,
  count: number,
  ids: readonly number[],
): Promise<Position[]> {
  let found: Position[] = [];
  for (let at = 0; at < ids.length; at += RUNS_AT_ONCE) {
    const more = await nextRuns(sql, query, after, count, ids.slice(at, at + RUNS_AT_ONCE));
    found = found.concat(more).sort(newestFirst).slice(0, count);
  }
  return found;
}
