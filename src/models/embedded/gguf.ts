import { open } from 'node:fs/promises';
import { HaltwiseError, messageOf } from '../../core/base/errors.js';

const MAGIC = 'GGUF';
const ALIGNMENT = 32;
/** A header is mostly vocabulary, and the largest vocabularies take about 15 MB. */
const HEADER_LIMIT = 32 * 2 ** 20;
const VALUE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 } as const;
/** Bytes of each metadata type, by its number; strings and arrays carry their own length. */
const VALUE_BYTES = [1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8];

export const F32 = 0;
export const Q8_0 = 8;

export type Field =
  | ['uint32' | 'float32', number]
  | ['bool', boolean]
  | ['string', string]
  | ['strings', readonly string[]]
  | ['int32s', readonly number[]];

export interface TensorInfo {
  name: string;
  /** Innermost first: a matrix is `[columns, rows]`. */
  shape: number[];
  type: number;
  /** From the start of the data. */
  offset: number;
}

export interface Header {
  /** Strings and unsigned 32-bit numbers only. */
  metadata: Map<string, string | number>;
  tensors: TensorInfo[];
  dataStart: number;
}

export function aligned(offset: number, alignment = ALIGNMENT): number {
  return Math.ceil(offset / alignment) * alignment;
}

export function elements(shape: readonly number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

/** A version 3 header, padded to where the data starts. */
export function writeHeader(fields: Record<string, Field>, tensors: readonly TensorInfo[]): Buffer {
  const parts: Uint8Array[] = [Buffer.from(MAGIC)];
  const bytes = (array: ArrayBufferView): number => parts.push(new Uint8Array(array.buffer));
  const u32 = (value: number): number => bytes(Uint32Array.of(value));
  const u64 = (value: number): number => bytes(BigUint64Array.of(BigInt(value)));
  const text = (value: string): void => {
    u64(Buffer.byteLength(value));
    parts.push(Buffer.from(value));
  };

  u32(3);
  u64(tensors.length);
  u64(Object.keys(fields).length);
  for (const [key, [type, value]] of Object.entries(fields)) {
    text(key);
    if (type === 'strings' || type === 'int32s') {
      u32(VALUE.array);
      u32(type === 'strings' ? VALUE.string : VALUE.int32);
      u64(value.length);
      if (type === 'strings') value.forEach(text);
      else bytes(Int32Array.from(value));
      continue;
    }
    u32(VALUE[type]);
    if (type === 'string') text(value);
    else if (type === 'bool') bytes(Uint8Array.of(Number(value)));
    else bytes(type === 'uint32' ? Uint32Array.of(value) : Float32Array.of(value));
  }
  for (const { name, shape, type, offset } of tensors) {
    text(name);
    u32(shape.length);
    shape.forEach(u64);
    u32(type);
    u64(offset);
  }
  const header = Buffer.concat(parts);
  return Buffer.concat([header], aligned(header.length));
}

/** Reads a file's header. A file that is missing, cut short or of another kind is a `CONFIG` error. */
export async function readHeader(path: string): Promise<Header> {
  const refuse = (problem: string): HaltwiseError => new HaltwiseError('CONFIG', `The model file ${path} ${problem}`);
  const { head, size } = await readHead(path).catch((error: NodeJS.ErrnoException) => {
    throw refuse(
      error.code === 'ENOENT'
        ? 'does not exist. Check the path.'
        : `cannot be read (${messageOf(error)}). Check the path.`,
    );
  });
  if (head.toString('latin1', 0, 4) !== MAGIC) {
    throw refuse('is not in GGUF format. Download the .gguf file itself, not its web page or Git LFS pointer.');
  }
  try {
    const header = parseHeader(head);
    if (header.tensors.every((tensor) => header.dataStart + tensor.offset + leastBytes(tensor) <= size)) return header;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  throw refuse('is cut short or damaged. Delete it and download it again.');
}

/** Exact for the types that we write. For the others the engine has the last word. */
export function leastBytes({ shape, type }: Pick<TensorInfo, 'shape' | 'type'>): number {
  if (type === F32) return elements(shape) * 4;
  return type === Q8_0 ? (elements(shape) / 32) * 34 : elements(shape) / 8;
}

async function readHead(path: string): Promise<{ head: Buffer; size: number }> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(size, HEADER_LIMIT)), { position: 0 });
    return { head: buffer.subarray(0, bytesRead), size };
  } finally {
    await file.close();
  }
}

/** Throws a `RangeError` when the header runs past the buffer. */
function parseHeader(buffer: Buffer): Header {
  let at = 8;
  const take = (count: number): number => {
    at += count;
    if (!(at <= buffer.length)) throw new RangeError('The header is incomplete.');
    return at - count;
  };
  const u32 = (): number => buffer.readUInt32LE(take(4));
  const u64 = (): number => Number(buffer.readBigUInt64LE(take(8)));
  const text = (): string => buffer.toString('utf8', take(u64()), at);
  const value = (type: number): string | number | undefined => {
    if (type === VALUE.string) return text();
    if (type === VALUE.uint32) return u32();
    if (type !== VALUE.array) take(VALUE_BYTES[type] ?? Number.NaN);
    else for (let item = u32(), left = u64(); left > 0; left--) value(item);
    return undefined;
  };

  const [tensorCount, fieldCount] = [u64(), u64()];
  const metadata: Header['metadata'] = new Map();
  for (let left = fieldCount; left > 0; left--) {
    const [key, found] = [text(), value(u32())];
    if (found !== undefined) metadata.set(key, found);
  }
  const tensors: TensorInfo[] = [];
  while (tensors.length < tensorCount) {
    tensors.push({ name: text(), shape: Array.from({ length: u32() }, u64), type: u32(), offset: u64() });
  }
  return { metadata, tensors, dataStart: aligned(at, Number(metadata.get('general.alignment')) || ALIGNMENT) };
}
