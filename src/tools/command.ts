// Runs one command line, bounds its time and output, and leaves no process behind.

import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import iconv from 'iconv-lite';
import { messageOf } from '../core/base/errors.js';
import { ToolError } from '../core/contracts/tool.js';
import { guessEncoding } from './encoding.js';
import type { Settings } from './options.js';
import { commandEnvironment, sandboxArguments } from './sandbox.js';
import { showSize } from './text.js';

interface CommandResult {
  ok: boolean;
  /** It ended by itself, with an exit code. */
  hasExited: boolean;
  /** How it ended, in a sentence. */
  ending: string;
  output: string;
  sandboxed: boolean;
}

const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
/** How long output may go on after the command has ended, when something that it started still holds the pipe. */
const DRAIN_MS = 300;
const ABORTED = 'the command was killed, because the run was stopped';
const IS_WINDOWS = process.platform === 'win32';

/**
 * Runs `$1` in the shell `$0`, with descriptor 3 as a line to this process.
 * - If that line closes, this process has died, and the whole group follows.
 * - Node's pipes are sockets, on which `> /dev/stderr` fails, so the output goes through a real pipe.
 * - The exit code is sent on the line, because a child left behind can hold that pipe open.
 */
const SUPERVISOR = `{ read -r _ <&3; kill -9 0; } >/dev/null 2>&1 &
{ "$0" -c "$1" 2>&1 3>&-; echo $? >&3; } | cat`;

/**
 * Runs a command line with no input, and leaves no process behind. Throws a ToolError if it never started, and a plain
 * error if the signal cut it short: how far it got is then unknown.
 */
export async function runCommand(line: string, settings: Settings, signal: AbortSignal): Promise<CommandResult> {
  const wrapper = await sandboxArguments(settings);
  if (signal.aborted) throw new ToolError({ code: 'ABORTED', message: 'The command was not started.' });
  const output = boundedOutput();
  let ending: number | string;
  try {
    ending = await supervise(start(line, wrapper, settings), output, settings.timeoutMs, signal);
  } catch (error) {
    throw new ToolError({ code: 'NOT_STARTED', message: `The command could not be started: ${messageOf(error)}` });
  }
  if (ending === ABORTED) throw new Error(ABORTED);
  return {
    ok: ending === 0,
    hasExited: typeof ending === 'number',
    ending: typeof ending === 'number' ? `Exit code ${ending}.` : ending,
    output: output.text(),
    sandboxed: wrapper.length > 0,
  };
}

function start(line: string, wrapper: string[], settings: Settings): ChildProcess {
  const [cwd, env] = [settings.root, commandEnvironment(settings.env)];
  if (IS_WINDOWS) return spawn(line, { cwd, env, shell: true, windowsHide: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const shell = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';
  const [program = '', ...args] = [...wrapper, '/bin/sh', '-c', SUPERVISOR, shell, line];
  // Detached, it leads a process group of its own and has no terminal to read from or type into.
  return spawn(program, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
}

/** Resolves with the exit code, or with why there is none. Rejects only if the process could not be made. */
function supervise(
  child: ChildProcess,
  output: Output,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<number | string> {
  return new Promise((resolve, reject) => {
    let ending: number | string | undefined;
    let draining: NodeJS.Timeout | undefined;
    let released = false;

    const release = (): void => {
      if (released) return;
      released = true;
      clearTimeout(deadline);
      clearTimeout(draining);
      signal.removeEventListener('abort', onAbort);
      killGroup(child);
      for (const stream of child.stdio ?? []) stream?.destroy();
    };
    const finish = (): void => {
      release();
      resolve(ending ?? 'Killed by a signal.');
    };
    const drain = (): void => {
      // The extra turn lets a busy event loop read what is waiting.
      if (!released) draining ??= setTimeout(() => setImmediate(finish), DRAIN_MS);
    };
    const stop = (why: string): void => {
      ending ??= why;
      finish();
    };
    const onAbort = (): void => stop(ABORTED);
    const deadline = setTimeout(() => stop(`Killed at its time-out of ${timeoutMs / 1000}s.`), timeoutMs);
    const onOutput = (bytes: Buffer): void => {
      output.add(bytes);
      if (output.size() > MAX_OUTPUT_BYTES) stop(`Killed after printing ${showSize(MAX_OUTPUT_BYTES)}.`);
    };

    signal.addEventListener('abort', onAbort);
    child.stdout?.on('data', onOutput);
    child.stderr?.on('data', onOutput);
    child.stdio?.[3]?.on('error', drain).on('data', (code: Buffer) => {
      ending ??= Number(code.toString());
      drain();
    });
    child.on('exit', (code) => {
      // Only a supervisor that failed has a code that says anything.
      if (code !== null && (IS_WINDOWS || code !== 0)) ending ??= code;
      killGroup(child);
      drain();
    });
    child.on('close', finish);
    child.on('error', (error) => {
      release();
      reject(error);
    });
  });
}

function killGroup({ pid, exitCode }: ChildProcess): void {
  if (pid === undefined) return;
  if (IS_WINDOWS) {
    if (exitCode === null) execFile('taskkill', ['/pid', String(pid), '/t', '/f'], () => {});
    return;
  }
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // The group is gone already.
  }
}

const KEPT_BYTES = 2 ** 18;

interface Output {
  add(bytes: Buffer): void;
  /** All the bytes seen, kept or not. */
  size(): number;
  text(): string;
}

/** Keeps the first and the last 256 KB of a command's output. */
function boundedOutput(): Output {
  const head = Buffer.allocUnsafe(KEPT_BYTES);
  const ring = Buffer.allocUnsafe(KEPT_BYTES);
  let size = 0;
  return {
    size: () => size,
    add(bytes) {
      for (let from = 0; from < bytes.length; ) {
        const copied = bytes.copy(size < KEPT_BYTES ? head : ring, size % KEPT_BYTES, from);
        from += copied;
        size += copied;
      }
    },
    text() {
      if (size <= 2 * KEPT_BYTES) return readable(Buffer.concat([head, ring], size));
      const oldest = size % KEPT_BYTES;
      const tail = Buffer.concat([ring.subarray(oldest), ring.subarray(0, oldest)]);
      // Starting at a line keeps a character from being cut in two.
      const start = tail.subarray(0, 1000).indexOf('\n') + 1;
      const gap = `[${showSize(size - 2 * KEPT_BYTES + start)} of output left out]`;
      return `${readable(head)}\n${gap}\n${readable(tail.subarray(start))}`;
    },
  };
}

/** Text as a terminal would leave it: without colours, and with only the last state of a progress bar. */
function readable(bytes: Buffer): string {
  // Only on Windows do programs print in a local code page. Elsewhere a stray byte is a character that was cut.
  return stripVTControlCharacters(iconv.decode(bytes, IS_WINDOWS ? guessEncoding(bytes) : 'UTF-8'))
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n')
    .replaceAll('\0', '␀')
    .trimEnd();
}
