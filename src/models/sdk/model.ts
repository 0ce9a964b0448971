import type { LanguageModelV4, LanguageModelV4CallOptions, LanguageModelV4StreamPart } from '@ai-sdk/provider';
import { HaltwiseError } from '../../core/base/errors.js';
import type { Model, ModelReply, ModelRequest, Price } from '../../core/contracts/model.js';
import { lookUp } from '../catalog.js';
import { classify } from '../failures.js';
import type { SdkModel } from '../resolve.js';
import { truncationCheck } from '../truncation.js';
import { cachePoints, type PromptStyle, toSdkPrompt } from './prompt.js';
import { readReply } from './reply.js';

/** What is known of a model beyond its AI SDK object. */
export interface Profile {
  name: string;
  contextWindow: number;
  price?: Price;
  stallMs?: number;
  secrets?: readonly string[];
  keyAdvice?: string;
  /** The server may cut a long prompt without saying so. */
  mayTruncate?: boolean;
  /** Tells apart servers that use the same names. */
  host?: string;
  messageOptions?: PromptStyle['messageOptions'];
  mapParts?: (parts: AsyncIterable<LanguageModelV4StreamPart>) => AsyncIterable<LanguageModelV4StreamPart>;
}

/** AI SDK 5, 6 and 7. What we send is the same in all three, and what comes back differs only in the finish part. */
const VERSIONS = ['v2', 'v3', 'v4'];
/** OpenAI's and Google's reasoning models send nothing while they think. */
const SILENT_THINKER = /^(?:openai|azure|google)\./;
const THINKING_STALL_MS = 300_000;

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
  const profile = known ?? { name: `${providerId}/${sdk.modelId}`, ...lookUp(sdk.modelId, { providerId }) };
  const { name, contextWindow, price, secrets = [], keyAdvice } = profile;
  const stallMs = profile.stallMs ?? (SILENT_THINKER.test(sdk.provider) ? THINKING_STALL_MS : undefined);
  const style: PromptStyle = {
    author: `${profile.host ?? sdk.provider}/${sdk.modelId}`,
    mistral: /(?:mi[sx]|magis|minis|code?s|devs)tral/i.test(sdk.modelId),
    messageOptions: profile.messageOptions,
  };
  const checkPromptWasRead = profile.mayTruncate ? truncationCheck() : undefined;
  return {
    name,
    contextWindow,
    ...(price && { price }),
    ...(stallMs && { stallMs }),
    async generate(request: ModelRequest): Promise<ModelReply> {
      const options = callOptions(sdk, request, style);
      try {
        const { stream } = await sdk.doStream(options);
        const parts = stream as unknown as AsyncIterable<LanguageModelV4StreamPart>;
        const reply = await readReply(profile.mapParts?.(parts) ?? parts, style.author, request);
        if (reply.usage) checkPromptWasRead?.(request, reply.usage.inputTokens);
        return reply;
      } catch (error) {
        request.signal.throwIfAborted();
        throw classify(error, { secrets, keyAdvice, forcedTool: options.toolChoice !== undefined });
      }
    },
  };
}

function callOptions(sdk: LanguageModelV4, request: ModelRequest, style: PromptStyle): LanguageModelV4CallOptions {
  const { tools, forceTool, settings } = request;
  const prompt = toSdkPrompt(request, style);
  const providerOptions = { ...settings.providerOptions };
  const isClaude = /anthropic|claude/i.test(sdk.provider + sdk.modelId);
  // A summary's prompt is never sent again, and a user's own cache setting would clash with ours.
  if (isClaude && request.purpose !== 'summary' && !providerOptions.anthropic?.cacheControl) {
    for (const message of cachePoints(prompt)) {
      message.providerOptions = {
        anthropic: { cacheControl: { type: 'ephemeral' } },
        bedrock: { cachePoint: { type: 'default' } },
      };
    }
  }
  // The log is the only record: a run must not depend on items that OpenAI keeps for a while, or never.
  if (sdk.provider === 'openai.responses') providerOptions.openai = { store: false, ...providerOptions.openai };
  return {
    prompt,
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, schema }) => ({
        type: 'function',
        name,
        description,
        inputSchema: schema,
      })),
      ...(forceTool && { toolChoice: { type: 'tool', toolName: forceTool } }),
    }),
    temperature: settings.temperature,
    maxOutputTokens: settings.maxOutputTokens,
    providerOptions,
    abortSignal: request.signal,
    // Raw chunks show that a stream is alive while it carries only pings.
    includeRawChunks: true,
  };
}
