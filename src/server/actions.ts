// The requests that change a run.
import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { findLast } from '../core/base/chain.js';
import { codeOf } from '../core/base/errors.js';
import type { Content } from '../core/contracts/model.js';
import type { Outcome } from '../core/contracts/outcome.js';
import type { State } from '../core/log/state.js';
import { outcomeOf } from '../core/outcome/report.js';
import { checkReply, isNew } from '../features/mailbox/replies.js';
import { readState } from '../runtime/run/fold-cache.js';
import { confinedTo, findRun, scopedId } from './access.js';
import type { Caller } from './auth.js';
import { limitsWithin, standingOf } from './limits.js';
import type { AnyAgent } from './options.js';
import type { resumeBody, startBody } from './requests.js';
import type { Runner } from './runner.js';
import { blame } from './setup.js';

export interface Driver {
  agent: AnyAgent;
  runner: Runner;
}

type Start = Omit<z.output<typeof startBody>, 'task'> & { task: Content; messageId?: string };
export type Resumption = Omit<z.output<typeof resumeBody>, 'message'> & { message?: Content };

/** A client that has seen a run halt can be quicker than the writer letting go of it. */
const BUSY_PAUSES_MS = [10, 40, 150];

export async function startRun(
  { agent, runner }: Driver,
  caller: Caller<unknown>,
  { task, goals, id, messageId, limits: asked }: Start,
): Promise<{ outcome: Outcome; isNew: boolean }> {
  const { owner, context } = caller;
  const earlier = id === undefined ? undefined : await findRun(agent.store, caller, id);
  if (earlier && earlier.owner === owner && earlier.agent === agent.name) {
    return { outcome: await agent.get(earlier.runId), isNew: false };
  }
  try {
    const limits = limitsWithin(agent.limits, agent.limits, asked);
    const options = { goals, limits, ...(owner && { owner }), context, messageId, id: id && scopedId(caller, id) };
    return { outcome: await runner.admit({ owner }, () => agent.enqueue(task, options)), isNew: true };
  } catch (error) {
    return await blame(error, agent, context);
  }
}

export async function resumeRun(
  { agent, runner }: Driver,
  caller: Caller<unknown>,
  runId: string,
  { aboveAgent, ...body }: Resumption,
): Promise<Outcome> {
  const standing = standingOf(caller, aboveAgent);
  for (let tries = 0; ; tries++) {
    const state = await readState(agent.store, runId);
    if (isRetry(state, body)) return outcomeOf(state);
    const renews = body.limits !== undefined || body.message !== undefined;
    const replies = body.replies?.map((reply) => ({ ...reply, by: caller.by }));
    try {
      const limits = renews ? limitsWithin(agent.limits, state.config.limits, body.limits, standing) : undefined;
      const applicant = { owner: state.header.owner, isReply: isReply(state, body) };
      return await runner.admit(applicant, () =>
        agent.enqueueResume(runId, { ...body, replies, limits, ...confinedTo(caller) }),
      );
    } catch (error) {
      const pause = BUSY_PAUSES_MS[tries];
      const mayPass = codeOf(error) === 'RUN_BUSY' && state.status !== 'running' && pause !== undefined;
      if (!mayPass) return await blame(error, agent, state.header.context);
      await sleep(pause);
    }
  }
}

export async function abortRun({ agent, runner }: Driver, caller: Caller<unknown>, runId: string): Promise<Outcome> {
  const outcome = await agent.abort(runId, {
    ...confinedTo(caller),
    by: caller.by?.trim() ? caller.by : undefined,
  });
  if (outcome.loopTerminated) runner.forget(runId);
  return outcome;
}

/** A message to a waiting run is a reply too, since it answers a question or withdraws a request. */
function isReply({ status }: State, { message, replies = [] }: Resumption): boolean {
  return replies.length > 0 || (status === 'waiting' && message !== undefined);
}

/** A request that is sent again mostly finds its run busy with the first copy, and that is no error. */
function isRetry(state: State, { message, messageId, replies = [] }: Resumption): boolean {
  if (state.status !== 'running' && state.status !== 'queued') return false;
  if (message !== undefined) return findLast(state.header.messageIds, (id) => id === messageId) !== undefined;
  return (
    replies.length > 0 &&
    replies.every((reply) => {
      const earlier = findLast(state.calls.inputs, ({ id }) => id === reply.id);
      if (!earlier || !('approved' in reply)) return 'answer' in reply && earlier?.answer === reply.answer;
      // This throws for a decision that contradicts the earlier one, since waiting for the run would not help it.
      return !isNew(state, checkReply(state, reply), [], Date.now());
    })
  );
}
