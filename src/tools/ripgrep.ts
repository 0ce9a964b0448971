import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../core/base/errors.js';
import { ToolError } from '../core/contracts/tool.js';

export interface RipgrepRun {
  args: string[];
  cwd: string;
  /** Ends the search with what it has found. */
  signal: AbortSignal;
  /** Searched instead of files. */
  input?: AsyncIterable<string>;
  /** Hears each line of output, as bytes. Returns false to end the search. */
  onLine(line: Buffer): boolean;
  /** Hears each line of errors and diagnostics. */
  onMessage(message: string): void;
}

/** Runs ripgrep until it ends, has given enough, or the signal fires. */
export async function ripgrep({ args, cwd, signal, input, onLine, onMessage }: RipgrepRun): Promise<void> {
  const program = await import('@vscode/ripgrep').then(({ rgPath }) => rgPath, unavailable);
  if (signal.aborted) return;
  const child = spawn(program, ['--no-config', '--no-mmap', ...args], { cwd, windowsHide: true });
  const stop = (): void => void child.kill('SIGKILL');
  signal.addEventListener('abort', stop);

  let wanted = true;
  let rest = Buffer.alloc(0);
  child.stdout.on('data', (bytes: Buffer) => {
    if (!wanted) return;
    rest = Buffer.concat([rest, bytes]);
    for (let end = rest.indexOf('\n'); end >= 0 && wanted; end = rest.indexOf('\n')) {
      wanted = onLine(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
    }
    if (!wanted) stop();
  });
  createInterface({ input: child.stderr }).on('line', onMessage);

  let unread: unknown;
  const fed = pipeline(input ?? [], child.stdin).catch((error: NodeJS.ErrnoException) => {
    // A closed pipe only means that ripgrep ended first.
    if (error.syscall === 'read') unread = error;
  });
  await new Promise((resolve, reject) => child.on('close', resolve).on('error', reject))
    .catch(unavailable)
    .finally(() => signal.removeEventListener('abort', stop));
  await fed;
  if (unread) throw unread;
}

function unavailable(error: unknown): never {
  throw new ToolError({
    code: 'SEARCH_UNAVAILABLE',
    message: `ripgrep could not be started: ${messageOf(error)}`,
    hint: 'Search with a command instead.',
  });
}
