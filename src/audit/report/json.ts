import { printable } from './text.js';
import type { Report } from './totals.js';

/** A line per run. `printable` writes JSON's own escapes, so the values stay the same. */
export function jsonReport(write: (text: string) => Promise<void>): Report {
  return {
    run({ file, id, format, toolCalls, stopAt, findings, doubts, reading }) {
      const found = findings.map(({ guard, level, call, message }) => ({ guard, level, call, message }));
      const line = JSON.stringify({ file, id, format, toolCalls, stopAt, findings: found, doubts, reading });
      return write(`${printable(line)}\n`);
    },
    async end() {},
  };
}
