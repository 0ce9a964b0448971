import { messageOf } from '../../core/base/errors.js';
import { isObject, type Json, realArgs } from '../../core/base/json.js';
import { plainJson, plainText } from '../../core/base/plain.js';
import type { FileRef } from '../../core/contracts/model.js';
import { filesIn, textOf } from '../../core/contracts/parts.js';
import {
  type Effect,
  type Failure,
  isHandoff,
  isPending,
  isToolError,
  type ResultState,
  type Tool,
} from '../../core/contracts/tool.js';
import type { OpenCall } from '../../core/log/state.js';
import { FAILURES, failure, NO_RESULT, UNWRITABLE_RESULT } from '../../core/wording/results.js';
import { failed, type Result, runtimeResult } from '../../features/calls/results.js';
import { canRead } from '../../features/context/files.js';
import { failureIn, stateOfReturned } from '../../features/endings/facts/result-state.js';
import { HANDED_OVER } from '../../features/handoff/person.js';
import { liftDataUrls, resultParts } from '../files/intake.js';
import type { Run } from './run.js';
import { redacted, redactedValue } from './setup.js';

type Host = Pick<Run, 'setup'> & Partial<Pick<Run, 'placeholders'>>;

const PASSING_FAULTS = new Set([
  'ECONNRESET',
  'ECONNREFUSED',
  'ETIMEDOUT',
  'EPIPE',
  'EAI_AGAIN',
  'UND_ERR_SOCKET',
  'UND_ERR_CONNECT_TIMEOUT',
]);

/** Anything thrown, in the shape that the model sees. */
export function toFailure(error: unknown): Failure {
  if (isToolError(error)) return failure(String(error.code), error.message, error.hint, error.retryable);
  const { code, cause } = Object(error) as { code?: string; cause?: { code?: string } };
  return failure('TOOL_ERROR', messageOf(error), undefined, PASSING_FAULTS.has(code ?? cause?.code ?? ''));
}

export function toolFailed(run: Host, fault: Failure): Result {
  return failed(redactedValue(run.setup, fault) as Failure, { source: 'tool' });
}

/** The values behind results, kept only for an agent with an `afterCall`. */
const RETURNED = new WeakMap<Result, unknown>();

/** What the tool returned, for a result that `toResult` made. For any other result, its text. */
export function returnedValue(result: Result): unknown {
  return RETURNED.has(result) ? RETURNED.get(result) : result.content;
}

/** What decides a result's state: the call's effect, and the tool's `classify`. */
type Source = { effect: Effect; definition?: Pick<Tool, 'classify'> };
type Called = Pick<OpenCall, 'call' | 'started'>;

const STATES: readonly unknown[] = ['made', 'failed', 'pending', 'unknown', undefined];

/** Turns a tool's return value into a result. This is the one place where a returned value gets its state. */
export function toResult(run: Host, open: Called, returned: unknown, source: Source): Result {
  if (isHandoff(returned)) return { ...runtimeResult(HANDED_OVER), handoff: redacted(run.setup, returned.reason) };
  const value = isPending(returned) ? returned.value : returned;
  const state = isPending(returned) && !isOwnFailure(value) ? 'pending' : classifyResult(open, value, source);
  const result =
    value instanceof Error
      ? toolFailed(run, toFailure(value))
      : state === 'failed' || state === 'unknown'
        ? toolFailed(run, reportedFailure(run, value, state === 'unknown' && source.effect !== 'read'))
        : success(run, value, state === 'pending');
  if (run.setup.hooks.afterCall) RETURNED.set(result, value);
  return result;
}

function classifyResult({ call, started }: Called, value: unknown, { effect, definition }: Source): ResultState {
  try {
    const state = definition?.classify?.(value);
    if (!STATES.includes(state)) throw new Error("It must return 'made', 'failed', 'pending', 'unknown' or nothing.");
    if (state) return state;
  } catch (error) {
    process.emitWarning(`classify of "${call.tool}" failed: ${messageOf(error)}`, 'HaltwiseWarning');
    return 'unknown';
  }
  return isOwnFailure(value) ? 'failed' : stateOfReturned(value, started?.args ?? realArgs(call), effect === 'read');
}

function isOwnFailure(value: unknown): value is Record<string, unknown> & { error_code: string } {
  return isObject(value) && value.ok === false && typeof value.error_code === 'string';
}

/** The model gets all of the value, with the fields of a failure. */
function reportedFailure(run: Host, value: unknown, mayHaveActed: boolean): Failure {
  const { code, message, fields } = failureIn(value);
  const whole = writable(fields) ? (plainJson(fields, run.setup.redact !== undefined) as object) : {};
  if (mayHaveActed) return { ...whole, ...FAILURES.outcomeUnknown(message) };
  if (!isOwnFailure(value)) return { ...whole, ...failure(code, message) };
  return { ...failure(value.error_code, value.error_code), ...whole, retryable: value.retryable === true };
}

function success(run: Host, value: unknown, isUnfinished: boolean): Result {
  const hideBinary = run.setup.redact !== undefined;
  const result: Result = { ok: true, content: NO_RESULT, source: 'runtime', attempts: 0, ms: 0 };
  if (isUnfinished) result.pending = true;
  if (value === undefined || value === '') return result;
  const parts = resultParts(run.setup, value);
  if (parts) return withFiles(run, { ...result, source: 'tool', content: textOf(parts) }, filesIn(parts));
  let text: string;
  try {
    text = typeof value === 'string' ? value : plainText(value, hideBinary);
  } catch {
    // The call did succeed, and calling it a failure would invite the model to make it again.
    return { ...result, content: UNWRITABLE_RESULT };
  }
  const lifted = liftDataUrls(run.setup, text);
  // A model that writes this text back would put a file's name where its bytes were.
  for (const file of lifted.files) run.placeholders?.note(file.text);
  result.source = 'tool';
  if (typeof value !== 'string') result.json = true;
  result.content =
    run.setup.redact && typeof value !== 'string'
      ? JSON.stringify(redactedValue(run.setup, JSON.parse(lifted.text) as Json))
      : redacted(run.setup, lifted.text);
  return withFiles(run, result, lifted.files);
}

/** A file that no model can read is stored for people to see, and takes no room in the prompt. */
function withFiles({ setup }: Host, result: Result, files: FileRef[]): Result {
  if (files.length === 0) return result;
  const isRead = (file: FileRef): boolean => setup.models.some(({ model }) => canRead(model, file));
  return { ...result, files: files.map((file) => (isRead(file) ? file : { ...file, tokens: 0 })) };
}

function writable(value: unknown): boolean {
  try {
    plainText(value);
    return true;
  } catch {
    return false;
  }
}
