// One call of a server's tool. It ends with a result or a failure, or it waits: for a sign-in, an answer or a task.
// A call that waits is run again later, perhaps in another process, so what it must remember goes into the wait's info.

import { setTimeout as sleep } from 'node:timers/promises';
import type {
  CallToolResult,
  ElicitRequestParams,
  ElicitResult,
  InputRequiredResult,
  JsonSchemaType,
  Tool as ListedTool,
  RequestOptions,
} from '@modelcontextprotocol/client';
import { isObject, type JsonObject } from '../core/base/json.js';
import type { Content } from '../core/contracts/model.js';
import { type Effect, type ToolCallInfo, ToolError } from '../core/contracts/tool.js';
import { DEFAULT_DEADLINE_MS, type Suspension, suspend } from '../features/jobs/suspend.js';
import { parseJson } from '../reply/text-values.js';
import { Exchange, HOLD_MS, type Step } from './exchange.js';
import { isWebLink, SignInNeeded } from './oauth.js';
import { resultText, resultValue } from './result.js';
import type { Line, Session } from './session.js';
import type { McpWait } from './types.js';

export interface Call {
  session: Session;
  listed: ListedTool;
  args: Record<string, unknown>;
  effect: Effect;
  timeoutMs: number;
  info: ToolCallInfo<unknown>;
}

type Ending = Content | Suspension;
type Requests = Record<string, { method: string; params?: unknown }>;

/** How far a call has come. */
interface Progress {
  /** The server's questions that are still open. The first is the one that the user has been shown. */
  questions?: Record<string, ElicitRequestParams>;
  answers?: Record<string, ElicitResult>;
  /** The server's own note, which it wants back with the answers. */
  requestState?: string;
  /** The question came in the middle of a request, which is still open in the process that sent it. */
  held?: boolean;
  task?: { id: string; startedAt: number; expiresAt: number };
  declined?: boolean;
}

/** JSON-RPC's codes for a request that was turned away, then MCP's: bad headers, a missing capability, a wrong revision. */
const REFUSALS: readonly unknown[] = [-32700, -32600, -32601, -32602, -32020, -32021, -32022];
/** How the official server libraries say that they refused a call, before the tool ran. */
const REFUSED_CALL =
  /^(?:MCP error -32602: )?(?:Input validation error|Invalid arguments for tool |Tool \S+ (?:not found|disabled)$|Unknown tool: \S+$)|^Error executing tool (\S+): \d+ validation errors? for \1Arguments/;
/** They also use the code of bad arguments for a bad result, when the tool has run. */
const REFUSED_RESULT = /Invalid (?:tools\/call|task creation) result|Output validation error|structured content/i;
/** Faults of the network that come before anything is sent. */
const NOT_SENT = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|^UNABLE_TO_VERIFY/;
/** A server may ask to be called again, with no question. */
const MAX_ROUNDS = 10;
const ROUND_GAP_MS = 250;
/** A task that ends this soon is not worth a job. */
const QUICK_TASK_MS = 5000;
/** A job outlives its task by this long, so that the run wakes once more and cancels the task. */
const LAST_LOOK_MS = 600_000;
const CANCEL_MS = 2000;
const POLL_MS = { shortest: 50, usual: 1000, longest: 600_000 };

/** Requests that are open for an answer, by their run and call. */
const held = new WeakMap<Session, Map<string, Exchange<unknown>>>();

export async function runCall(call: Call): Promise<Ending> {
  const { reply } = call.info;
  const progress = ((reply?.info as { progress?: Progress } | undefined)?.progress ?? {}) as Progress;
  const [key, question] = Object.entries(progress.questions ?? {})[0] ?? [];
  if (key === undefined || !question) {
    if (reply?.result === false && !progress.task) throw createDeclined();
    return await proceed(call, progress);
  }

  const answer = await readAnswer(call, question);
  if (typeof answer === 'string') return waitForAnswer(call, progress, answer);
  const declined = answer.action === 'decline';
  if (declined && !hasBegun(progress)) throw createDeclined();
  const { [key]: _answered, ...questions } = progress.questions ?? {};
  const answers = { ...progress.answers, [key]: answer };
  const next = { ...progress, questions, answers, declined: progress.declined || declined };
  if (Object.keys(questions).length > 0) return waitForAnswer(call, next);
  return await proceed(call, next, progress.held ? { message: question.message, answer } : undefined);
}

/** The answer to a question that came in the middle of a request. */
type Given = { message: string; answer: ElicitResult };

function hasBegun({ held, task }: Progress): boolean {
  return held === true || task !== undefined;
}

async function proceed(call: Call, progress: Progress, given?: Given): Promise<Ending> {
  const { session, info } = call;
  const { sdk, account } = session.setup;
  // It is changed as the call goes on, so that a failure can tell whether a task had begun.
  const now = { ...progress };
  for (let hasSignedIn = false; ; hasSignedIn = true) {
    try {
      return await (now.task ? followTask(call, now, given) : send(call, now, given));
    } catch (error) {
      if (error instanceof sdk.UrlElicitationRequiredError && !hasBegun(now))
        return waitForLinks(call, error.elicitations);
      if (!(error instanceof SignInNeeded && account) || hasSignedIn) throw toFailure(call, now, error);
      try {
        if (!account.isLocal) return await waitForSignIn(session, error, info, now);
        await account.signInLocally(error.challenge, info.signal);
      } catch (failure) {
        throw toFailure(call, now, failure);
      }
    }
  }
}

async function send(call: Call, progress: Progress, given: Given | undefined): Promise<Ending> {
  const { session, listed, args, info } = call;
  const { sdk } = session.setup;
  // A result that misses its output schema is still the result of something that happened.
  const toolDefinition = { ...listed, outputSchema: undefined };
  const request = async ({ client, tasks }: Line, options: RequestOptions): Promise<Reply> => {
    const params = { name: listed.name, arguments: args };
    if (client.getProtocolEra() === 'modern') {
      const again = { inputResponses: progress.answers, requestState: progress.requestState };
      return await tasks.callTool({ ...params, ...again }, { ...options, toolDefinition, allowInputRequired: true });
    }
    if (listed.execution?.taskSupport !== 'required') {
      return { result: await client.callTool(params, { ...options, toolDefinition }) };
    }
    const asTask = { method: 'tools/call', params: { ...params, task: {} } };
    return await client.request(asTask, sdk.specTypeSchemas.CreateTaskResult, options);
  };

  for (let round = 1; round <= MAX_ROUNDS; round++) {
    const step = await exchange(call, progress, request, given, call.effect !== 'write');
    if ('question' in step) return waitForAnswer(call, { ...progress, held: true, questions: { held: step.question } });
    const reply = step.result;
    if ('task' in reply) {
      const startedAt = Date.now();
      const expiresAt = startedAt + Math.max(reply.task.ttlMs ?? reply.task.ttl ?? 0, DEFAULT_DEADLINE_MS);
      Object.assign(progress, { task: { id: reply.task.taskId, startedAt, expiresAt }, answers: undefined });
      return await followTask(call, progress, undefined, true);
    }
    if (!sdk.isInputRequiredResult(reply.result)) return await finish(call, progress, reply.result);

    const { inputRequests, requestState } = reply.result as InputRequiredResult;
    Object.assign(progress, { requestState, answers: undefined });
    const questions = readQuestions(inputRequests ?? {});
    if (Object.keys(questions).length > 0) return waitForAnswer(call, { requestState, questions });
    await sleep(ROUND_GAP_MS, undefined, { signal: info.signal }).catch(() => {});
  }
  throw new ToolError({ code: 'MCP_ERROR', message: 'The server keeps asking to be called again.', retryable: true });
}

type Reply = { result: CallToolResult } | { task: { taskId: string; ttlMs?: number | null; ttl?: number | null } };

/**
 * Sends a request, or goes on with the one that was held open for an answer. If that one is gone, the request is sent
 * again only if `canRepeat`, and the same question then gets the same answer.
 */
async function exchange<Result>(
  { session, timeoutMs, info }: Call,
  progress: Progress,
  request: (line: Line, options: RequestOptions) => Promise<Result>,
  given: Given | undefined,
  canRepeat: boolean,
): Promise<Step<Result>> {
  const waiting = held.get(session) ?? new Map<string, Exchange<unknown>>();
  held.set(session, waiting);
  const id = JSON.stringify([info.runId, info.callId]);
  let open = progress.held ? (waiting.get(id) as Exchange<Result> | undefined) : undefined;
  waiting.delete(id);
  if (canRepeat && !open?.isAsking) open = undefined;
  if (progress.held && !open && !canRepeat) throw new Error('the request was lost while it waited for an answer');

  const isNew = !open;
  const current = open ?? new Exchange(session, timeoutMs, request);
  let step = isNew ? await current.next(info.signal) : undefined;
  if (!step || (given && 'question' in step && step.question.message === given.message)) {
    if (given) current.answer(given.message, given.answer);
    step = await current.next(info.signal);
  }
  if ('question' in step) {
    waiting.set(id, current);
    setTimeout(() => waiting.get(id) === current && waiting.delete(id), HOLD_MS).unref();
  }
  return step;
}

/** Asks for a task's state. A task that is still working makes the run wait, and wake later to ask again. */
async function followTask(call: Call, progress: Progress, given: Given | undefined, isNew = false): Promise<Ending> {
  const { session, timeoutMs, info } = call;
  const { sdk, server, secrets } = session.setup;
  const { id: taskId, startedAt, expiresAt } = progress.task as NonNullable<Progress['task']>;
  const options = { signal: info.signal, timeout: timeoutMs };
  const quickUntil = Date.now() + (isNew || progress.answers ? Math.min(QUICK_TASK_MS, timeoutMs) : 0);
  const look = async ({ client, tasks }: Line): Promise<TaskState> => {
    if (client.getProtocolEra() === 'legacy') {
      progress.answers = undefined;
      const request = { method: 'tasks/get', params: { taskId } };
      const task = await client.request(request, sdk.specTypeSchemas.GetTaskResult, options);
      return { ...task, pollIntervalMs: task.pollInterval, isLegacy: true };
    }
    if (progress.answers) {
      // After a crash the answers come twice. If the server refuses them, the task's state says what it still needs.
      await tasks.update(taskId, progress.answers, options).catch((error: unknown) => {
        if (!(error instanceof sdk.ProtocolError)) throw error;
      });
    }
    progress.answers = undefined;
    return (await tasks.get(taskId, options)) as TaskState;
  };

  for (;;) {
    const task = await session.use(info.signal, look).catch((error: unknown): TaskState => {
      // The task may outlive a server's fault, but not a server that says it has no such task.
      if (error instanceof sdk.ProtocolError ? REFUSALS.includes(error.code) : error instanceof SignInNeeded)
        throw error;
      return { status: 'working' };
    });
    if (task.isLegacy && task.status !== 'working') {
      // The older revision gives a task's questions and its result through one more request.
      const request = ({ client }: Line, more: RequestOptions): Promise<CallToolResult> =>
        client.request({ method: 'tasks/result', params: { taskId } }, sdk.specTypeSchemas.CallToolResult, more);
      const step = await exchange(call, progress, request, given, true).catch((error: unknown) => {
        if (error instanceof sdk.ProtocolError || error instanceof SignInNeeded) throw error;
      });
      if (step && 'result' in step) return await finish(call, progress, step.result);
      if (step) return waitForAnswer(call, { ...progress, held: true, questions: { held: step.question } });
    } else if (task.status === 'completed') {
      return await finish(call, progress, task.result as CallToolResult);
    } else if (task.status === 'failed' || task.status === 'cancelled') {
      const text = task.error?.message ?? task.statusMessage ?? `The task was ${task.status}.`;
      return await finish(call, progress, { isError: true, content: [{ type: 'text', text }] });
    }
    const questions = readQuestions(task.inputRequests ?? {});
    if (Object.keys(questions).length > 0) return waitForAnswer(call, { ...progress, questions });

    const gap = Math.max(task.pollIntervalMs ?? POLL_MS.usual, POLL_MS.shortest);
    const now = Date.now();
    if (now + gap < quickUntil && (await sleep(gap, true, { signal: info.signal }).catch(() => false))) continue;
    // A stopped run has not stored a new task, so nobody could follow it.
    if (now >= expiresAt || (isNew && info.signal.aborted)) {
      await cancelTask(session, taskId);
      throw new Error('its task has not ended in time');
    }
    const wait: McpWait = { kind: 'task', server: server.name, message: secrets.inResult(task.statusMessage ?? '') };
    // Each look is stored, so a long task is asked less and less often.
    const left = expiresAt - now;
    const wakeAfter = Math.ceil(Math.min(Math.max(gap, POLL_MS.usual, (now - startedAt) / 4), POLL_MS.longest, left));
    return suspend({ ...wait, progress }, { again: true, begun: true, wakeAfter, deadline: left + LAST_LOOK_MS });
  }
}

/** Whatever the server answers, the task may have done a part of its work. */
async function cancelTask(session: Session, taskId: string): Promise<void> {
  const options = { signal: AbortSignal.timeout(CANCEL_MS) };
  const { CancelTaskResult } = session.setup.sdk.specTypeSchemas;
  const cancel = ({ client, tasks }: Line): Promise<unknown> =>
    client.getProtocolEra() === 'legacy'
      ? client.request({ method: 'tasks/cancel', params: { taskId } }, CancelTaskResult, options)
      : tasks.cancel(taskId, options);
  await session.use(options.signal, cancel).catch(() => {});
}

interface TaskState {
  status: string;
  statusMessage?: string;
  pollIntervalMs?: number;
  inputRequests?: Requests;
  result?: unknown;
  error?: { message: string };
  isLegacy?: boolean;
}

/** The outcome of a change that may have been made. The runtime reads any error but a `ToolError` in that way. */
class MayHaveActed extends Error {}

async function finish({ session, effect }: Call, progress: Progress, result: CallToolResult): Promise<Content> {
  const { secrets } = session.setup;
  // The call may have switched other tools on.
  await session.catchUp();
  if (progress.declined && effect !== 'read') {
    throw new MayHaveActed(
      `The user declined a question. The server then said: ${secrets.inError(resultText(result))}`,
    );
  }
  if (!result.isError) return resultValue(result, secrets.inResult) || '[The tool gave no output.]';
  const message = secrets.inError(resultText(result)) || 'The tool failed.';
  // A server answers `isError` whatever its tool threw, also after the tool has acted.
  if (effect !== 'read' && (hasBegun(progress) || !REFUSED_CALL.test(message))) throw new MayHaveActed(message);
  throw new ToolError({ code: 'MCP_TOOL_ERROR', message });
}

/** A `ToolError` only if nothing can have been changed. */
function toFailure({ session, effect }: Call, progress: Progress, error: unknown): Error {
  if (error instanceof MayHaveActed) return new Error(error.message);
  const { failure, mayHaveRun } = classify(session, error);
  return effect !== 'read' && (mayHaveRun || hasBegun(progress)) ? new Error(failure.message) : failure;
}

function classify(session: Session, error: unknown): { failure: ToolError; mayHaveRun: boolean } {
  if (error instanceof ToolError) return { failure: error, mayHaveRun: false };
  const { sdk, server } = session.setup;
  const message = `MCP server ${server.name}: ${session.explain(error)}.`;
  const failure = (code: string, retryable: boolean): ToolError => new ToolError({ code, message, retryable });

  if (error instanceof SignInNeeded || error instanceof sdk.InsufficientScopeError) {
    return { failure: failure('MCP_SIGN_IN', false), mayHaveRun: false };
  }
  if (error instanceof sdk.ProtocolError) {
    const mayHaveRun = !REFUSALS.includes(error.code) || REFUSED_RESULT.test(error.message);
    return { failure: failure('MCP_ERROR', false), mayHaveRun };
  }
  if (error instanceof sdk.SdkHttpError) {
    return {
      failure: failure('MCP_ERROR', error.status === 429 || error.status >= 500),
      mayHaveRun: error.status >= 500,
    };
  }
  const { code, cause } = Object(error) as { code?: unknown; cause?: { code?: unknown } };
  if (code === sdk.SdkErrorCode.RequestTimeout) return { failure: failure('TIMEOUT', true), mayHaveRun: true };
  return { failure: failure('MCP_UNAVAILABLE', true), mayHaveRun: !NOT_SENT.test(String(cause?.code)) };
}

function createDeclined(): ToolError {
  return new ToolError({ code: 'MCP_DECLINED', message: 'The user declined what the server asked for.' });
}

function readQuestions(requests: Requests): Record<string, ElicitRequestParams> {
  const entries = Object.entries(requests).map(([key, { method, params }]) => {
    if (method === 'elicitation/create' && isObject(params)) return [key, params as ElicitRequestParams];
    throw new ToolError({ code: 'MCP_ERROR', message: `The server needs ${method}, which is not supported.` });
  });
  return Object.fromEntries(entries);
}

/** The user's reply as the server takes it, or what is wrong with it. The command line gives JSON as text. */
async function readAnswer({ session, info }: Call, question: ElicitRequestParams): Promise<ElicitResult | string> {
  const given = info.reply?.result;
  const value = typeof given === 'string' ? parseJson(given) : given;
  if (value === false) return { action: 'decline' };
  if (question.mode === 'url') return { action: 'accept' };
  if (!isObject(value)) return "Reply with an object of the form's values, or with false to decline.";

  const { requestedSchema } = question;
  const fields = Object.entries(requestedSchema.properties ?? {});
  const stray = Object.keys(value).find((name) => !fields.some(([field]) => field === name));
  if (stray !== undefined) return `The form has no field ${JSON.stringify(stray)}.`;
  const values = fields.map(([name, field]) => [name, value[name] ?? field.default]);
  const content = Object.fromEntries(values.filter(([, one]) => one !== undefined));
  const schema = session.setup.sdk.fromJsonSchema(requestedSchema as JsonSchemaType);
  const { issues } = await schema['~standard'].validate(content);
  return issues ? issues.map(({ message }) => message).join('; ') : { action: 'accept', content };
}

/** Makes the run wait for the answer to the first open question. */
function waitForAnswer(call: Call, progress: Progress, problem?: string): Suspension {
  const { server, secrets } = call.session.setup;
  const questions = secrets.inValue(progress.questions ?? {});
  const question = Object.values(questions)[0] as ElicitRequestParams;
  const common = { server: server.name, message: question.message };
  if (question.mode === 'url' && !isWebLink(question.url)) throw toFailure(call, progress, createBadLink());
  const wait: McpWait =
    question.mode === 'url'
      ? { kind: 'link', ...common, url: question.url }
      : { kind: 'form', ...common, schema: question.requestedSchema as JsonObject, problem };
  const deadline = progress.held && call.effect === 'write' ? HOLD_MS : DEFAULT_DEADLINE_MS;
  return suspend(
    { ...wait, progress: { ...progress, questions } },
    { again: true, begun: hasBegun(progress), ownerMayReply: true, deadline },
  );
}

function createBadLink(): ToolError {
  return new ToolError({
    code: 'MCP_ERROR',
    message: 'The server asked the user to open a link that is no web address.',
  });
}

/**
 * The older revision refuses a call until the user has opened some links. A run with an owner waits for that. In a
 * script or at a terminal there is no page to show a wait, so the model passes the links on.
 */
function waitForLinks(call: Call, links: (ElicitRequestParams & { url: string })[]): Suspension {
  if (links.length === 0 || !links.every(({ url }) => isWebLink(url))) throw createBadLink();
  if (call.info.owner !== undefined) {
    return waitForAnswer(call, { questions: Object.fromEntries(links.entries()) });
  }
  const message = call.session.setup.secrets.inResult(links.map(({ message, url }) => `${message} ${url}`).join('\n'));
  const hint = 'Nothing ran. Give the user the link, and call again once they have opened it.';
  throw new ToolError({ code: 'MCP_SIGN_IN', message, hint });
}

/** Without `progress`, the reply is the call's result, and the tool is not run again. */
export async function waitForSignIn(
  { setup: { server, account } }: Session,
  needed: SignInNeeded,
  { job }: ToolCallInfo<unknown>,
  progress?: Progress,
): Promise<Suspension> {
  if (!account) throw needed;
  const url = await account.createLink(needed.challenge, job);
  const wait: McpWait = { kind: 'link', server: server.name, message: `Sign in to ${server.name}.`, url };
  const again = progress && { again: true, begun: hasBegun(progress) };
  return suspend({ ...wait, progress }, { ownerMayReply: true, ...again });
}
