import { checkOptions, FLAG, isText, LATER, listOf, misuse, type Rules, TEXT } from '../core/base/options.js';
import { type Duration, parseDuration } from '../core/contracts/limits.js';
import { workingFolder } from './paths.js';
import { type AllowList, allowList } from './permissions.js';

export interface WorkspaceOptions {
  /** The working folder. Default: the process's own. */
  cwd?: string;
  /**
   * What needs no approval: a command (`'npm test'`), one with any arguments (`'git log *'`),
   * changes to files (`'edit:src/**'`), or reading files that hold secrets (`'read:.env'`).
   */
  allow?: readonly string[];
  /** The names of environment variables that commands inherit, beside harmless ones such as `PATH`. */
  env?: readonly string[];
  /** Lets sandboxed commands use the network. Default false. */
  network?: boolean;
  /** `false` runs commands with all your rights. Otherwise, where there is no sandbox, a person must approve each one. */
  sandbox?: boolean;
  /** A command is killed after this long. Default `'2m'`, and `'10m'` for a check. */
  commandTimeout?: Duration;
}

/** A check needs no approval, so only the `read:` entries of `allow` matter to it. */
export type CommandOptions = WorkspaceOptions;

export interface Settings {
  root: string;
  allowed: AllowList;
  env: readonly string[];
  network: boolean;
  sandbox: boolean;
  timeoutMs: number;
}

const LONGEST_TIMEOUT_MS = 24 * 3_600_000;

const OPTIONS: Rules = {
  cwd: TEXT,
  allow: [listOf(isText), "a list such as ['npm test', 'git log *', 'edit:src/**']"],
  env: [listOf((name) => isText(name) && !/[=*\s]/.test(name)), "a list of names, such as ['GITHUB_TOKEN']"],
  network: FLAG,
  sandbox: FLAG,
  commandTimeout: LATER,
};

export function readSettings(options: WorkspaceOptions, what: string, defaultTimeout: Duration): Settings {
  checkOptions(options, OPTIONS, what);
  const { cwd = '.', allow = [], env = [], network = false, sandbox = true, commandTimeout = defaultTimeout } = options;
  const timeoutMs = parseDuration(commandTimeout, 'commandTimeout');
  if (timeoutMs > LONGEST_TIMEOUT_MS) throw misuse('commandTimeout can be 24h at most.');
  const allowed = allowList(allow.map((entry) => entry.trim()));
  return { root: workingFolder(cwd), allowed, env, network, sandbox, timeoutMs };
}
