import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

export interface Child {
  pid: number;
  output: Readable;
  /** Its exit code, or the signal that ended it. */
  ended: Promise<number | string>;
  signal(name: NodeJS.Signals): void;
}

const living = new Set<ChildProcess>();
const cache = fileURLToPath(new URL('../../node_modules/.cache', import.meta.url));
mkdirSync(cache, { recursive: true });

/** A folder on the project's own disk, where packages resolve. It goes with the benchmark, as its children do. */
export const scratch = mkdtempSync(join(cache, 'haltwise-bench-'));

process.on('SIGINT', () => process.exit(130));
process.on('exit', () => {
  for (const child of living) child.kill('SIGKILL');
  rmSync(scratch, { recursive: true, force: true });
});

/** Compiles a script once, so that starting it a thousand times is quick. */
export function starterOf(script: URL): (...args: (string | number)[]) => Child {
  const outfile = join(scratch, 'child.mjs');
  const entryPoints = [fileURLToPath(script)];
  buildSync({ entryPoints, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
  return (...args) => {
    const child = spawn(process.execPath, [outfile, ...args.map(String)], { stdio: ['ignore', 'pipe', 'inherit'] });
    living.add(child);
    const ended = once(child, 'close').then(([code, signal]) => {
      living.delete(child);
      return code ?? signal;
    });
    return { pid: child.pid ?? 0, output: child.stdout, ended, signal: (name) => void child.kill(name) };
  };
}
