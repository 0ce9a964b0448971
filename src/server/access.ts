// Who a caller is, which runs they reach, and what they see of them.

import { createHash, timingSafeEqual } from 'node:crypto';
import type { ErrorCode } from '../core/base/errors.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Outcome, Pending } from '../core/contracts/outcome.js';
import type { FoundRun, RunSummary, Store } from '../core/contracts/store.js';
import {
  isVisibleFile,
  type Viewer,
  visibleAsked,
  visibleError,
  visibleEvent,
  visibleOutcome,
  visibleRun,
} from '../core/conversation/visible.js';
import { configAfter } from '../core/log/apply.js';
import { withoutBytes } from '../core/log/files.js';
import type { State } from '../core/log/state.js';
import { OWNER_MARK } from '../core/search/ids.js';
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

export function readBearerToken(request: Request): string | undefined {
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
    const bearer = readBearerToken(request);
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

/** Each owner has ids of their own, so choosing one can neither reveal nor block another owner's run. */
export function scopedId({ owner }: Caller<unknown>, id: string): string {
  if (owner === undefined || id.includes(OWNER_MARK)) return id;
  return `${id}${OWNER_MARK}${createHash('sha256').update(JSON.stringify(owner)).digest('hex').slice(0, 16)}`;
}

/** The option that confines a request to this caller's runs. It is empty for an operator. */
export function confinedTo({ owner, operator }: Caller<unknown>): { owner?: string } {
  return operator ? {} : { owner };
}

/**
 * By its `runId`, or by the `id` that this caller started it with. Another owner's run is not found. Nor does
 * an owner find a sub-agent's run, whose words are for its parent and have passed no guardrail.
 */
export async function findRun(store: Store, caller: Caller<unknown>, id: string): Promise<RunSummary | undefined> {
  for (const runId of new Set([scopedId(caller, id), id])) {
    const run = await store.summary(runId);
    if (run && (caller.operator || (run.owner === caller.owner && run.parent === undefined))) return run;
  }
  return undefined;
}

/** What a caller is sent. An operator gets everything, and an owner only what `visible.ts` lists. */
export interface View {
  viewer: Viewer;
  outcome<Shown extends Outcome>(outcome: Shown): Shown;
  runs(runs: FoundRun[]): FoundRun[];
  asked<Asked extends Pending>(asked: Asked): Asked;
  /** For one stream of a run. */
  events(read: () => Promise<State>): Promise<(event: RunEvent) => RunEvent>;
  hasFile(state: State, digest: string): boolean;
  error(code: ErrorCode, message: string): string;
}

const whole = <Value>(value: Value): Value => value;

const OPERATORS_VIEW: Omit<View, 'viewer'> = {
  outcome: whole,
  runs: whole,
  asked: whole,
  // A file's bytes have a route of their own.
  events: async () => withoutBytes,
  hasFile: () => true,
  error: (_code, message) => message,
};

/** Someone who is not known yet is treated as an owner. */
export function viewFor(caller?: Caller<unknown>, reasoning = false): View {
  if (caller?.operator) return { ...OPERATORS_VIEW, viewer: { by: caller.by, reasoning: true } };
  const viewer = { by: caller?.by, reasoning };
  return {
    viewer,
    outcome: (outcome) => visibleOutcome(outcome, viewer),
    runs: (runs) => runs.map((run) => visibleRun(run, viewer)),
    asked: (asked) => visibleAsked(asked, viewer),
    async events(read) {
      let state = await read();
      return (event) => {
        state = { ...state, config: configAfter(state.config, event) };
        return visibleEvent(event, { ...viewer, state });
      };
    },
    hasFile: isVisibleFile,
    error: visibleError,
  };
}
