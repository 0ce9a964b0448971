import { stat } from 'node:fs/promises';
import { buildGgufHeader, GGMLQuantizationType, type GGUFTypedMetadata, GGUFValueType, gguf } from '@huggingface/gguf';
import { HaltwiseError, messageOf } from '../../core/base/errors.js';

export const { F32, Q4_0, Q8_0 } = GGMLQuantizationType;

const ALIGNMENT = 32;
const BITS_PER_VALUE: Partial<Record<GGMLQuantizationType, number>> = { [F32]: 32, [Q8_0]: 8.5, [Q4_0]: 4.5 };

export interface Field {
  type: GGUFValueType;
  /** The type of an array's items. */
  subType?: GGUFValueType;
  value: unknown;
}

export interface Tensor {
  name: string;
  /** Innermost first: a matrix is `[columns, rows]`. */
  shape: number[];
  type: GGMLQuantizationType;
}

/** The header and each tensor are padded to this length. */
export function aligned(bytes: number): number {
  return Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
}

/** Exact for the types that we write. For any other it is a lower bound, and the engine checks the rest. */
export function countBytes({ shape, type }: Omit<Tensor, 'name'>): number {
  return shape.reduce((product, size) => product * size, BITS_PER_VALUE[type] ?? 1) / 8;
}

/** The header of a file in which the tensors follow in this order. The library leaves the tensor list to us. */
export async function writeHeader(fields: Record<string, Field>, tensors: readonly Tensor[]): Promise<Buffer> {
  const u32 = (value: number) => Uint32Array.of(value);
  const u64 = (value: number) => BigUint64Array.of(BigInt(value));
  let end = 0;
  const list = new Blob(
    tensors.flatMap(({ name, shape, type }) => {
      const offset = end;
      end += aligned(countBytes({ shape, type }));
      return [u64(Buffer.byteLength(name)), name, u32(shape.length), ...shape.map(u64), u32(type), u64(offset)];
    }),
  );
  const metadata = {
    version: { type: GGUFValueType.UINT32, value: 3 },
    tensor_count: { type: GGUFValueType.UINT64, value: BigInt(tensors.length) },
    ...fields,
  } as GGUFTypedMetadata;
  const header = await buildGgufHeader(list, metadata, { littleEndian: true, tensorInfoByteRange: [0, list.size] });
  return Buffer.from(await header.arrayBuffer());
}

/** Throws a `CONFIG` error for a file that is missing, cut short or of another kind. */
export async function checkGguf(path: string): Promise<void> {
  const refusal = (problem: string): HaltwiseError => new HaltwiseError('CONFIG', `The model file ${path} ${problem}`);
  try {
    const { size } = await stat(path);
    const { tensorInfos, tensorDataOffset } = await gguf(path, { allowLocalFile: true });
    const ends = tensorInfos.map(
      ({ offset, shape, dtype }) => Number(offset) + countBytes({ shape: shape.map(Number), type: dtype }),
    );
    if ([0, ...ends].every((end) => Number(tensorDataOffset) + end <= size)) return;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') throw refusal('does not exist. Check the path.');
    if (syscall) throw refusal(`cannot be read (${messageOf(error)}). Check the path.`);
    if (messageOf(error).includes('magic number'))
      throw refusal('is not in GGUF format. Download the .gguf file itself, not its web page or Git LFS pointer.');
  }
  throw refusal('is cut short or damaged. Delete it and download it again.');
}
