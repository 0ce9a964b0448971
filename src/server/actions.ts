// The requests that change a run.

import type { z } from 'zod';
import { checkSetup } from '../agent/check-setup.js';
import { codeOf, messageOf } from '../core/base/errors.js';
import type { Content } from '../core/contracts/model.js';
import type { Outcome } from '../core/contracts/outcome.js';
import type { State } from '../core/log/state.js';
import { hasEnded } from '../core/log/tally.js';
import { type Caller, confinedTo, findRun, scopedId } from './access.js';
import { Refusal } from './errors.js';
import { limitsWithin, rankCaller } from './limits.js';
import type { AnyAgent } from './options.js';
import type { feedbackBody, resumeBody, startBody } from './requests.js';
import type { Applicant, Runner } from './runner.js';

export interface Driver {
  agent: AnyAgent;
  runner: Runner;
}

type Start = Omit<z.output<typeof startBody>, 'task'> & { task: Content; messageId?: string };
export type Resumption = Omit<z.output<typeof resumeBody>, 'message'> & { message?: Content };

/** An id that the caller has a run for starts no second one. With another task it is `CONFLICT`. */
export async function startRun(
  driver: Driver,
  caller: Caller<unknown>,
  start: Start,
): Promise<{ outcome: Outcome; isNew: boolean }> {
  const { agent } = driver;
  const { owner, context } = caller;
  const earlier = start.id === undefined ? undefined : await findRun(agent.store, caller, start.id);
  const isNew = !earlier || earlier.owner !== owner || earlier.agent !== agent.name;
  if (isNew) return { outcome: await enqueueRun(driver, caller, start), isNew };
  const again = agent.enqueue(start.task, { id: earlier.runId, ...(owner && { owner }) });
  return { outcome: await again.catch((error: unknown) => blame(error, agent, context)), isNew };
}

/** A person watches a chat, so its run begins at once if it can. */
export async function enqueueRun(
  { agent, runner }: Driver,
  caller: Caller<unknown>,
  { task, goals, id, messageId, limits: asked }: Start,
  isChat = false,
): Promise<Outcome> {
  const { owner, context } = caller;
  checkGoals(agent, caller, goals);
  try {
    const limits = limitsWithin(agent.limits, agent.limits, asked);
    const options = { goals, limits, ...(owner && { owner }), context, messageId, id: id && scopedId(caller, id) };
    const atOnce: Applicant['atOnce'] =
      isChat && options.id
        ? { runId: options.id, drive: (more) => agent.run(task, { ...options, ...more }) }
        : undefined;
    return await runner.admit({ owner, atOnce }, () => agent.enqueue(task, options));
  } catch (error) {
    return await blame(error, agent, context);
  }
}

/** A message or a reply is stored whatever the run is doing. `state` is the run as it was last read. */
export async function resumeRun(
  { agent, runner }: Driver,
  caller: Caller<unknown>,
  state: State,
  { aboveAgent, ...body }: Resumption,
  isChat = false,
): Promise<Outcome> {
  const standing = rankCaller(caller, aboveAgent);
  checkGoals(agent, caller, body.goals);
  const { runId, owner, context } = state.header;
  const replies = body.replies?.map((reply) => ({ ...reply, by: caller.by }));
  try {
    const renews = body.limits !== undefined || (body.message !== undefined && state.status !== 'running');
    const changes = renews ? limitsWithin(agent.limits, state.config.limits, body.limits, standing) : {};
    // A busy run takes no limits, so a message goes without them if they change nothing.
    const limits = body.limits || Object.keys(changes).length > 0 ? changes : undefined;
    // A message to a run that has not ended adds to work that was taken earlier.
    const isReply = Boolean(replies?.length) || (body.message !== undefined && !hasEnded(state.status));
    const options = { ...body, replies, limits, ...confinedTo(caller) };
    const atOnce: Applicant['atOnce'] =
      isChat && body.message ? { runId, drive: (more) => agent.resume(runId, { ...options, ...more }) } : undefined;
    return await runner.admit({ owner, isReply, atOnce }, () => agent.enqueueResume(runId, options));
  } catch (error) {
    return await blame(error, agent, context);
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

export async function giveFeedback(
  { agent }: Driver,
  caller: Caller<unknown>,
  runId: string,
  { note, ...body }: z.output<typeof feedbackBody>,
): Promise<Outcome> {
  const feedback = {
    ...body,
    note: note?.trim() || undefined,
    by: caller.by?.trim() ? caller.by : undefined,
    ...confinedTo(caller),
  };
  return await agent.feedback(runId, feedback).catch((error: unknown) => blame(error, agent, caller.context));
}

/** The model reads goals, and `beforeMessage` does not. */
function checkGoals({ options }: AnyAgent, { operator }: Caller<unknown>, goals: readonly unknown[] = []): void {
  if (operator || goals.length === 0 || !options.hooks?.beforeMessage) return;
  throw new Refusal('NOT_OPERATOR', 'Only an operator can give this agent goals. Put them in the message.');
}

/** The library says CONFIG both of a bad request and of an agent that can take none. This tells the two apart. */
async function blame(error: unknown, agent: AnyAgent, context: unknown): Promise<never> {
  if (codeOf(error) !== 'CONFIG') throw error;
  if ((error as Error).cause instanceof RangeError) throw new Refusal('TOO_LARGE', messageOf(error));
  await checkSetup(agent, context ?? {});
  throw new Refusal('BAD_REQUEST', messageOf(error));
}
