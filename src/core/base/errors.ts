import { hideCredentials } from './secrets.js';

/**
 * - `CONFIG`: a bad option, argument or model name, a missing key or a missing optional package.
 * - `RUN_NOT_FOUND`, `RUN_BUSY`, `WRONG_AGENT`, `BAD_REPLY`: a run cannot be resumed as asked.
 * - `NOT_APPROVER`: this person may not decide the request, which goes on waiting.
 * - `APPROVAL_EXPIRED`: the reply came after the request had expired.
 * - `ABORTED_BY_OPERATOR`: an owner tried to resume a run that an operator had aborted.
 * - `CONFLICT`: an id has been used for other content, or another writer appended to the run first.
 * - `STORE`: the store is unreachable, full or corrupt. `FORMAT`: it was written by a newer version.
 */
export type ErrorCode =
  | 'CONFIG'
  | 'RUN_NOT_FOUND'
  | 'RUN_BUSY'
  | 'WRONG_AGENT'
  | 'BAD_REPLY'
  | 'NOT_APPROVER'
  | 'APPROVAL_EXPIRED'
  | 'ABORTED_BY_OPERATOR'
  | 'CONFLICT'
  | 'STORE'
  | 'FORMAT';

/** What Haltwise throws. The message is one line that names the cause and the fix. */
export class HaltwiseError extends Error {
  override readonly name = 'HaltwiseError';
  readonly code: ErrorCode;
  /** The option that would put it right, such as `price`, where the error names one. */
  readonly option?: string;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & { option?: string }) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}

/** What was thrown, as text for a log, a warning, a model or another error. Credentials in it are hidden. */
export function messageOf(error: unknown): string {
  // Our own errors hold none, and their advice may show the form of a URL.
  return codeOf(error) ? rawMessage(error) : hideCredentials(rawMessage(error));
}

/** For a caller that knows some secrets, and must hide them while they are whole. */
export function rawMessage(error: unknown): string {
  if (error instanceof Error) return String(error.message || error.name);
  if (typeof error !== 'object' || error === null) return String(error);
  return 'message' in error && typeof error.message === 'string' ? error.message : 'A non-error object was thrown.';
}

/**
 * The code of a `HaltwiseError`. It tests the name and not the class, since an agent file may load another copy of this
 * package.
 */
export function codeOf(error: unknown): ErrorCode | undefined {
  return error instanceof Error && error.name === 'HaltwiseError' ? (error as HaltwiseError).code : undefined;
}
