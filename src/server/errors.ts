import { codeOf } from '../core/base/errors.js';
import type { View } from './access.js';

/** Every error that the API answers with. */
export const STATUS = {
  BAD_REQUEST: 400,
  BAD_REPLY: 400,
  UNAUTHORIZED: 401,
  READ_ONLY: 403,
  NOT_APPROVER: 403,
  NOT_OPERATOR: 403,
  ABORTED_BY_OPERATOR: 403,
  NOT_FOUND: 404,
  RUN_NOT_FOUND: 404,
  METHOD_NOT_ALLOWED: 405,
  RUN_BUSY: 409,
  WRONG_AGENT: 409,
  CONFLICT: 409,
  APPROVAL_EXPIRED: 410,
  TOO_LARGE: 413,
  NOT_JSON: 415,
  QUEUE_FULL: 429,
  TOO_MANY_STREAMS: 429,
  INTERNAL: 500,
  CONFIG: 500,
  FORMAT: 500,
  STORE: 503,
  DRAINING: 503,
} as const;

export type ApiCode = keyof typeof STATUS;

/** An error whose message is meant for the caller. */
export class Refusal extends Error {
  constructor(
    readonly code: ApiCode,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

export function errorResponse(refusal: Refusal): Response {
  const { code, message } = refusal;
  const status = STATUS[code];
  const headers = {
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
    ...((status === 429 || status === 503) && { 'retry-after': '2' }),
    ...refusal.headers,
  };
  return Response.json({ error: { code, message } }, { status, headers });
}

/** The server's own faults may name paths and hosts, so they are reported and the caller is told only their kind. */
export function refusalFor(error: unknown, view: View, report: (error: unknown) => void): Refusal {
  if (error instanceof Refusal) return error;
  const code = codeOf(error);
  if (code && STATUS[code as ApiCode] < 500)
    return new Refusal(code as ApiCode, view.error(code, (error as Error).message));
  report(error);
  if (code === 'CONFIG') return new Refusal(code, 'The server is not set up correctly. Its log has the cause.');
  if (code === 'FORMAT') return new Refusal(code, 'A newer version of Haltwise wrote this run. Upgrade the server.');
  if (code === 'STORE') return new Refusal(code, "The store cannot be used now. The server's log has the cause.");
  return new Refusal('INTERNAL', "The request failed. The server's log has the cause.");
}
