import { rawMessage } from '../core/base/errors.js';
import { isObject, stringify } from '../core/base/json.js';
import { hideCredentials, hideValues } from '../core/base/secrets.js';
import { ModelError, type ModelErrorKind } from '../core/contracts/model.js';
import { parseJson } from '../reply/text-values.js';

export interface FailureContext {
  /** Values that must not appear in the message. */
  secrets: readonly string[];
  keyAdvice?: string | undefined;
  modelId: string;
  modelAdvice?: string | undefined;
  forcedTool: boolean;
  hasFiles?: boolean;
}

const MAX_MESSAGE = 500;
const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

/** Overflows that name the window, each capturing it. */
const WINDOW = anyOf(
  /maximum (?:context|prompt) length (?:is|of) (\d+)/, // OpenAI, DeepSeek, OpenRouter, vLLM, xAI
  /(\d+) maximum context length/, // Mistral
  /tokens exceed the configured limit of (\d+)/, // OpenAI
  /prompt is too long: \d+ tokens > (\d+)/, // Anthropic
  /exceed context limit: \d+ \+ \d+ > (\d+)/, // Anthropic
  /input token count[^.]{0,30}exceeds the maximum number of tokens allowed \(?(\d+)/, // Google
  /range of input length should be \[\d+, ?(\d+)\]/, // DashScope
  /exceeded model token limit:? (\d+)/, // Kimi
  /"n_ctx": ?(\d+)|available context size \((\d+)/, // llama.cpp
  /context length (?:of only |is only |\()(\d+)|maximum model length of (\d+)/, // LM Studio, SGLang, vLLM
  /maximum allowed input length of (\d+)/, // OpenRouter
  /prompt token count of \d+ exceeds the limit of (\d+)/, // GitHub Copilot
  /tokens in the prompt cannot exceed (\d+)/, // Cohere
  /`max_new_tokens` must be <= (\d+)/, // Text Generation Inference
  /configured context size is (\d+)|maximum (?:context|input) (?:length|tokens?)[: (]+(\d+)/,
);
const OVERFLOW = anyOf(
  /context_length_exceeded|model_context_window_exceeded|exceed_context_size_error|request_too_large/,
  /(?:prompt|input) (?:is )?too long|prompt exceeds max length|prompt ?超长/,
  /exceeds? (?:the )?(?:model's |available |maximum )*context|context (?:window|length|size) (?:has been )?exceed/,
  /maximum context length|exceeded model token limit|input token count.{0,30}exceeds|reduce the length of the messages/,
  /(?:longer|greater|larger) than the (?:model's |maximum )*context|(?:input|prompt) (?:length|tokens?).{0,30}exceeds?.{0,30}(?:length|context)/,
  /exceed max message tokens|input tokens.{0,20}exceed.{0,20}tokens limit|max_seq_len/,
  // One request is larger than a minute's allowance, so waiting cannot help.
  /input or output tokens must be reduced/,
  /(?:输入|上下文).{0,8}(?:超长|过长|超过|超出)/,
);
/** These words mean an overflow only in a bad request. Rate limits use them too. */
const TOO_MANY_TOKENS = /too many tokens|token limit exceeded/i;
const NO_CREDIT = anyOf(
  /insufficient[_ ](?:quota|balance|credits?|funds)|exceeded_current_quota|credit balance|arrearage/,
  /billing_(?:error|hard_limit|not_active)|(?:spend|spending|usage) (?:limit|cap)|free ?tier ?only|余额不足|欠费/,
  /per[ -]?day|limit: 0\b|key limit exceeded|(?:weekly|monthly) limit|使用上限|额度(?:已用[完尽]|不足)|套餐已到期/,
  /credits are depleted|balance is insufficient|overdue balance|budget(?: has been |_)exceeded/,
  /\bTPD\b|(?:plan|package) has expired|今日调用次数/,
);
/** DashScope calls its tokens-per-minute limit `insufficient_quota`, and links to this part of its manual. */
const THROTTLE = /allocated quota exceeded|#token-limit|ThrottlingException/i;
const BAD_KEY = /api[_ ]key[_ ](?:invalid|not valid|expired)|invalid[_ ]api[_ ]key|authentication_error|LoadAPIKey/i;
const TOOL_CHOICE = /tool.?choice|function.?calling.?(?:config|mode)|forced? (?:tool|function)/i;
const NO_TOOLS = /not support (?:tools|function)|support tool use|enable-auto-tool-choice|--jinja/i;
const UNKNOWN_MODEL = anyOf(
  /model_(?:not_found|decommissioned|deprecated)|unknown model|(?:invalid|not a valid) model|supported (?:API )?model names/,
  /\bmodels?(?:[ /:]+\S+)? (?:(?:is|was|has been|does) )?(?:not (?:exist|found)|deprecated|decommissioned|retired|no longer)/,
  /not found the model|"message": ?"model: |no endpoints found for|模型不存在|模型已下线/,
  /model_not_supported|model identifier is invalid|reached (?:its|the) end of (?:its )?life/,
);
/** An error that says a safety filter blocked the prompt or the reply. */
const FILTERED = anyOf(
  /content_filter|content[_ ](?:management |usage )?policy|data_?inspection_?failed|content exists risk|considered high risk/,
  /(?:was|been) flagged|requires moderation|inappropriate content|unsafe or sensitive|不安全或敏感|PROHIBITED_CONTENT/,
);
/** A finish reason that says the same, or that the model refused. */
export const FILTERED_FINISH =
  /refusal|sensitive|safety|content[_-]filter|guardrail|model_armor|prohibited|blocklist|recitation|^spii$/i;
const BAD_THINKING =
  /signature.{0,20}thinking|thinking.{0,20}signature|bound to a different conversation|thinking.{0,60}cannot be modified/i;
const BAD_REQUEST = /invalid_request|invalid_prompt|AI_(?:InvalidArgument|InvalidPrompt|Unsupported|NoSuchModel)/;

/** Turns whatever a provider package threw or streamed into a one-line `ModelError` that holds no secret. */
export function classify(error: unknown, context: FailureContext): ModelError {
  if (error instanceof ModelError) return new ModelError(error.kind, scrub(error.message, context.secrets), error);
  const fields = isObject(error) ? error : {};
  const status = [fields.statusCode, fields.status, fields.code].map(Number).find((code) => code >= 400 && code < 600);
  const body = typeof fields.responseBody === 'string' ? fields.responseBody : '';
  const said = describe(error, body, status);
  const evidence = [said, body, fields.name, fields.type, fields.code, error instanceof Error ? '' : stringify(error)]
    .join(' ')
    .replace(/(?<=\d),(?=\d{3}\b)/g, '');
  const kind =
    context.hasFiles && refusesFile(status, evidence) ? 'refused' : classifyKind(status, evidence, context.forcedTool);
  const isUnknown = kind === 'refused' && UNKNOWN_MODEL.test(evidence);
  const advice = [
    kind === 'auth' && context.keyAdvice,
    kind === 'refused' && FILTERED.test(evidence) && "The provider's content filter refused the request.",
    isUnknown && `The model ${context.modelId} is unknown to the provider, or retired.`,
    isUnknown && (context.modelAdvice ?? "Choose one from the provider's current list."),
    !isUnknown && kind === 'refused' && status === 404 && 'Check the model name and the base URL.',
    NO_TOOLS.test(evidence) &&
      "For a model without native tool calls, put text: before its name, or set toolCalls: 'text'.",
  ];
  const window = kind === 'overflow' ? WINDOW.exec(evidence)?.slice(1).find(Boolean) : undefined;
  const message = [scrub(status ? `HTTP ${status}: ${said}` : said, context.secrets), ...advice.filter(Boolean)];
  return new ModelError(kind, message.map((part) => String(part).replace(/(?<![.。!?…])$/, '.')).join(' '), {
    retryAfterMs: retryAfter(fields.responseHeaders, evidence),
    contextWindow: Number(window) || undefined,
  });
}

/** Whether a request failed because of thinking that was sent back with it. */
export function refusesThinking(error: unknown): boolean {
  return error instanceof ModelError && error.kind !== 'rate_limit' && BAD_THINKING.test(error.message);
}

/**
 * Local servers answer 500 to a file that they cannot read, and asking again does not help. A 413 is then about bytes,
 * so it says nothing of the window.
 */
function refusesFile(status: number | undefined, evidence: string): boolean {
  if (status === 413) return !/token/i.test(evidence);
  return status === 500 && /image|multi.?modal|mmproj|content(?:\[\])?\W(?:part )?type/i.test(evidence);
}

function classifyKind(status: number | undefined, evidence: string, forcedTool: boolean): ModelErrorKind {
  if (status === 402 || (NO_CREDIT.test(evidence) && !THROTTLE.test(evidence))) return 'quota';
  if (status === 401 || BAD_KEY.test(evidence)) return 'auth';
  if (WINDOW.test(evidence) || OVERFLOW.test(evidence) || status === 413) return 'overflow';
  if (status === 429 || THROTTLE.test(evidence) || /rate_limit|RESOURCE_EXHAUSTED/.test(evidence)) return 'rate_limit';
  if (status === 400 && TOO_MANY_TOKENS.test(evidence)) return 'overflow';
  if (FILTERED.test(evidence)) return 'refused';
  if (status === 403) return 'auth';
  if (NO_TOOLS.test(evidence) || UNKNOWN_MODEL.test(evidence)) return 'refused';
  if (forcedTool && TOOL_CHOICE.test(evidence)) return 'tool_choice';
  // Groq answers 400 when the model wrote a malformed call, which another sample may not.
  if (evidence.includes('tool_use_failed')) return 'transient';
  if (status === undefined) return BAD_REQUEST.test(evidence) ? 'refused' : 'transient';
  return status >= 500 || status === 408 || status === 409 ? 'transient' : 'refused';
}

function describe(error: unknown, body: string, status: number | undefined): string {
  if (!isObject(error)) return rawMessage(error);
  if (isObject(error.error)) return describe(error.error, body, status);
  const sent = parseJson(body);
  if (isObject(sent) && isObject(sent.error) && sent.error.metadata) return messageWithCause(sent.error);
  const message = typeof error.message === 'string' ? error.message : '';
  // A body in a shape that the provider package does not know leaves only the status text as the message.
  if (status && body && !error.data && !body.trimStart().startsWith('<')) return body;
  let root: unknown = error;
  for (let depth = 0; depth < 5 && isObject(root) && root.cause; depth++) root = root.cause;
  const cause = root === error ? '' : rawMessage(root);
  if (cause && !message.includes(cause)) return `${message} (${cause})`;
  return message || 'The provider gave no reason';
}

/** OpenRouter says only "Provider returned error", and keeps what that provider said in `metadata.raw`. */
export function messageWithCause({ message, metadata }: Record<string, unknown>): string {
  const outer = typeof message === 'string' ? message : 'The provider gave no reason';
  if (!isObject(metadata) || !metadata.raw) return outer;
  const raw = typeof metadata.raw === 'string' ? metadata.raw : stringify(metadata.raw);
  const [body] = [parseJson(raw)].flat();
  const inner = isObject(body) && (isObject(body.error) ? body.error.message : body.message);
  const name = typeof metadata.provider_name === 'string' ? ` (${metadata.provider_name})` : '';
  return `${outer}${name}: ${typeof inner === 'string' ? inner : raw}`;
}

function retryAfter(headers: unknown, evidence: string): number | undefined {
  const { 'retry-after-ms': ms, 'retry-after': after } = isObject(headers) ? headers : {};
  const [, amount, unit] =
    /(?:"retryDelay": ?"|(?:try again|retry) (?:in|after) )([\d.]+) ?(ms|s)/i.exec(evidence) ?? [];
  const waits = [
    Number(ms),
    Number(after) * 1000,
    Date.parse(String(after)) - Date.now(),
    Number(amount) * (unit === 'ms' ? 1 : 1000),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}

function scrub(message: string, secrets: readonly string[]): string {
  const values = secrets.flatMap((secret) => [secret, secret.replace(/^\w+ /, '')]).filter(({ length }) => length >= 4);
  const line = hideCredentials(hideValues(message, values))
    // Some servers quote the file that they refuse.
    .replace(/(?<=base64,)[\w+/=]{40,}/g, '…')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return line.length > MAX_MESSAGE ? `${line.slice(0, MAX_MESSAGE)}…` : line;
}
