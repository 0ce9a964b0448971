import { countTurns } from '../../stores/find.js';
import { type ScopeFlags, scopeOf, withAgentName } from '../filters.js';
import { oneOf } from '../flags.js';
import { print, printJson, reserveStdout } from '../output.js';
import { withPlace } from '../store.js';
import { joined, lookOf } from '../view/look.js';
import { safe } from '../view/safe.js';
import { statsLines } from '../view/stats.js';

export function statsCommand(given: ScopeFlags & { interval?: string; json?: boolean }): Promise<number> {
  const flags = withAgentName(given);
  const scope = scopeOf(flags);
  const interval = oneOf('--interval', flags.interval, ['hour', 'day', 'week']);
  reserveStdout();
  return withPlace(flags, 'empty', async ({ store, name }) => {
    const stats = await countTurns(store, { ...scope, interval, utcOffset: -new Date().getTimezoneOffset() });
    const which = Object.values(scope).some((value) => value !== undefined) ? 'such turns' : 'runs';
    if (flags.json) await printJson(stats);
    else if (stats.turns === 0) await print(`There are no ${which} in ${safe(name)}.\n`);
    else await print(joined(statsLines(lookOf(process.stdout), stats, scope)));
    return 0;
  });
}
