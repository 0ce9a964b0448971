// What a command can reach: its files, its network and its environment.

import { execFile } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import type { CommandSettings } from './options.js';
import { contains, follow, STORE_FOLDER } from './paths.js';

export interface SandboxStatus {
  sandboxed: boolean;
  /** Why not, as a clause that can follow "Commands are not sandboxed: ". */
  reason?: string;
}

/** `wrapper` goes before the program to run. It is empty when there is no sandbox. */
interface Sandbox extends SandboxStatus {
  wrapper: string[];
}

type Probe = { bwrap: string } | { reason: string };

/** Emptied, because a read-only mount does not stop anyone from using the sockets there, such as Docker's. */
const PRIVATE_FOLDERS = ['/tmp', '/run'];
const ISOLATION = [
  ...['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL'],
  ...['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
  ...PRIVATE_FOLDERS.flatMap((folder) => ['--tmpfs', folder]),
];
/** npm and Go fail outright when their cache in the home folder is read-only. */
const SCRATCH = { TMPDIR: '/tmp', npm_config_cache: '/tmp/.npm', GOCACHE: '/tmp/.go-build' };

let probed: Promise<Probe> | undefined;

/** Whether bubblewrap works on this machine. It is tried once. */
export async function sandboxStatus(): Promise<SandboxStatus> {
  const found = await probe();
  return 'bwrap' in found ? { sandboxed: true } : { sandboxed: false, reason: found.reason };
}

export async function sandboxFor({ root, network, sandbox }: CommandSettings): Promise<Sandbox> {
  const found = sandbox ? await probe() : { reason: 'the sandbox is turned off' };
  if ('reason' in found) return { sandboxed: false, reason: found.reason, wrapper: [] };
  const wrapper = [
    found.bwrap,
    ...ISOLATION,
    ...(network ? ['--share-net'] : []),
    ...stillNeeded(root).flatMap((path) => ['--ro-bind-try', path, path]),
    ...['--bind', root, root, '--chdir', root],
    ...protections(root),
    ...namedHooks(root, await hooksFolder(root)),
    ...Object.entries(SCRATCH).flatMap((variable) => ['--setenv', ...variable]),
    '--',
  ];
  return { sandboxed: true, wrapper };
}

function probe(): Promise<Probe> {
  probed ??= new Promise((resolve) => {
    if (process.platform !== 'linux') return resolve({ reason: 'bubblewrap runs only on Linux' });
    const bwrap = systemProgram('bwrap');
    if (!bwrap) return resolve({ reason: 'bubblewrap is not installed (install the bubblewrap package)' });
    const options = { timeout: 10_000, env: commandEnvironment() };
    execFile(bwrap, [...ISOLATION, '--', '/bin/sh', '-c', ':'], options, (error, _stdout, stderr) => {
      const cause = stderr.trim().split('\n')[0] || 'it did not start';
      resolve(error ? { reason: `bubblewrap does not work here (${cause})` } : { bwrap });
    });
  });
  return probed;
}

/** Version managers and resolvers keep their files in the folders that the sandbox empties. */
function stillNeeded(root: string): string[] {
  const resolver = existsSync('/etc/resolv.conf') ? [realpathSync('/etc/resolv.conf')] : [];
  const isHidden = (path: string): boolean =>
    PRIVATE_FOLDERS.some((folder) => contains(folder, path) && !contains(path, folder));
  const programs = pathFolders().flatMap((folder) => [folder, join(folder, '../lib')]);
  return [...new Set([...programs, ...resolver])].filter((path) => isHidden(path) && !contains(root, path));
}

const emptied = (path: string): string[] => ['--tmpfs', path, '--remount-ro', path];
const readOnly = (path: string): string[] => ['--ro-bind', path, path];

/** The run store is hidden. Git's hooks and settings, which run programs outside the sandbox later, are read-only. */
function protections(root: string): string[] {
  const real = (path: string): string | undefined => (existsSync(path) ? realpathSync(path) : undefined);

  const store = real(join(root, STORE_FOLDER));
  const mounts = store && statSync(store).isDirectory() ? emptied(store) : [];
  const git = real(join(root, '.git'));
  if (!git || !contains(root, git)) return mounts;
  if (!statSync(git).isDirectory()) return [...mounts, ...readOnly(git)];
  // A mount point cannot be renamed, so .git cannot be swapped for a copy.
  mounts.push('--bind', git, git);
  for (const path of [real(join(git, 'hooks')), real(join(git, 'config'))]) {
    if (path && contains(root, path)) mounts.push(...readOnly(path));
  }
  const hooks = join(git, 'hooks');
  return lstatSync(hooks, { throwIfNoEntry: false }) ? mounts : [...mounts, ...emptied(hooks)];
}

/** The folder that `core.hooksPath` names is read-only too. Each folder above it is mounted, so that it cannot be renamed. */
function namedHooks(root: string, hooks: string | undefined): string[] {
  const covered = [join(root, '.git', 'hooks'), join(root, STORE_FOLDER)];
  if (!hooks || covered.some((folder) => contains(folder, hooks))) return [];
  // Only what exists can be mounted, and a command must not be the one to create it.
  if (!existsSync(hooks)) mkdirSync(hooks, { recursive: true });
  const mounts = readOnly(hooks);
  // .git is mounted already, and mounting it again would undo the protections inside it.
  const mounted = [root, join(root, '.git')];
  for (let above = dirname(hooks); !mounted.includes(above); above = dirname(above))
    mounts.unshift('--bind', above, above);
  return mounts;
}

const PROVIDERS =
  'OPENAI|AZURE_OPENAI|ANTHROPIC|CLAUDE|GOOGLE|GEMINI|DEEPSEEK|DASHSCOPE|QWEN|MOONSHOT|KIMI|ZHIPU|ZHIPUAI|ZAI|GLM|' +
  'OPENROUTER|OLLAMA|GROQ|MISTRAL|XAI|HF|HUGGING_?FACE';
const KEY_NAME = new RegExp(
  `API_?KEY|^(?:${PROVIDERS})_.*(?:KEY|TOKEN|SECRET|CREDENTIALS|HEADERS)|^AWS_BEARER_TOKEN|^HALTWISE_`,
  'i',
);
const KEY_CHARS = 16;

/** Nobody is there to page, edit, answer a prompt or see colours. */
const UNATTENDED = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
};

/** This process's environment without providers' keys, whatever other names they also go by. */
export function commandEnvironment(): NodeJS.ProcessEnv {
  const variables = Object.entries(process.env).map(([name, value = '']) => [name, value] as const);
  const keys = variables
    .filter(([name, value]) => KEY_NAME.test(name) && /KEY|TOKEN|SECRET/i.test(name) && value.length >= KEY_CHARS)
    .map(([, value]) => value);
  const kept = variables.filter(([name, value]) => !KEY_NAME.test(name) && !keys.some((key) => value.includes(key)));
  return { ...Object.fromEntries(kept), ...UNATTENDED };
}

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

function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
}

/** A program on the PATH. npx puts the project's node_modules/.bin first, where a command could leave a false one. */
function systemProgram(name: string): string | undefined {
  return pathFolders()
    .filter((folder) => !folder.includes('node_modules'))
    .map((folder) => join(folder, process.platform === 'win32' ? `${name}.exe` : name))
    .find((path) => existsSync(path));
}
