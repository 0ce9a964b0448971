// Text on a terminal, measured in columns: a Han character takes two. The text given must be safe to show already.
import truncate from 'cli-truncate';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';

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

export function widthOf(text: string): number {
  return stringWidth(text);
}

export function pad(text: string, columns: number, align: 'left' | 'right' = 'left'): string {
  const room = ' '.repeat(Math.max(0, columns - stringWidth(text)));
  return align === 'left' ? text + room : room + text;
}

/** A line that fits, with an ellipsis in place of its end or another part. */
export function clip(line: string, columns: number, position: 'start' | 'middle' | 'end' = 'end'): string {
  return Number.isFinite(columns) ? truncate(line, columns, { position }) : line;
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
