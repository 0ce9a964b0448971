import { messageOf } from '../../core/base/errors.js';
import { isObject, type Json } from '../../core/base/json.js';
import { plainJson, plainText } from '../../core/base/plain.js';
import { failed, type Result } from '../../core/calls/results.js';
import { returnedFailure } from '../../core/calls/returned-failure.js';
import { canRead } from '../../core/context/files.js';
import type { FileRef } from '../../core/contracts/model.js';
import { filesIn, textOf } from '../../core/contracts/parts.js';
import { type Failure, isPending, isToolError } from '../../core/contracts/tool.js';
import type { OpenCall } from '../../core/log/calls.js';
import { failure, NO_RESULT, UNWRITABLE_RESULT } from '../../core/wording/results.js';
import { resultParts } from '../files/intake.js';
import type { Run } from '../run/run.js';
import { redacted, redactedValue } from '../run/setup.js';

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
export function failureOf(error: unknown): Failure {
  if (isToolError(error)) return failure(String(error.code), error.message, error.hint, error.retryable);
  const { code, cause } = Object(error) as { code?: string; cause?: { code?: string } };
  return failure('TOOL_ERROR', messageOf(error), undefined, PASSING_FAULTS.has(code ?? cause?.code ?? ''));
}

export function toolFailed(run: Run, fault: Failure): Result {
  return failed(redactedValue(run.setup, fault) as Failure, { source: 'tool' });
}

/** The values behind results, kept only for an agent with an `afterCall`. */
const RETURNED = new WeakMap<Result, unknown>();

/** What the tool returned, for a result that `resultOf` made. For any other result, its text. */
export function returnedValue(result: Result): unknown {
  return RETURNED.has(result) ? RETURNED.get(result) : result.content;
}

/** Turns a tool's return value into a result, which is a failure, a pending result or a success. */
export function resultOf(run: Run, open: OpenCall, returned: unknown): Result {
  const result = readValue(run, open, returned);
  if (run.setup.hooks.afterCall) RETURNED.set(result, isPending(returned) ? returned.value : returned);
  return result;
}

function readValue(run: Run, { call, effect }: OpenCall, returned: unknown): Result {
  const value = isPending(returned) ? returned.value : returned;
  if (value instanceof Error) return toolFailed(run, failureOf(value));
  const hideBinary = run.setup.redact !== undefined;
  if (isObject(value) && value.ok === false && typeof value.error_code === 'string') {
    const whole = {
      ...failure(value.error_code, value.error_code),
      ...(writable(value) ? (plainJson(value, hideBinary) as object) : {}),
    };
    return toolFailed(run, { ...whole, retryable: value.retryable === true });
  }
  const reported = effect === 'read' || isPending(returned) ? undefined : returnedFailure(value, call);
  if (reported) {
    const fields = writable(reported.fields) ? (plainJson(reported.fields, hideBinary) as object) : {};
    return toolFailed(run, { ...fields, ...failure(reported.code, reported.message) });
  }
  const result: Result = { ok: true, content: NO_RESULT, source: 'runtime', attempts: 0, ms: 0 };
  if (isPending(returned)) result.pending = true;
  if (value === undefined || value === '') return result;
  const parts = resultParts(run.setup, value);
  if (parts) {
    // A file that no model can read is stored for people to see, and takes no room in the prompt.
    const isRead = (file: FileRef): boolean => run.setup.models.some(({ model }) => canRead(model, file));
    const files = filesIn(parts).map((file) => (isRead(file) ? file : { ...file, tokens: 0 }));
    return { ...result, source: 'tool', content: textOf(parts), ...(files.length > 0 && { files }) };
  }
  let text: string;
  try {
    text = typeof value === 'string' ? value : plainText(value, hideBinary);
  } catch {
    // The call did succeed, and calling it a failure would invite the model to make it again.
    return { ...result, content: UNWRITABLE_RESULT };
  }
  result.source = 'tool';
  result.content =
    run.setup.redact && typeof value !== 'string'
      ? JSON.stringify(redactedValue(run.setup, JSON.parse(text) as Json))
      : redacted(run.setup, text);
  return result;
}

function writable(value: unknown): boolean {
  try {
    plainText(value);
    return true;
  } catch {
    return false;
  }
}
