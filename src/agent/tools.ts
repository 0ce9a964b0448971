// The `tools` option is an object or a function of the context. Code that needs an agent's tools reads them here.

import { isByName, misuse } from '../core/base/options.js';
import { checkTool } from './options.js';
import type { Tools, ToolsOption } from './types.js';

/** The checked tools of a run with this context. */
export async function toolsFor<Context>(
  option: ToolsOption<Context> | undefined,
  context: Context,
  owner?: string,
): Promise<Tools<Context>> {
  // Fixed tools were checked by `createAgent`.
  if (typeof option !== 'function') return option ?? {};
  const tools = await option(context, { owner });
  if (!isByName(tools)) throw misuse('The tools function must return an object of tools by name. Return {} for none.');
  const offered = Object.entries(tools).filter(([, definition]) => definition !== undefined);
  for (const [name, definition] of offered) checkTool(name, definition);
  return Object.fromEntries(offered) as Tools<Context>;
}

/** The same option with its tools passed through `change`: at once if they are fixed, and otherwise for each run. */
export function changeTools<Context>(
  option: ToolsOption<Context> | undefined,
  change: (tools: Tools<Context>) => Tools<Context>,
): ToolsOption<Context> {
  return typeof option === 'function'
    ? async (context, { owner }) => change(await toolsFor(option, context, owner))
    : change(option ?? {});
}
