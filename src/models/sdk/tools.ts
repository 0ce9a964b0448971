import type { LanguageModelV4FunctionTool } from '@ai-sdk/provider';
import type { ModelReply, ToolSpec } from '../../core/contracts/model.js';
import { isPortable, portableInput } from '../portable-schema.js';

export interface WireTools {
  tools: LanguageModelV4FunctionTool[];
  /** Gives the arguments that were renamed for the provider their own names back. */
  restore(reply: ModelReply): ModelReply;
}

/** The tools as a provider is sent them. With `plainNames`, it refuses argument names outside ASCII. */
export function wireTools(specs: readonly ToolSpec[], plainNames: boolean): WireTools {
  const renamed = new Map<string, string>();
  const tools = specs.map(({ name, description, schema }): LanguageModelV4FunctionTool => {
    const portable = isPortable(schema, plainNames) ? undefined : portableInput(schema, plainNames);
    for (const [sent, own] of portable?.originals ?? []) renamed.set(JSON.stringify(sent), JSON.stringify(own));
    return { type: 'function', name, description, inputSchema: portable?.schema ?? schema };
  });
  // Each new name ends in a digest, so it can be replaced in the text, which may not be valid JSON yet.
  const restoreIn = (args: unknown): unknown =>
    typeof args === 'string'
      ? [...renamed].reduce((text, [sent, own]) => text.replaceAll(sent, () => own), args)
      : args;
  return {
    tools,
    restore: (reply) => ({ ...reply, calls: reply.calls?.map(({ tool, args }) => ({ tool, args: restoreIn(args) })) }),
  };
}
