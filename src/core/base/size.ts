/** A shorter string counts one byte for each character, since asking for its bytes takes longer than it is worth. */
const SHORT = 32;

/** About how many bytes a JSON value takes in memory. */
export function estimateSize(value: unknown): number {
  let size = 16;
  if (typeof value === 'string') return size + (value.length < SHORT ? value.length : Buffer.byteLength(value));
  if (Array.isArray(value)) for (const item of value) size += estimateSize(item);
  else if (typeof value === 'object') for (const key in value) size += estimateSize(value[key as keyof typeof value]);
  return size;
}
