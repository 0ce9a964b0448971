import { createHash } from 'node:crypto';
import { HaltwiseError } from '../../core/base/errors.js';
import type { RunEvent } from '../../core/contracts/events.js';
import type { Range } from '../contract.js';

// How the SQL stores hold runs. Everything is JSON text, whose escapes carry what no database's text type can:
// NUL and lone surrogates.

const LONGEST_KEY = 200;

export function digest(text: string): string {
  return createHash('sha256').update(JSON.stringify(text)).digest('hex').slice(0, 32);
}

/** A name as an indexed column holds it. Ordinary names are unchanged, and different names stay different. */
export function storedName(name: string): string {
  const escaped = JSON.stringify(String(name)).slice(1, -1);
  // No escaped name begins with a bare quotation mark.
  return escaped.length > LONGEST_KEY ? `"${digest(name)}` : escaped;
}

/** The name that `storedName` was given, or its digest if it was too long. */
export function nameIn(stored: string): string {
  return stored.startsWith('"') ? stored : (JSON.parse(`"${stored}"`) as string);
}

export function optionalKey(name: string | undefined): string | null {
  return name === undefined ? null : storedName(name);
}

export function damaged(where: string): HaltwiseError {
  return new HaltwiseError('STORE', `The store ${where} is damaged. Restore it from a backup, or use another store.`);
}

export function newerStore(where: string, found: number, known: number): HaltwiseError {
  return new HaltwiseError(
    'FORMAT',
    `The store ${where} has format ${found}, and this version reads up to ${known}. Run: npm install haltwise@latest`,
  );
}

export function decode<Value>(text: string, where: string): Value {
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value === 'object' && value !== null) return value as Value;
  } catch {
    // The parser's message would quote the run's text.
  }
  throw damaged(where);
}

/** A log with a gap is refused: resuming from it could repeat a write. */
export function decodeLog(
  texts: readonly string[],
  { after, upTo }: Range,
  lastSeq: number,
  where: string,
): RunEvent[] {
  const events = texts.map((text) => decode<RunEvent>(text, where));
  const whole = events.length === Math.max(0, Math.min(upTo, lastSeq) - after);
  if (!whole || events.some((event, index) => event.seq !== after + index + 1)) throw damaged(where);
  return events;
}
