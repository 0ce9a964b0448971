// An agent as a tool of another. Its run is made in the parent's store and driven by the one loop, inside the call.

import { setTimeout as sleep } from 'node:timers/promises';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { isObject, realArgs } from '../core/base/json.js';
import { misuse } from '../core/base/options.js';
import type { EventBody } from '../core/contracts/events.js';
import { type Limits, resolveLimits } from '../core/contracts/limits.js';
import { parts } from '../core/contracts/parts.js';
import type { Lease } from '../core/contracts/store.js';
import type { Failure, Tool } from '../core/contracts/tool.js';
import type { OpenCall } from '../core/log/calls.js';
import type { State } from '../core/log/state.js';
import { wakeAtOf } from '../core/log/waiting.js';
import { canRead } from '../features/context/files.js';
import {
  childIdOf,
  childLimits,
  conversationForChild,
  filesForChild,
  forwardedInputs,
} from '../features/sub-agents/delegation.js';
import { findCodeIn } from '../features/sub-agents/effects.js';
import { ledgerBelow } from '../features/sub-agents/ledger.js';
import { type Run, StoreFailure } from '../runtime/run/run.js';
import { redacted, redactedValue, type Setup, type SubAgent, type Toolset } from '../runtime/run/setup.js';
import { configChanges, limitsOf, startEvents } from './opening.js';
import { checkAsToolOptions } from './options.js';
import { SUB_AGENT } from './prepare-tools.js';
import { setupBelow } from './request-holder.js';
import { type Host, type Mode, write } from './requests.js';
import type { Agent, AsToolOptions } from './types.js';

const INPUT = {
  type: 'object',
  properties: {
    task: {
      type: 'string',
      minLength: 1,
      description: 'The whole task, with every fact it needs. It sees nothing else but files that you name.',
    },
  },
  required: ['task'],
  additionalProperties: false,
};
const LOOK_AGAIN_MS = 50;

/** On the `run` of a tool made by `asTool`: what it was made from, so that an eval can make it anew. */
export const SOURCE = Symbol.for('haltwise.subAgentSource');
export interface Source {
  agent: Agent;
  options: AsToolOptions;
}

export function asTool(host: Host, agent: Agent, options: AsToolOptions): Tool {
  const { tools = {} } = agent.options;
  checkAsToolOptions(options);
  const own = resolveLimits(host.limits, options.limits);
  const load = async (timeoutMs: number): Promise<SubAgent> => {
    const limits = { ...own, time: Math.min(own.time, timeoutMs) };
    const setup = await host.setup();
    limitsOf(setup, limits, {});
    return {
      setup,
      limits,
      drive: (parent, open, signal) =>
        drive({ ...host, limits, conversation: options.conversation }, setup, parent, open, signal),
    };
  };
  const run = (): never => {
    throw misuse('A sub-agent runs only as a tool of an agent, so its `run` cannot be called or wrapped.');
  };
  const onlyReads = isObject(tools) && Object.values(tools).every(({ effect }) => effect === 'read');
  return {
    description: options.description,
    input: options.conversation
      ? {
          ...INPUT,
          properties: { task: { ...INPUT.properties.task, description: 'The task. It also sees the conversation.' } },
        }
      : INPUT,
    // A call that was interrupted joins its child, so it is safe to take up again.
    effect: onlyReads ? 'read' : 'idempotent',
    // The child's own tools ask for approval, and refuse a placeholder.
    approval: false,
    acceptsPlaceholders: true,
    run: Object.assign(run, { [SUB_AGENT]: load, [SOURCE]: { agent, options } satisfies Source }),
  };
}

/** Starts the call's child, or takes it up where it is. Undefined if the parent was aborted before it could. */
async function drive(
  own: Host & Pick<AsToolOptions, 'conversation'>,
  setup: Setup,
  parent: Run,
  open: OpenCall,
  signal: AbortSignal,
): Promise<State | undefined> {
  const id = childIdOf(parent.state, open);
  const lease = await lockChild(parent, id, signal);
  if (!lease) return undefined;
  const host = { ...own, store: parent.store, now: parent.clock.now };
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
  const mode: Mode = {
    next: 'resumed',
    onLoad: inherit,
    onItem: onProgress && ((item) => onProgress({ ...about, item })),
  };
  const below = setupBelow(parent.setup, parent.setup.askUser ? setup : unattended(setup));
  return await write(host, below, id, lease, options, mode, (child, bounded, clock) => {
    const limits = childLimits(parent.state, open, child, own.limits, host.now());
    if (child.seq > 0) return takeUpEvents(bounded, parent.state, open, child, limits, host.now());
    // A child that was seen before has been deleted. To start it again could make its changes twice.
    return open.child
      ? []
      : firstEvents({ setup: bounded, clock }, parent.state, open, { id, agent: own.name, limits }, own.conversation);
  });
}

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
  const waits = child.status === 'waiting' && inputs.length === 0 && !((wakeAtOf(child) ?? Number.NaN) <= now);
  if (hasEnded || waits) return [];
  const config = { ...(await setup.configFor(child.header)), limits: limitsOf(setup, limits, {}) };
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
