import { HaltwiseError } from '../core/base/errors.js';
import { ModelError } from '../core/contracts/model.js';

/** `source` names the option or variable. The value is never echoed: a URL may hold a key. */
export function readBaseUrl(value: unknown, source: string): URL {
  const url = typeof value === 'string' && URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new HaltwiseError('CONFIG', `${source} must be an http or https URL, such as http://localhost:8000/v1.`);
  }
  if (url.username || url.password) {
    throw new HaltwiseError(
      'CONFIG',
      `${source} must not hold a user name or password. Give a key or a header instead.`,
    );
  }
  url.pathname = url.pathname.replace(/(?:\/chat\/completions)?\/*$/, '');
  return url;
}

export function withoutQuery(url: URL): string {
  return url.origin + url.pathname.replace(/\/$/, '');
}

/** Checked here because `fetch` would quote a bad value in its error. */
export function readHeaderValue(value: unknown, source: string): string {
  if (typeof value === 'string' && /^[ -~]*$/.test(value.trim())) return value.trim();
  throw new HaltwiseError('CONFIG', `${source} must be one line of ASCII text. Check how it was pasted.`);
}

/** The provider packages hand `fetch` nothing of a request but its signal, so listeners are found by that. */
const LISTENERS = new WeakMap<AbortSignal, () => void>();

/** Calls `listener` whenever bytes of the reply to this request arrive, keep-alive comments included. */
export function watchBytes(signal: AbortSignal, listener: () => void): void {
  LISTENERS.set(signal, listener);
}

function watched(response: Response, signal: AbortSignal | null | undefined): Response {
  const listener = signal && LISTENERS.get(signal);
  if (!listener || !response.ok || !response.body) return response;
  const tap = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, out) {
      listener();
      out.enqueue(bytes);
    },
  });
  return new Response(response.body.pipeThrough(tap), { status: response.status, headers: response.headers });
}

/** Follows no redirect, since `fetch` would carry headers such as `x-api-key` to the other host. */
export const directFetch: typeof fetch = async (input, init) => {
  const response = await fetch(input, { ...init, redirect: 'manual' });
  const isRedirect = response.status >= 300 && response.status < 400;
  if (!isRedirect && !(response.ok && response.headers.get('content-type')?.startsWith('text/html')))
    return watched(response, init?.signal);
  await response.body?.cancel();
  const location = response.headers.get('location')?.split('?')[0];
  const answer = isRedirect ? `a redirect to ${location ?? 'nowhere'}` : 'a web page';
  throw new ModelError('refused', `The server answered with ${answer}. Check the base URL; it often ends in /v1.`);
};
