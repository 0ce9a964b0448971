import { isObject } from '../core/base/json.js';
import { callIdsIn, holdsCall, looksLikeCall } from './coverage.js';
import type { Format, Host, Reader } from './formats/format.js';
import { detectFormat } from './formats/index.js';
import { langfuse } from './formats/platforms.js';
import { withHistory } from './formats/trajectories.js';
import { fieldsOf, readName, unpack } from './formats/values.js';
import type { Piece } from './input/json.js';
import { MAX_RECORD_BYTES, TOO_LARGE } from './input/limits.js';
import type { Fields } from './types.js';

/** Where an object keeps its run, best first. The first that holds records is the run; the rest are taken for copies. */
const RUN_KEYS = [
  'messages',
  'traj',
  'trajectory',
  'steps',
  'conversation',
  'history',
  'input',
  'output',
  'items',
  'contents',
  'events',
];
/** An object with one of these is a span. Its messages are copies of a run's, in a layout that only its format knows. */
const SPAN_KEY = /^(span_?id|span_parents|parent_?(span|run|call|observation)?_?ids?)$/i;
/** An object that shows no sign of a record in so many fields is not asked again. */
const MAX_RECORD_FIELDS = 100;
const ID_KEYS = [
  'id',
  'run_id',
  'runId',
  'trajectory_id',
  'instance_id',
  'session_id',
  'sessionId',
  'conversation_id',
  'custom_id',
  'task_id',
];

/** Finds the records in a file's JSON, wherever they lie, and hands each to its format's reader. */
export interface Finder {
  add(piece: Piece): void;
  /** False if nothing was in a known format. */
  end(): boolean;
}

/** A list, whose messages or steps make one run. */
interface List {
  format?: Format;
  reader?: Reader;
  isUnderRunKey?: boolean;
}

/** A container that arrives member by member. */
interface Frame {
  key: string | undefined;
  line: number;
  /** The members that were not read on arrival. */
  held: Fields | unknown[];
  members: number;
  bytes: number;
  list: List;
  /** It is, or lies in, a record: it is only being put together again. */
  inRecord: boolean;
  /** It is, or lies in, a copy of the run that its object has given already. */
  isCopy: boolean;
  found: boolean;
}

export function startFinder(outer: Host): Finder {
  /** The calls of the run that ended last. */
  let lastCalls: number | undefined;
  const host: Host = {
    ...outer,
    emit(run) {
      lastCalls = run.toolCalls;
      outer.emit(run);
    },
  };
  const readers = new Map<Format, Reader>();
  const top: List = {};
  const frames: Frame[] = [];
  let found = false;
  let unnamed = 0;
  let line = 1;

  function endList(list: List, id: string | undefined): void {
    list.reader?.end(id ?? `run ${++unnamed}`);
    list.reader = list.format = undefined;
  }

  function readRecord(record: Fields, format: Format, list: List): void {
    if (format.scope === 'file') {
      if (!readers.has(format)) readers.set(format, format.start(host));
      readers.get(format)?.add(record, line);
    } else {
      if (list.format !== format) endList(list, undefined);
      list.format = format;
      list.reader ??= format.start(host);
      list.reader.add(record, line);
    }
    found = true;
  }

  /** A member of a list: a record, or something that may hold runs. */
  function readMember(member: unknown, list: List, id?: string): boolean {
    const value = withoutMarks(member);
    const format = isObject(value) ? detectFormat(value) : undefined;
    if (format) readRecord(value as Fields, format, list);
    return format !== undefined || search(value, id);
  }

  function readList(items: unknown[], id: string | undefined): boolean {
    const list: List = {};
    let any = false;
    for (const item of items) any = readMember(item, list) || any;
    endList(list, id);
    return any;
  }

  function search(value: unknown, outerId?: string): boolean {
    if (Array.isArray(value)) return readList(value, outerId);
    if (!isObject(value)) return false;
    // A Langfuse export has its trace under a key, and not in a list.
    if (langfuse.claims(value)) return readMember(value, top);
    if (isUnknownSpan(value)) {
      if (holdsCall(value)) host.coverage.note('unread');
      return false;
    }
    const ownId = readId(value);
    const run = findRun(value);
    if (run) {
      lastCalls = undefined;
      readList(run, ownId ?? outerId);
      // What lies beside a run is taken for copies of it. That cannot be so if it holds calls that the run lacks.
      const beside = Object.values(value).filter((item) => item !== run);
      if (lastCalls === 0 ? holdsCall(beside) : hasOtherCalls(beside, run)) host.coverage.note('beside');
      search(value.subagent_trajectories);
      return true;
    }
    // The keys of an object that holds only containers are names.
    const named =
      ownId === undefined &&
      Object.keys(value).length > 1 &&
      Object.values(value).every((item) => typeof item === 'object');
    let any = false;
    for (const key in value) any = search(value[key], named ? key : (ownId ?? outerId)) || any;
    if (!any && looksLikeCall(value)) host.coverage.note('unread');
    return any;
  }

  function addValue(key: string | undefined, value: unknown, bytes: number): void {
    const frame = frames.at(-1);
    if (!frame) {
      readMember(value, top);
      return;
    }
    if (frame.isCopy) return;
    const { held } = frame;
    const isList = Array.isArray(held);
    if (!isList && ++frame.members <= MAX_RECORD_FIELDS) frame.inRecord ||= isRecord({ ...held, [key ?? '']: value });
    if (
      !frame.inRecord &&
      (isList
        ? readMember(value, frame.list)
        : !isBesideRun(frame, key) && !isPayload(key) && isObject(value) && findRun(value) && search(value, key))
    ) {
      frame.found = true;
      return;
    }
    // A list of runs or records is not kept for the sake of its other members.
    if (isList && !frame.inRecord && (frame.found || frames.length === 1)) return;
    frame.bytes += bytes;
    if (frame.bytes > MAX_RECORD_BYTES) return;
    if (isList) held.push(value);
    else held[key ?? ''] = value;
  }

  function open(key: string | undefined, array: boolean): void {
    const parent = frames.at(-1);
    const fields = parent && isObject(parent.held) ? parent.held : undefined;
    if (parent && fields) parent.inRecord ||= isRecord({ ...fields, [key ?? '']: array ? [] : {} });
    frames.push({
      key,
      line,
      held: array ? [] : Object.create(null),
      members: 0,
      bytes: 0,
      list: {},
      inRecord: parent?.inRecord === true || isPayload(key),
      isCopy: parent !== undefined && (parent.isCopy || isBesideRun(parent, key)),
      found: false,
    });
  }

  function close(): void {
    const frame = frames.pop() as Frame;
    const parent = frames.at(-1);
    line = frame.line;
    if (frame.isCopy) return;
    if (!frame.found) {
      if (frame.bytes <= MAX_RECORD_BYTES) addValue(frame.key, frame.held, frame.bytes);
      else host.problem(line, `${TOO_LARGE}; it was skipped`);
      return;
    }
    if (parent) parent.found = true;
    if (isObject(frame.held)) {
      const isRun = frame.list.reader !== undefined;
      endList(frame.list, readId(frame.held) ?? readId(fieldsOf(parent?.held)) ?? frame.key);
      search(isRun ? frame.held.subagent_trajectories : frame.held);
    } else if (parent && isObject(parent.held) && frame.list.reader) {
      // The run's name may come after its messages.
      if (!parent.list.reader) parent.list = { ...frame.list, isUnderRunKey: RUN_KEYS.includes(frame.key ?? '') };
      else if (!RUN_KEYS.includes(frame.key ?? '')) endList(frame.list, frame.key);
    } else endList(frame.list, undefined);
  }

  return {
    add(piece) {
      if (piece.type === 'close') return close();
      line = piece.line;
      if (piece.type === 'open') open(piece.key, piece.array);
      else addValue(piece.key, piece.value, piece.bytes);
    },
    end() {
      endList(top, undefined);
      for (const reader of readers.values()) reader.end(`run ${++unnamed}`);
      return found;
    },
  };
}

/** AgentScope keeps each message of its memory in a pair with a list of marks. */
function withoutMarks(member: unknown): unknown {
  const isPair = Array.isArray(member) && member.length === 2 && isObject(member[0]) && Array.isArray(member[1]);
  return isPair && member[1].every((mark: unknown) => typeof mark === 'string') ? member[0] : member;
}

function hasOtherCalls(beside: unknown[], run: unknown[]): boolean {
  const ids = callIdsIn(beside);
  const known = new Set(ids.length > 0 ? callIdsIn(run) : []);
  return known.size > 0 && ids.some((id) => !known.has(id));
}

/** A LangSmith run may give these before the field that shows what it is, so they wait for the end of their object. */
const isPayload = (key: string | undefined): boolean => key === 'inputs' || key === 'outputs';

function isUnknownSpan(fields: Fields): boolean {
  const hasOwnRun = RUN_KEYS.some((key) => !/put$|^events$/.test(key) && Array.isArray(fields[key]));
  return !hasOwnRun && Object.keys(fields).some((key) => SPAN_KEY.test(key)) && !detectFormat(fields);
}

/** Whether the members so far show an object that must be read whole. A Gemini CLI session begins like its header. */
function isRecord(fields: Fields): boolean {
  if ('projectHash' in fields) return false;
  return detectFormat(fields) !== undefined || isUnknownSpan(fields);
}

/** Whether a member comes after its object's run, and can only be a copy of it. */
function isBesideRun({ held, list, inRecord }: Frame, key = ''): boolean {
  if (inRecord || !isObject(held) || key === 'subagent_trajectories' || RUN_KEYS.includes(key)) return false;
  return list.isUnderRunKey === true || findRun(held) !== undefined;
}

/** The records of an object that is one run. Exported tables may hold them as JSON text. */
function findRun(fields: Fields): unknown[] | undefined {
  for (const key of RUN_KEYS) {
    const items = unpack(fields[key]);
    if (!Array.isArray(items) || !items.some((item) => detectFormat(fieldsOf(withoutMarks(item))))) continue;
    return key === 'input' && Array.isArray(fields.output)
      ? [...items, ...fields.output]
      : withHistory(items, fields.history);
  }
  return undefined;
}

function readId(fields: Fields): string | undefined {
  const key = ID_KEYS.find((key) => readName(fields[key]) !== undefined);
  const trial = key === 'task_id' ? readName(fields.trial) : undefined;
  return key && `${fields[key]}${trial === undefined ? '' : `/${trial}`}`;
}
