import { isObject, type JsonObject, toJson } from '../core/base/json.js';
import {
  checkOptions,
  FLAG,
  FUNCTION,
  isAmount,
  isByName,
  isFunction,
  isText,
  LATER,
  listOf,
  misuse,
  OBJECT,
  oneOf,
  type Rule,
  type Rules,
  TEXT,
} from '../core/base/options.js';
import { isControlTool } from '../core/contracts/control-names.js';
import { parseDuration } from '../core/contracts/limits.js';
import type { Tool } from '../core/contracts/tool.js';

const SIGNAL: Rule = [(value) => isObject(value) && isFunction(value.addEventListener), 'an AbortSignal'];
const SCHEMA: Rule = [
  (value) => isObject(value) || (isFunction(value) && '~standard' in (value as object)),
  'a Standard Schema, such as z.object({}), or a JSON Schema',
];
const GOALS: Rule = [
  listOf(
    (goal) => isText(goal) || (isObject(goal) && isText(goal.text) && (goal.check === undefined || isText(goal.check))),
  ),
  "a list of non-empty strings or { text, check }, where check is the name of one of the agent's checks",
];

const AGENT: Rules = {
  name: TEXT,
  model: [
    (value) => (Array.isArray(value) ? value.length > 0 : isText(value) || isObject(value)),
    "a model, such as 'deepseek/deepseek-flash', or a list of them",
  ],
  settings: OBJECT,
  contextWindow: [(value) => isAmount(value) && value > 0, 'a positive number of tokens'],
  price: [
    (value) => isObject(value) && isAmount(value.input) && isAmount(value.output),
    '{ input, output } in dollars per million tokens',
  ],
  instructions: [(value) => typeof value === 'string' || isFunction(value), 'a string or a function of the context'],
  tools: [(value) => isByName(value) || isFunction(value), 'an object of tools by name, or a function of the context'],
  toolSearch: FLAG,
  limits: LATER,
  guards: LATER,
  hooks: [isObject, '{ beforeMessage, beforeCall, afterCall, beforeAnswer }'],
  checks: [(value) => isObject(value) && Object.values(value).every(isFunction), 'an object of functions by name'],
  planning: oneOf('auto', 'upfront', 'off'),
  output: SCHEMA,
  reader: [
    (value) => value === false || isText(value) || isObject(value) || isFunction(value),
    'a model, a function that gives a reading, or false',
  ],
  verifier: [
    (value) => typeof value === 'boolean' || isText(value) || isObject(value),
    "true for the agent's own model, or another model",
  ],
  askUser: FLAG,
  locale: [(value) => typeof value === 'string' && /^(en|zh)([-_]|$)/i.test(value), "'en' or 'zh'"],
  redact: FUNCTION,
  onEvent: FUNCTION,
  telemetry: [(value) => typeof value === 'boolean' || isObject(value), 'true, false or { content }'],
  compactAt: [(value) => isAmount(value) && value >= 0.1 && value <= 0.95, 'a share of the window from 0.1 to 0.95'],
  parallelReads: [(value) => Number.isInteger(value) && (value as number) > 0, 'a positive whole number'],
  store: [
    (value) => isObject(value) && isFunction(value.append) && isFunction(value.lock),
    "a store, such as sqliteStore('runs.db')",
  ],
};

const SETTINGS: Rules = {
  temperature: [isAmount, 'a number from 0'],
  maxOutputTokens: [(value) => Number.isInteger(value) && (value as number) > 0, 'a positive whole number'],
  providerOptions: OBJECT,
};

const TOOL: Rules = {
  description: [(value) => typeof value === 'string', 'a string'],
  input: SCHEMA,
  jsonSchema: OBJECT,
  effect: [
    (value) => isFunction(value) || ['read', 'idempotent', 'write'].includes(value as string),
    "'read' or 'idempotent' or 'write', or a function of the arguments that gives one",
  ],
  classify: FUNCTION,
  approval: [
    (value) => typeof value === 'boolean' || isObject(value),
    'true, false or { when, impact, approvers, authorize, expires }',
  ],
  key: FUNCTION,
  repeatable: [(value) => typeof value === 'boolean' || value === 'guarded', "true, false or 'guarded'"],
  acceptsPlaceholders: FLAG,
  pinned: FLAG,
  keywords: [listOf(isText), 'a list of non-empty strings'],
  timeout: LATER,
  staleAfter: LATER,
  pollFor: LATER,
  run: FUNCTION,
};
const APPROVAL: Rules = { when: FUNCTION, impact: FUNCTION, approvers: FUNCTION, authorize: FUNCTION, expires: LATER };

const DRIVE: Rules = {
  limits: LATER,
  signal: SIGNAL,
  drain: SIGNAL,
  onEvent: FUNCTION,
  autoApprove: FLAG,
  goals: GOALS,
};

/** The fields of a file are checked when it is read. */
const isContent = (value: unknown): boolean =>
  typeof value === 'string' ||
  listOf((part) => isObject(part) && (part.type === 'file' || (part.type === 'text' && typeof part.text === 'string')))(
    value,
  );
const isMessage = (value: unknown): boolean =>
  Array.isArray(value)
    ? isContent(value) && value.some((part) => part.type === 'file' || isText(part.text))
    : isText(value);
const MESSAGE: Rule = [
  isMessage,
  "a non-empty string, or a list of { type: 'text', text } and { type: 'file', mediaType, data }",
];
const RUN: Rules = {
  ...DRIVE,
  context: LATER,
  owner: TEXT,
  messageId: TEXT,
  history: [
    listOf(
      (message) =>
        isObject(message) && (message.role === 'user' || message.role === 'assistant') && isContent(message.content),
    ),
    "a list of { role: 'user' | 'assistant', content: text or parts }",
  ],
  id: [
    (value) => isText(value) && value.length <= 200 && !/\p{Cc}/u.test(value),
    'a string of 1 to 200 printable characters',
  ],
};

const isOptionalString = (value: unknown): boolean => value === undefined || typeof value === 'string';
const RESUME: Rules = {
  ...DRIVE,
  replies: [
    listOf(
      (reply) => isObject(reply) && isText(reply.id) && isOptionalString(reply.by) && isOptionalString(reply.reason),
    ),
    'a list of { id, approved, by?, reason?, args? }, { id, answer }, { id, result }, { id, error }, { id, say } or { id, handBack }',
  ],
  message: MESSAGE,
  messageId: TEXT,
  keepPending: FLAG,
  onlyIfDue: FLAG,
  owner: TEXT,
};

export function checkAgentOptions(options: unknown): void {
  const { settings, tools, hooks } = checkOptions(options, AGENT, 'createAgent');
  if (settings) checkOptions(settings, SETTINGS, 'settings');
  if (hooks) checkHooks(hooks);
  if (isObject(tools)) for (const [name, definition] of Object.entries(tools)) checkTool(name, definition);
}

function checkHooks(hooks: unknown): void {
  for (const [name, hook] of Object.entries(
    checkOptions(
      hooks,
      { beforeMessage: FUNCTION, beforeCall: FUNCTION, afterCall: FUNCTION, beforeAnswer: FUNCTION },
      'hooks',
    ),
  )) {
    if (typeof hook !== 'function' || hook.length < 2) continue;
    const fields = name.endsWith('Call')
      ? `tool, args, context${name === 'afterCall' ? ', result' : ''}`
      : 'text, context';
    throw misuse(`hooks.${name} gets one argument. Write ${name}({ ${fields} }).`);
  }
}

export function checkRunOptions(task: unknown, options: unknown): void {
  if (!isMessage(task)) throw misuse(`The task must be ${MESSAGE[1]}.`);
  checkOptions(options, RUN, 'run');
}

export function checkResumeOptions(options: unknown): void {
  const { message, replies, goals, messageId, keepPending } = checkOptions(options, RESUME, 'resume');
  if (message && (replies as unknown[] | undefined)?.length)
    throw misuse('Give replies or a message, not both: a message cancels what is pending.');
  if (keepPending && !message) throw misuse('keepPending belongs to a message; give one too.');
  const hasAnswer = (replies as object[] | undefined)?.some((reply) => 'answer' in reply || 'say' in reply);
  if (!message && (goals || (messageId && !hasAnswer)))
    throw misuse('goals and messageId belong to a message; give one too.');
}

/** Gives a copy of the arguments, as the log will hold them. */
export function checkCall(tool: unknown, args: unknown, options: unknown): JsonObject {
  if (!isText(tool)) throw misuse("call takes the name of one of the agent's tools, and then its arguments.");
  const { goals: _goals, history: _history, messageId: _messageId, ...rules } = RUN;
  checkOptions(options, rules, 'call');
  try {
    if (isByName(args)) return toJson(args) as JsonObject;
  } catch {
    // An object with a cycle is refused like any other value that is not JSON.
  }
  throw misuse('call: the arguments are stored, so they must be a JSON object.');
}

export function checkFeedback(feedback: unknown): void {
  const turn: Rule = [(value) => Number.isInteger(value) && (value as number) > 0, 'a whole number from 1'];
  const note: Rule = [
    (value) => typeof value === 'string' && value.length <= 4000,
    'a text of at most 4,000 characters',
  ];
  checkOptions(feedback, { good: FLAG, turn, note, by: TEXT, owner: TEXT }, 'feedback', ['good']);
}

export function checkSendOptions(message: unknown, options: unknown): void {
  if (!isMessage(message)) throw misuse(`send: the message must be ${MESSAGE[1]}.`);
  checkOptions(options, { messageId: TEXT, goals: GOALS, keepPending: FLAG, owner: TEXT }, 'send');
}

/** `what` names the method. */
export function checkOwnerOptions(options: unknown, what: string): void {
  checkOptions(options, { owner: TEXT, ...(what === 'abort' && { by: TEXT }) }, what);
}

export function checkAsToolOptions(options: unknown): void {
  checkOptions(options, { description: TEXT, limits: LATER, conversation: FLAG }, 'asTool', ['description']);
}

export function checkDecider(options: unknown): void {
  checkOptions(options, { id: TEXT, by: LATER, owner: TEXT }, 'mayDecide', ['id']);
}

export function checkTool(name: string, definition: unknown): void {
  const what = `tool "${name}"`;
  if (!/^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/.test(name)) {
    throw misuse(
      `${what}: providers accept only names of up to 64 ASCII letters, digits, _ and -, not starting with a digit or -.`,
    );
  }
  if (isControlTool(name)) throw misuse(`${what}: the runtime has a tool of that name. Choose another.`);
  if (isObject(definition) && (definition.inputSchema !== undefined || definition.execute !== undefined)) {
    throw misuse(
      `${what} is written for the AI SDK. Convert it with fromAiSdk({ ${name} }, { ${name}: 'read' }) from 'haltwise/ai-sdk', giving its true effect, or rename its fields to input and run.`,
    );
  }
  const fields = checkOptions(definition, TOOL, what, ['description', 'input', 'effect', 'run']);
  if (isObject(fields.approval)) checkOptions(fields.approval, APPROVAL, `${what}'s approval`);
  parseDurations(name, definition as Tool);
}

export function parseDurations(
  name: string,
  { timeout, pollFor, staleAfter, approval }: Tool,
): { timeoutMs: number; pollForMs: number; staleAfterMs?: number; expiresMs: number | undefined } {
  const expires = typeof approval === 'object' ? approval.expires : undefined;
  return {
    timeoutMs: parseDuration(timeout ?? '60s', `tool "${name}": timeout`),
    pollForMs: parseDuration(pollFor ?? '5m', `tool "${name}": pollFor`),
    staleAfterMs: staleAfter === undefined ? undefined : parseDuration(staleAfter, `tool "${name}": staleAfter`),
    expiresMs: expires === undefined ? undefined : parseDuration(expires, `tool "${name}": approval.expires`),
  };
}
