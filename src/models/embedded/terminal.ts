import { createInterface } from 'node:readline';
import type { Output } from '../../terminal/layout.js';
import { createProgress } from '../../terminal/progress.js';

/** Where the embedded model talks to the user: standard error, unless a test listens. */
export interface Terminal extends Output {
  /** Asks a question whose answer is yes or no. Absent when nobody is there to answer. */
  confirm?(question: string): Promise<boolean>;
}

export interface ProgressBar {
  update(done: number): void;
  close(): void;
}

/** Smaller files are gone before a bar could be read. */
const LEAST_BYTES = 5e6;

/** Standard error. Questions are asked only if it and standard input are both a terminal. */
export function processTerminal(): Terminal {
  const { stdin, stderr, env } = process;
  const canAsk = stdin.isTTY && stderr.isTTY && !isSet(env.CI) && !isSet(env.HALTWISE_LOCAL_DOWNLOAD);
  return {
    isTTY: stderr.isTTY,
    columns: stderr.columns,
    write: (text) => stderr.write(text),
    ...(canAsk && { confirm: (question) => confirm(question, stdin, stderr) }),
  };
}

export function isSet(variable: string | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(variable ?? '');
}

/** Enter alone is a yes, and the end of the input is a no. The terminal is not put in raw mode, so Ctrl-C works. */
export async function confirm(
  question: string,
  input: NodeJS.ReadableStream,
  output: Pick<Terminal, 'write'>,
): Promise<boolean> {
  const lines = createInterface({ input, terminal: false });
  try {
    output.write(`${question} [Y/n] `);
    for await (const line of lines) {
      if (/^(y|yes|是|)$/i.test(line.trim())) return true;
      if (/^(n|no|否)$/i.test(line.trim())) return false;
      output.write('Please answer y or n: ');
    }
    output.write('\n');
    return false;
  } finally {
    lines.close();
  }
}

export function formatSize(bytes: number): string {
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(2)} GB`;
}

/** A bar on a terminal, and a plain line at each fifth in a pipe. */
export function progressBar(terminal: Terminal, total: number): ProgressBar {
  const progress = createProgress(terminal);
  let fifths = -1;
  return {
    update(done) {
      if (total < LEAST_BYTES) return;
      const share = Math.min(1, done / total);
      const label = `${Math.floor(share * 100)}% of ${formatSize(total)}`;
      progress.show(share, label);
      if (!progress.live && Math.floor(share * 5) > fifths) terminal.write(`  ${label}\n`);
      fifths = Math.floor(share * 5);
    },
    close: progress.clear,
  };
}
