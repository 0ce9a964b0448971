// Reads a request's JSON within the server's limits.
import { isObject } from '../core/base/json.js';
import { FILE_LIMITS } from '../core/contracts/parts.js';
import { isLongInteger } from '../reply/long-integers.js';
import { readBearerToken } from './access.js';
import { Refusal } from './errors.js';

/** `whole` includes the data of files, and `rest` does not. */
export interface BodyLimits {
  whole: number;
  rest: number;
}

export function bodyLimits(bytes: number, withRoomForFiles: boolean): BodyLimits {
  // Base64 takes four characters for three bytes.
  return { rest: bytes, whole: bytes + (withRoomForFiles ? Math.ceil((FILE_LIMITS.message * 4) / 3) : 0) };
}

/** The most that a chat client may send with its history. Nearly all of it is read and dropped. */
const MOST_HISTORY = 2 ** 28;
/** An answer that a page sends back holds the results of its calls, so it may be this much larger than a message. */
const ANSWER_BYTES = 2 ** 23;
/** So many of a chat's last messages are kept even if they are large, since they may hold decisions. */
const LAST_MESSAGES = 4;
const MOST_MESSAGES = 5000;

/** Where a file's base64 begins, in our parts and in those of the chat protocols. */
const FILE_DATA = /"(?:data|url|value)"\s{0,9}:\s{0,9}"/g;

/** An empty body is an empty object. Until it is parsed, it is held as text with one character for each byte. */
export async function readBody(request: Request, most: BodyLimits, hasHistory = false): Promise<unknown> {
  // Another site can make a browser post a form with its cookies, but cannot set either of these headers.
  if (
    readBearerToken(request) === undefined &&
    !/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? '')
  ) {
    throw new Refusal('NOT_JSON', 'Send "Content-Type: application/json".');
  }
  if (!hasHistory) {
    let bytes = '';
    for await (const chunk of readChunks(request, most.whole)) bytes += chunk;
    checkSize(bytes, most);
    return parseJson(bytes);
  }
  const chat = new ChatBody(most);
  for await (const chunk of readChunks(request, Math.max(MOST_HISTORY, most.whole))) chat.add(chunk);
  return chat.parse();
}

async function* readChunks(request: Request, most: number): AsyncGenerator<string> {
  if (Number(request.headers.get('content-length')) > most) throw tooLarge(most);
  const reader = request.body?.getReader();
  for (let size = 0; reader; ) {
    const { done, value } = await reader.read().catch(() => {
      throw new Refusal('BAD_REQUEST', 'The body was cut off.');
    });
    if (done) return;
    size += value.length;
    if (size > most) throw tooLarge(most);
    yield Buffer.from(value.buffer, value.byteOffset, value.length).toString('latin1');
  }
}

/** It is counted before the JSON is parsed, since parsing a large body would hold up the server. */
function checkSize(bytes: string, { whole, rest }: BodyLimits): void {
  if (bytes.length > whole) throw tooLarge(whole);
  if (bytes.length <= rest) return;
  let size = bytes.length;
  for (const match of bytes.matchAll(FILE_DATA)) {
    const start = match.index + match[0].length;
    size -= Math.max(0, bytes.indexOf('"', start) - start);
  }
  if (size > rest) throw tooLarge(rest, ', not counting its files');
}

function tooLarge(most: number, remark = ''): Refusal {
  return new Refusal('TOO_LARGE', `The body is over the limit of ${most} bytes${remark}.`);
}

function parseJson(bytes: string): unknown {
  let value: unknown;
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(Buffer.from(bytes, 'latin1'));
    value = text.trim() === '' ? {} : JSON.parse(text);
  } catch {
    throw new Refusal('BAD_REQUEST', 'The body must be JSON in UTF-8.');
  }
  if (!/[:,[]\s*-?\d{16}/.test(bytes)) return value;
  const outsideStrings = bytes.replace(/\\./gs, '').replace(/"[^"]*"/g, '');
  const rounded = outsideStrings
    .match(/-?\d[\d.e+-]*/gi)
    ?.find((number) => isLongInteger(number) && String(Number(number)) !== number);
  if (rounded === undefined) return value;
  throw new Refusal('BAD_REQUEST', `The number ${rounded.slice(0, 40)} cannot be kept exactly. Send it as a string.`);
}

/**
 * A chat client sends its whole history each time, though only the end is read. This splits the top-level `messages`
 * as they arrive and drops the earlier ones, so neither the limits nor the memory depend on the chat's length.
 */
class ChatBody {
  /** The text up to the list, once that has begun, and the list's last items. One that is too large is undefined. */
  private head: string | undefined;
  private readonly messages: (string | undefined)[] = [];
  private heldBytes = 0;
  /** The text since the last split. */
  private text: string | undefined = '';
  /** The end of the chunk before. */
  private recent = '';
  private depth = 0;
  private isInList = false;
  private isInString = false;
  /** 1 if the chunk before ended with a backslash in a string. */
  private skip = 0;

  constructor(private readonly most: BodyLimits) {}

  add(chunk: string): void {
    const [inString, outside] = [/["\\]/g, /["[\]{},]/g];
    let from = 0;
    let at = this.skip;
    for (;;) {
      const marks = this.isInString ? inString : outside;
      marks.lastIndex = at;
      if (!marks.test(chunk)) break;
      at = marks.lastIndex;
      const mark = chunk[at - 1];
      if (mark === '\\') at++;
      else if (mark === '"') this.isInString = !this.isInString;
      else if (mark !== ',') this.depth += mark === '[' || mark === '{' ? 1 : -1;

      const endsItem = this.isInList && (this.depth === 1 || (this.depth === 2 && mark === ','));
      if (endsItem) {
        this.extend(chunk.slice(from, at - 1));
        this.endItem();
        this.isInList = mark === ',';
        from = this.isInList ? at : at - 1;
      } else if (mark === '[' && this.depth === 2 && this.head === undefined) {
        if (!/"messages"\s*:\s*\[$/.test(this.recent + chunk.slice(Math.max(0, at - 40), at))) continue;
        this.extend(chunk.slice(from, at));
        [this.head, this.text, this.isInList, from] = [this.text, '', true, at];
      }
    }
    this.extend(chunk.slice(from));
    this.skip = Math.max(0, at - chunk.length);
    this.recent = (this.recent + chunk.slice(-40)).slice(-40);
  }

  parse(): unknown {
    const { head = '', messages, text = '', most } = this;
    const last = messages.length > 0 ? messages.at(-1) : '';
    if (last === undefined) throw tooLarge(most.whole);
    checkSize(head + text, most);
    checkSize(last, { whole: most.whole + ANSWER_BYTES, rest: most.rest + ANSWER_BYTES });
    const body = parseJson(head + messages.filter((message) => message !== undefined).join(',') + text);
    const sent: unknown = isObject(body) && Array.isArray(body.messages) && body.messages.at(-1);
    if (isObject(sent) && sent.role !== 'assistant') checkSize(last, most);
    return body;
  }

  private extend(more: string): void {
    if (this.text === undefined) return;
    this.text += more;
    if (!this.isInList && this.text.length > this.most.whole) throw tooLarge(this.most.whole);
    // A message that was refused as too large stays in the page's history, and must not block the ones after it.
    if (this.text.length > this.most.whole + ANSWER_BYTES) this.text = undefined;
  }

  private endItem(): void {
    const { messages } = this;
    this.heldBytes += messages.at(-1)?.length ?? 0;
    messages.push(this.text);
    this.text = '';
    while (
      messages.length > MOST_MESSAGES ||
      this.heldBytes > (messages.length > LAST_MESSAGES ? this.most.rest : ANSWER_BYTES)
    ) {
      this.heldBytes -= messages.shift()?.length ?? 0;
    }
  }
}
