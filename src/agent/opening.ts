// The events with which a request enters a run's log, before the loop takes over.

import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { canonical, type Json, toJson } from '../core/base/json.js';
import { misuse } from '../core/base/options.js';
import {
  type EventBody,
  type EventOf,
  FORMAT,
  type GoalRecord,
  type Lineage,
  type RunConfig,
} from '../core/contracts/events.js';
import { type Limits, resolveLimits } from '../core/contracts/limits.js';
import type { Content } from '../core/contracts/model.js';
import { filesIn, textOf } from '../core/contracts/parts.js';
import type { Store } from '../core/contracts/store.js';
import { applyAhead } from '../core/log/apply.js';
import { openGoal } from '../core/log/goal-records.js';
import type { State } from '../core/log/state.js';
import { awaitedQuestion } from '../core/log/waiting.js';
import { FAILURES } from '../core/wording/results.js';
import { abandonCalls } from '../features/calls/results.js';
import { MOST_GOALS } from '../features/endings/goals.js';
import {
  cancelledByJoin,
  goOnEvents,
  isNewMessage,
  joinEvents,
  resumptionOf,
  turnEvents,
} from '../features/mailbox/messages.js';
import { contentOf } from '../runtime/files/intake.js';
import { stopChildren } from '../runtime/run/abort.js';
import type { Run } from '../runtime/run/run.js';
import { redacted, type Setup } from '../runtime/run/setup.js';
import { checkReadable } from './files.js';
import { inputEvents } from './replies.js';
import type { GoalOption, ResumeOptions, RunOptions } from './types.js';

/** Who takes the run from here: this process, or whichever picks it from the queue. */
export type Next = 'resumed' | 'queued';

export async function startEvents(
  setup: Setup,
  run: { id: string; agent: string; limits: Limits; task: Content; origin?: { parent: string; lineage: Lineage } },
  options: RunOptions<Json>,
  next: Next,
): Promise<EventBody[]> {
  const context = contextOf(options.context);
  const history = options.history
    ?.map(({ role, content }) => ({ role, content: contentOf(setup, content) }))
    .filter(({ content }) => textOf(content).trim() !== '');
  const task = contentOf(setup, run.task);
  checkReadable(setup, [...(history ?? []).flatMap(({ content }) => content), ...task]);
  const config = {
    ...(await setup.configFor({ context: context ?? {}, owner: options.owner })),
    limits: limitsOf(setup, run.limits, options),
  };
  const nonce = options.id === undefined ? undefined : crypto.randomUUID().slice(-12);
  return [
    {
      type: 'run_started',
      format: FORMAT,
      runId: run.id,
      nonce,
      agent: run.agent,
      owner: options.owner,
      ...run.origin,
      context,
      history,
    },
    { type: 'configured', config },
    ...turnEvents(config, { content: task, goals: goalsOf(setup, options.goals), messageId: options.messageId }),
    ...(next === 'queued' ? [{ type: next }] : []),
  ];
}

/** None if the request leaves the run as it is. Throws, with nothing stored, if a reply fits no request. */
export async function resumeEvents(
  { setup, store, limits: { total } }: { setup: Setup; store: Store; limits: Limits },
  state: State,
  options: ResumeOptions,
  next: Next,
  now: number,
): Promise<EventBody[]> {
  const { messageId, goals, replies = [], limits, keepPending = false, onlyIfDue = false } = options;
  const content = options.message === undefined ? [] : contentOf(setup, options.message);
  checkReadable(setup, content);
  const message = options.message === undefined ? undefined : textOf(content);
  const { inputs, late } = await inputEvents({ setup, store }, state, options, now, next === 'resumed');
  const resumption = resumptionOf(
    state,
    {
      message: options.message === undefined ? undefined : content,
      messageId,
      hasGoals: goals !== undefined && goals.length > 0,
      replies: { given: replies.length, new: inputs.length },
      keepPending,
      hasLimits: limits !== undefined,
      onlyIfDue,
    },
    now,
  );
  // A run that began before its agent had a total gets that total now.
  const before = { ...state.config.limits, ...(total && { total: { ...total, ...state.config.limits.total } }) };
  if (!resumption) {
    // A run that is done or waits does not move, but it keeps a new total for its next message or reply.
    const setsTotal = limits?.total !== undefined && message === undefined && replies.length === 0 && !onlyIfDue;
    return setsTotal
      ? configChanges(state.config, { ...state.config, limits: limitsOf(setup, before, options) })
      : late;
  }

  const { fresh } = resumption;
  const config = {
    ...(await setup.configFor(state.header)),
    limits: limitsOf(setup, before, options),
  };
  const events: EventBody[] = [
    ...late,
    { type: next, ...(fresh && { fresh }) },
    ...configChanges(state.config, config),
    ...inputs,
  ];
  if (resumption.message === 'reply') {
    const reply = { answer: message, ...(filesIn(content).length > 0 && { content }), messageId };
    return [...events, { type: 'input_received', id: awaitedQuestion(state)?.id ?? '', ...reply }];
  }
  if (resumption.message === 'join') {
    const queued = {
      type: 'message_queued',
      content,
      goals: goalsOf(setup, goals),
      messageId,
    } as const;
    const stopped = await stopChildren(
      store,
      state,
      cancelledByJoin(state, keepPending, now),
      undefined,
      () => now,
      setup.tellAbort,
    );
    return [...events, ...stopped, ...joinEvents(applyAhead(state, stopped), queued, keepPending, now)];
  }
  if (resumption.message === 'turn') {
    const turn = turnEvents(config, { content, goals: goalsOf(setup, goals), messageId });
    const stopped = await stopChildren(store, state, state.calls.open, undefined, () => now, setup.tellAbort);
    return [...events, ...stopped, ...abandonCalls(applyAhead(state, stopped), FAILURES.cancelled()), ...turn];
  }
  return fresh ? [...events, ...goOnEvents(state)] : events;
}

/** What a request adds to a run that is at work. It cancels nothing, and a message settles no request. */
export async function mailEvents(run: Run, options: ResumeOptions): Promise<EventBody[]> {
  const { setup, state } = run;
  const { message, messageId, goals } = options;
  if (message === undefined) {
    const { inputs, late } = await inputEvents(run, state, { ...options, autoApprove: false }, run.clock.now(), false);
    return [...late, ...inputs];
  }
  const content = contentOf(setup, message);
  checkReadable(setup, content);
  // Without an id, the same words may well be meant again.
  if (messageId !== undefined && !isNewMessage(state, { message: content, messageId })) return [];
  return [{ type: 'message_queued', content, goals: goalsOf(setup, goals), messageId }];
}

function goalsOf(setup: Setup, listed: readonly GoalOption[] = []): GoalRecord[] {
  if (listed.length > MOST_GOALS) throw misuse(`A turn can have at most ${MOST_GOALS} goals; got ${listed.length}.`);
  return listed.map((option, place): GoalRecord => {
    const { text, check, bare }: Exclude<GoalOption, string> = typeof option === 'string' ? { text: option } : option;
    if (check !== undefined && !setup.checks.has(check)) {
      throw misuse(`There is no check "${check}". Register it with createAgent({ checks: { ${check}: ... } }).`);
    }
    return {
      ...openGoal(place + 1, redacted(setup, text)),
      ...(check !== undefined && { check }),
      ...(bare && { bare }),
    };
  });
}

export function configChanges(before: RunConfig, after: RunConfig): EventBody[] {
  const names = (Object.keys(after) as (keyof RunConfig)[]).filter(
    (name) => canonical(toJson(before[name])) !== canonical(toJson(after[name])),
  );
  if (names.length === 0) return [];
  const config = Object.fromEntries(
    names.filter((name) => after[name] !== undefined).map((name) => [name, after[name]]),
  );
  const unset = names.filter((name) => after[name] === undefined) as NonNullable<EventOf<'configured'>['unset']>;
  return [{ type: 'configured', config, ...(unset.length > 0 && { unset }) }];
}

export function limitsOf(setup: Setup, base: Limits, options: Pick<ResumeOptions, 'limits'>): Limits {
  const limits = resolveLimits(base, options.limits);
  const unpriced =
    (limits.costUsd ?? limits.total?.costUsd) === undefined ? undefined : modelsOf(setup).find(({ price }) => !price);
  if (unpriced) {
    throw new HaltwiseError(
      'CONFIG',
      `A cost limit needs a price, and none is known for ${unpriced.model.name}. Give ${[...setup.models, setup.reader, setup.verifier].includes(unpriced) ? 'the agent' : 'the sub-agent that uses it'} price: { input, output } in dollars per million tokens, or limit tokens instead.`,
      { option: 'price' },
    );
  }
  return limits;
}

/** The models that a run pays for: its own, its reader, its verifier, and those of its sub-agents. */
function modelsOf({ models, reader, verifier, tools }: Setup): Setup['models'] {
  const below = [...tools.values()].flatMap(({ subAgent }) => (subAgent ? modelsOf(subAgent.setup) : []));
  return [...models, ...[reader, verifier].filter((other) => typeof other === 'object'), ...below];
}

function contextOf(context: unknown): Json | undefined {
  try {
    return context === undefined ? undefined : toJson(context);
  } catch (error) {
    throw misuse(`context is stored, so it must be JSON: ${messageOf(error).split('\n')[0]}`);
  }
}
