import { BASE, recall } from './storage.js';

/** `code` is the server's, or else OFFLINE or TIMEOUT for a look, and UNCONFIRMED for a change with no answer. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message = '',
  ) {
    super(message);
  }
}

export const hasCode = (error: unknown, code: string): boolean => error instanceof ApiError && error.code === code;

/** Fired on the window: after a request that changed a run, and when the server turns the caller away. */
export const CHANGED = 'haltwise:changed';
export const REFUSED = 'haltwise:refused';

export const runPath = (runId: string): string => `v1/runs/${encodeURIComponent(runId)}`;

const TIMEOUT_MS = 20_000;
/** An upload gets more time, as on a slow line. */
const BYTES_PER_MS = 50;

/** The time limit lasts until `read` has given its value. */
export async function send<Value>(
  path: string,
  { signal, body }: { signal?: AbortSignal; body?: string },
  read: (response: Response) => Value | Promise<Value>,
): Promise<Value> {
  const token = recall('token');
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${encodable(token)}` }) };
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), TIMEOUT_MS + (body?.length ?? 0) / BYTES_PER_MS);
  try {
    const response = await fetch(BASE + path, {
      method: body === undefined ? 'GET' : 'POST',
      headers,
      body,
      signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal,
    });
    setClock(Date.parse(response.headers.get('date') ?? ''));
    if (response.ok) return await read(response);
    // A refusal of an earlier token says nothing about the one that has replaced it.
    if (response.status === 401 && token === recall('token')) dispatchEvent(new Event(REFUSED));
    const { error } = await response.json();
    throw new ApiError(error.code, error.message);
  } catch (error) {
    if (error instanceof ApiError && error.code) throw error;
    throw new ApiError(body !== undefined ? 'UNCONFIRMED' : late.signal.aborted ? 'TIMEOUT' : 'OFFLINE');
  } finally {
    clearTimeout(timer);
  }
}

export function get<Value>(path: string, signal?: AbortSignal): Promise<Value> {
  return send(path, { signal }, (response) => response.json());
}

export async function post<Value>(path: string, body: object = {}): Promise<Value> {
  try {
    return await send(path, { body: JSON.stringify(body) }, (response) => response.json());
  } finally {
    dispatchEvent(new Event(CHANGED));
  }
}

/** Undefined if there is no such run. */
export function getIfAny<Value>(path: string, signal?: AbortSignal): Promise<Value | undefined> {
  return get<Value>(path, signal).catch((error) =>
    hasCode(error, 'RUN_NOT_FOUND') ? undefined : Promise.reject(error),
  );
}

/** A mistyped token must be refused by the server, not make `fetch` throw. */
function encodable(token: string): string {
  return token.replace(/[^!-~]/g, '?');
}

// Approvals expire by the server's clock, and the reader's may be wrong.

/** A `Date` header has only whole seconds and takes time to arrive, so a smaller difference means nothing. */
const TOLERANCE_MS = 5000;
let offset = 0;

function setClock(serverTime: number): void {
  const difference = serverTime - Date.now();
  if (!Number.isNaN(difference)) offset = Math.abs(difference) > TOLERANCE_MS ? difference : 0;
}

export const now = (): number => Date.now() + offset;
