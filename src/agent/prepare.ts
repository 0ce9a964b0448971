import type { Json } from '../core/base/json.js';
import { toJson } from '../core/base/json.js';
import type { Locale } from '../core/base/locale.js';
import { misuse } from '../core/base/options.js';
import type { RunConfig } from '../core/contracts/events.js';
import type { Model, Price } from '../core/contracts/model.js';
import * as toModel from '../core/wording/to-model.js';
import { controlTools } from '../features/calls/control-tools.js';
import { arrangeTools } from '../features/tool-search/offer.js';
import { resolveGuards } from '../guards/watch.js';
import { type ModelOption, resolveModel } from '../models/resolve.js';
import { RunningChanges } from '../runtime/run/running-changes.js';
import { prepareSchema } from '../runtime/run/schema.js';
import type { Setup, Toolset } from '../runtime/run/setup.js';
import { prepareTools, type SchemaCache } from './prepare-tools.js';
import { tellAbortTo } from './sub-agent.js';
import { toolsFor } from './tools.js';
import type { AgentOptions } from './types.js';

/** A model that is given beside the agent's own. */
async function otherModel(
  option: ModelOption | boolean | undefined,
  { price }: { price?: Price },
): Promise<Setup['verifier']> {
  if (option === undefined || typeof option === 'boolean') return undefined;
  const model = await resolveModel(option);
  return { model, price: model.price ?? price };
}

/** Resolves checked options into what the loop runs on. Providers and validators are loaded here, on first use. */
export async function prepare(options: AgentOptions<unknown, Json>): Promise<Setup> {
  const { planning = 'auto', askUser = true, compactAt = 0.8, instructions = '', telemetry } = options;
  const schemas: SchemaCache = new WeakMap();
  const { tools: given = {} } = options;
  const fixedTools = await prepareTools(typeof given === 'function' ? {} : given, schemas);
  const output = options.output && (await prepareSchema(options.output, 'output'));
  const ownTools = controlTools({ planning, askUser: options.askUser === true, output: output?.json });

  const models: Model[] = [];
  for (const option of [options.model].flat() as (ModelOption | undefined)[]) models.push(await resolveModel(option));
  const verifier = await otherModel(options.verifier, options);
  const reader = typeof options.reader === 'function' ? options.reader : await otherModel(options.reader, options);
  const readerName = typeof reader === 'function' ? 'function' : reader?.model.name;
  const windows = models.flatMap((model) => model.contextWindow ?? []);
  const guesses = models.flatMap((model) => (model.contextWindow ? [] : (model.assumedWindow ?? [])));
  const config = {
    model: models.map((model) => model.name).join(', '),
    tools: [],
    planning,
    locale: options.locale?.slice(0, 2).toLowerCase() as Locale | undefined,
    // A fallback may take over at any step, so the prompt must fit the smallest.
    contextWindow: options.contextWindow ?? (windows.length > 0 ? Math.min(...windows) : undefined),
    assumedWindow: options.contextWindow || guesses.length === 0 ? undefined : Math.min(...guesses),
    compactAt,
    checksAnswers: options.hooks?.beforeAnswer && (true as const),
    unattended: askUser ? undefined : (true as const),
    verifier: options.verifier ? (verifier?.model ?? models[0])?.name : undefined,
    parallelReads: options.parallelReads,
  };
  const toolsetOf = ({ tools, specs }: typeof fixedTools): Toolset => {
    const arranged = arrangeTools({
      specs,
      ownTools,
      isPinned: (name) => tools.get(name)?.definition.pinned === true,
      toolSearch: options.toolSearch,
      window: config.contextWindow,
    });
    const configWith = (own: unknown): Omit<RunConfig, 'limits'> => {
      if (typeof own !== 'string') throw misuse('The instructions function must return a string.');
      return {
        ...config,
        tools: tools.size > 0 ? arranged : [],
        reader: readerName ?? (options.reader !== false && tools.size > 0 ? models[0]?.name : undefined),
        instructions: toModel.instructions(own, { tools: tools.size > 0, output: output?.json }),
      };
    };
    const fixed = typeof instructions === 'string' ? configWith(instructions) : undefined;
    return {
      tools,
      configWithoutContext: fixed ?? configWith(''),
      configFor: async ({ context }) =>
        fixed ?? configWith(typeof instructions === 'function' && (await instructions(context))),
    };
  };

  return {
    models: models.map((model) => ({ model, price: options.price ?? model.price })),
    settings: options.settings ?? {},
    reader,
    verifier,
    guards: resolveGuards(options.guards),
    hooks: options.hooks ?? {},
    checks: new Map(Object.entries(options.checks ?? {})),
    output,
    askUser,
    redact: options.redact,
    observe: telemetry
      ? await (await import('../telemetry/spans.js')).spanObserver(telemetry !== true && telemetry.content === true)
      : undefined,
    tellAbort: tellAbortTo(options),
    running: new RunningChanges(),
    ...toolsetOf(fixedTools),
    toolsetFor:
      typeof given === 'function'
        ? async ({ context, owner }) =>
            toolsetOf(await prepareTools(await toolsFor(given, toJson(context), owner), schemas))
        : undefined,
  };
}
