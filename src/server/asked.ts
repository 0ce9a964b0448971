// What a run has asked of people, and what became of each request.

import type { z } from 'zod';
import { codeOf } from '../core/base/errors.js';
import { canonical, type JsonObject } from '../core/base/json.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Change, ChangeState, Pending } from '../core/contracts/outcome.js';
import type { RunSummary, Store } from '../core/contracts/store.js';
import { parseFailure } from '../core/contracts/tool.js';
import { apply } from '../core/log/apply.js';
import { INITIAL, type State } from '../core/log/state.js';
import { hasExpired, listPending } from '../core/log/waiting.js';
import { stateOf } from '../features/endings/facts/changes.js';
import type { AnyAgent } from './options.js';
import type { settlement } from './responses.js';

type Settlement = Omit<z.output<typeof settlement>, 'askedAt' | 'canDecide'>;

export type Asked = Pending & z.output<typeof settlement>;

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
  agent: AnyAgent,
  runId: string,
  reply: { id: string; by?: string; owner?: string },
): Promise<boolean> {
  return await agent.mayDecide(runId, reply).catch((error: unknown) => {
    // An agent that is not set up takes no reply, but its requests can still be read.
    if (codeOf(error) === 'CONFIG') return false;
    throw error;
  });
}

function requestsIn(log: readonly RunEvent[], now: number): Asked[] {
  const requests: Asked[] = [];
  let open: Asked[] = [];
  /** The requests whose calls have no result yet, each with the id of its call in this run. */
  const unfinished = new Map<Asked, string>();
  let state = INITIAL;
  for (const event of log) {
    state = apply(state, event);
    const before = open;
    open = listPending(state).map(
      (pending) =>
        before.find(({ id }) => id === pending.id) ?? {
          ...pending,
          state: 'waiting',
          askedAt: event.at,
          canDecide: false,
        },
    );
    requests.push(...open.filter((request) => !before.includes(request)));
    for (const request of before) if (!open.includes(request)) Object.assign(request, settle(request, event));
    for (const [request, call] of unfinished) {
      request.call = callAfter(request, call, event, state);
      if (request.call) unfinished.delete(request);
    }
    if (event.type !== 'input_requested') continue;
    const asked = open.find(({ id }) => id === event.request.id);
    if (asked && 'tool' in asked) unfinished.set(asked, event.call);
  }
  // A job takes its result until the run has given it up.
  for (const request of open) if (request.kind !== 'job' && hasExpired({ request }, now)) request.state = 'expired';
  return requests;
}

/** `event` is the one after which the request was no longer pending. */
function settle(request: Pending, event: RunEvent): Settlement {
  if (event.type === 'input_received' && event.id === request.id) {
    const { approved, by, reason, answer, args: edits, error } = event;
    return {
      state: approved === undefined ? 'answered' : approved ? 'approved' : 'rejected',
      by,
      reason,
      answer,
      edits,
      failed: error && true,
    };
  }
  return { state: hasExpired({ request }, event.at) ? 'expired' : 'cancelled' };
}

/** What became of the request's call, if this event says so. */
function callAfter(request: Asked, call: string, event: RunEvent, { calls }: State): Asked['call'] {
  if (!('tool' in request) || !('call' in event) || event.call !== call) return undefined;
  const isOfSubAgent = request.id.startsWith(`${call}.`);
  const isSame = ({ tool, args }: Pick<Change, 'tool' | 'args'>): boolean =>
    tool === request.tool &&
    [request.args, { ...request.args, ...request.edits }].some((own) => hasSameFields(own, args));
  if (event.type === 'input_requested') {
    const isAskedAgain = event.request.kind === 'approval' && (!isOfSubAgent || isSame(event.request));
    return isAskedAgain && request.state !== 'waiting' ? { state: 'not_run' } : undefined;
  }
  if (event.type === 'child_reported' && request.state !== 'waiting') {
    const change = event.child.changes.findLast(isSame);
    return change && change.state !== 'pending' ? describeCall(change.state, change.text) : undefined;
  }
  const seen = event.type === 'call_finished' && !isOfSubAgent ? calls.observations?.last : undefined;
  return seen && describeCall(stateOf(seen), seen.result.content);
}

/** An edit removes a field with `null`. */
function hasSameFields(...both: [JsonObject, JsonObject]): boolean {
  const [one, other] = both.map((args) =>
    canonical(Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))),
  );
  return one === other;
}

function describeCall(state: ChangeState, content: string): Asked['call'] {
  const error = state === 'made' || state === 'pending' ? undefined : parseFailure(content)?.message;
  return { state, ...(typeof error === 'string' && { error }) };
}
