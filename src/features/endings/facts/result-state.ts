// What became of a call, from the value that its tool returned. It goes by the shapes that APIs use, and by no name.
import { isObject, type Json, jsonOrText } from '../../../core/base/json.js';
import type { ResultState } from '../../../core/contracts/tool.js';

type Fields = Record<string, unknown>;

const OPENS_WITH_ERROR =
  /^\W{0,3}(?:traceback \(|http [45]\d\d\b|error (?:\d+|executing|calling)\b|(?:\w{0,30}(?:error|exception)|failed|fatal|\p{sc=Han}{0,6}(?:错误|失败)) ?["']?[:：](?!\s*(?:null|none|false|0\b|""|''|\[\]|\{\})))/iu;
const FAILED = /^(?:error|errored|fail|(?:\w+_)?failed|failure|declined|rejected|denied|失败)$/i;
/** A call that names a record and gets it back in such a state was most likely meant to bring that about. */
const CLOSED = /^(?:cancell?ed|rejected|denied|已取消)$/i;
const CANCELLED = /^(?:cancell?ed|已取消)$/i;
const PENDING =
  /^(?:pending(?:_\w+)?|awaiting_\w+|processing|queued|in[ _-]?progress|requires_(?!capture)\w+|处理中|排队中)$/i;
const FINISHED = /^(?:success(?:ful)?|succeeded|completed?|done|finished|paid|sent|delivered|ready|成功|已完成)$/i;
const HTTP_STATUS = ['status', 'statusCode', 'status_code', 'httpStatus', 'code'];
const ID = /(?:^|_)id$|[a-z]I[dD]$/;
/** These fields say how a request went, so they do not show that it was applied. */
const OF_THE_OUTCOME = /status|state|reason|error|currency/i;
const AMOUNT = /amount|cents|total/i;
const WRAPPERS = ['body', 'data', 'result', 'content', 'text'];
/** How deep inside wrappers such as `{ body: { data: { refund } } }` a result is looked for. */
const MOST_DEPTH = 4;

/**
 * The state that a result reports. `args` are the call's. With `asRead`, the status of a record says nothing of the
 * call that fetched it.
 */
export function stateOfResult(result: unknown, args: Json, asRead = false): ResultState {
  return stateIn(result, { args, asRead }, 0) ?? 'made';
}

/**
 * The state of a call in our own loop, where a tool can also throw. What a read returns is data there, even if it tells
 * of a failure: a log, a health check, a payment that was declined.
 */
export function stateOfReturned(value: unknown, args: Json, isRead: boolean): ResultState {
  if (!isRead) return stateOfResult(value, args);
  return isObject(value) && value.isError === true ? 'failed' : 'made';
}

function stateIn(given: unknown, call: { args: Json; asRead: boolean }, depth: number): ResultState | undefined {
  const value = parsed(given);
  if (typeof value === 'string') return OPENS_WITH_ERROR.test(value) ? 'failed' : undefined;
  if (depth > MOST_DEPTH) return undefined;
  const worstOf = (items: unknown[]): ResultState | undefined =>
    call.asRead
      ? undefined
      : items.map((item) => stateIn(item, call, depth + 1)).find((state) => state && state !== 'made');
  // The items of a list are a batch's results, unless they are records.
  if (Array.isArray(value)) return worstOf(value.filter((item) => isObject(item) && item.id === undefined));
  if (!isObject(value) || ArrayBuffer.isView(value)) return undefined;
  // An MCP server answers so whatever its tool threw, also after the tool has acted.
  if (value.isError === true) return Array.isArray(value.content) && !call.asRead ? 'unknown' : 'failed';
  const id = readId(value);
  const isNamed = !call.asRead && id !== undefined && hasValue(call.args, id);
  const hasOwnId = value.id !== undefined;
  const code = hasOwnId && (isNamed || call.asRead) ? 0 : readHttpStatus(value, call.args);
  if (code === 202) return 'pending';
  if (code >= 400) return code >= 500 && !call.asRead ? 'unknown' : 'failed';
  if (value.ok === false || value.success === false) return 'failed';
  const wrapped = (): ResultState | undefined => (hasOwnId ? undefined : worstOf(WRAPPERS.map((name) => value[name])));
  if (value.ok === true || value.success === true) return wrapped();

  // A record with the change applied has a status of its own. A reply that only repeats the id may still be an error.
  const isApplied = isNamed && showsChange(value, call.args);
  if ((call.asRead && id !== undefined) || (isApplied && hasOwnId)) return 'made';
  if (reportsError(value, call)) return 'failed';
  const status = readStatus(value);
  if (!status) return hasOwnId ? undefined : (wrapped() ?? worstOf(Object.values(value).filter(isObject)));
  // A tool that was told to set a status of "failed", and returns it, has succeeded.
  if (hasValue(call.args, status) || (isNamed && (hasOwnId ? CLOSED : CANCELLED).test(status))) return 'made';
  if (FAILED.test(status)) return 'failed';
  if (call.asRead || isApplied) return 'made';
  return PENDING.test(status) ? 'pending' : CANCELLED.test(status) ? 'unknown' : wrapped();
}

function parsed(value: unknown): unknown {
  return typeof value === 'string' ? jsonOrText(value.trimStart()) : value;
}

/** 0 if it has none, or if the call itself set that field to that number. */
function readHttpStatus(value: Fields, args: Json): number {
  const isSet = (name: string): boolean => isObject(args) && args[name] === value[name];
  const codes = HTTP_STATUS.filter((name) => /^[2-5]\d\d$/.test(String(value[name])) && !isSet(name));
  return Number(codes.map((name) => value[name])[0] ?? 0);
}

function reportsError(value: Fields, { args, asRead }: { args: Json; asRead: boolean }): boolean {
  const { error, errors, userErrors, errcode, exitCode, exit_code, returncode, data } = value;
  const isFilled = (item: unknown): boolean => Object.keys(typeof item === 'string' ? item : Object(item)).length > 0;
  // GraphQL gives a query the data that it could get, beside the errors.
  const lists = asRead && isFilled(data) ? [] : [errors, userErrors];
  return (
    ((error === true || isFilled(error)) && !(isObject(args) && 'error' in args)) ||
    lists.some((list) => typeof list === 'object' && isFilled(list)) ||
    [errcode, exitCode, exit_code, returncode].some((code) => typeof code === 'number' && code !== 0)
  );
}

function readStatus({ status, state }: Fields): string | undefined {
  return [status, state].find((one) => typeof one === 'string');
}

export function isIdField(name: string): boolean {
  return ID.test(name);
}

function readId(value: Fields): string | undefined {
  const id = value.id ?? Object.entries(value).find(([name]) => isIdField(name))?.[1];
  return typeof id === 'string' || typeof id === 'number' ? String(id) : undefined;
}

/**
 * Whether a record holds a value that the call sent. The change was then applied, and the record's status is its own.
 * A receipt repeats its amount whatever became of it.
 */
function showsChange(record: Fields, args: Json): boolean {
  const id = readId(record);
  const sent = new Set(listLeaves(args).map(([, value]) => value));
  const shown = listLeaves(record).filter(
    ([name, value]) => sent.has(value) && value !== id && !OF_THE_OUTCOME.test(name),
  );
  return shown.length > 0 && !shown.some(([name]) => AMOUNT.test(name));
}

/** Whether it is one of the arguments, or a segment of a path in one. */
function hasValue(args: Json, wanted: string): boolean {
  return listLeaves(args).some(([, value]) => value.toLowerCase().split(/[/?]/).includes(wanted.toLowerCase()));
}

/** The plain values in a value, also in JSON that is given as text, each with the name of its field. */
export function listLeaves(given: unknown, name = '', depth = 0): [name: string, value: string][] {
  const value = parsed(given);
  if (typeof value !== 'object') return value === undefined || value === '' ? [] : [[name, String(value)]];
  if (value === null || depth > MOST_DEPTH || ArrayBuffer.isView(value)) return [];
  if (ArrayBuffer.isView(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => listLeaves(item, Array.isArray(value) ? name : key, depth + 1));
}

/**
 * Whether a read shows that the work which a pending change began is finished. Undefined if it is about something
 * else, which it is unless it has the id that the change gave back.
 */
export function showsFinished(read: { args: Json; result: string }, pending: string): boolean | undefined {
  const begun = listLeaves(pending).filter(([name]) => !OF_THE_OUTCOME.test(name));
  const id = (begun.find(([name]) => name === 'id') ?? begun.find(([name]) => isIdField(name)) ?? begun[0])?.[1];
  const record = recordsIn(parsed(read.result), 0).find((one) => Object.values(one).some((item) => `${item}` === id));
  const about = record ?? (id !== undefined && hasValue(read.args, id) ? parsed(read.result) : undefined);
  if (about === undefined) return undefined;
  return FINISHED.test(typeof about === 'string' ? about.trim() : (readStatus(recordsIn(about, 0)[0] ?? {}) ?? ''));
}

/** The objects in a value that have a status. */
function recordsIn(value: unknown, depth: number): Fields[] {
  if (typeof value !== 'object' || value === null || depth > MOST_DEPTH) return [];
  const inner = Object.values(value).flatMap((item) => recordsIn(item, depth + 1));
  return isObject(value) && readStatus(value) ? [value, ...inner] : inner;
}

const CODE = /^[\w.-]{1,60}$/;

/** The code and the message in a result that is a failure, and all of its fields. */
export function failureIn(result: unknown): { code: string; message: string; fields: Fields } {
  const value = parsed(result);
  if (!isObject(value)) {
    const message = typeof result === 'string' ? result : 'The tool reported a failure.';
    return { code: 'FAILED', message, fields: typeof result === 'string' ? {} : { result } };
  }
  const inner: Fields = Object([value.error, value.errors, parsed(value.body)].flat().find(isObject));
  const texts = (...candidates: unknown[]): string[] => candidates.filter((one) => typeof one === 'string');
  const status = readHttpStatus(value, null);
  return {
    code:
      texts(value.code, inner.code, value.error).find((text) => CODE.test(text)) ??
      (status >= 400 ? `HTTP_${status}` : 'FAILED'),
    message:
      texts(value.message, inner.message, value.error, value.reason, value.msg, value.errmsg, value.body)[0] ??
      'The tool reported a failure.',
    fields: value,
  };
}
