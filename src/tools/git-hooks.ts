import { execFile } from 'node:child_process';
import { basename, dirname, resolve } from 'node:path';
import { commandEnvironment } from './environment.js';
import { contains, follow } from './paths.js';
import { systemProgram } from './programs.js';

/**
 * The folder that git takes its hooks from, if it lies inside the working folder. It need not exist.
 * Git is asked each time, since `core.hooksPath` may come from any of its settings files, and may change.
 */
export async function hooksFolder(root: string): Promise<string | undefined> {
  const git = systemProgram('git');
  if (!git) return undefined;
  const named = await new Promise<string>((done) => {
    const options = { cwd: root, env: commandEnvironment(), timeout: 10_000 };
    execFile(git, ['rev-parse', '--git-path', 'hooks'], options, (error, output) => done(error ? '' : output));
  });
  if (named === '') return undefined;
  const hooks = await follow(resolve(root, named.replace(/\r?\n$/, ''))).catch(() => root);
  // Husky names .husky/_, whose scripts only run those in .husky.
  const folder = basename(hooks) === '_' && dirname(hooks) !== root ? dirname(hooks) : hooks;
  return folder !== root && contains(root, folder) ? folder : undefined;
}
