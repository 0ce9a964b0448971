import { BASE, recall } from './storage.js';
import { t } from './text/index.js';

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Fired on the window: after a request that changed a run, and when the server turns the caller away. */
export const CHANGED = 'haltwise:changed';
export const REFUSED = 'haltwise:refused';

export const runPath = (runId: string): string => `v1/runs/${encodeURIComponent(runId)}`;

export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const token = recall('token');
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${encodable(token)}` }) };
  const response = await fetch(BASE + path, { ...init, headers }).catch(offline);
  setClock(Date.parse(response.headers.get('date') ?? ''));
  if (response.ok) return response;
  // A refusal of an earlier token says nothing about the one that has replaced it.
  if (response.status === 401 && token === recall('token')) dispatchEvent(new Event(REFUSED));
  const { error } = await response.json().catch(() => ({}));
  throw new ApiError(error?.code ?? 'OFFLINE', error?.message ?? `HTTP ${response.status}`);
}

export async function get<Value>(path: string, signal?: AbortSignal): Promise<Value> {
  return (await send(path, { signal })).json();
}

export async function post<Value>(path: string, body: object = {}): Promise<Value> {
  try {
    const response = await send(path, { method: 'POST', body: JSON.stringify(body) });
    return await response.json().catch(offline);
  } finally {
    dispatchEvent(new Event(CHANGED));
  }
}

/** In the page's language where the code says it all, and otherwise in the server's words. */
export function explain(error: unknown): string {
  return error instanceof ApiError ? (t.errors[error.code] ?? t.refused(error.message)) : (error as Error).message;
}

function offline(): never {
  throw new ApiError('OFFLINE', 'The server cannot be reached.');
}

/** A mistyped token must be refused by the server, not make `fetch` throw. */
function encodable(token: string): string {
  return token.replace(/[^!-~]/g, '?');
}

// Approvals expire by the server's clock, and the reader's may be wrong.

/** A `Date` header has only whole seconds and takes time to arrive, so a smaller difference means nothing. */
const TOLERANCE_MS = 5000;
let offset = 0;

export function setClock(serverTime: number): void {
  const difference = serverTime - Date.now();
  if (!Number.isNaN(difference)) offset = Math.abs(difference) > TOLERANCE_MS ? difference : 0;
}

export const now = (): number => Date.now() + offset;
