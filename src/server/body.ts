import { FILE_LIMITS } from '../core/contracts/parts.js';
import { bearerOf } from './auth.js';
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

/** Where a file's base64 begins, in our parts and in those of the chat protocols. */
const FILE_DATA = /"(?:data|url|value)"\s{0,9}:\s{0,9}"/g;

/** A request's JSON. An empty body is an empty object. */
export async function readBody(request: Request, most: BodyLimits): Promise<unknown> {
  // Another site can make a browser post a form with its cookies, but cannot set either of these headers.
  if (
    bearerOf(request) === undefined &&
    !/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? '')
  ) {
    throw new Refusal('NOT_JSON', 'Send "Content-Type: application/json".');
  }
  const bytes = await readBytes(request, most.whole);
  if (bytes.length > most.rest && bytes.length - bytesOfFiles(bytes) > most.rest) {
    throw new Refusal('TOO_LARGE', `The body is over the limit of ${most.rest} bytes, not counting its files.`);
  }
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    return text.trim() === '' ? {} : JSON.parse(text);
  } catch {
    throw new Refusal('BAD_REQUEST', 'The body must be JSON in UTF-8.');
  }
}

/** It is counted before the JSON is parsed, since parsing a large body would hold up the server. */
function bytesOfFiles(body: Buffer): number {
  const text = body.toString('latin1');
  let total = 0;
  for (const match of text.matchAll(FILE_DATA)) {
    const start = match.index + match[0].length;
    total += Math.max(0, text.indexOf('"', start) - start);
  }
  return total;
}

async function readBytes(request: Request, most: number): Promise<Buffer> {
  const tooLarge = (): Refusal => new Refusal('TOO_LARGE', `The body is over the limit of ${most} bytes.`);
  if (Number(request.headers.get('content-length')) > most) throw tooLarge();
  const reader = request.body?.getReader();
  const chunks: Uint8Array[] = [];
  for (let size = 0; reader; ) {
    const { done, value } = await reader.read().catch(() => {
      throw new Refusal('BAD_REQUEST', 'The body was cut off.');
    });
    if (done) break;
    size += value.length;
    if (size > most) throw tooLarge();
    chunks.push(value);
  }
  return Buffer.concat(chunks);
}
