import { isObject, type JsonObject } from '../base/json.js';

const FAILED_STATUS = /^(?:error|failed|failure|fail|失败)$/i;
/** These are failures only from a tool that moves money: to decline an invitation is to succeed. */
const REFUSED_STATUS = /^(?:declined|rejected|denied)$/i;
const MOVES_MONEY = /^(?!.*(?:reject|decline|deny|review)).*(?:pay|charge|refund|transfer|checkout|capture)/i;
const OPENS_WITH_ERROR = /^(?:error|failed|\p{Script=Han}{0,6}(?:错误|失败))\s*[:：]\s*/iu;
const CODE = /^[\w.-]{1,60}$/;
/** A failure is reported in a few words, so a longer text is not parsed. */
const LONGEST_JSON = 4000;

/**
 * The failure that a change reports by what it returns, as many APIs do: `{ ok: false, error }`, `{ success: false }`,
 * `{ status: 'failed' }`, the same as JSON text, or a text that begins with "Error:".
 */
export function returnedFailure(
  returned: unknown,
  { tool, args }: { tool: string; args: JsonObject },
): { code: string; message: string; fields: Record<string, unknown> } | undefined {
  if (typeof returned === 'string' && OPENS_WITH_ERROR.test(returned)) {
    return { code: 'FAILED', message: returned.replace(OPENS_WITH_ERROR, ''), fields: {} };
  }
  const value = typeof returned === 'string' ? objectIn(returned) : returned;
  if (!isObject(value)) return undefined;
  const { ok, success, isError, status, error } = value;
  if (ok === true || success === true) return undefined;
  // A tool that was told to set a status of "failed", and returns it, has succeeded.
  const hasFailedStatus =
    typeof status === 'string' && FAILED_STATUS.test(status) && !Object.values(args).includes(status);
  const hasError = (typeof error === 'string' ? error !== '' : isObject(error)) && !('error' in args);
  const isRefused = REFUSED_STATUS.test(String(status)) && MOVES_MONEY.test(tool);
  const hasErrorCode = typeof value.errcode === 'number' && value.errcode !== 0;
  if (
    ![ok === false, success === false, isError === true, hasFailedStatus, isRefused, hasError, hasErrorCode].includes(
      true,
    )
  )
    return undefined;

  const inner = isObject(error) ? error : {};
  const texts = (...candidates: unknown[]): string[] => candidates.filter((one) => typeof one === 'string');
  return {
    code: texts(value.code, inner.code, error).find((text) => CODE.test(text)) ?? 'FAILED',
    message:
      texts(value.message, inner.message, error, value.reason, value.msg, value.errmsg)[0] ??
      'The tool reported a failure.',
    fields: value,
  };
}

function objectIn(text: string): unknown {
  try {
    return text.length <= LONGEST_JSON && text.trimStart().startsWith('{') ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
