// What is the same wherever a model is asked for a reading: what its reply counts as, and when it is asked again.
import { oneLine } from '../../core/base/text.js';
import type { Spend } from '../../core/contracts/events.js';
import type { Reading } from '../../core/contracts/reading.js';
import { type ReaderCase, readingIn } from './reader.js';

/** A reading, or the problem that kept the reader from giving one. `usage` is there if a model replied. */
export interface Read {
  reading?: Reading;
  problem?: string;
  usage?: Spend;
}

const PATIENCE_MS = 5000;
const RETRY_MS = 250;

/** A reply that is no reading is quoted in the problem, after `redact`. */
export function parseReading(said: string, given: ReaderCase, redact = (text: string): string => text): Read {
  const reading = readingIn(said, given);
  return reading ? { reading } : { problem: `Its reply was no reading: "${oneLine(redact(said), 120)}"` };
}

/** How long to wait before a busy model is asked once more. Undefined unless both its failure and the wait are quick. */
export function retryWait(
  { kind, retryAfterMs = RETRY_MS }: { kind?: string; retryAfterMs?: number },
  spentMs: number,
  leftMs = PATIENCE_MS,
): number | undefined {
  const isPassing = kind === 'transient' || kind === 'rate_limit';
  return !isPassing || spentMs + retryAfterMs > Math.min(PATIENCE_MS, leftMs) ? undefined : retryAfterMs;
}
