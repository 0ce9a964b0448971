/** About how many bytes a JSON value takes in memory. */
export function sizeOf(value: unknown): number {
  if (typeof value === 'string') return 16 + Buffer.byteLength(value);
  let size = 16;
  if (typeof value === 'object' && value !== null) for (const item of Object.values(value)) size += sizeOf(item);
  return size;
}
