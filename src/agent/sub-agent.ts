// An agent as a tool of another. Its run is made in the parent's store and driven by the one loop, inside the call.

import { messageOf } from '../core/base/errors.js';
import { isObject, type Json, toJson } from '../core/base/json.js';
import { misuse } from '../core/base/options.js';
import type { StreamItem } from '../core/contracts/events.js';
import { resolveLimits } from '../core/contracts/limits.js';
import type { Tool } from '../core/contracts/tool.js';
import type { OpenCall, State } from '../core/log/state.js';
import { resolveRunLimits } from '../features/mailbox/effects.js';
import { childLimits, makeChildId } from '../features/sub-agents/delegation.js';
import { findCodeIn, firstEvents, lockChild, takeUpEvents, unattended } from '../features/sub-agents/effects.js';
import { ledgerBelow } from '../features/sub-agents/ledger.js';
import type { TellAbort } from '../runtime/run/abort.js';
import { announce, type Run } from '../runtime/run/run.js';
import { type Setup, type SubAgent, setupBelow } from '../runtime/run/setup.js';
import { checkAsToolOptions } from './options.js';
import { SUB_AGENT } from './prepare-tools.js';
import { type Host, type Mode, write } from './requests.js';
import { toolsFor } from './tools.js';
import type { Agent, AgentOptions, AsToolOptions, Tools } from './types.js';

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
/** On the `run` of a tool made by `asTool`: what it was made from, so that an eval can make it anew. */
const SOURCE = Symbol.for('haltwise.subAgentSource');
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
    resolveRunLimits(setup, limits, {});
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
  const id = makeChildId(parent.state, open);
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
  // No text is streamed before the parent's `beforeAnswer` has passed it.
  const isShown = (item: StreamItem): boolean => !parent.state.config.checksAnswers || 'seq' in item;
  const mode: Mode = {
    next: 'resumed',
    onLoad: inherit,
    onItem: onProgress && ((item) => isShown(item) && onProgress({ ...about, item })),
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

/** It needs no model, and the abort does not wait for a `tools` function. */
export function tellAbortTo(options: AgentOptions<unknown, Json>): TellAbort {
  return (events, state, [name, ...rest]) => {
    const { runId, owner, context } = state.header;
    const { tools = {}, onEvent } = options;
    if (name === undefined) {
      if (onEvent) announce((event) => onEvent(event, { runId, owner, context: toJson(context) }), events);
      return;
    }
    const passOn = (own: Tools<Json>): void => {
      const source = findSource(own[name]);
      if (source) tellAbortTo(source.agent.options as AgentOptions<unknown, Json>)(events, state, rest);
    };
    if (typeof tools !== 'function') return passOn(tools);
    toolsFor(tools, toJson(context), owner).then(passOn, (error: unknown) => {
      process.emitWarning(`onEvent could not hear the abort of run ${runId}: ${messageOf(error)}`, 'HaltwiseWarning');
    });
  };
}

/** Undefined unless `asTool` made this tool. */
export function findSource(tool: { run: object } | undefined): Source | undefined {
  return (tool?.run as { [SOURCE]?: Source } | undefined)?.[SOURCE];
}
