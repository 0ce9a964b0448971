// Finds the runs that meet a list's search and filters, and chooses the index that reaches them soonest.
import type { RunQuery } from '../../core/contracts/store.js';
import { hasEnded } from '../../core/log/tally.js';
import { idsIn, OWNER_MARK } from '../../core/search/ids.js';
import { parseSearch, type Term } from '../../core/search/terms.js';
import { listConditions } from '../../core/stats/marks.js';
import { filtersTurns, newestFirst, type Position } from '../contract.js';
import { allOf, Parameters, type Sql, scanNumbers, selectIds } from './dialect.js';
import { storedName } from './encoding.js';
import { HAS_ENDED } from './indexing.js';

/** A word in at most this many texts is rare. No statement looks at many more runs, so none blocks for long. */
const RARE = 5000;
/** The list is read on while at least this share of its runs has the words. */
const DENSE = 0.05;

/** The places of the next `count` runs in the list that meet all of the query. */
export async function findPlaces(sql: Sql, query: RunQuery, after: Position, count: number): Promise<Position[]> {
  const words = parseSearch(query.search);
  if (words.length === 0) return filterRuns(sql, query, after, count);
  const named = await filterRuns(sql, query, after, count, await findNamed(sql, query.search));
  const withWords = await findWords(sql, query, words, after, count);
  return [...new Map([...named, ...withWords].map((run) => [run.id, run])).values()].sort(newestFirst);
}

function findNamed(sql: Sql, search: string | undefined): Promise<number[]> {
  const given = new Parameters();
  const tests = idsIn(search).map((id) => {
    const name = storedName(id);
    const start = given.text(name + OWNER_MARK);
    // The range lets the database use its index. Only hexadecimal digits follow the mark, and they come before "g".
    const isInRange = `run_id > ${start} AND run_id < ${given.text(`${name}${OWNER_MARK}g`)}`;
    return `run_id = ${given.text(name)} OR (${isInRange} AND ${sql.position}(run_id, ${start}) = 1)`;
  });
  return scanNumbers(sql, 'id', `SELECT id FROM ${sql.prefix}runs WHERE ${tests.join(' OR ')}`, given);
}

/**
 * A database cannot know how rare a word is, so the way is chosen here. If a word is rare, only its runs are looked at.
 * If all are common, the list is read in its order, in growing pieces, until enough runs have them. If few have, the
 * runs of each word are fetched whole, and compared here.
 */
async function findWords(
  sql: Sql,
  query: RunQuery,
  words: Term[][],
  after: Position,
  count: number,
): Promise<Position[]> {
  function findTexts(word: Term[], runs?: number[], limit = ''): Promise<number[]> {
    const given = new Parameters();
    return scanNumbers(sql, 'run', `${sql.selectTexts(given, word, runs)} ${limit}`, given);
  }

  async function keepWithWords(places: Position[]): Promise<Position[]> {
    let kept = places;
    for (const word of words) {
      const ids = kept.map(({ id }) => id);
      const have = new Set(ids.length > 0 ? await findTexts(word, ids) : []);
      kept = kept.filter(({ id }) => have.has(id));
    }
    return kept;
  }

  for (const word of words) {
    const ids = await findTexts(word, undefined, `LIMIT ${RARE + 1}`);
    if (ids.length <= RARE) return keepWithWords(await filterRuns(sql, query, after, RARE, ids));
  }
  let found: Position[] = [];
  let from = after;
  for (let size = Math.min(4 * count, RARE), read = 0; read < RARE || found.length >= DENSE * read; ) {
    const places = await filterRuns(sql, query, from, size);
    found.push(...(await keepWithWords(places)));
    const last = places[size - 1];
    if (!last || found.length >= count) return found;
    [from, read, size] = [last, read + size, Math.min(4 * size, RARE)];
  }
  let shared: Set<number> | undefined;
  for (const word of words) shared = new Set((await findTexts(word)).filter((id) => shared?.has(id) ?? true));
  for (const ids = [...(shared ?? [])]; ids.length > 0; ) {
    const more = await filterRuns(sql, query, from, count, ids.splice(-RARE));
    found = found.concat(more).sort(newestFirst).slice(0, count);
  }
  return found;
}

/** The next runs in the list that meet all of the query but its search. With `ids`, only runs among those. */
async function filterRuns(
  sql: Sql,
  query: RunQuery,
  after: Position,
  count: number,
  ids?: number[],
): Promise<Position[]> {
  if (ids?.length === 0) return [];
  const given = new Parameters();
  const index = ids ? undefined : chooseTurnIndex(query);
  const select = index ? fromTurns(sql, query, after, given, index) : fromRuns(sql, query, after, given, ids);
  const page = `${select} ORDER BY 1 DESC, 2 DESC LIMIT ${given.integer(count)}`;
  const numbers = await scanNumbers(sql, "created_at || ',' || id", page, given);
  const places: Position[] = [];
  for (let at = 0; at < numbers.length; at += 2) places.push({ createdAt: numbers[at] ?? 0, id: numbers[at + 1] ?? 0 });
  return places.sort(newestFirst);
}

/** Undefined if an index of the runs is the quicker way. */
function chooseTurnIndex(query: RunQuery): string | undefined {
  const { owner, status, reason, turnStatus, turnReason, wakeBefore } = query;
  if (wakeBefore !== undefined) {
    return !filtersTurns(query) && (status ?? 'waiting') === 'waiting' && reason === undefined
      ? 'index_waking'
      : undefined;
  }
  if (!filtersTurns(query) || status !== undefined || reason !== undefined) return undefined;
  if (turnStatus !== undefined && !hasEnded(turnStatus)) return undefined;
  if (owner !== undefined) return turnStatus === undefined ? undefined : 'index_by_owner';
  if (listConditions(query).some(([, test]) => test === 'has')) return 'index_marked';
  if (turnReason !== undefined) return 'index_by_reason';
  return turnStatus === undefined ? 'index_by_run' : 'index_by_status';
}

function fromTurns(sql: Sql, query: RunQuery, after: Position, given: Parameters, index: string): string {
  const { agent, owner, wakeBefore } = query;
  const tests = [isAfter('run', after, given), ...given.equal({ agent, owner }), ...testTurns(sql, query, given)];
  if (query.subAgents === false) tests.push('parent IS NULL');
  if (wakeBefore !== undefined) tests.push(`wake_at < ${given.integer(Math.ceil(wakeBefore))}`);
  return `SELECT DISTINCT created_at, run AS id FROM ${sql.prefix}index_turns ${sql.using(index)} WHERE ${allOf(tests)}`;
}

function fromRuns(sql: Sql, query: RunQuery, after: Position, given: Parameters, ids: number[] | undefined): string {
  const { turnStatus, wakeBefore } = query;
  const tests = testRuns(query, after, given);
  if (ids) tests.push(`id IN (${selectIds(sql, given.text(JSON.stringify(ids)))})`);
  // Only the latest turn can be unfinished, so the run has that status too.
  if (turnStatus !== undefined && !hasEnded(turnStatus)) tests.push(...given.equal({ status: turnStatus }));
  const hasTurn = (own: string[]): string =>
    `EXISTS (SELECT 1 FROM ${sql.prefix}index_turns AS turns ${sql.using('index_by_run')}
     WHERE turns.created_at = runs.created_at AND run = runs.id AND ${allOf(own)})`;
  if (query.subAgents === false) tests.push(hasTurn(['parent IS NULL']));
  if (filtersTurns(query)) tests.push(hasTurn(testTurns(sql, query, given)));
  if (wakeBefore !== undefined) tests.push(hasTurn([`wake_at < ${given.integer(Math.ceil(wakeBefore))}`]));
  return `SELECT created_at, id FROM ${sql.prefix}runs AS runs ${ids ? sql.using() : ''} WHERE ${allOf(tests)}`;
}

function isAfter(idColumn: string, { createdAt, id }: Position, given: Parameters): string {
  return `(created_at, ${idColumn}) < (${given.integer(createdAt)}, ${given.integer(id)})`;
}

/** The tests of a query on the table of runs. */
export function testRuns({ agent, owner, status, reason }: RunQuery, after: Position, given: Parameters): string[] {
  return [isAfter('id', after, given), ...given.equal({ agent, owner, status, reason })];
}

/** The tests of a query on `index_turns`. The condition of a partial index must be spelled out, though it follows. */
export function testTurns(sql: Sql, query: RunQuery, given: Parameters): string[] {
  return listConditions(query).flatMap((condition) => {
    if (condition[0] === 'startedAt') return `started_at ${condition[1]} ${given.integer(condition[2])}`;
    const [column, test, value] = condition;
    if (test === 'is') {
      const isEnding = column === 'status' && hasEnded(value);
      return [...given.equal({ [column]: value }), ...(isEnding ? [HAS_ENDED] : [])];
    }
    const place = `${sql.position}(marks, ${given.text(value)})`;
    return test === 'has' ? [`${place} > 0`, "marks <> ''"] : `${place} = 0`;
  });
}
