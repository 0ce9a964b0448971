import type { Json, JsonObject } from '../base/json.js';

/** A language model. The runtime does the retries, fallbacks and time-outs, so `generate` tries once. */
export interface Model {
  readonly name: string;
  /** In tokens. Without one, nothing is compacted until the provider reports an overflow. */
  readonly contextWindow?: number;
  /** A guess, if `contextWindow` is not known. Old steps are compacted to keep under it, but nothing is refused for it. */
  readonly assumedWindow?: number;
  readonly price?: Price;
  /** How long the model may send nothing before the call counts as stalled. Default two minutes. */
  readonly stallMs?: number;
  /** How it rewrites a prompt before sending it, in order. It is logged with each reply. */
  readonly promptForms?: readonly PromptForm[];
  /**
   * The media types of the files that it takes, such as `['image/*', 'application/pdf']`, or `[]` for none. Without
   * this list it is given every file.
   */
  readonly fileTypes?: readonly string[];
  /** Resolves only after a clean finish. Throws a `ModelError` to say what kind of failure it was. */
  generate(request: ModelRequest): Promise<ModelReply>;
}

/** `text` is the form of `textProtocol`. `template` is the chat template in an embedded model's file. */
export type PromptForm = 'text' | 'template';

/** US dollars per million tokens. Cached reads and cache writes cost `input` unless given. */
export interface Price {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
  /** The dollars for one request, where that takes more than these rates, as with tiers. Undefined leaves it to them. */
  calculate?(usage: TokenUsage): number | undefined;
}

export interface ModelSettings {
  temperature?: number;
  maxOutputTokens?: number;
  /** Passed to the provider as they are, under its name: `{ anthropic: { thinking: ... } }`. */
  providerOptions?: Record<string, JsonObject>;
}

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema of an object. */
  schema: JsonObject;
}

/** What a search for tools showed. The result's `content` says all of it in words, so a model may ignore this. */
export interface FoundTools {
  /** Those shown whole. */
  tools: ToolSpec[];
  /** The names of those shown in a line each. */
  listed: string[];
  /** The result's text without the whole definitions. */
  rest: string;
}

export interface TextPart {
  type: 'text';
  text: string;
}

/** A file as a caller or a tool gives it. */
export interface FileInput {
  type: 'file';
  /** Such as `image/png` or `application/pdf`. */
  mediaType: string;
  /** Bytes, base64 or a `data:` URL. Any other URL is refused. */
  data: Uint8Array | ArrayBuffer | string;
  name?: string;
}

export type InputPart = TextPart | FileInput;
/** A task or a message. */
export type Content = string | readonly InputPart[];

/** A file as the log refers to it. Its bytes are in the run's `file_stored` event with the same digest. */
export interface FileRef {
  type: 'file';
  mediaType: string;
  name?: string;
  /** The SHA-256 of the bytes, in hexadecimal. */
  digest: string;
  /** In bytes. */
  size: number;
  /** An estimate of the room that it takes in a prompt. */
  tokens: number;
  /** Names the file, for a reader that takes only text. */
  text: string;
}

/** A file as a model gets it. */
export interface FilePart extends FileRef {
  /** Base64. */
  data: string;
}

/** A part of a message in the log. */
export type Part = TextPart | FileRef;

export interface Call {
  /** Given by the runtime, not by the provider: `c1`, `c2` and so on. It is unique within the run. */
  id: string;
  tool: string;
  args: JsonObject;
}

export type Message<File extends FileRef = FilePart> =
  /** `notice` marks the runtime's own words, which travel in the user role because every provider accepts it. */
  | { role: 'user'; content: (TextPart | File)[]; notice?: true }
  /** A message that came from the run's `history` has no `model` and no `providerData`. */
  | { role: 'assistant'; text: string; calls: Call[]; reasoning?: string; model?: string; providerData?: Json }
  /**
   * Each call's result follows its reply, before any other message, though not always in the calls' order. Its
   * `content` names each of its `files`.
   */
  | { role: 'tool'; call: string; tool: string; ok: boolean; content: string; files?: File[]; found?: FoundTools };

export interface Prompt<File extends FileRef = FilePart> {
  instructions: string;
  tools: readonly ToolSpec[];
  messages: readonly Message<File>[];
}

export interface ModelRequest extends Prompt {
  /** The number of this reply among all of the run's, from 1. Replies that were thrown away count. */
  step: number;
  /** At a `wrap_up` only `finish` or plain text is honoured. A `summary`, a `read` or a `verify` has no tools and is no step. */
  purpose: 'step' | 'wrap_up' | 'summary' | 'read' | 'verify';
  /** On a `read`: the JSON Schema of the reply. The prompt asks for the same, so a model may ignore it. */
  replySchema?: JsonObject;
  /** Set if the agent has tool search, so that a result in this prompt or a later one may have `found`. */
  findsTools?: true;
  /** A tool that the reply should call. */
  forceTool?: string;
  settings: ModelSettings;
  signal: AbortSignal;
  /** Call it as the reply arrives. Any delta, even an empty one, shows that the stream is alive. */
  onDelta(kind: 'text' | 'reasoning' | 'arguments', text: string): void;
  /** Call it when the provider begins a call of its own, and again when that has a result. */
  onProviderCall?(call: ProviderCall): void;
}

/** A call that the provider runs on its side, such as one of an MCP server that it connects to. */
export interface ProviderCall {
  /** The same in each report of one call. */
  id: string;
  tool: string;
  args: JsonObject;
  effect: 'read' | 'write';
  /** Without one, its outcome is unknown. */
  result?: { ok: boolean; content: string };
}

export interface TokenUsage {
  /** The whole prompt, cached tokens included. */
  inputTokens: number;
  outputTokens: number;
  cachedInputTokens?: number;
  cacheWriteTokens?: number;
  /** The part of `cacheWriteTokens` that is kept for an hour, and costs more. */
  hourCacheWriteTokens?: number;
  /** The part of `inputTokens` that is sound. */
  audioInputTokens?: number;
  /** The searches that the provider made and bills for. */
  webSearches?: number;
  /** The provider's name for the class of service, such as `priority`, unless it is the usual one. */
  serviceTier?: string;
}

export interface ModelReply {
  text?: string;
  reasoning?: string;
  /** `args` is an object, or the raw text that the model wrote; the runtime parses and repairs it. */
  calls?: { tool: string; args: unknown }[];
  /** True when the output cap cut the reply. Its calls are then never run. */
  truncated?: boolean;
  /** True when the provider ended the reply for its calls and delivered none. It is then asked for again. */
  callsLost?: boolean;
  /** True when the provider paused in the midst of its own calls. The reply is no answer, and the model is asked again. */
  paused?: boolean;
  /** Estimated when absent. */
  usage?: TokenUsage;
  /** What the provider billed for this reply, in US dollars. It is preferred to the model's `price`. */
  costUsd?: number;
  /** Stored with the reply and handed back in later prompts: signatures, thinking blocks, the provider's call ids. */
  providerData?: Json;
}

/**
 * - `transient`, `rate_limit`: tried again with back-off, then the next fallback.
 * - `overflow`: the prompt is compacted and sent again.
 * - `tool_choice`: asked again without `forceTool`.
 * - `auth`, `quota`, `refused`: not tried again; the next fallback takes over, or the run fails.
 */
export type ModelErrorKind = 'transient' | 'rate_limit' | 'overflow' | 'tool_choice' | 'auth' | 'quota' | 'refused';

export class ModelError extends Error {
  override readonly name = 'ModelError';
  readonly kind: ModelErrorKind;
  readonly retryAfterMs: number | undefined;
  /** With `overflow`: the real window, when the provider named it. */
  readonly contextWindow: number | undefined;

  constructor(kind: ModelErrorKind, message: string, details: { retryAfterMs?: number; contextWindow?: number } = {}) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = details.retryAfterMs;
    this.contextWindow = details.contextWindow;
  }
}
