// The events with which a request enters a run's log, before the loop takes over.

import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import { canonical, isSameJson, type Json, type JsonObject, signature, toJson } from '../../core/base/json.js';
import { misuse } from '../../core/base/options.js';
import { plainJson } from '../../core/base/plain.js';
import { oneLine } from '../../core/base/text.js';
import {
  type EventBody,
  type EventOf,
  FORMAT,
  type GoalRecord,
  type Lineage,
  type ProposedCall,
  type RunConfig,
} from '../../core/contracts/events.js';
import { type Limits, resolveLimits } from '../../core/contracts/limits.js';
import type { Content, FilePart, Part, TextPart } from '../../core/contracts/model.js';
import type { Pending } from '../../core/contracts/outcome.js';
import { filesIn, parts, textOf } from '../../core/contracts/parts.js';
import type { GoalOption, ResumeOptions, RunOptions } from '../../core/contracts/requests.js';
import type { Store } from '../../core/contracts/store.js';
import { effectFor } from '../../core/contracts/tool.js';
import { applyAhead } from '../../core/log/apply.js';
import { openGoal } from '../../core/log/goal-records.js';
import { INITIAL, type OpenCall, type State } from '../../core/log/state.js';
import { awaitedQuestion, awaitedRequests, listPending } from '../../core/log/waiting.js';
import { FAILURES } from '../../core/wording/results.js';
import { contentOf, resultParts } from '../../runtime/files/intake.js';
import { stopChildren } from '../../runtime/run/abort.js';
import { Clock } from '../../runtime/run/clock.js';
import { Placeholders } from '../../runtime/run/redaction.js';
import type { Run } from '../../runtime/run/run.js';
import { redacted, redactedValue, type Setup, storedArgs } from '../../runtime/run/setup.js';
import { needsPerson } from '../approval/consent.js';
import { decisionEvents, findHolder, mayApprove } from '../approval/effects.js';
import { abandonCalls } from '../calls/results.js';
import { cannotRead } from '../context/files.js';
import { MOST_GOALS } from '../endings/goals.js';
import { personEvents } from '../handoff/person.js';
import { checkMessage } from '../hooks/effects.js';
import { type CheckedMessage, refusedMessageEvents } from '../hooks/guardrails.js';
import { correctionEvents } from '../jobs/effects.js';
import { givenUpCall, mayGiveResult, parkForEarlyResult, requestIdIn } from '../jobs/parking.js';
import {
  cancelledByJoin,
  checkSameContent,
  goOnEvents,
  isKnownById,
  isNewMessage,
  planResumption,
  turnEvents,
} from './messages.js';
import { badReply, checkReply, type GivenReply, type Input, isDueToExpire, isJobReply, isNew } from './replies.js';

/** Who takes the run from here: this process, or whichever picks it from the queue. */
export type Next = 'resumed' | 'queued';

/** How a run begins: with a task for the model, or with the one call of `agent.call`. */
export type Start = { task: Content } | { call: { tool: string; args: JsonObject } };

function contentOfStart(setup: Setup, start: Start): (TextPart | FilePart)[] {
  return contentOf(
    setup,
    'task' in start ? start.task : signature({ ...start.call, args: storedArgs(setup, start.call.args).args }),
  );
}

export async function startEvents(
  { setup, clock }: Pick<Run, 'setup' | 'clock'>,
  run: { id: string; agent: string; limits: Limits; origin?: { parent: string; lineage: Lineage } } & Start,
  options: RunOptions<Json>,
  next: Next,
): Promise<EventBody[]> {
  const context = toStoredContext(options.context);
  const history = options.history
    ?.filter(({ refused }) => !refused)
    .map(({ role, content }) => ({ role, content: contentOf(setup, content) }))
    .filter(({ content }) => textOf(content).trim() !== '');
  const task = contentOfStart(setup, run);
  checkReadable(setup, [...(history ?? []).flatMap(({ content }) => content), ...task]);
  const config = {
    ...(await setup.configFor({ context: context ?? {}, owner: options.owner })),
    limits: resolveRunLimits(setup, run.limits, options),
  };
  const nonce = options.id === undefined ? undefined : crypto.randomUUID().slice(-12);
  const head: EventBody[] = [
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
  ];
  const queued = next === 'queued' ? [{ type: next }] : [];
  const { messageId } = options;
  const goals = buildGoals(setup, options.goals);
  if ('call' in run) return [...head, ...directCallEvents(setup, config, task, run.call), ...queued];
  if (!setup.hooks.beforeMessage)
    return [...head, ...turnEvents(config, { content: task, goals, messageId }), ...queued];
  const state = applyAhead(INITIAL, head);
  const checked = await checkMessage({ setup, clock }, state, task);
  if (checked.message.refused !== undefined) return [...head, ...refusedMessageEvents(state, checked, messageId)];
  return [...head, ...checked.decided, ...turnEvents(config, { ...checked.message, goals, messageId }), ...queued];
}

/** The call stands where a model's reply would, so it takes the path of any other. */
function directCallEvents(
  setup: Setup,
  config: RunConfig,
  content: Part[],
  { tool, args }: { tool: string; args: JsonObject },
): EventBody[] {
  const known = setup.tools.get(tool);
  if (!known)
    throw misuse(
      `call: the agent has no tool "${tool}". It has ${oneLine([...setup.tools.keys()].join(', '), 600) || 'none'}.`,
    );
  const effect = typeof known.definition.effect === 'function' && { effect: effectFor(known.definition, args) };
  const call = { id: 'c1', tool, ...storedArgs(setup, args), ...effect };
  return [...turnEvents({ ...config, planning: 'off' }, { content, goals: [] }), directReply(call)];
}

function directReply(call: ProposedCall): EventBody {
  return {
    type: 'model_replied',
    direct: true,
    model: '',
    text: '',
    calls: [call],
    usage: { inputTokens: 0, outputTokens: 0 },
    ms: 0,
  };
}

/** Throws unless a request under a run's id is the one that began the run. */
export function checkSameStart(setup: Setup, { header }: State, start: Start, { context }: RunOptions<Json>): void {
  const what = `The id "${header.runId}"`;
  checkSameContent(what, header.first, contentOfStart(setup, start));
  const isOtherCall = 'call' in start && signature(start.call) !== (header.directCall && signature(header.directCall));
  if (isOtherCall || (context !== undefined && !isSameJson(header.context, toStoredContext(context))))
    throw new HaltwiseError(
      'CONFLICT',
      `${what} has been used with other ${isOtherCall ? 'arguments' : 'context'}. Give this run an id of its own.`,
    );
}

/** A message as it stood when it arrived, which may be well before it is stored. */
export interface Arrival {
  content: Part[];
  /** Absent if the run had the message already. */
  checked: CheckedMessage | undefined;
  /** How many requests for input the run had made. The message settles and cancels none that is later. */
  requests: number;
  /** What `redact` put into it. */
  placeholders: ReadonlySet<string>;
}

export async function receiveMessage(
  host: Pick<Run, 'setup' | 'clock'>,
  state: State,
  message: Content,
  messageId?: string,
): Promise<Arrival> {
  const { runId, directCall } = state.header;
  if (directCall)
    throw misuse(`Run ${runId} is one call with no model, so it takes no message. Reply to it, or abort it.`);
  const placeholders = new Placeholders();
  const content = contentOf(placeholders.track(host.setup), message);
  checkReadable(host.setup, content);
  return {
    content,
    checked: isKnownById(state, content, messageId) ? undefined : await checkMessage(host, state, content),
    requests: state.calls.requests,
    placeholders: placeholders.known,
  };
}

/** None if the request leaves the run as it is. Throws, with nothing stored, if a reply fits no request. */
export async function resumeEvents(
  { setup, store, limits: { total } }: Pick<Run, 'setup' | 'store'> & { limits: Limits },
  state: State,
  options: ResumeOptions,
  next: Next,
  now: number,
  arrival?: Arrival,
): Promise<EventBody[]> {
  const { messageId, goals, replies = [], limits, keepPending = false, onlyIfDue = false } = options;
  const given = arrival?.content;
  const checked = given && isNewMessage(state, { message: given, messageId }) ? arrival.checked : undefined;
  const isEarly = arrival !== undefined && state.calls.requests > arrival.requests;
  if (checked?.message.refused !== undefined) return refusedMessageEvents(state, checked, messageId);
  const stored = { content: [], ...checked?.message, goals: buildGoals(setup, goals), messageId };
  // While a person has taken over, a message is only stored.
  if (checked && state.calls.person) return [...checked.decided, { type: 'message_queued', ...stored }];
  const { inputs, quiet } = await inputEvents({ setup, store }, state, options, now, next === 'resumed');
  const resumption = planResumption(
    state,
    {
      message: given && (checked ? 'new' : 'known'),
      hasGoals: goals !== undefined && goals.length > 0,
      replies: { given: replies.length, new: inputs.length },
      keepPending,
      isEarly,
      hasLimits: limits !== undefined,
      onlyIfDue,
    },
    now,
  );
  // A run that began before its agent had a total gets that total now.
  const before = { ...state.config.limits, ...(total && { total: { ...total, ...state.config.limits.total } }) };
  if (!resumption) {
    // A run that is done or waits does not move, but it keeps a new total for its next message or reply.
    const setsTotal = limits?.total !== undefined && !given && replies.length === 0 && !onlyIfDue;
    return setsTotal
      ? configChanges(state.config, { ...state.config, limits: resolveRunLimits(setup, before, options) })
      : quiet;
  }

  const { fresh } = resumption;
  const config = {
    ...(await setup.configFor(state.header)),
    limits: resolveRunLimits(setup, before, options),
  };
  const events: EventBody[] = [
    ...quiet,
    { type: next, ...(fresh && { fresh }) },
    ...configChanges(state.config, config),
    ...inputs,
    ...(checked?.decided ?? []),
  ];
  if (resumption.message === 'reply') {
    const { content, sent } = stored;
    const reply = { answer: textOf(content), ...(filesIn(content).length > 0 && { content }), messageId, sent };
    return [...events, { type: 'input_received', id: awaitedQuestion(state)?.id ?? '', ...reply }];
  }
  if (resumption.message === 'turn') {
    const turn = turnEvents(config, stored);
    return [...events, ...(await cancelEvents({ setup, store }, state, state.calls.open, now)), ...turn];
  }
  if (resumption.message === 'join') {
    const cancelled = isEarly ? [] : cancelledByJoin(state, keepPending, now);
    const ended = await cancelEvents({ setup, store }, state, cancelled, now);
    return [...events, ...ended, { type: 'message_queued', ...stored }];
  }
  if (!fresh) return events;
  const { directCall } = state.header;
  if (!directCall) return [...events, ...goOnEvents(state)];
  // A direct call is tried again like one that a model proposes again: under the same key, and never twice unasked.
  return state.status === 'waiting'
    ? events
    : [...events, directReply({ ...directCall, id: `c${state.calls.proposed + 1}` })];
}

/** Stops the sub-agents of these calls, and closes those of the calls that are still open then. */
async function cancelEvents(
  { setup, store }: Pick<Run, 'setup' | 'store'>,
  state: State,
  cancelled: readonly OpenCall[],
  now: number,
): Promise<EventBody[]> {
  const stopped = await stopChildren(store, state, cancelled, undefined, () => now, setup.tellAbort);
  const after = applyAhead(state, stopped);
  const open = after.calls.open.filter(({ call }) => cancelled.some((one) => one.call.id === call.id));
  return [...stopped, ...abandonCalls(after, FAILURES.cancelled(), open)];
}

/** What a request adds to a run that is at work. It cancels nothing, and a message settles no request. */
export async function mailEvents(run: Run, options: ResumeOptions, arrival?: Arrival): Promise<EventBody[]> {
  const { setup, state } = run;
  const { messageId, goals } = options;
  if (!arrival) {
    const { inputs, quiet } = await inputEvents(run, state, { ...options, autoApprove: false }, run.clock.now(), false);
    return [...quiet, ...inputs];
  }
  const { content, checked } = arrival;
  // Without an id, the same words may well be meant again.
  if (!checked || isKnownById(state, content, messageId)) return [];
  return [
    ...checked.decided,
    { type: 'message_queued', ...checked.message, goals: buildGoals(setup, goals), messageId },
  ];
}

function buildGoals(setup: Setup, listed: readonly GoalOption[] = []): GoalRecord[] {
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

export function resolveRunLimits(setup: Setup, base: Limits, options: Pick<ResumeOptions, 'limits'>): Limits {
  const limits = resolveLimits(base, options.limits);
  const unpriced =
    (limits.costUsd ?? limits.total?.costUsd) === undefined ? undefined : listModels(setup).find(({ price }) => !price);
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
function listModels({ models, reader, verifier, tools }: Setup): Setup['models'] {
  const below = [...tools.values()].flatMap(({ subAgent }) => (subAgent ? listModels(subAgent.setup) : []));
  return [...models, ...[reader, verifier].filter((other) => typeof other === 'object'), ...below];
}

function toStoredContext(context: unknown): Json | undefined {
  try {
    return context === undefined ? undefined : toJson(context);
  } catch (error) {
    throw misuse(`context is stored, so it must be JSON: ${messageOf(error).split('\n')[0]}`);
  }
}

/**
 * A request's replies as events. One that was already given is passed over. If one is refused, none is taken.
 * `drives` says that the caller drives the run and gets its outcome. What does not move the run is `quiet`:
 * staff's words, and the results of jobs that it had given up.
 */
async function inputEvents(
  { setup, store }: { setup: Setup; store: Store },
  stored: State,
  { replies: given = [], autoApprove, message, messageId, keepPending, owner }: ResumeOptions,
  now: number,
  drives: boolean,
): Promise<{ inputs: EventBody[]; quiet: EventBody[] }> {
  const events: EventBody[] = [];
  const quiet: EventBody[] = [];
  const replies = given.map((reply): GivenReply => ({ ...reply, id: requestIdIn(stored, reply.id) }));
  for (const reply of replies.filter(isJobReply))
    events.push(...parkForEarlyResult(applyAhead(stored, events), reply.id, now));
  const state = applyAhead(stored, events);
  const host = { setup, store, state, clock: new Clock(() => now) };
  const accepted: Input[] = [];
  const replied = replies.map(({ id }) => id);
  try {
    for (const reply of replies) {
      const clean = withRedactedWords(setup, reply);
      const read = checkReply(state, clean);
      const { request } = read;
      checkSender(request, owner);
      if (request.kind === 'person') {
        const said = personEvents(applyAhead(state, [...quiet, ...events]), clean, messageId);
        for (const event of said) (event.type === 'person_said' ? quiet : events).push(event);
        continue;
      }
      // The run goes on and refuses this call as expired. The caller sees that in the outcome, so nothing is thrown.
      if (drives && isDueToExpire(state, reply.id, replied, now)) {
        process.emitWarning(`The reply to "${reply.id}" came after the request had expired.`, 'HaltwiseWarning');
        continue;
      }
      const shown = { ...read.input, args: read.input.args && storedArgs(setup, read.input.args).args };
      if (!isNew(state, { ...read, input: shown }, accepted, now)) continue;
      // The model reads an owner's reason too.
      const field = owner !== undefined && read.input.reason ? 'reason' : 'answer';
      if (read.input[field] !== undefined) {
        const checked = await checkMessage(host, state, parts(read.input[field]));
        const { content, sent, refused } = checked.message;
        if (refused !== undefined) return { inputs: [], quiet: refusedMessageEvents(stored, checked, messageId) };
        quiet.push(...checked.decided);
        Object.assign(read.input, { [field]: textOf(content), sent });
      }
      const input =
        messageId !== undefined && read.input.answer !== undefined ? { ...read.input, messageId } : read.input;
      accepted.push(shown);
      if (request.kind === 'job' && request.again && setup.redact && input.result !== undefined)
        input.real = toJson(reply.result);
      if (request.kind === 'job' && !listPending(state).some(({ id }) => id === reply.id)) {
        const seen = givenUpCall(state, reply.id);
        const asker = { ...host, id: state.header.runId, state: applyAhead(state, quiet), timeLeft: () => Infinity };
        quiet.push(input, ...(seen ? await correctionEvents(asker, input, seen) : []));
      } else events.push(...(request.kind === 'approval' ? await decisionEvents(host, input) : [input]));
    }
    if (!autoApprove || (message !== undefined && !keepPending)) return { inputs: events, quiet };
    for (const { id, kind } of awaitedRequests(state, now)) {
      if (kind !== 'approval' || accepted.some((input) => input.id === id)) continue;
      const { holder, open } = await findHolder(host, id);
      if (!needsPerson(holder.state, open) && (await mayApprove(holder, open.call, undefined)) === true)
        events.push({ type: 'input_received', id, approved: true, auto: true });
    }
    return { inputs: events, quiet };
  } finally {
    host.clock.stop();
  }
}

function checkSender(request: Pending, owner: string | undefined): void {
  if (request.kind === 'person' && owner !== undefined)
    throw new HaltwiseError(
      'NOT_APPROVER',
      `Only an operator may reply to the hand-over "${request.id}". The run's owner sends a message.`,
    );
  if (request.kind !== 'job' || mayGiveResult(request, owner)) return;
  throw new HaltwiseError(
    'NOT_APPROVER',
    `Only an operator may give the result of the job "${request.id}", unless its tool allows the run's owner with suspend(info, { ownerMayReply: true }).`,
  );
}

/** The reply as the log may hold it. */
function withRedactedWords(setup: Setup, reply: GivenReply): GivenReply {
  const { id, reason, answer, say, result, error } = reply;
  const clean = {
    ...reply,
    reason: reason && redacted(setup, reason),
    answer: typeof answer === 'string' ? redacted(setup, answer) : answer,
    say: typeof say === 'string' ? redacted(setup, say) : say,
  };
  if (!isJobReply(reply)) return clean;
  if (result instanceof Error)
    return { ...clean, result: undefined, content: undefined, error: storable(setup, id, result) };
  const content = resultParts(setup, result);
  const value = 'result' in reply && { result: content ? undefined : storable(setup, id, result) };
  return { ...clean, ...value, content, error: storable(setup, id, error) };
}

function storable(setup: Setup, id: string, value: unknown): Json | undefined {
  if (value === undefined) return undefined;
  let json: Json;
  try {
    json = plainJson(value, setup.redact !== undefined);
  } catch (error) {
    throw badReply(`The reply to "${id}" is stored, so it must be JSON: ${messageOf(error).split('\n')[0]}`);
  }
  return redactedValue(setup, json);
}

/** Throws unless one of the agent's models takes all of the files. */
function checkReadable({ models }: Setup, content: readonly Part[]): void {
  const files = filesIn(content);
  const reasons = models.map(({ model }) => cannotRead(model, files));
  if (reasons.includes(undefined)) return;
  const said = models.map(({ model }, place) => `The model ${model.name} ${reasons[place]}`);
  throw misuse(`${said.join(' ')} Choose a model that takes the file, or send the message without it.`);
}
