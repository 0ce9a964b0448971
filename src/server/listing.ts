// The answers of the routes that look at many runs. An owner is confined to their own here, before any store is asked.
import type { z } from 'zod';
import { codeOf, messageOf } from '../core/base/errors.js';
import type { Stats } from '../core/contracts/stats.js';
import type { FoundPage, InboxPage, Store } from '../core/contracts/store.js';
import { computeStats } from '../core/stats/figures.js';
import { parseTime } from '../core/stats/periods.js';
import { countTurns, findRuns, longestWaiting } from '../stores/find.js';
import type { Caller, View } from './access.js';
import { confinedTo } from './access.js';
import { Refusal } from './errors.js';
import type { inboxQuery, listQuery, statsQuery } from './requests.js';

interface Asking<Schema> {
  store: Store;
  caller: Caller<unknown>;
  view: View;
  query: z.output<Schema>;
}

export async function listRuns({ store, caller, view, query }: Asking<typeof listQuery>): Promise<FoundPage> {
  const { q, status, reason, latest, since, until, ...rest } = query;
  const ending = latest ? { status, reason } : { turnStatus: status, turnReason: reason };
  const nothing = { runs: [], ...(query.count && { total: 0 }) };
  const page = await confined<FoundPage>(caller, query, nothing, (whose) =>
    findRuns(store, {
      ...(!caller.operator && { subAgents: false }),
      ...rest,
      ...ending,
      ...parsePeriod(since, until),
      search: q?.trim() || undefined,
      ...whose,
    }),
  );
  return { ...page, runs: view.runs(page.runs) };
}

export async function listWaiting({ store, caller, view, query }: Asking<typeof inboxQuery>): Promise<InboxPage> {
  const page = await confined(caller, query, { runs: [], total: 0 }, (whose) =>
    longestWaiting(store, { ...query, ...whose }),
  );
  return { ...page, runs: view.runs(page.runs) };
}

export function getStats({ store, caller, query }: Asking<typeof statsQuery>): Promise<Stats> {
  return confined(caller, query, computeStats({}, undefined, []), (whose) =>
    countTurns(store, { ...query, ...parsePeriod(query.since, query.until), ...whose }),
  );
}

function parsePeriod(
  since: string | undefined,
  until: string | undefined,
): Record<'since' | 'until', number | undefined> {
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
