// An abort reaches a run that has no writer, and its sub-agents, through the store alone. Their agents must still hear it.

import { messageOf } from '../core/base/errors.js';
import { type Json, toJson } from '../core/base/json.js';
import type { TellAbort } from '../runtime/run/abort.js';
import { announce } from '../runtime/run/run.js';
import { SOURCE, type Source } from './sub-agent.js';
import { toolsFor } from './tools.js';
import type { AgentOptions, Tools } from './types.js';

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
      const source = (own[name]?.run as { [SOURCE]?: Source } | undefined)?.[SOURCE];
      if (source) tellAbortTo(source.agent.options as AgentOptions<unknown, Json>)(events, state, rest);
    };
    if (typeof tools !== 'function') return passOn(tools);
    toolsFor(tools, toJson(context), owner).then(passOn, (error: unknown) => {
      process.emitWarning(`onEvent could not hear the abort of run ${runId}: ${messageOf(error)}`, 'HaltwiseWarning');
    });
  };
}
