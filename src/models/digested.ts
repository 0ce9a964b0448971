import { createHash } from 'node:crypto';

/** The longest name of a tool or an argument that every provider accepts. */
export const MAX_NAME_CHARS = 64;

/** `stem`, shortened if need be, with an ending that only `identity` gives. */
export function digested(stem: string, identity: string[]): string {
  const digest = createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 8);
  return `${stem.slice(0, MAX_NAME_CHARS - digest.length - 1)}_${digest}`;
}
