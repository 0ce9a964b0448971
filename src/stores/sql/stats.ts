// Statistics from the index of a SQL store.
import type { RunStatus } from '../../core/contracts/outcome.js';
import type { Stats, StatsQuery } from '../../core/contracts/stats.js';
import { computeStats, type Group } from '../../core/stats/figures.js';
import { type Periods, splitPeriods } from '../../core/stats/periods.js';
import { checkStatsQuery } from '../contract.js';
import { allOf, numbersIn, Parameters, type Sql } from './dialect.js';
import { nameIn } from './encoding.js';
import { catchUp } from './indexing.js';
import { testTurns } from './list.js';

/** PostgreSQL gives large integers as text. */
type Count = number | string;

interface GroupRow extends Record<'turns' | 'steps' | 'tool_calls' | 'tokens', Count> {
  /** What the group's turns share, a line for each. Sorting one text takes half the time of sorting five columns. */
  shared: string;
  cost_usd: number | null;
  waits: string | null;
  handoff_waits: string | null;
}

export async function countIndexed(sql: Sql, query: StatsQuery): Promise<Stats> {
  checkStatsQuery(query);
  await catchUp(sql, 'all');
  const first = await timeOfTurn(sql, query, 'ASC');
  const last = first === undefined ? undefined : await timeOfTurn(sql, query, 'DESC');
  if (first === undefined || last === undefined) return computeStats(query, undefined, []);
  const periods = splitPeriods(query, first, last, Date.now());
  const groups: Group[] = [];
  // A piece at a time, so that no statement holds up the process or the database for long.
  for (let since = first; since <= last; ) {
    const ahead = (await timeOfTurn(sql, { since, until: last + 1 }, 'ASC', sql.turnsAtOnce)) ?? last;
    for (const row of await groupsIn(sql, { ...query, since, until: ahead + 1 }, periods)) groups.push(readGroup(row));
    since = ahead + 1;
  }
  return computeStats(query, periods, groups);
}

function turnsIn(sql: Sql, { agent, owner, since, until }: StatsQuery, given: Parameters): string {
  const tests = [...given.equal({ agent, owner }), ...testTurns(sql, { since, until }, given)];
  return `FROM ${sql.prefix}index_turns AS turns WHERE ${allOf(tests)}`;
}

async function timeOfTurn(sql: Sql, query: StatsQuery, order: 'ASC' | 'DESC', skip = 0): Promise<number | undefined> {
  const given = new Parameters();
  const select = `SELECT started_at ${turnsIn(sql, query, given)} ORDER BY started_at ${order} LIMIT 1 OFFSET ${skip}`;
  const [row] = await sql.scan<{ started_at: Count }>(select, given.values);
  return row && Number(row.started_at);
}

function groupsIn(sql: Sql, query: StatsQuery, { origin, intervalMs }: Periods): Promise<GroupRow[]> {
  const given = new Parameters();
  const parentIsCounted = `EXISTS (SELECT 1 FROM ${sql.prefix}runs AS parents WHERE parents.run_id = turns.parent
    AND ${allOf(given.equal({ 'parents.agent': query.agent }))})`;
  const shared = [
    `((started_at - ${given.integer(origin)}) / ${given.integer(intervalMs)})`,
    'status',
    "coalesce(reason, '')",
    'marks',
    `CASE WHEN parent IS NULL THEN '' WHEN ${parentIsCounted} THEN 'yes' ELSE '' END`,
  ];
  return sql.scan<GroupRow>(
    `SELECT ${shared.join(" || '\n' || ")} AS shared, count(*) AS turns, sum(steps) AS steps,
       sum(tool_calls) AS tool_calls, sum(tokens) AS tokens, sum(cost_usd) AS cost_usd, string_agg(waits, ',') AS waits,
       string_agg(handoff_waits, ',') AS handoff_waits
     ${turnsIn(sql, query, given)} GROUP BY 1`,
    given.values,
  );
}

function readGroup(row: GroupRow): Group {
  const [point, status, reason, marks = '', isInParent] = row.shared.split('\n');
  return {
    point: Number(point),
    status: status as RunStatus,
    reason: reason ? nameIn(reason) : undefined,
    marks,
    turns: Number(row.turns),
    isInParent: isInParent === 'yes',
    steps: Number(row.steps),
    toolCalls: Number(row.tool_calls),
    tokens: Number(row.tokens),
    costUsd: row.cost_usd ?? undefined,
    waits: numbersIn(row.waits),
    handoffWaits: numbersIn(row.handoff_waits),
  };
}
