// `agent.asTool`, which joins an agent to features/sub-agents.

import { messageOf } from '../core/base/errors.js';
import { isObject, type Json, toJson } from '../core/base/json.js';
import { misuse } from '../core/base/options.js';
import { resolveLimits } from '../core/contracts/limits.js';
import type { Tool } from '../core/contracts/tool.js';
import { resolveRunLimits } from '../features/mailbox/effects.js';
import { driveChild } from '../features/sub-agents/effects.js';
import type { TellAbort } from '../runtime/run/abort.js';
import { announce } from '../runtime/run/run.js';
import type { SubAgent } from '../runtime/run/setup.js';
import { checkAsToolOptions } from './options.js';
import { SUB_AGENT } from './prepare-tools.js';
import { type Host, write } from './requests.js';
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
        driveChild(
          { name: host.name, limits, setup, conversation: options.conversation },
          parent,
          open,
          signal,
          (...rest) => write({ ...host, store: parent.store, now: parent.clock.now, limits }, ...rest),
        ),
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
