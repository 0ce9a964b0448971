// The number formats of llama.cpp that we write. A quantised block is 32 values: a float16 scale, then small integers.
import { countBytes, F32, Q4_0, Q8_0, type Tensor } from './gguf.js';

const BLOCK = 32;

/** Encodes a bfloat16 tensor in its type. Row `r` of the result is row `sourceRow(r)` of `values`. */
export function encode(values: Uint16Array, { shape, type }: Tensor, sourceRow: (row: number) => number): Uint8Array {
  const [columns = 0, rows = 1] = shape;
  const rowBytes = countBytes({ shape: [columns], type });
  const out = new Uint8Array(rows * rowBytes);
  const bits = new Uint32Array(columns);
  const floats = new Float32Array(bits.buffer);
  for (let row = 0; row < rows; row++) {
    const start = sourceRow(row) * columns;
    // A bfloat16 is the upper half of a float32.
    for (let i = 0; i < columns; i++) bits[i] = (values[start + i] as number) << 16;
    if (type === F32) out.set(new Uint8Array(bits.buffer), row * rowBytes);
    if (type === Q8_0) writeQ8(floats, out, row * rowBytes);
    if (type === Q4_0) writeQ4(floats, out, row * rowBytes);
  }
  return out;
}

/** Q8_0 has a signed byte for each value. */
function writeQ8(row: Float32Array, out: Uint8Array, at: number): void {
  for (let start = 0; start < row.length; start += BLOCK, at += 2 + BLOCK) {
    const scale = Math.abs(extreme(row, start)) / 127;
    const inverse = scale && 1 / scale;
    writeFloat16(scale, out, at);
    // This rounds several times faster than `Math.round`.
    for (let i = 0; i < BLOCK; i++) out[at + 2 + i] = (((row[start + i] as number) * inverse + 128.5) | 0) - 128;
  }
}

/** Q4_0 has the levels -8 to 7, stored as 0 to 15. Byte `i` holds value `i` in its low half and `i + 16` in its high. */
function writeQ4(row: Float32Array, out: Uint8Array, at: number): void {
  for (let start = 0; start < row.length; start += BLOCK, at += 2 + BLOCK / 2) {
    const scale = extreme(row, start) / -8;
    const inverse = scale && 1 / scale;
    writeFloat16(scale, out, at);
    for (let i = 0; i < BLOCK / 2; i++) {
      const low = ((row[start + i] as number) * inverse + 8.5) | 0;
      const high = ((row[start + i + BLOCK / 2] as number) * inverse + 8.5) | 0;
      out[at + 2 + i] = Math.min(15, low) | (Math.min(15, high) << 4);
    }
  }
}

/** The value of a block that is farthest from zero, with its sign. */
function extreme(row: Float32Array, start: number): number {
  let found = 0;
  for (let i = start; i < start + BLOCK; i++) {
    const value = row[i] as number;
    if (Math.abs(value) > Math.abs(found)) found = value;
  }
  return found;
}

/** A mantissa that rounds up carries into the exponent by itself. */
function writeFloat16(value: number, out: Uint8Array, at: number): void {
  // The smallest float16 is 2 ** -24. Each exponent above the lowest doubles the step between two numbers.
  const steps = Math.abs(value) * 2 ** 24;
  const doublings = 32 - Math.clz32(steps / 2048);
  const bits = doublings * 1024 + Math.round(steps / (1 << doublings));
  out[at] = bits;
  out[at + 1] = (bits >> 8) | (value < 0 ? 0x80 : 0);
}
