// What a run has asked of people, and what became of each request.
import { codeOf } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Pending } from '../core/contracts/outcome.js';
import type { RunSummary, Store } from '../core/contracts/store.js';
import { apply } from '../core/log/apply.js';
import { INITIAL } from '../core/log/state.js';
import { hasExpired, pendingOf } from '../core/log/waiting.js';
import type { AnyAgent } from './options.js';

export const REQUEST_STATES = ['waiting', 'approved', 'rejected', 'answered', 'expired', 'cancelled'] as const;

interface Settlement {
  state: (typeof REQUEST_STATES)[number];
  by?: string;
  reason?: string;
  answer?: string;
  /** The arguments that the approver changed. */
  edits?: JsonObject;
}

export type Asked = Pending & Settlement & { askedAt: number; canDecide: boolean };

/** In the order in which they were made. `canDecide` says whether a reply from the caller would be taken. */
export async function requestsFor(
  store: Store,
  agent: AnyAgent | undefined,
  run: RunSummary,
  caller: { by?: string; owner?: string },
): Promise<Asked[]> {
  const requests = requestsIn(await store.read(run.runId), Date.now());
  if (agent?.name !== run.agent || run.parent !== undefined) return requests;
  for (const request of requests.filter(({ state }) => state === 'waiting')) {
    request.canDecide =
      request.kind === 'question' || (await takesReply(agent, run.runId, { id: request.id, ...caller }));
  }
  return requests;
}

/** Whether the agent would take this caller's decision on a request that is waiting. */
export async function takesReply(
  agent: Partial<AnyAgent>,
  runId: string,
  reply: { id: string; by?: string; owner?: string },
): Promise<boolean> {
  // A caller's own `Agent` cannot say. It checks the reply when that comes.
  if (!agent.mayDecide) return true;
  return await agent.mayDecide(runId, reply).catch((error: unknown) => {
    // An agent that is not set up takes no reply, but its requests can still be read.
    if (codeOf(error) === 'CONFIG') return false;
    throw error;
  });
}

function requestsIn(log: readonly RunEvent[], now: number): Asked[] {
  const requests: Asked[] = [];
  let open: Asked[] = [];
  let state = INITIAL;
  for (const event of log) {
    state = apply(state, event);
    const before = open;
    open = pendingOf(state).map(
      (pending) =>
        before.find(({ id }) => id === pending.id) ?? {
          ...pending,
          state: 'waiting',
          askedAt: event.at,
          canDecide: false,
        },
    );
    requests.push(...open.filter((request) => !before.includes(request)));
    for (const request of before) if (!open.includes(request)) Object.assign(request, settlement(request, event));
  }
  // A job takes its result until the run has given it up.
  for (const request of open) if (request.kind !== 'job' && hasExpired({ request }, now)) request.state = 'expired';
  return requests;
}

/** `event` is the one after which the request was no longer pending. */
function settlement(request: Pending, event: RunEvent): Settlement {
  if (event.type === 'input_received' && event.id === request.id) {
    const { approved, by, reason, answer, args: edits } = event;
    return {
      state: approved === undefined ? 'answered' : approved ? 'approved' : 'rejected',
      by,
      reason,
      answer,
      edits,
    };
  }
  return { state: hasExpired({ request }, event.at) ? 'expired' : 'cancelled' };
}
