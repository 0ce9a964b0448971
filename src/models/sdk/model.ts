import type {
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4FunctionTool,
  LanguageModelV4Prompt,
  LanguageModelV4StreamPart,
} from '@ai-sdk/provider';
import { HaltwiseError } from '../../core/base/errors.js';
import { isObject, type JsonObject, toJson } from '../../core/base/json.js';
import {
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type ToolSpec,
} from '../../core/contracts/model.js';
import { filesOf } from '../../core/contracts/parts.js';
import { type Listing, lookUp } from '../catalog.js';
import { watchBytes } from '../connection.js';
import { classify, refusesThinking } from '../failures.js';
import { listFileTypes } from '../file-types.js';
import { isPortable, portableInput } from '../portable-schema.js';
import { type Truncation, truncationCheck } from '../truncation.js';
import { findLoader, type Loads, planLoads } from './found-tools.js';
import { isWorthKeeping, pausedLayout } from './layout.js';
import { cachePoints, chooseFileStyle, type PromptStyle, toSdkPrompt } from './prompt.js';
import { replyFromParts } from './reply.js';

/** A language model from an AI SDK provider package. Its shape is loose, so that any release of the package fits. */
export interface SdkModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

/** What is known of a model beyond its AI SDK object. */
export interface Profile extends Listing {
  name: string;
  stallMs?: number;
  /** In place of what is known of the provider and the model. */
  fileTypes?: readonly string[] | undefined;
  /** Asks the server, before a prompt with files is sent, and gives the reason if the model cannot read them. */
  fileRefusal?(signal: AbortSignal): Promise<string | undefined>;
  /** Set for a server that speaks a provider's protocol, but may not take files inside a tool's result. */
  filesAfterResults?: true;
  secrets?: readonly string[];
  keyAdvice?: string;
  /** What to do when the server does not know the model. */
  modelAdvice?: string;
  /** Set if the server may cut a long prompt without saying so. */
  truncation?: Truncation;
  /** Tells apart servers that use the same names. */
  host?: string;
  messageOptions?: PromptStyle['messageOptions'];
  mapParts?: (parts: AsyncIterable<LanguageModelV4StreamPart>) => AsyncIterable<LanguageModelV4StreamPart>;
}

/** AI SDK 5, 6 and 7. What we send differs only in a file's data, and what comes back only in the finish part. */
const VERSIONS = ['v2', 'v3', 'v4'];
/** OpenAI's and Google's reasoning models send nothing while they think. */
const SILENT_THINKER = /^(?:openai|azure|google)\./;
/** The AI SDK calls Gemini on Vertex `google.vertex.chat`, and Claude there `googleVertex.anthropic.messages`. */
const ON_VERTEX = /^google\.?vertex\b/i;
const THINKING_STALL_MS = 300_000;
/** Without a cap, Bedrock stops Claude at 4,096 tokens. Models before Claude 3.7 refuse one this high. */
const BEDROCK_OUTPUT_CAP = 16_384;

/**
 * The ways to ask for a reading, the quickest first: in the provider's structured output and with its least reasoning,
 * then without each. The last one is a plain request, which every server takes.
 */
const READ_FORMS: ((request: ModelRequest) => Partial<LanguageModelV4CallOptions>)[] = [
  (request) => ({ ...structured(request), reasoning: 'none' }),
  (request) => ({ ...structured(request), temperature: undefined }),
  () => ({ reasoning: 'none' }),
  () => ({ temperature: undefined }),
];

function structured({ replySchema }: ModelRequest): Partial<LanguageModelV4CallOptions> {
  return { responseFormat: { type: 'json', name: 'reading', schema: replySchema } };
}

export function sdkModel(given: SdkModel, known?: Profile): Model {
  if (typeof given.doStream !== 'function') {
    throw new HaltwiseError(
      'CONFIG',
      'model is an AI SDK object but not a language model. Call the provider with a model name.',
    );
  }
  if (!VERSIONS.includes(given.specificationVersion)) {
    throw new HaltwiseError(
      'CONFIG',
      `AI SDK model specification ${given.specificationVersion} is not supported. Use a provider package for AI SDK 5, 6 or 7.`,
    );
  }
  const sdk = given as LanguageModelV4;
  const providerId = sdk.provider.split('.')[0] as string;
  const host = ON_VERTEX.test(sdk.provider) ? 'vertex' : providerId;
  const profile = known ?? { name: `${host}/${sdk.modelId}`, ...lookUp(sdk.modelId, { providerId }) };
  const { name, contextWindow, assumedWindow, price, secrets = [], keyAdvice, modelAdvice } = profile;
  const stallMs = profile.stallMs ?? (SILENT_THINKER.test(sdk.provider) ? THINKING_STALL_MS : undefined);
  const style: PromptStyle = {
    author: `${profile.host ?? sdk.provider}/${sdk.modelId}`,
    mistral: /(?:mi[sx]|magis|minis|code?s|devs)tral/i.test(sdk.modelId),
    files: { ...chooseFileStyle(sdk), ...(profile.filesAfterResults && { inResults: false }) },
    messageOptions: profile.messageOptions,
  };
  const fileTypes = profile.fileTypes ?? listFileTypes(sdk.provider, sdk.modelId);
  const truncation = profile.truncation && truncationCheck(profile.truncation, style.author);

  const ask = async (
    request: ModelRequest,
    dropThinking: boolean,
    more?: Partial<LanguageModelV4CallOptions>,
    loads?: Loads,
  ): Promise<ModelReply> => {
    const { tools, restore } = wireTools([...request.tools, ...(loads?.deferred ?? [])], isClaude(sdk));
    const prompt = toSdkPrompt(request, style, dropThinking, loads?.results);
    const options = {
      ...callOptions(sdk, request, prompt, loads ? tools.map(loads.defer) : tools, style.author),
      ...more,
    };
    const hasFiles = request.messages.some((message) => filesOf(message).length > 0);
    try {
      const refusal = hasFiles && (await profile.fileRefusal?.(request.signal));
      if (refusal) throw new ModelError('refused', refusal);
      await truncation?.before(request);
      const { stream } = await sdk.doStream(options);
      const parts = stream as unknown as AsyncIterable<LanguageModelV4StreamPart>;
      const { reply, layout } = await replyFromParts(profile.mapParts?.(parts) ?? parts, style.author, request);
      if (dropThinking) layout.thinkingDropped = true;
      if (reply.usage) layout.prompt = await truncation?.after(request, reply.usage.inputTokens);
      return { ...restore(reply), ...(isWorthKeeping(layout) && { providerData: toJson(layout) }) };
    } catch (error) {
      request.signal.throwIfAborted();
      const forcedTool = options.toolChoice !== undefined;
      throw classify(error, { secrets, keyAdvice, modelAdvice, modelId: sdk.modelId, forcedTool, hasFiles });
    }
  };
  // Servers differ in what they take, and say so only by refusing. The first form that works is kept.
  let readForm = 0;
  const askToRead = async (request: ModelRequest, form = readForm): Promise<ModelReply> => {
    try {
      const reply = await ask(request, false, READ_FORMS[form]?.(request));
      readForm = form;
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError && error.kind === 'refused') || form === READ_FORMS.length - 1) throw error;
      return await askToRead(request, form + 1);
    }
  };
  // A gateway may not know the provider's way to load tools. Once text has worked where that was refused, text is kept.
  let loader = findLoader(sdk);
  const askToAct = async (request: ModelRequest, dropThinking: boolean): Promise<ModelReply> => {
    const loads = loader && request.findsTools && request.tools.length > 0 ? planLoads(request, loader) : undefined;
    try {
      return await ask(request, dropThinking, undefined, loads);
    } catch (error) {
      const isRefused = error instanceof ModelError && error.kind === 'refused' && !refusesThinking(error);
      if (!isRefused || !loads?.deferred.length) throw error;
      const reply = await ask(request, dropThinking);
      loader = undefined;
      return reply;
    }
  };
  return {
    name,
    ...(contextWindow ? { contextWindow } : { assumedWindow }),
    ...(price && { price }),
    ...(stallMs && { stallMs }),
    ...(fileTypes && { fileTypes }),
    async generate(request: ModelRequest): Promise<ModelReply> {
      watchBytes(request.signal, () => request.onDelta('arguments', ''));
      try {
        return await (request.purpose === 'read' ? askToRead(request) : askToAct(request, false));
      } catch (error) {
        // Claude binds thinking to all that came before it, so a compaction or a new tool makes it invalid.
        if (!refusesThinking(error)) throw error;
        return await askToAct(request, true);
      }
    },
  };
}

/** Claude's own tools are for steps only, and a paused reply goes on in the container where it began. */
function anthropicOptions(given: JsonObject, { purpose, messages }: ModelRequest, author: string): JsonObject {
  const { mcpServers: _servers, container, ...withoutTools } = given;
  if (purpose !== 'step' && purpose !== 'wrap_up') return withoutTools;
  const id = pausedLayout(messages, author)?.paused?.container;
  return id ? { ...given, container: { ...(isObject(container) && container), id } } : given;
}

function isClaude(sdk: LanguageModelV4): boolean {
  return /anthropic|claude/i.test(sdk.provider + sdk.modelId);
}

function callOptions(
  sdk: LanguageModelV4,
  request: ModelRequest,
  prompt: LanguageModelV4Prompt,
  tools: LanguageModelV4FunctionTool[],
  author: string,
): LanguageModelV4CallOptions {
  const { forceTool, settings } = request;
  const providerOptions = { ...settings.providerOptions };
  if (providerOptions.anthropic)
    providerOptions.anthropic = anthropicOptions(providerOptions.anthropic, request, author);
  // The prompt of a summary or a reading is never sent again, and a user's own cache setting would clash with ours.
  if (
    isClaude(sdk) &&
    request.purpose !== 'summary' &&
    request.purpose !== 'read' &&
    !providerOptions.anthropic?.cacheControl
  ) {
    for (const message of cachePoints(prompt)) {
      message.providerOptions = {
        anthropic: { cacheControl: { type: 'ephemeral' } },
        bedrock: { cachePoint: { type: 'default' } },
      };
    }
  }
  // The log is the only record: a run must not depend on items that OpenAI keeps for a while, or never.
  if (/^(?:openai|azure)\.responses$/.test(sdk.provider))
    providerOptions.openai = { store: false, ...providerOptions.openai };
  if (sdk.provider === 'azure.responses')
    providerOptions.azure = { ...providerOptions.openai, ...providerOptions.azure };
  const needsCap = sdk.provider === 'amazon-bedrock' && /claude-(?!v\d|instant|3-(?!7))/.test(sdk.modelId);
  return {
    prompt,
    ...(tools.length > 0 && {
      tools,
      ...(forceTool && { toolChoice: { type: 'tool', toolName: forceTool } }),
    }),
    temperature: settings.temperature,
    maxOutputTokens: settings.maxOutputTokens ?? (needsCap ? BEDROCK_OUTPUT_CAP : undefined),
    providerOptions,
    abortSignal: request.signal,
    // Raw chunks show that a stream is alive while it carries only pings.
    includeRawChunks: true,
  };
}

interface WireTools {
  tools: LanguageModelV4FunctionTool[];
  /** Gives the arguments that were renamed for the provider their own names back. */
  restore(reply: ModelReply): ModelReply;
}

/** The tools as a provider is sent them. With `plainNames`, it refuses argument names outside ASCII. */
function wireTools(specs: readonly ToolSpec[], plainNames: boolean): WireTools {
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
