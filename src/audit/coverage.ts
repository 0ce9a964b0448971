import { hash } from 'node:crypto';
import { isObject } from '../core/base/json.js';
import { plural } from '../core/base/numbers.js';

import type { Fields } from './types.js';

/** How many calls of a file are remembered, to know them when they come again. */
const MAX_REMEMBERED = 20_000;
/** Shorter ids, such as `call_1`, are counters that every run starts again. */
const MIN_UNIQUE_ID = 12;

/** Each sign that a file was not read as its writer meant it, and the warning that it gives. */
const WARNINGS = {
  encoding: () => 'some of it is not UTF-8, and may have been misread; save it as UTF-8',
  /** Something looks like a call, and no reader took it for one. */
  unread: (n: number) => `the file seems to hold tool calls that were not read (in ${plural(n, 'place')})`,
  beside: (n: number) =>
    `there seem to be tool calls beside the messages of ${plural(n, 'run')}, and they were not read`,
  text: (n: number) =>
    `the model seems to write actions as plain text (in ${plural(n, 'message')}), and they were not read`,
  rootOnly: (n: number) =>
    `no model or tool spans came with ${plural(n, 'trace')}, so calls may be missing; export them too`,
  earlier: (n: number) =>
    `the history of a prompt holds ${plural(n, 'call')} that no trace here made; export the earlier traces too`,
  repeats: (n: number) =>
    `the start of a run comes again in ${plural(n, 'other run')}, so calls may be counted twice; from a log of requests, give only the last of each conversation`,
};

type Sign = keyof typeof WARNINGS;

/** Collects those signs for one file. */
export interface Coverage {
  note(sign: Sign, count?: number): void;
  /** A run's first call, and the request before it. */
  opening(id: string | undefined, request: string): void;
  /** A call of a trace was read, or was passed over as the history of a prompt. */
  traced(id: string | undefined, read: boolean): void;
  hasUnread(): boolean;
  warnings(): string[];
}

export function startCoverage(): Coverage {
  const counts = new Map<Sign, number>();
  const openings = new Set<string>();
  const traced = new Map<string, boolean>();

  function note(sign: Sign, count = 1): void {
    if (count > 0) counts.set(sign, (counts.get(sign) ?? 0) + count);
  }

  return {
    note,
    opening(id, request) {
      if (!id || id.length < MIN_UNIQUE_ID) return;
      const key = hash('sha1', `${id} ${request}`);
      if (openings.has(key)) note('repeats');
      else if (openings.size < MAX_REMEMBERED) openings.add(key);
    },
    traced(id, read) {
      if (id && (traced.has(id) || traced.size < MAX_REMEMBERED)) traced.set(id, read || traced.get(id) === true);
    },
    hasUnread: () => counts.has('unread'),
    warnings() {
      const earlier = [...traced.values()].filter((read) => !read).length;
      if (earlier > 0) counts.set('earlier', earlier);
      return [...counts].map(([sign, count]) => WARNINGS[sign](count));
    },
  };
}

const CALL_TYPE = /(tool|function)[-_. ]?(call|use|invocation|request)|[a-z]_call$/i;
const CALL_KEY = /^(tool|function)[-_]?(calls?|uses?|invocations?|requests?)$/i;
const NAME_KEYS = ['tool', 'tool_name', 'toolName', 'action'];
const ARGS_KEYS = [
  'args',
  'arguments',
  'input',
  'tool_input',
  'toolInput',
  'parameters',
  'action_input',
  'state',
  'thought',
];

/** Whether an object is, or directly holds, something that most formats would call a tool call. */
export function looksLikeCall(fields: Fields): boolean {
  if (typeof fields.type === 'string' && CALL_TYPE.test(fields.type)) return true;
  if (NAME_KEYS.some((key) => typeof fields[key] === 'string') && ARGS_KEYS.some((key) => key in fields)) return true;
  if (typeof fields.name === 'string' && ('arguments' in fields || 'args' in fields)) return true;
  for (const key in fields) {
    const value = fields[key];
    if (typeof value === 'object' && value !== null && CALL_KEY.test(key) && Object.keys(value).length > 0) return true;
  }
  return false;
}

export function holdsCall(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(holdsCall);
  return isObject(value) && (looksLikeCall(value) || Object.values(value).some(holdsCall));
}

/** The ids of the calls that a value holds, at any depth. `key` is the one that the value is under. */
export function callIdsIn(value: unknown, key = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => callIdsIn(item, key));
  if (!isObject(value)) return [];
  const id = value.call_id ?? value.toolCallId ?? value.toolUseId ?? value.id;
  const isCall = CALL_KEY.test(key) || (typeof value.type === 'string' && CALL_TYPE.test(value.type));
  return isCall && typeof id === 'string'
    ? [id]
    : Object.entries(value).flatMap(([name, item]) => callIdsIn(item, name));
}

/** A call in a tag, a ReAct action, or a shell block that ends the message. */
const TEXT_ACTION =
  /<(tool_call|function[=_]|invoke |execute[_>])|(^|\n)Action ?\d*:|```\w{0,20}sh(_command)?\n[^`]*```\s*$/;

export const looksLikeTextAction = (text: string): boolean => TEXT_ACTION.test(text);
