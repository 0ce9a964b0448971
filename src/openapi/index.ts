// Makes a tool of each operation of an OpenAPI document.

import picomatch from 'picomatch';
import { messageOf } from '../core/base/errors.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { checkOptions, isByName, isFunction, isText, listOf, misuse, type Rules, TEXT } from '../core/base/options.js';
import { parseDuration } from '../core/contracts/limits.js';
import { type Effect, effectFor, type Tool } from '../core/contracts/tool.js';
import { callOperation, classifyResult, type Service, toHeaders } from './call.js';
import { type Document, fieldsOf, isWeb, itemsOf, loadDocument } from './document.js';
import {
  describeInput,
  describeOperation,
  listCredentials,
  listOperations,
  type OpenApiOperation,
  type Operation,
  readSignature,
} from './operations.js';

export type { OpenApiOperation } from './operations.js';

export interface OpenApiOptions<Context = JsonObject> {
  /** Where every request goes. Default: the document's first server. A query in it is sent with each request. */
  baseUrl?: string;
  /** Sent with each request, and never shown to the model. A function gets the run's context at each call. */
  headers?: Record<string, string> | ((context: Context) => Record<string, string> | Promise<Record<string, string>>);
  /** The operations to offer: by id, tool name or tag, with `*` for any text, or by a test. Default: all. */
  include?: readonly string[] | ((operation: OpenApiOperation) => boolean);
  /** Fields that replace those of a tool, by its name or its operation's id. */
  overrides?: Record<string, Partial<Omit<Tool<JsonObject, Context>, 'run'>>>;
  /** The folders and URLs under which a `$ref` may be read. A file's own folder is allowed, but for files such as `.env`. */
  references?: readonly string[];
}

const OPTIONS: Rules = {
  baseUrl: TEXT,
  headers: [(value) => isByName(value) || isFunction(value), 'an object, or a function of the context that gives one'],
  include: [(value) => listOf(isText)(value) || isFunction(value), 'a list of ids or tags, or a function'],
  overrides: [
    (value) => isByName(value) && Object.values(value as object).every((one) => isObject(one) && !('run' in one)),
    "an object such as { searchOrders: { effect: 'read' } }, without run",
  ],
  references: [listOf(isText), 'a list of folders or URLs'],
};
const EFFECTS: Record<string, Effect> = { POST: 'write', PATCH: 'write', PUT: 'idempotent', DELETE: 'idempotent' };
/** Our own time-out must come before the runtime's, which would call an idempotent change failed. */
const TIMEOUT_MARGIN_MS = 1000;

/** A tool for each operation of an OpenAPI 3.0 or 3.1 document, given as an object, a path or a URL. */
export async function openApiTools<Context = JsonObject>(
  spec: object | string | URL,
  options: OpenApiOptions<Context> = {},
): Promise<Record<string, Tool<JsonObject, Context>>> {
  if (!isText(spec) && !isByName(spec)) throw misuse('openApiTools takes a document as an object, a path or a URL.');
  checkOptions(options, OPTIONS, 'openApiTools');
  const { headers = {}, overrides = {} } = options;
  const fixed = explain('openApiTools', () => (typeof headers === 'function' ? [] : [...toHeaders(headers).keys()]));
  const document = await loadDocument(spec, options.references ?? []);
  const { root } = document;
  const [all, credentials] = explain(
    'The OpenAPI document',
    () => [listOperations(root), listCredentials(root)] as const,
  );
  const stray = Object.keys(overrides).find((key) => !all.some((one) => key === one.name || key === one.operationId));
  if (stray !== undefined) throw misuse(`overrides names "${stray}", which is no operation of the document.`);
  const service: Service<Context> = {
    headers: typeof headers === 'function' ? headers : () => headers,
    credentials,
    waits: new Map(),
  };

  const makeTool = (operation: Operation): Tool<JsonObject, Context> => {
    const { name, operationId = name, method, path } = operation;
    const server = findServer(document, operation, options);
    const inQuery = [...server.searchParams.keys()].map((key) => `query ${key.toLowerCase()}`);
    const supplied = [...credentials, ...inQuery, ...fixed.map((header) => `header ${header}`)];
    const signature = explain(`${method} ${path} (correct it, or leave it out with include)`, () =>
      readSignature(root, operation, supplied),
    );
    const reserved = supplied.filter((place) => place.startsWith('query ')).map((place) => place.slice(6));
    const endpoint = { ...signature, method, path, server, reserved };
    const own = Object.entries(overrides).find(([key]) => key === name || key === operationId)?.[1];
    const { timeout = '60s', effect = EFFECTS[method] ?? 'read', ...rest } = own ?? {};
    const timeoutMs = Math.ceil(parseDuration(timeout, `overrides.${name}.timeout`));
    return {
      description: describeOperation(operation),
      input: describeInput(signature, typeof headers === 'function'),
      classify: (result) => classifyResult(result, effect === 'read'),
      ...rest,
      effect,
      timeout: timeoutMs + TIMEOUT_MARGIN_MS,
      run: (args, info) =>
        callOperation(service, { endpoint, effect: effectFor({ effect }, args), timeoutMs, args, info }),
    };
  };
  return Object.fromEntries(select(all, options.include).map((operation) => [operation.name, makeTool(operation)]));
}

function select(all: Operation[], include: OpenApiOptions['include']): Operation[] {
  if (all.length === 0) throw misuse('The OpenAPI document has no operations under "paths".');
  if (include === undefined) return all;
  if (typeof include === 'function') {
    return all.filter(({ fields: _fields, ...operation }) => {
      const verdict: unknown = include(operation);
      if (verdict instanceof Promise) throw misuse('include must return true or false, so it cannot be async.');
      return verdict;
    });
  }
  const chosen = include.flatMap((entry) => {
    const matches = picomatch(entry, { bash: true, nonegate: true });
    const found = all.filter(({ name, operationId = name, tags }) =>
      [name, operationId, ...tags].some((one) => matches(one)),
    );
    if (found.length > 0) return found;
    throw misuse(`include names "${entry}", which is no operation or tag. The first operation is "${all[0]?.name}".`);
  });
  return [...new Set(chosen)];
}

function findServer(
  document: Document,
  { fields }: Operation,
  { baseUrl, headers }: Pick<OpenApiOptions<never>, 'baseUrl' | 'headers'>,
): URL {
  const { url: template = '/', variables } = fieldsOf(itemsOf(fields.servers)[0]);
  const named = String(template).replace(/\{([^}]+)\}/g, (all, name: string) =>
    String(fieldsOf(fieldsOf(variables)[name]).default ?? all),
  );
  const [text, base] = baseUrl === undefined ? [named, document.url] : [baseUrl];
  const url = URL.canParse(text, base?.href) && !text.includes('{') ? new URL(text, base) : undefined;
  if (!url || !isWeb(url) || url.username || url.password) {
    const problem = baseUrl === undefined ? 'The OpenAPI document names no usable server' : 'baseUrl is not usable';
    throw misuse(`${problem}. Give a baseUrl such as https://api.example.com/v1, with any password in headers.`);
  }
  // A fetched document can change at any time, so it does not decide who gets the credentials.
  if (base && headers && url.origin !== base.origin) {
    throw misuse(
      `The OpenAPI document would send your headers to ${url.origin}. If that is right, give it as baseUrl.`,
    );
  }
  return url;
}

function explain<Value>(what: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw misuse(`${what}: ${messageOf(error).replace(/\.$/, '')}.`);
  }
}
