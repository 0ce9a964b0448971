// The answers of the routes that look at many runs. An owner is confined to their own here, before any store is asked.
import type { z } from 'zod';
import { codeOf, messageOf } from '../core/base/errors.js';
import type { Stats } from '../core/contracts/stats.js';
import type { InboxPage, RunPage, Store } from '../core/contracts/store.js';
import { statsOf } from '../core/stats/figures.js';
import { parseTime } from '../core/stats/periods.js';
import { countTurns, findRuns, longestWaiting, withTurns } from '../stores/find.js';
import { confinedTo } from './access.js';
import type { Caller } from './auth.js';
import { Refusal } from './errors.js';
import type { inboxQuery, listQuery, statsQuery } from './queries.js';

interface Asking<Schema> {
  store: Store;
  caller: Caller<unknown>;
  query: z.output<Schema>;
}

export function listRuns({ store, caller, query }: Asking<typeof listQuery>): Promise<RunPage> {
  const { q, status, reason, latest, since, until, ...rest } = query;
  const ending = latest ? { status, reason } : { turnStatus: status, turnReason: reason };
  return confined<RunPage>(caller, query, { runs: [] }, async (whose) => {
    const page = await findRuns(store, {
      ...rest,
      ...ending,
      ...periodOf(since, until),
      search: q?.trim() || undefined,
      ...whose,
    });
    const runs = [];
    for (const run of page.runs) runs.push(await withTurns(store, run));
    return { ...page, runs };
  });
}

export function listWaiting({ store, caller, query }: Asking<typeof inboxQuery>): Promise<InboxPage> {
  return confined(caller, query, { runs: [], total: 0 }, (whose) => longestWaiting(store, { ...query, ...whose }));
}

export function getStats({ store, caller, query }: Asking<typeof statsQuery>): Promise<Stats> {
  return confined(caller, query, statsOf({}, undefined, []), (whose) =>
    countTurns(store, { ...query, ...periodOf(query.since, query.until), ...whose }),
  );
}

function periodOf(since: string | undefined, until: string | undefined): Record<'since' | 'until', number | undefined> {
  const now = Date.now();
  const read = (text: string | undefined, name: string): number | undefined =>
    text === undefined ? undefined : parseTime(text, name, now, 'utc');
  return { since: read(since, 'since'), until: read(until, 'until') };
}

/** Gives `nothing` to an owner who asks for another's runs. */
async function confined<Answer>(
  caller: Caller<unknown>,
  asked: { owner?: string },
  nothing: Answer,
  answer: (whose: { owner?: string }) => Promise<Answer>,
): Promise<Answer> {
  const owner = confinedTo(caller).owner ?? asked.owner;
  if ((asked.owner ?? owner) !== owner) return nothing;
  try {
    return await answer(owner === undefined ? {} : { owner });
  } catch (error) {
    // Some faults of a query, such as a wrong cursor, are known only to the store.
    throw codeOf(error) === 'CONFIG' ? new Refusal('BAD_REQUEST', messageOf(error)) : error;
  }
}
