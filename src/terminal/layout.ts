// Text on a terminal, measured in columns: a Han character takes two. The text given must be safe to show already.
import truncate from 'cli-truncate';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { cut } from '../core/base/text.js';

/** Where text is shown. */
export interface Output {
  isTTY?: boolean;
  columns?: number;
  rows?: number;
  write(text: string): unknown;
}

/** Whether the cursor can be moved. */
export function isLive(output: Output, env = process.env): boolean {
  return output.isTTY === true && env.TERM !== 'dumb';
}

export function measureWidth(text: string): number {
  return stringWidth(text);
}

export function pad(text: string, columns: number, align: 'left' | 'right' = 'left'): string {
  const room = ' '.repeat(Math.max(0, columns - stringWidth(text)));
  return align === 'left' ? text + room : room + text;
}

/** A line that fits, with an ellipsis in place of its end or another part. */
export function clip(line: string, columns: number, position: 'start' | 'middle' | 'end' = 'end'): string {
  if (!Number.isFinite(columns)) return line;
  // Measuring is slow, and the start of a long line is nearly always enough to fill the row.
  const start = position === 'end' ? cut(line, 0, columns * 2) : line;
  const clipped = truncate(start, columns, { position });
  return clipped === start && start !== line ? truncate(line, columns) : clipped;
}

/** Rows of prose, broken between words. */
export function wrap(text: string, columns: number): string[] {
  return splitRows(text, columns, true).flatMap((rows) => rows.map((row, at) => (at > 0 ? row.trimStart() : row)));
}

/** Rows that are broken at the edge, with every space kept: for commands and diffs. */
export function wrapExactly(text: string, columns: number): string[] {
  return splitRows(text, columns, false).flat();
}

function splitRows(text: string, columns: number, wordWrap: boolean): string[][] {
  return text
    .split('\n')
    .map((line) =>
      Number.isFinite(columns)
        ? wrapAnsi(line.replaceAll('\t', '    '), columns, { hard: true, trim: false, wordWrap }).split('\n')
        : [line],
    );
}
