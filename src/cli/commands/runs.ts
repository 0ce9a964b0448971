import type { RunSummary } from '../../core/contracts/store.js';
import { findRuns, withTurns } from '../../stores/find.js';
import { type FindFlags, findQueryOf, withAgentName } from '../filters.js';
import { wholeNumber } from '../flags.js';
import { print, printJson, reserveStdout } from '../output.js';
import { withPlace } from '../store.js';
import { joined, lookOf } from '../view/look.js';
import { runTable } from '../view/run-table.js';
import { safe } from '../view/safe.js';

const PAGE = 500;

export function runsCommand(given: FindFlags & { limit?: string; json?: boolean }): Promise<number> {
  const flags = withAgentName(given);
  const query = findQueryOf(flags);
  const most = wholeNumber('--limit', flags.limit) ?? 50;
  reserveStdout();
  return withPlace(flags, 'empty', async ({ store, name }) => {
    const runs: RunSummary[] = [];
    let cursor: string | undefined;
    do {
      const page = await findRuns(store, { ...query, cursor, limit: Math.min(PAGE, most - runs.length) });
      for (const run of page.runs) runs.push(await withTurns(store, run));
      cursor = page.next;
    } while (cursor !== undefined && runs.length < most);

    const which = Object.values(query).some((value) => value !== undefined) ? 'such runs' : 'runs';
    if (flags.json) await printJson(runs);
    else
      await print(
        runs.length > 0 ? joined(runTable(lookOf(process.stdout), runs)) : `There are no ${which} in ${safe(name)}.\n`,
      );
    if (runs.length === 0 && !flags.json && (flags.reason ?? flags.doubt) !== undefined) {
      process.stderr.write('To see which reasons and doubts there are, run haltwise stats.\n');
    }
    if (cursor !== undefined) process.stderr.write(`These are the newest ${most}. Raise --limit for more.\n`);
    return 0;
  });
}
