// Turns tools that were written for the AI SDK into Haltwise tools.

import type { InferToolInput, ModelMessage, ToolExecutionOptions, ToolResultPart, ToolSet } from 'ai';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { isObject, type Json, type JsonObject, stringify } from '../core/base/json.js';
import type { FileRef, Message } from '../core/contracts/model.js';
import { textOf } from '../core/contracts/parts.js';
import {
  type CallInfo,
  effectFor,
  pending,
  type ResultState,
  type Schema,
  type Tool,
  ToolError,
} from '../core/contracts/tool.js';
import { UNWRITABLE_RESULT } from '../core/wording/results.js';
import { stateOfReturned } from '../features/endings/facts/result-state.js';
import { suspend } from '../features/jobs/suspend.js';
import { buildPrompt } from '../runtime/run/call-info.js';
import { prepareSchema, type ReadySchema } from '../runtime/run/schema.js';

/** What an AI SDK tool does not say of itself. `description` and `approval` replace the tool's own. */
export type ToolOptions<Args = unknown, Context = JsonObject> = Omit<
  Tool<Args, Context>,
  'description' | 'input' | 'run'
> & {
  description?: string;
  /** The chat page runs the tool and sends its result, as a job that the owner may answer. */
  inPage?: boolean;
};

type SdkTool = ToolSet[string];
type SdkOptions = ToolExecutionOptions<never>;

/** AI SDK tools for `createAgent`. `effects` gives each tool's effect by name, alone or with its other options. */
export function fromAiSdk<Tools extends ToolSet, Context = JsonObject>(
  tools: Tools,
  effects: {
    [Name in keyof NoInfer<Tools>]:
      | Tool<InferToolInput<Tools[Name]>>['effect']
      | ToolOptions<InferToolInput<Tools[Name]>, Context>;
  },
): { [Name in keyof Tools]: Tool<unknown, Context> } {
  if (!isObject(tools) || !isObject(effects) || typeof tools.execute === 'function')
    throw misuse("It takes tools and their effects by name: fromAiSdk({ weather }, { weather: 'read' }).");
  const stray = Object.keys(effects).find((name) => !Object.hasOwn(tools, name));
  if (stray !== undefined)
    throw misuse(
      `There is an effect for "${stray}", but no such tool. The tools are: ${Object.keys(tools).join(', ')}.`,
    );
  const converted = Object.entries(tools).map(([name, sdk]) => [
    name,
    convert(name, sdk, readOptions(name, effects[name])),
  ]);
  return Object.fromEntries(converted);
}

function readOptions(name: string, given: unknown): ToolOptions<unknown, unknown> {
  const options = isObject(given) ? given : { effect: given };
  if (typeof options.effect !== 'function' && !['read', 'idempotent', 'write'].includes(options.effect as string))
    throw misuse(`Give the effect of "${name}": 'read', 'idempotent' or 'write'.`);
  const own = ['input', 'run'].find((field) => field in options);
  if (own) throw misuse(`"${name}" cannot be given ${own}, which comes from the AI SDK tool.`);
  return options as ToolOptions<unknown, unknown>;
}

function convert(name: string, sdk: SdkTool, { inPage, ...options }: ToolOptions<unknown, unknown>): Tool {
  if (['provider', 'provider-defined'].includes(String(sdk?.type)))
    throw misuse(`"${name}" is a provider's own tool, which Haltwise cannot offer to a model. Write it with tool().`);
  if (typeof sdk?.execute !== 'function' && !inPage)
    throw misuse(
      `"${name}" has no execute function. Give it one, or say that the page runs it: { effect, inPage: true }.`,
    );
  if (inPage && (sdk?.execute || sdk?.toModelOutput))
    throw misuse(`"${name}" runs in the page, so its execute or toModelOutput would never be called. Remove that.`);
  if ('parameters' in sdk && !sdk.inputSchema)
    throw misuse(`"${name}" has parameters, as in AI SDK 4. Rename that field to inputSchema.`);
  const description = options.description ?? sdk.description ?? '';
  if (typeof description !== 'string')
    throw misuse(`The description of "${name}" is a function. Give a text beside its effect: { effect, description }.`);

  const sdkOptions = sdkOptionsFor(name, sdk);
  return {
    ...options,
    description,
    input: convertSchema(sdk.inputSchema),
    approval: convertApproval(sdk, options.approval, sdkOptions),
    // `toModelOutput` may drop what says how the call went, so `run` reads that from the output itself.
    ...(sdk.toModelOutput && { classify: () => 'made' }),
    async run(input, info) {
      const given = await sdkOptions(info);
      await sdk.onInputStart?.(given);
      await sdk.onInputAvailable?.(Object.assign(await sdkOptions(info), { input: input as never }));
      if (inPage) return suspend(null, { ownerMayReply: true, deadline: '10m' });
      const output = await lastValue(sdk.execute?.(input as never, given), info.signal);
      if (!sdk.toModelOutput) return output;
      const isRead = effectFor(options, input) === 'read';
      let converted: Parameters<typeof valueIn>[0];
      try {
        const call = { toolCallId: given.toolCallId, input: input as never, output };
        converted = await sdk.toModelOutput((await isAiSdk5()) ? (output as never) : call);
      } catch (error) {
        if (isRead) throw error;
        // The tool has run, and its output says what became of the change.
        process.emitWarning(`toModelOutput of "${name}" threw: ${messageOf(error)}`, 'HaltwiseWarning');
        converted = { type: 'text', value: UNWRITABLE_RESULT };
      }
      const state = options.classify?.(output) ?? stateOfReturned(output, input as Json, isRead);
      return withState(state, valueIn(converted));
    },
  };
}

/** There, `toModelOutput` takes the output alone. Nothing in a tool says which version it was written for. */
async function isAiSdk5(): Promise<boolean> {
  try {
    const names = Object.keys(await import(/* turbopackOptional: true */ 'ai'));
    return names.includes('stepCountIs') && !names.includes('ToolLoopAgent');
  } catch {
    return false;
  }
}

/** Gives a value as a tool does whose call has this state. */
function withState(state: ResultState, value: unknown): unknown {
  if (state === 'made') return value;
  if (state === 'pending') return pending(value);
  const text = Array.isArray(value) ? value.map((part) => part?.text ?? '').join('\n') : value;
  const message = typeof text === 'string' ? text : stringify(text);
  throw state === 'failed' ? new ToolError({ code: 'TOOL_FAILED', message }) : new Error(message);
}

/** A lazy schema is a function that gives the schema. Some Standard Schemas are functions too. */
function convertSchema(schema: unknown): Schema {
  if (schema === undefined) return { type: 'object', properties: {}, additionalProperties: false };
  return (typeof schema === 'function' && !('~standard' in schema) ? schema() : schema) as Schema;
}

/** A tool that says nothing gets Haltwise's default, by which every change needs approval. */
function convertApproval(
  { needsApproval }: SdkTool,
  given: Tool['approval'],
  sdkOptions: (info: CallInfo<unknown>) => Promise<SdkOptions>,
): Tool['approval'] {
  if (typeof given === 'boolean') return given;
  if (typeof needsApproval !== 'function') return given ?? needsApproval;
  return {
    when: async (input, info) => Boolean(await needsApproval(input as never, await sdkOptions(info))),
    ...given,
  };
}

/** Makes the second argument of `execute` and of `needsApproval`. */
function sdkOptionsFor(name: string, { contextSchema }: SdkTool): (info: CallInfo<unknown>) => Promise<SdkOptions> {
  let schema: Promise<ReadySchema> | undefined;
  const contextOf = async (context: unknown): Promise<unknown> => {
    if (!contextSchema) return context;
    schema ??= prepareSchema(convertSchema(contextSchema), `The contextSchema of "${name}"`);
    const checked = await (await schema).validate(context as Json);
    if ('value' in checked) return checked.value;
    // The model never sees the context, so the details go to the developer alone.
    process.emitWarning(
      `The context does not fit the contextSchema of "${name}": ${checked.issues}`,
      'HaltwiseWarning',
    );
    throw new ToolError({ code: 'INVALID_CONTEXT', message: 'Not run: the application has not set this tool up.' });
  };
  return async (info) => ({
    // Tools use this id as a key in other systems, so it must differ between runs.
    toolCallId: `${info.runId}:${info.callId}`,
    abortSignal: info.signal,
    context: (await contextOf(info.context)) as never,
    // Its name in AI SDK 5 and 6.
    ...{ experimental_context: info.context },
    get messages() {
      return modelMessages(buildPrompt(info));
    },
  });
}

/** A tool may yield preliminary results. As in the AI SDK, the model gets only the last. */
async function lastValue(returned: unknown, signal: AbortSignal): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(returned))) return returned;
  let last: unknown;
  for await (const value of returned as AsyncIterable<unknown>) {
    signal.throwIfAborted();
    last = value;
  }
  return last;
}

function misuse(message: string): HaltwiseError {
  return new HaltwiseError('CONFIG', `fromAiSdk: ${message}`);
}

// Converts what passes between Haltwise and an AI SDK tool: the messages that it is given, and its model output.

type Output = ToolResultPart['output'];
type OutputPart = Extract<Output, { type: 'content' }>['value'][number];

/** A file is given by its label, without its bytes. */
function modelMessages(messages: readonly Message<FileRef>[]): ModelMessage[] {
  return messages.map((message): ModelMessage => {
    if (message.role === 'user') return { role: 'user', content: textOf(message.content) };
    if (message.role === 'tool') {
      const output = { type: 'text', value: message.content } as const;
      return {
        role: 'tool',
        content: [{ type: 'tool-result', toolCallId: message.call, toolName: message.tool, output }],
      };
    }
    const calls = message.calls.map(
      ({ id, tool, args }) =>
        ({ type: 'tool-call', toolCallId: id, toolName: tool, input: structuredClone(args) }) as const,
    );
    return {
      role: 'assistant',
      content: [...(message.text ? [{ type: 'text', text: message.text } as const] : []), ...calls],
    };
  });
}

/** What `toModelOutput` gave, as a Haltwise tool would return or throw it. */
function valueIn(output: Output): unknown {
  switch (output?.type) {
    case 'text':
    case 'json':
      return output.value;
    case 'content':
      return output.value.map(convertPart);
    case 'error-text':
      throw new ToolError({ code: 'TOOL_FAILED', message: output.value });
    case 'error-json':
      throw new ToolError({ code: 'TOOL_FAILED', message: JSON.stringify(output.value) });
    case 'execution-denied':
      throw new ToolError({ code: 'EXECUTION_DENIED', message: output.reason ?? 'The tool refused this call.' });
    default:
      throw new Error("toModelOutput must return an output such as { type: 'text', value }.");
  }
}

function convertPart(part: OutputPart): object {
  const file = (data: unknown): object => ({
    type: 'file',
    data,
    ...('mediaType' in part && { mediaType: part.mediaType }),
    ...('filename' in part && { filename: part.filename }),
  });
  if (part.type === 'text') return { type: 'text', text: part.text };
  // Before AI SDK 7, the kinds were `media`, `file-data` and `image-data`, and all had base64 here.
  if ('data' in part && typeof part.data === 'string') return file(part.data);
  if (part.type === 'file' && part.data.type === 'data') return file(part.data.data);
  if (part.type === 'file' && part.data.type === 'text') return { type: 'text', text: part.data.text };
  const source = part.type === 'file' ? part.data : part;
  const url = 'url' in source ? String(source.url) : undefined;
  const mediaType = url && /^data:([^;,]+);base64,/i.exec(url)?.[1];
  if (mediaType) return { ...file(url), mediaType };
  return {
    type: 'text',
    text: `[${url ? `The file at ${url}` : 'A part that only its provider can read'} is not shown.]`,
  };
}
