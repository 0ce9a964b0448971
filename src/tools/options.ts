import { HaltwiseError } from '../core/base/errors.js';
import { type Duration, parseDuration } from '../core/contracts/limits.js';
import { workingFolder } from './paths.js';

export interface CommandOptions {
  /** The working folder. Default: the process's own. */
  cwd?: string;
  /** Lets sandboxed commands use the network. Default false. */
  network?: boolean;
  /** Commands run in bubblewrap where it works, unless this is false. */
  sandbox?: boolean;
  /** A command is killed after this long. Default `'2m'`, and `'10m'` for a check. */
  commandTimeout?: Duration;
}

export interface WorkspaceOptions extends CommandOptions {
  /**
   * What needs no approval: a command (`'npm test'`), one with any arguments (`'git log *'`),
   * changes to files (`'edit:src/**'`), or reading files that hold secrets (`'read:.env'`).
   */
  allow?: readonly string[];
}

export interface CommandSettings {
  root: string;
  network: boolean;
  sandbox: boolean;
  timeoutMs: number;
}

const LONGEST_TIMEOUT_MS = 24 * 3_600_000;

export function commandSettings(options: CommandOptions, defaultTimeout: Duration): CommandSettings {
  for (const name of ['network', 'sandbox'] as const) {
    if (options[name] !== undefined && typeof options[name] !== 'boolean') {
      throw new HaltwiseError('CONFIG', `${name} must be true or false.`);
    }
  }
  const timeoutMs = parseDuration(options.commandTimeout ?? defaultTimeout, 'commandTimeout');
  if (timeoutMs > LONGEST_TIMEOUT_MS) throw new HaltwiseError('CONFIG', 'commandTimeout can be 24h at most.');
  return {
    root: workingFolder(options.cwd ?? process.cwd()),
    network: options.network ?? false,
    sandbox: options.sandbox ?? true,
    timeoutMs,
  };
}
