import { printable } from './text.js';
import type { Report } from './totals.js';

/** A line per run. `printable` writes JSON's own escapes, so the values stay the same. */
export function jsonReport(write: (text: string) => Promise<void>): Report {
  return {
    run({ file, id, format, toolCalls, stopAt, findings, doubts }) {
      const found = findings.map(({ guard, level, call, message }) => ({ guard, level, call, message }));
      return write(`${printable(JSON.stringify({ file, id, format, toolCalls, stopAt, findings: found, doubts }))}\n`);
    },
    async end() {},
  };
}
