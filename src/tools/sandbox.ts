// What a command can reach: its files, its network and its environment.

import { execFile } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { OPEN_FILES } from './files.js';
import type { Settings } from './options.js';
import { contains, follow, STORE_FOLDER } from './paths.js';
import { type AllowList, isWithheld } from './permissions.js';
import { readFolder, unlessUnreadable, walk } from './walk.js';

export interface SandboxStatus {
  sandboxed: boolean;
  /** Why not, as a clause that can follow "Commands are not sandboxed: ". */
  reason?: string;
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

/** Why the sandbox that the user counts on is not there. Undefined if it is, or if they have turned it off. */
export async function whySandboxIsMissing({ sandbox }: Settings): Promise<string | undefined> {
  return sandbox ? (await sandboxStatus()).reason : undefined;
}

/** What goes before the program to run. It is empty when there is no sandbox. */
export async function sandboxArguments({ root, allowed, network, sandbox }: Settings): Promise<string[]> {
  const found = sandbox && (await probe());
  if (!found || 'reason' in found) return [];
  const [hooks, secrets] = await Promise.all([hooksFolder(root), findSecrets(root, allowed)]);
  return [
    found.bwrap,
    ...ISOLATION,
    ...(network ? ['--share-net'] : []),
    ...stillNeeded(root).flatMap((path) => ['--ro-bind-try', path, path]),
    ...['--bind', root, root, '--chdir', root],
    ...protections(root),
    ...namedHooks(root, hooks),
    ...secrets.flatMap((path) => (statSync(path).isDirectory() ? emptied(path) : ['--ro-bind', '/dev/null', path])),
    ...Object.entries(SCRATCH).flatMap((variable) => ['--setenv', ...variable]),
    '--',
  ];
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

const HOME_SECRETS = [
  ...['.ssh', '.gnupg', '.aws', '.azure', '.kube', '.config/gcloud', '.config/gh', '.docker/config.json'],
  ...['.netrc', '.npmrc', '.pypirc', '.pgpass', '.my.cnf', '.git-credentials', '.cargo/credentials.toml'],
  ...['.config/git/credentials', '.cache/huggingface/token', '.vault-token', '.terraform.d/credentials.tfrc.json'],
];
/** Installed packages hold harmless `.pem` files, which they need. */
const PACKAGES = ['node_modules', 'site-packages', 'vendor'];

/** What commands may not read: credentials in and above the working folder and in the home folder, and run stores. */
async function findSecrets(root: string, allowed: AllowList): Promise<string[]> {
  const isSecret = (folder: string, name: string): boolean =>
    isWithheld(name, allowed) && !(folder === homedir() && allowed.inHome(name));
  // By the folder in which to ask git about them.
  const found = new Map<string, string[]>();
  const repositories = [root];
  await walk(root, (folder, entries) => {
    const here = resolve(root, folder);
    const names = entries.map(({ name }) => name);
    if (names.includes('conda-meta')) return [];
    if (names.includes('.git')) repositories.push(here);
    for (const name of names.filter((one) => isSecret(root, folder + one))) {
      const top = repositories.findLast((one) => contains(one, here)) ?? root;
      found.set(top, [...(found.get(top) ?? []), relative(top, join(here, name))]);
    }
    return entries.filter(({ name }) => !PACKAGES.includes(name));
  });
  for (let above = root; above !== dirname(above); ) {
    above = dirname(above);
    const names = readFolder(above).flatMap(({ name }) => (isSecret(above, name) ? name : []));
    if (names.length > 0) found.set(above, names);
  }

  const untracked = await Promise.all([...found].map(([folder, names]) => keepUntracked(folder, names)));
  const inHome = HOME_SECRETS.filter((name) => !allowed.inHome(name)).map((name) => join(homedir(), name));
  // A virtual environment is often a folder named .env.
  const files = [...untracked.flat(), ...findOpenDatabases(root)].filter(
    (path) => existsSync(path) && statSync(path).isFile(),
  );
  const paths = new Set([...files, ...inHome.filter(existsSync)].map((path) => realpathSync(path)));
  return [...paths].filter((path) => !contains(path, root) && !contains(join(root, STORE_FOLDER), path));
}

/** A file that git tracks stays open: git would take it for changed, and can show it anyway. */
async function keepUntracked(folder: string, names: string[]): Promise<string[]> {
  const tracked = (await askGit(folder, ['--literal-pathspecs', 'ls-files', '-z', '--', ...names]))?.split('\0');
  return names.filter((name) => !tracked?.includes(name)).map((name) => join(folder, name));
}

/** The SQLite files in the working folder that this process has open, as it has its run store. */
function findOpenDatabases(root: string): string[] {
  const open = readFolder(OPEN_FILES).map(
    ({ name }) => unlessUnreadable(() => readlinkSync(join(OPEN_FILES, name))) ?? '',
  );
  const logs = open.filter((path) => path.endsWith('-wal') && contains(root, path));
  return logs.flatMap((path) => ['', '-wal', '-shm'].map((ending) => path.replace(/-wal$/, ending)));
}

/** The variables that say who and where the user is, and where their tools are. None of them holds a secret. */
const INHERITED = new Set(
  `PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_NUMERIC LC_TIME TZ TMPDIR CI
  XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
  SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
  GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
  NODE_ENV NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYTHONPATH
  GOPATH GOROOT CARGO_HOME RUSTUP_HOME JAVA_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH
  CC CXX LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR
  SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERNAME USERPROFILE HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA
  PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROCESSOR_ARCHITECTURE`.split(/\s+/),
);

/** Nobody is there to page, edit, answer a prompt or see colours. */
const UNATTENDED = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
};

/** The environment of a command: the harmless variables, and those that the user has `named`. */
export function commandEnvironment(named: readonly string[] = []): NodeJS.ProcessEnv {
  const hasPassword = (name: string, value = ''): boolean => /proxy$/i.test(name) && value.includes('@');
  const harmless = Object.entries(process.env).filter(
    ([name, value]) => INHERITED.has(name.toUpperCase()) && !hasPassword(name, value),
  );
  const given = named.filter((name) => name in process.env).map((name) => [name, process.env[name]]);
  return { ...Object.fromEntries(harmless), ...UNATTENDED, ...Object.fromEntries(given) };
}

/**
 * The folder that git takes its hooks from, if it lies inside the working folder. It need not exist.
 * Git is asked each time, since `core.hooksPath` may come from any of its settings files, and may change.
 */
export async function hooksFolder(root: string): Promise<string | undefined> {
  const named = await askGit(root, ['rev-parse', '--git-path', 'hooks']);
  if (!named) return undefined;
  const hooks = await follow(resolve(root, named.replace(/\r?\n$/, ''))).catch(() => root);
  // Husky names .husky/_, whose scripts only run those in .husky.
  const folder = basename(hooks) === '_' && dirname(hooks) !== root ? dirname(hooks) : hooks;
  return folder !== root && contains(root, folder) ? folder : undefined;
}

/** What git prints. Undefined if it fails, as it does outside a repository. */
async function askGit(root: string, args: string[]): Promise<string | undefined> {
  const git = systemProgram('git');
  if (!git) return undefined;
  // Git must find the settings that the user's own git finds.
  const env = commandEnvironment(Object.keys(process.env).filter((name) => name.startsWith('GIT_CONFIG')));
  const options = { cwd: root, env, timeout: 10_000, maxBuffer: 2 ** 26 };
  return new Promise((done) => {
    // This runs outside the sandbox, so it must not start a monitor that a command has put in a new repository.
    execFile(git, ['-c', 'core.fsmonitor=', ...args], options, (error, output) => done(error ? undefined : output));
  });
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
