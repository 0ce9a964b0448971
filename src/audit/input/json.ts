// Reads JSON Lines and JSON documents of any size.
import { isDeeperThan } from '../../core/base/json.js';
import { HEAD_SIZE, peek } from './decode.js';
import { MAX_NESTING, MAX_RECORD_BYTES, MB, type OnProblem, TOO_DEEP, TOO_LARGE } from './limits.js';

/** A document or a container of up to this size is given whole. */
const WHOLE_BYTES = 8 * MB;

/** `key` is the name that a value has in an opened object. Every `open` gets its `close`. */
export type Piece =
  | { type: 'value'; key: string | undefined; value: unknown; line: number; bytes: number }
  | { type: 'open'; key: string | undefined; array: boolean; line: number }
  | { type: 'close' };

/** A line on which JSON begins. */
const OPENING = /^[ \t]*(?:\{ *(?:["}]|$)|\[ *(?:["{[\]]|$)).*/gm;
/** Python writes these where JSON has no number. */
const NOT_A_NUMBER = /(NaN|-?Infinity)(?=\s*(?:[,\]}]|$))(?<=[:,[]\s{0,400}\1)/g;

/** Undefined if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const mended = mend(text);
    return mended === text ? undefined : parseJson(mended);
  }
}

/** Files that were joined keep their byte-order marks. */
function mend(text: string): string {
  return (/NaN|Infinity/.test(text) ? text.replace(NOT_A_NUMBER, 'null') : text).replaceAll('\ufeff', '');
}

export function isTooDeep(value: unknown): boolean {
  return isDeeperThan(value, MAX_NESTING);
}

/** Gives the values of a text as they arrive, some at a time. */
export async function* readJson(
  source: AsyncIterable<string>,
  onProblem: OnProblem,
  wholeBytes = WHOLE_BYTES,
): AsyncGenerator<Piece[]> {
  // A pipe's first lines are not kept waiting, but a line that is longer than the head needs a longer look.
  let text = await peek(source, HEAD_SIZE);
  if (!isJsonLines(text.head.join(''))) text = await peek(text.chunks, Math.max(wholeBytes, HEAD_SIZE));
  const head = text.head.join('');
  if (isJsonLines(head)) return yield* readLines(text.chunks, onProblem);

  const start = Math.max(head.search(OPENING), 0);
  const above = head.slice(0, start).split('\n');
  for (const [index, stray] of above.entries()) if (stray.trim()) onProblem(index + 1, NOT_JSON);
  const value = text.isWhole && head.length <= wholeBytes ? parseJson(head.slice(start)) : undefined;
  if (value === undefined || isTooDeep(value)) yield* readDocument(text.chunks, above.length, onProblem, wholeBytes);
  else yield [{ type: 'value', key: undefined, value, line: above.length, bytes: head.length }];
}

/** Whether a value ends on the line on which it begins. The first line may have been cut, so the second counts too. */
function isJsonLines(head: string): boolean {
  const [first, second] = head.matchAll(OPENING);
  const isRecord = (found: RegExpExecArray | undefined): boolean => {
    const end = head.indexOf('\n', found?.index);
    return found !== undefined && end >= 0 && parseJson(head.slice(found.index, end)) !== undefined;
  };
  return isRecord(first) || (first?.[0].trim() !== '[' && /^\S/.test(second?.[0] ?? '') && isRecord(second));
}

const NOT_JSON = 'not valid JSON; the line was skipped';

/** A fault costs only its own line. `readline` is not used, since newer ones also end a line at a U+2028 in a string. */
async function* readLines(chunks: AsyncIterable<string>, onProblem: OnProblem): AsyncGenerator<Piece[]> {
  let line = 0;
  let unfinished = '';

  function read(text: string): Piece[] {
    line++;
    if (!/\S/.test(text)) return [];
    const value = text.length > MAX_RECORD_BYTES ? undefined : parseJson(text);
    if (text.length > MAX_RECORD_BYTES) onProblem(line, `${TOO_LARGE}; the line was skipped`);
    else if (typeof value !== 'object' || value === null) onProblem(line, NOT_JSON);
    else if (isTooDeep(value)) onProblem(line, `${TOO_DEEP}; the line was skipped`);
    else return [{ type: 'value', key: undefined, value, line, bytes: text.length }];
    return [];
  }

  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = unfinished.length > MAX_RECORD_BYTES ? unfinished : unfinished + lines[0];
    unfinished = lines.pop() as string;
    yield lines.flatMap(read);
  }
  yield read(unfinished);
}

/**
 * Reads from `firstLine` on, up to the end or the first fault. A container that grows large is opened and given member
 * by member, so that memory is bounded.
 */
async function* readDocument(
  chunks: AsyncIterable<string>,
  firstLine: number,
  onProblem: OnProblem,
  wholeBytes: number,
): AsyncGenerator<Piece[]> {
  const { JSONParser, TokenType } = await import('@streamparser/json');
  const parser = new JSONParser({ separator: '', stringBufferSize: HEAD_SIZE });
  const pieces: Piece[] = [];
  let line = 1;
  let depth = 0;
  let opened = 0;
  /** The outermost container that has begun and is not opened, with what it holds so far. */
  let growing: { key: unknown; value: object } | undefined;
  /** Byte offsets: of all that was written, of the latest token, and of the latest piece. */
  let [written, at, givenAt] = [0, 0, 0];

  const nameOf = (key: unknown): string | undefined => (typeof key === 'string' ? key : undefined);
  function give(key: unknown, value: unknown): void {
    pieces.push({ type: 'value', key: nameOf(key), value, line, bytes: at - givenAt });
    givenAt = at;
  }

  parser.onToken = ({ token, offset }) => {
    at = offset;
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    else if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth++;
    if (depth > MAX_NESTING) throw new RangeError(TOO_DEEP);
  };
  parser.onValue = ({ value, key, parent, stack }) => {
    if (stack.length <= opened) {
      if (stack.length === opened) give(key, value);
      else pieces.push({ type: 'close' });
      opened = stack.length;
      growing = undefined;
      if (parent) empty(parent);
      return;
    }
    growing ??= { key: stack[opened]?.key, value: stack[opened + 1]?.value ?? (parent as object) };
    if (at - givenAt <= wholeBytes / 4) return;
    const array = Array.isArray(growing.value);
    const inner = stack.length > opened + 1 ? (stack[opened + 2]?.value ?? parent) : undefined;
    pieces.push({ type: 'open', key: nameOf(growing.key), array, line });
    for (const [name, member] of Object.entries(growing.value)) if (member !== inner) give(array || name, member);
    empty(growing.value);
    growing = inner && { key: stack[opened + 1]?.key, value: inner };
    opened++;
  };

  try {
    // The parser counts no lines, so it is given one at a time.
    for await (const text of cutAtCommas(chunks)) {
      const bytes = Buffer.from(mend(text));
      for (let from = 0, to = 0; from < bytes.length; from = to) {
        to = bytes.indexOf(10, from) + 1 || bytes.length;
        if (line >= firstLine) {
          parser.write(bytes.subarray(from, to));
          written += to - from;
        }
        if (bytes[to - 1] === 10) line++;
      }
      if (written - at > MAX_RECORD_BYTES) throw new RangeError(TOO_LARGE);
      yield pieces.splice(0);
    }
    if (depth > 0) onProblem(line, `the file ends inside the JSON that begins on line ${firstLine}`);
  } catch (error) {
    // A system error is the file's, and not its JSON's.
    if (Object(error).code?.startsWith('E')) throw error;
    onProblem(
      line,
      `${error instanceof RangeError ? error.message : 'not valid JSON'}; the rest of the file was not read`,
    );
  }
  if (growing) give(growing.key, growing.value);
  yield [...pieces, ...Array.from({ length: opened }, (): Piece => ({ type: 'close' }))];
}

function empty(container: object): void {
  if (Array.isArray(container)) container.length = 0;
  else for (const key of Object.keys(container)) Reflect.deleteProperty(container, key);
}

/** Cuts the text before commas, so that no NaN is split between two chunks. */
async function* cutAtCommas(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf(',');
    yield rest + (end < 0 ? chunk : chunk.slice(0, end));
    rest = end < 0 ? '' : chunk.slice(end);
  }
  yield rest;
}
