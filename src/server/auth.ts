import { createHash, timingSafeEqual } from 'node:crypto';
import { isObject, type JsonObject } from '../core/base/json.js';
import { Refusal } from './errors.js';

/** Who a request comes from. Only an operator may be without an `owner`. */
export type Caller<Context = JsonObject> = {
  /** Recorded with their approvals and answers, and given to `authorize`. Default: `owner`. */
  by?: string;
  /** Given to the runs that they start. */
  context?: Context;
} & ({ owner: string; operator?: boolean } | { owner?: string; operator: true });

/** Names the caller, or refuses them by returning nothing. `token` is the request's bearer token, if it has one. */
export type Authenticate<Context = JsonObject> = (
  request: Request,
  token: string | undefined,
) => Caller<Context> | null | undefined | Promise<Caller<Context> | null | undefined>;

const TOKEN_HOLDER: Caller<unknown> = { by: 'operator', operator: true };

export function bearerOf(request: Request): string | undefined {
  return /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
}

/** The holder of the server's own token is an operator. Anyone else is who the hook says. */
export function createGate(
  token: string | undefined,
  authenticate: Authenticate<unknown> | undefined,
): (request: Request) => Promise<Caller<unknown>> {
  // Digests are compared, so that the time taken tells nothing of the token, not even its length.
  const expected = token === undefined ? undefined : digest(token);
  return async (request) => {
    const bearer = bearerOf(request);
    if (expected && bearer !== undefined && timingSafeEqual(digest(bearer), expected)) return TOKEN_HOLDER;
    const caller = await authenticate?.(request, bearer);
    if (!caller) throw new Refusal('UNAUTHORIZED', 'Send a valid token as "Authorization: Bearer TOKEN".');
    return checked(caller);
  };
}

/** Fails closed: a caller with no owner would otherwise be confined to nothing. */
function checked(caller: unknown): Caller<unknown> {
  const fields: Record<string, unknown> = isObject(caller) ? caller : {};
  const { owner, by = owner, context, operator, ...unknown } = fields;
  const isNamed = typeof owner === 'string' && owner.trim() !== '';
  const isKnown = isNamed || (!('owner' in fields) && operator === true);
  if (isKnown && (by === undefined || typeof by === 'string') && Object.keys(unknown).length === 0) {
    return { owner, by, context, operator: operator === true } as Caller<unknown>;
  }
  throw new Error(
    `authenticate must return { owner, by?, context?, operator? }, { operator: true } or nothing. An owner that is present must be text. It returned the fields: ${Object.keys(fields).join(', ') || 'none'}.`,
  );
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
