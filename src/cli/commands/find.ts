// `runs` and `stats`.
import { existsSync } from 'node:fs';
import type { StatsQuery } from '../../core/contracts/stats.js';
import type { FoundRun, RunQuery } from '../../core/contracts/store.js';
import { countTurns, findRuns } from '../../stores/find.js';
import { usage } from '../failure.js';
import { fromOrigin, omitUnset, type PlaceFlags } from '../flags.js';
import { print, printJson, reserveStdout } from '../output.js';
import { withPlace } from '../store.js';
import { chooseLook, joined } from '../view/look.js';
import { runTable } from '../view/run-table.js';
import { safe } from '../view/safe.js';
import { statsLines } from '../view/stats.js';

/** Every other flag goes into the query under its own name. */
type Flags<Query> = Omit<Query, 'agent'> & PlaceFlags & { name?: string; json?: boolean };

const PAGE = 500;

export function runsCommand({ latest, limit = 50, ...flags }: Flags<RunQuery> & { latest?: boolean }): Promise<number> {
  const { place, filters } = splitFlags(flags);
  const { status, reason, ...others } = filters;
  const query = latest ? filters : omitUnset({ ...others, turnStatus: status, turnReason: reason });
  reserveStdout();
  return withPlace(place, 'empty', async ({ store, name }) => {
    const runs: FoundRun[] = [];
    let cursor: string | undefined;
    do {
      const page = await findRuns(store, { ...query, cursor, limit: Math.min(PAGE, limit - runs.length) });
      runs.push(...page.runs);
      cursor = page.next;
    } while (cursor !== undefined && runs.length < limit);

    const which = Object.keys(query).length > 0 ? 'such runs' : 'runs';
    if (flags.json) await printJson(runs);
    else if (runs.length > 0) await print(joined(runTable(chooseLook(process.stdout), runs)));
    else await print(`There are no ${which} in ${safe(name)}.\n`);
    if (runs.length === 0 && !flags.json && (flags.reason ?? flags.doubt) !== undefined) {
      process.stderr.write('To see which reasons and doubts there are, run haltwise stats.\n');
    }
    if (cursor !== undefined) process.stderr.write(`These are the newest ${limit}. Raise --limit for more.\n`);
    return 0;
  });
}

export function statsCommand({ interval, ...flags }: Flags<StatsQuery>): Promise<number> {
  const { place, filters } = splitFlags(flags);
  reserveStdout();
  return withPlace(place, 'empty', async ({ store, name }) => {
    const stats = await countTurns(store, { ...filters, interval, utcOffset: -new Date().getTimezoneOffset() });
    const which = Object.keys(filters).length > 0 ? 'such turns' : 'runs';
    if (flags.json) await printJson(stats);
    else if (stats.turns === 0) await print(`There are no ${which} in ${safe(name)}.\n`);
    else await print(joined(statsLines(chooseLook(process.stdout), stats, filters)));
    return 0;
  });
}

/** `--agent` is an agent's file, whose store is used, or else an agent's name. */
function splitFlags<Given extends Flags<object>>({ agent = '', name, cwd, store, json: _, ...filters }: Given) {
  const isFile = /\.[cm]?[jt]sx?$/.test(agent) || (/[/\\]/.test(agent) && existsSync(fromOrigin(agent)));
  const named = isFile || !agent ? name : agent;
  if ((name ?? named) !== named) throw usage('--agent and --name name different agents. Give one of them.');
  return { place: { cwd, store, ...(isFile && { agent }) }, filters: omitUnset({ ...filters, agent: named }) };
}
