import type { Agent, AgentOptions } from '../agent/types.js';
import { readHeaderValue } from '../models/connection.js';
import { type ModelOption, modelInEnvironment } from '../models/resolve.js';
import { usage } from './failure.js';
import { fromOrigin, type ModelFlags } from './flags.js';

/** What the model flags change in an agent. A window and a price that were set for its own model go with that model. */
export function modelOptions(flags: ModelFlags, agent?: Agent): Partial<AgentOptions> {
  const model = chooseModel(flags, agent);
  // Flags that an earlier version remembered hold the window as text.
  const contextWindow = Number(flags.contextWindow) || undefined;
  const [input, output] = flags.price?.replaceAll('$', '').split(',').map(Number) ?? [];
  const price = input === undefined || output === undefined ? undefined : { input, output };
  const reader = flags.reader && chooseModel({ ...flags, model: flags.reader }, agent);
  const replaced = model !== undefined && agent?.options.model !== undefined && agent.options.model !== model;
  return {
    ...(model !== undefined && { model }),
    ...(reader !== undefined && { reader }),
    ...((contextWindow || replaced) && { contextWindow }),
    ...((price || replaced) && { price }),
  };
}

function chooseModel({ model, baseUrl }: ModelFlags, agent: Agent | undefined): ModelOption | undefined {
  const fromEnvironment = modelInEnvironment();
  if (baseUrl === undefined) {
    const spec = model ?? (agent?.options.model === undefined ? fromEnvironment : undefined);
    return spec && anchored(spec);
  }
  const name = model ?? fromEnvironment;
  if (name === undefined) throw usage("--base-url needs --model, with the endpoint's own name for the model.");
  return {
    name: name.replace(/^text:/, ''),
    baseUrl,
    // A provider's variable is never read here, because its key is not meant for this host.
    apiKey: readHeaderValue(process.env.HALTWISE_API_KEY ?? '', 'HALTWISE_API_KEY'),
    ...(name.startsWith('text:') && { toolCalls: 'text' }),
  };
}

/** A model's file is named from where the command was typed. */
export function anchored(spec: string): string {
  return spec.replace(/^(text:)?(?!~|text:)(.*\.gguf)$/i, (_all, prefix = '', path) => prefix + fromOrigin(path));
}
