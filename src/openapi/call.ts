// One call of an operation, and what its response says became of it.

import iconv from 'iconv-lite';
import { messageOf } from '../core/base/errors.js';
import { isObject, type Json, type JsonObject, jsonOrText } from '../core/base/json.js';
import { isByName } from '../core/base/options.js';
import { hideValues } from '../core/base/secrets.js';
import type { InputPart } from '../core/contracts/model.js';
import { type Effect, type ResultState, type ToolCallInfo, ToolError } from '../core/contracts/tool.js';
import { within } from '../mcp/sdk.js';
import { describeFault, readBounded, retryAfter, send, wasNotSent } from './http.js';
import { buildRequest, type Endpoint } from './request.js';

export type HeaderValues = Record<string, string>;

export interface Service<Context> {
  headers(context: Context): HeaderValues | Promise<HeaderValues>;
  /** The places of the document's API keys, such as `header x-api-key`. */
  credentials: string[];
  /** Until when each run must leave each operation alone, after a Retry-After that was too long to wait for. */
  waits: Map<string, number>;
}

export interface Call<Context> {
  endpoint: Endpoint;
  effect: Effect;
  timeoutMs: number;
  args: JsonObject;
  info: ToolCallInfo<Context>;
}

/** `status` is missing if no response says what became of the call. */
type Result = { status?: number; message?: string; headers?: HeaderValues; body?: Json };

const MAX_RESPONSE_BYTES = 2 * 2 ** 20;
/** They lead to the next page, to what was made, or to the next try. */
const SHOWN_HEADERS = ['location', 'link', 'etag', 'retry-after'];
const CREDENTIAL = /auth|token|key|secret|cookie|session|passw|signature|credential|jwt/i;
/** They say how to read a request, and a refusal needs to quote them. */
const PLAIN_HEADER = /^(?:accept|content-|user-agent)|version/;
const SHORTEST_SECRET = 8;
const SHOWN_AS_FILE = /^(?:image\/(?:png|jpeg|gif|webp)|application\/pdf)\b/i;

export async function callOperation<Context>(
  service: Service<Context>,
  call: Call<Context>,
): Promise<Result | InputPart[]> {
  const { endpoint, effect, timeoutMs, args, info } = call;
  const deadline = Date.now() + timeoutMs;
  const signal = AbortSignal.any([info.signal, AbortSignal.timeout(timeoutMs)]);
  const waiter = `${info.runId} ${endpoint.method} ${endpoint.path}`;
  requireWaitOver(service.waits, waiter);
  const own = await makeHeaders(service, call);
  const request = buildRequest(endpoint, args, own, info.idempotencyKey);
  const hideInError = secretsHider(own, endpoint.server, (_place, name) => !PLAIN_HEADER.test(name));
  if (signal.aborted)
    throw new ToolError({ code: 'NOT_SENT', message: 'The time ran out before the request was sent.' });

  // A change may have been made before a 503, whatever goes wrong when it is sent again.
  let mayHaveActed = false;
  const onRetry = (status: number): void => {
    mayHaveActed ||= status >= 500 && effect !== 'read';
  };
  const mayRepeat = effect !== 'write' || endpoint.keys.length > 0;
  let response: Response;
  try {
    response = await send(request, { signal, deadline, mayRepeat, onRetry });
  } catch (error) {
    const fault = hideInError(describeFault(error));
    const message = signal.aborted ? 'No response came in time.' : `The request failed: ${fault}.`;
    if (wasNotSent(error) && !mayHaveActed) throw new ToolError({ code: 'NOT_SENT', message, retryable: true });
    if (effect !== 'read') return { message };
    throw new ToolError({ code: signal.aborted ? 'TIMEOUT' : 'NO_RESPONSE', message, retryable: !signal.aborted });
  }
  const wait = retryAfter(response);
  if (wait) service.waits.set(waiter, Date.now() + wait);
  // Data is of no use without its ids, so only credentials are hidden there.
  const isCredential = (place: string, name: string): boolean =>
    CREDENTIAL.test(name) || service.credentials.includes(`${place} ${name}`);
  const result = await readResult(
    response,
    response.ok ? secretsHider(own, endpoint.server, isCredential) : hideInError,
  );
  if (mayHaveActed && classifyResult(result, false) === 'failed') {
    const { status, ...rest } = result as Result;
    return { ...rest, message: `The service answered 503, and ${status} when the request was sent again.` };
  }
  if (effect === 'read' && response.status >= 500 && wait === undefined) {
    throw new ToolError({ code: `HTTP_${response.status}`, message: JSON.stringify(result), retryable: true });
  }
  return result;
}

export function classifyResult(result: unknown, isRead: boolean): ResultState {
  if (Array.isArray(result)) return 'made';
  const { status, body } = result as Result;
  // After 301 or 302, some services have acted and some have not.
  if (status === undefined || status >= 500 || status === 301 || status === 302) return 'unknown';
  if (status === 202) return 'pending';
  if (status >= 300 && status !== 303 && !(isRead && status === 304)) return 'failed';
  // Some services answer 200 to everything, and say in the body that they refused.
  const refused = isObject(body) && (body.ok === false || body.success === false || Boolean(Number(body.errcode)));
  return refused && !isRead ? 'failed' : 'made';
}

function requireWaitOver(waits: Map<string, number>, waiter: string): void {
  for (const [other, until] of waits) if (until <= Date.now()) waits.delete(other);
  const until = waits.get(waiter);
  if (until === undefined) return;
  const message = `Not sent: the service has asked for no such request before ${new Date(until).toJSON()}.`;
  throw new ToolError({ code: 'RETRY_LATER', message });
}

async function makeHeaders<Context>(service: Service<Context>, { timeoutMs, info }: Call<Context>): Promise<Headers> {
  try {
    return toHeaders(await within(timeoutMs, info.signal, Promise.resolve(service.headers(info.context))));
  } catch (error) {
    throw new ToolError({ code: 'NOT_SENT', message: `The request was not sent: ${messageOf(error)}` });
  }
}

/** Its errors name a header and never its value, unlike those of `Headers`. */
export function toHeaders(values: HeaderValues): Headers {
  if (!isByName(values)) throw new Error("headers must be an object such as { authorization: 'Bearer ...' }.");
  const headers = new Headers();
  for (const [name, value] of Object.entries(values)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new Error('A name in headers is not valid. Leave out the colon.');
    if (typeof value !== 'string' || /[^\t -~]/.test(value.trim())) {
      throw new Error(`The header ${name} must be one line of ASCII text.`);
    }
    headers.set(name, value.trim());
  }
  return headers;
}

/** A service may repeat a credential, as in "the token ... has expired". */
function secretsHider(
  own: Headers,
  server: URL,
  isSecret: (place: string, name: string) => boolean,
): (text: string) => string {
  const inHeaders = [...own].flatMap(([name, value]) => (isSecret('header', name) ? splitHeader(value) : []));
  const inQuery = [...server.searchParams].flatMap(([name, value]) =>
    isSecret('query', name.toLowerCase()) ? value : [],
  );
  const secrets = [...inHeaders, ...inQuery].filter((secret) => secret.length >= SHORTEST_SECRET);
  return (text) => hideValues(text, secrets);
}

/** The secret parts of a value: itself without its scheme, its fields as in a cookie, and the password of Basic. */
function splitHeader(value: string): string[] {
  const token = value.replace(/^[a-z]+ +/i, '');
  const fields = [...token.matchAll(/[^=;,]="?([^=";,][^";,]*)/g)].map(([, field = '']) => field);
  // Where the password is empty, the key is given as the user.
  const [, user, password] = /^basic /i.test(value)
    ? (/^(.*?):(.*)$/s.exec(Buffer.from(token, 'base64').toString()) ?? [])
    : [];
  return [token, ...fields, password || user || ''];
}

async function readResult(response: Response, hide: (text: string) => string): Promise<Result | InputPart[]> {
  const { status, headers } = response;
  const result: Result = { status };
  const shown = [...headers].filter(([name]) => SHOWN_HEADERS.includes(name));
  if (shown.length > 0) result.headers = Object.fromEntries(shown.map(([name, value]) => [name, hide(value)]));

  const { bytes, cut } = await readBounded(response, MAX_RESPONSE_BYTES);
  if (status >= 500) result.message = `The service answered ${status}.`;
  if (cut) result.message = cut === 'long' ? 'The body is cut at 2 MB. Ask for less.' : 'The body broke off.';
  if (bytes.length === 0) return result;

  const contentType = headers.get('content-type') ?? 'unknown type';
  const [mediaType] = SHOWN_AS_FILE.exec(contentType) ?? [];
  if (mediaType && status === 200 && !cut) return [{ type: 'file', mediaType: mediaType.toLowerCase(), data: bytes }];
  const [, charset = ''] = /charset="?([\w-]+)/i.exec(contentType) ?? [];
  const text = iconv.decode(bytes, iconv.encodingExists(charset) ? charset : 'UTF-8');
  if (mediaType || text.includes('\0')) return { ...result, body: `[${bytes.length} bytes of ${contentType}]` };
  // Parsing would round an integer of 16 digits or more, so such a body stays text.
  const body = /(?:^|[:,[])\s*-?\d{16,}\s*(?:[,}\]]|$)/.test(text) ? text : jsonOrText(text);
  // JSON can spell one text in many ways, so secrets are looked for in what was parsed.
  const hidden = (_name: string, value: unknown): unknown => {
    if (!isObject(value)) return typeof value === 'string' ? hide(value) : value;
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [hide(name), field]));
  };
  return { ...result, body: JSON.parse(JSON.stringify(body, hidden)) };
}
