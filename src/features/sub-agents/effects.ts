// A sub-agent's call: drive the child's run until it halts, then give its account or wait with it.

import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, HaltwiseError, messageOf } from '../../core/base/errors.js';
import { realArgs } from '../../core/base/json.js';
import { misuse } from '../../core/base/options.js';
import type { EventBody, StreamItem } from '../../core/contracts/events.js';
import type { Limits } from '../../core/contracts/limits.js';
import { parts } from '../../core/contracts/parts.js';
import type { Lease } from '../../core/contracts/store.js';
import type { Failure } from '../../core/contracts/tool.js';
import { countUsed } from '../../core/log/budget.js';
import type { State } from '../../core/log/state.js';
import { type OpenCall, openCall } from '../../core/log/state.js';
import { nextWakeTime } from '../../core/log/waiting.js';
import { splitAnswer } from '../../core/outcome/halt.js';
import { FAILURES } from '../../core/wording/results.js';
import { stopChild } from '../../runtime/run/abort.js';
import type { Clock } from '../../runtime/run/clock.js';
import { type Run, StoreFailure } from '../../runtime/run/run.js';
import type { SubAgent } from '../../runtime/run/setup.js';
import { redacted, redactedValue, type Setup, setupBelow, type Toolset } from '../../runtime/run/setup.js';
import { toolFailed, toResult } from '../../runtime/run/tool-result.js';
import { failed, type Result } from '../calls/results.js';
import { canRead } from '../context/files.js';
import { askGuardrail } from '../hooks/effects.js';
import { isRefusal } from '../hooks/guardrails.js';
import { HOOK_FAILURES } from '../hooks/wording.js';
import type { Parking } from '../jobs/parking.js';
import { configChanges, resolveRunLimits, startEvents } from '../mailbox/effects.js';
import {
  childLimits,
  childParking,
  conversationForChild,
  filesForChild,
  forwardedInputs,
  makeChildId,
  parentLimitSpentBy,
} from './delegation.js';
import type { FindCode } from './ledger.js';
import { ledgerBelow } from './ledger.js';
import { reportEvents } from './report.js';
import { CHILD_IS_GONE, SUB_AGENT_FAILURES } from './wording.js';

/** How a call's work ended for now. `report` is stored with it. With no `ending`, the call stays as it is. */
export interface Worked {
  ending?: Result | Parking;
  report?: EventBody[];
}

export async function delegate(run: Run, open: OpenCall): Promise<Worked> {
  const subAgent = run.setup.tools.get(open.call.tool)?.subAgent;
  const ran = (result: Result, ms = 0): Result =>
    Object.assign(result, {
      attempts: 1,
      ms,
      key: openCall(run.state, open.call.id)?.started?.key,
    });
  let child: State | undefined;
  try {
    // If the agent no longer has this sub-agent, nothing can drive the child.
    child = subAgent
      ? await awaitChild(run, open, subAgent)
      : await stopChild(run.store, run.state, open, undefined, run.clock.now);
  } catch (error) {
    if (codeOf(error) === 'STORE' || codeOf(error) === 'CONFLICT') throw new StoreFailure(messageOf(error));
    // A child that has begun must not be lost. The parent fails, and a resume joins the child again.
    if (await run.store.summary(makeChildId(run.state, open))) throw error;
    return { ending: ran(toolFailed(run, SUB_AGENT_FAILURES.subAgentStopped(messageOf(error)))) };
  }
  if (!child) return {};
  if (child.seq === 0) return { ending: ran(failed(FAILURES.outcomeUnknown(CHILD_IS_GONE))) };
  if (child.halt?.reason.code === 'store_error') throw new StoreFailure(child.halt.reason.message);

  const report = reportEvents(open, child, subAgent && parentLimitSpentBy(child, subAgent.limits));
  const { halt } = child;
  // After an abort the call stays open, so that a resume goes on with the same child.
  const goesOn = !halt || halt.status === 'waiting' || run.clock.aborted;
  if (goesOn && subAgent) {
    const parking = childParking(open, child);
    const { decided, refusal } = await checkQuestions(run, open, parking);
    if (refusal === undefined) return { report: [...report, ...decided], ending: parking };
    const started = openCall(run.state, open.call.id) as OpenCall;
    const stopped = (await stopChild(run.store, run.state, started, undefined, run.clock.now)) as State;
    return {
      report: [...decided, ...reportEvents(open, stopped)],
      ending: ran(failed(HOOK_FAILURES.refused(refusal))),
    };
  }
  const { answer: words, account } = splitAnswer(child);
  const told = [words, account].filter(Boolean).join('\n\n');
  if (halt?.status !== 'done') {
    return {
      report,
      ending: ran(
        { ...toolFailed(run, SUB_AGENT_FAILURES.subAgentStopped(told)), handoff: child.calls.person?.reason },
        child.usage.ms,
      ),
    };
  }
  const { output } = halt;
  const value = output === undefined || told === JSON.stringify(output) ? told : { answer: told, output };
  // It is read as a read's result, since the child's own gate has ruled on words such as "failed" in it.
  return { report, ending: ran(toResult(run, open, value, { effect: 'read' }), child.usage.ms) };
}

/** A child's question is shown to the user, so it passes the parent's `beforeAnswer`, which may change it in place. */
async function checkQuestions(
  run: Run,
  { parked }: OpenCall,
  { requests }: Parking,
): Promise<{ decided: EventBody[]; refusal?: string }> {
  const decided: EventBody[] = [];
  for (const request of run.setup.hooks.beforeAnswer ? requests : []) {
    if (request.kind !== 'question' || parked?.requests.some(({ id }) => id === request.id)) continue;
    const event = await askGuardrail(run, run.state, 'beforeAnswer', { text: request.question });
    decided.push(event);
    if (isRefusal(event)) return { decided, refusal: event.reason ?? '' };
    request.question = event.text ?? request.question;
  }
  return { decided };
}

/** An abort is passed on to the child, which is then awaited. Its own limits bound its time. */
async function awaitChild(run: Run, open: OpenCall, subAgent: SubAgent): Promise<State | undefined> {
  let driving: Promise<State | undefined> | undefined;
  await run.clock.within(Number.POSITIVE_INFINITY, ({ signal }) => {
    driving = subAgent.drive(run, open, signal);
    return driving;
  });
  return await driving;
}

export function findCodeIn({ setup }: Run): FindCode {
  return (tool, subAgent) =>
    (subAgent === undefined ? setup : setup.tools.get(subAgent)?.subAgent?.setup)?.tools.get(tool)?.definition.run;
}

/** The limit on calls that leaves no room for another: the run's own, or that of a run above it. */
export function spentCallLimit(run: Run): number | undefined {
  const { toolCalls } = run.state.config.limits;
  return countCalls(run) >= toolCalls ? toolCalls : run.above && spentCallLimit(run.above.run);
}

/** With the calls that are under way, and those that its sub-agents have not reported yet. */
function countCalls({ state, counted, children }: Run): number {
  let count = countUsed(state, state.at).toolCalls;
  for (const { call, parked, child: report } of state.calls.open) {
    const child = children?.get(call.id);
    count += (parked || counted.has(call.id) ? 1 : 0) + (child ? countCalls(child) - (report?.toolCalls ?? 0) : 0);
  }
  return count;
}

const LOOK_AGAIN_MS = 50;

/** Where nobody can answer the parent's questions, nobody can answer the child's. */
function unattended(setup: Setup): Setup {
  const marked = (toolset: Toolset): Toolset => ({
    tools: toolset.tools,
    configWithoutContext: { ...toolset.configWithoutContext, unattended: true },
    configFor: async (whose) => ({ ...(await toolset.configFor(whose)), unattended: true }),
  });
  const { toolsetFor } = setup;
  return {
    ...setup,
    ...marked(setup),
    askUser: false,
    toolsetFor: toolsetFor && (async (whose) => marked(await toolsetFor(whose))),
  };
}

/** Stores the events that `open` gives, and drives that run with the one loop. */
type Write = (
  setup: Setup,
  id: string,
  lease: Lease,
  options: { signal: AbortSignal; drain?: AbortSignal; autoApprove: boolean },
  mode: { next: 'resumed'; onLoad(child: Run): void; onItem?(item: StreamItem): void },
  open: (child: State, bounded: Setup, clock: Clock) => EventBody[] | Promise<EventBody[]>,
) => Promise<State>;

/** Starts the call's child, or takes it up where it is. Undefined if the parent was aborted before it could. */
export async function driveChild(
  own: { name: string; limits: Limits; setup: Setup; conversation: boolean | undefined },
  parent: Run,
  open: OpenCall,
  signal: AbortSignal,
  write: Write,
): Promise<State | undefined> {
  const id = makeChildId(parent.state, open);
  const lease = await lockChild(parent, id, signal);
  if (!lease) return undefined;
  const { setup } = own;
  const inherit = (child: Run): void => {
    for (const placeholder of parent.placeholders.known) child.placeholders.known.add(placeholder);
    child.above = {
      run: parent,
      ledger: ledgerBelow(parent.state, open, parent.above?.ledger ?? [], findCodeIn(parent)),
    };
    parent.children = (parent.children ?? new Map()).set(open.call.id, child);
  };
  const options = { signal, drain: parent.drain, autoApprove: parent.autoApprove };
  const { onProgress } = parent;
  const about = {
    type: 'delta',
    kind: 'progress',
    text: '',
    call: open.call.id,
    tool: open.call.tool,
    runId: id,
  } as const;
  // No text is streamed before the parent's `beforeAnswer` has passed it.
  const isShown = (item: StreamItem): boolean => !parent.state.config.checksAnswers || 'seq' in item;
  const mode = {
    next: 'resumed' as const,
    onLoad: inherit,
    onItem: onProgress && ((item: StreamItem) => isShown(item) && onProgress({ ...about, item })),
  };
  const below = setupBelow(parent.setup, parent.setup.askUser ? setup : unattended(setup));
  return await write(below, id, lease, options, mode, (child, bounded, clock) => {
    const limits = childLimits(parent.state, open, child, own.limits, parent.clock.now());
    if (child.seq > 0) return takeUpEvents(bounded, parent.state, open, child, limits, parent.clock.now());
    // A child that was seen before has been deleted. To start it again could make its changes twice.
    return open.child
      ? []
      : firstEvents({ setup: bounded, clock }, parent.state, open, { id, agent: own.name, limits }, own.conversation);
  });
}

/** After a crash, the lock of the child's dead writer may outlast the parent's by a moment. */
async function lockChild(parent: Run, id: string, signal: AbortSignal): Promise<Lease | undefined> {
  for (; !signal.aborted; await sleep(LOOK_AGAIN_MS)) {
    const lease = await parent.store.lock(id).catch((error: unknown) => {
      throw new StoreFailure(messageOf(error), { cause: error });
    });
    if (lease) return lease;
    if (parent.timeLeft() <= 0) throw new HaltwiseError('RUN_BUSY', `Another writer holds the sub-agent's run ${id}.`);
  }
  return undefined;
}

function firstEvents(
  host: Pick<Run, 'setup' | 'clock'>,
  parent: State,
  { call }: OpenCall,
  child: { id: string; agent: string; limits: Limits },
  withConversation = false,
): Promise<EventBody[]> {
  const { runId, owner, context, lineage, nonce } = parent.header;
  const origin = {
    parent: runId,
    lineage: {
      root: lineage?.root ?? runId,
      calls: [...(lineage?.calls ?? []), call.id],
      nonce: lineage?.nonce ?? nonce,
    },
  };
  const args = realArgs(call);
  const task = typeof args.task === 'string' ? args.task : JSON.stringify(args);
  // A file that the child cannot read is left out, since its task may not need it.
  const files = filesForChild(parent, task, withConversation).filter((file) =>
    host.setup.models.some(({ model }) => canRead(model, file)),
  );
  const history = withConversation ? conversationForChild(parent) : undefined;
  const given = { ...(owner !== undefined && { owner }), context, history };
  return startEvents(host, { ...child, task: [...parts(task), ...files], origin }, given, 'resumed');
}

/** None if the child has ended, or waits with nothing to go on. */
async function takeUpEvents(
  setup: Setup,
  parent: State,
  open: OpenCall,
  child: State,
  limits: Limits,
  now: number,
): Promise<EventBody[]> {
  if (child.header.parent !== parent.header.runId)
    throw misuse(`The id "${child.header.runId}" is taken by a run that is not this sub-agent's. Delete that run.`);
  const inputs = forwardedInputs(parent, open, child).map((event) => withRedactedReply(setup, event));
  const hasEnded = child.status === 'done' || (child.status === 'stopped' && child.halt?.reason.code !== 'aborted');
  const waits = child.status === 'waiting' && inputs.length === 0 && !((nextWakeTime(child) ?? Number.NaN) <= now);
  if (hasEnded || waits) return [];
  const config = { ...(await setup.configFor(child.header)), limits: resolveRunLimits(setup, limits, {}) };
  return [{ type: 'resumed' }, ...configChanges(child.config, config), ...inputs];
}

/** The parent stored the reply under its own `redact`, and the child's may hide more. */
function withRedactedReply(setup: Setup, event: EventBody): EventBody {
  if (event.type !== 'input_received') return event;
  const { answer, reason, result, error, content } = event;
  return {
    ...event,
    answer: answer && redacted(setup, answer),
    reason: reason && redacted(setup, reason),
    result: result && redactedValue(setup, result),
    error: error && (redactedValue(setup, error) as Failure),
    content: content?.map((part) => (part.type === 'text' ? { ...part, text: redacted(setup, part.text) } : part)),
  };
}
