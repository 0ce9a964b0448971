// Sends one request: through redirects and Retry-After, with a bound on what is read.

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../core/base/errors.js';

export interface HttpRequest {
  method: string;
  url: URL;
  headers: Headers;
  body: string | FormData | undefined;
}

export interface Sending {
  signal: AbortSignal;
  /** When the signal will fire at the latest, as `Date.now()`. */
  deadline: number;
  /** Whether it is safe to send again a request that may have taken effect. */
  mayRepeat: boolean;
  /** Told the status of each response after which the request is sent again. */
  onRetry(status: number): void;
}

const MAX_REDIRECTS = 5;
const MAX_ATTEMPTS = 3;
/** A wait must leave this much time for the request after it. */
const REQUEST_MS = 2000;
const NOT_CONNECTED =
  /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|UNABLE_TO_VERIFY_LEAF_SIGNATURE|ERR_SSL_WRONG_VERSION_NUMBER)$|CERT/;

/** Tries again if the service says when, and that is soon enough. */
export async function send(request: HttpRequest, sending: Sending): Promise<Response> {
  const { signal, deadline, mayRepeat, onRetry } = sending;
  for (let attempt = 1; ; attempt++) {
    const response = await followRedirects(request, signal);
    const wait = response.status === 429 || mayRepeat ? retryAfter(response) : undefined;
    if (wait === undefined || attempt === MAX_ATTEMPTS || Date.now() + wait + REQUEST_MS > deadline) return response;
    await sleep(wait, undefined, { signal }).catch(() => {});
    if (signal.aborted) return response;
    onRetry(response.status);
    await response.body?.cancel().catch(() => {});
  }
}

/** The milliseconds that a refusal asks to wait. */
export function retryAfter({ status, headers }: Response): number | undefined {
  const given = status === 429 || status === 503 ? headers.get('retry-after') : undefined;
  const ms = /^[\d.]+$/.test(given ?? '') ? Number(given) * 1000 : Date.parse(given ?? '') - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

/** `fetch` would pass every header but Authorization and Cookie to another host, and would turn a POST into a GET. */
async function followRedirects(request: HttpRequest, signal: AbortSignal): Promise<Response> {
  let { url, headers } = request;
  const { method, body } = request;
  for (let count = 0; ; count++) {
    const response = await fetch(url, { method, headers, body, signal, redirect: 'manual' });
    const location = response.headers.get('location');
    if (!location || !URL.canParse(location, url.href) || count === MAX_REDIRECTS) return response;
    const next = new URL(location, url);
    const follows =
      method === 'GET' || method === 'HEAD'
        ? [301, 302, 303, 307, 308].includes(response.status) && /^https?:$/.test(next.protocol)
        : [307, 308].includes(response.status) && next.origin === url.origin;
    if (!follows) return response;
    await response.body?.cancel().catch(() => {});
    if (next.origin !== url.origin) headers = new Headers();
    url = next;
  }
}

/** Reads at most `most` bytes, counted after decompression. `cut` says why there are not all of them. */
export async function readBounded(
  response: Response,
  most: number,
): Promise<{ bytes: Buffer; cut?: 'long' | 'broken' }> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > most) return { bytes: Buffer.concat(chunks, most), cut: 'long' };
    }
    return { bytes: Buffer.concat(chunks) };
  } catch {
    return { bytes: Buffer.concat(chunks), cut: 'broken' };
  }
}

/** Why `fetch` failed. Its own message says only that it did. */
export function describeFault(error: unknown): string {
  const cause: unknown = Object(error).cause ?? error;
  const { code } = Object(cause);
  return typeof code === 'string' ? code : messageOf(cause);
}

/** Whether `fetch` failed before the service could have seen the request. */
export function wasNotSent(error: unknown): boolean {
  return Object(Object(error).cause).syscall === 'connect' || NOT_CONNECTED.test(describeFault(error));
}
