// Lists from the index of a SQL store.
import type { InboxPage, InboxQuery, RunPage, RunQuery } from '../../core/contracts/store.js';
import { wordsOf } from '../../core/search/terms.js';
import { filtersTurns, readPaging } from '../contract.js';
import { decodePage, type SummaryRow } from '../encoding.js';
import { nextRuns } from './filter.js';
import { searchRuns } from './search.js';
import { allOf, Parameters, type Sql } from './sql.js';

export async function listIndexed(sql: Sql, query: RunQuery): Promise<RunPage> {
  const { limit, after } = readPaging(query);
  const words = wordsOf(query.search);
  await sql.catchUp(words.length > 0 || filtersTurns(query) ? 'all' : 'waiting');
  const found = await (words.length > 0
    ? searchRuns(sql, query, words, after, limit + 1)
    : nextRuns(sql, query, after, limit + 1));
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
