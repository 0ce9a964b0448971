import { createInterface } from 'node:readline';

/** Where the embedded model talks to the user: standard error, unless a test listens. */
export interface Terminal {
  isTTY?: boolean;
  write(text: string): unknown;
  /** Asks a question whose answer is yes or no. Absent when nobody is there to answer. */
  confirm?(question: string): Promise<boolean>;
}

export interface ProgressBar {
  update(done: number): void;
  close(): void;
}

const WIDTH = 20;
/** Smaller files are gone before a bar could be read. */
const LEAST_BYTES = 5e6;

/** Standard error. Questions are asked only if it and standard input are both a terminal. */
export function processTerminal(): Terminal {
  const { stdin, stderr, env } = process;
  const canAsk = stdin.isTTY && stderr.isTTY && !isSet(env.CI) && !isSet(env.HALTWISE_LOCAL_DOWNLOAD);
  return {
    isTTY: stderr.isTTY,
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

/** One line redrawn at each percent on a terminal; a plain line at each fifth when piped. */
export function progressBar(terminal: Terminal, total: number): ProgressBar {
  const stride = terminal.isTTY ? 1 : 20;
  let shown = -1;
  return {
    update(done) {
      const percent = Math.floor(Math.min(1, done / total) * (100 / stride)) * stride;
      if (total < LEAST_BYTES || percent === shown) return;
      shown = percent;
      const figures = `${String(percent).padStart(3)}% of ${formatSize(total)}`;
      const bar = '█'.repeat((percent * WIDTH) / 100).padEnd(WIDTH, '░');
      terminal.write(terminal.isTTY ? `\r  ${bar} ${figures}` : `  ${figures}\n`);
    },
    close() {
      if (terminal.isTTY && shown >= 0) terminal.write('\n');
    },
  };
}
