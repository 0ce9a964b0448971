// The two users of commands: the `terminal` tool, and a check for a goal.

import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { spellHidden } from '../core/base/hidden.js';
import { type Tool, ToolError } from '../core/contracts/tool.js';
import { listChanges, takeSnapshot } from './changed-files.js';
import { runCommand } from './command.js';
import { type CommandOptions, readSettings, type Settings } from './options.js';
import { whySandboxIsMissing } from './sandbox.js';
import { onlyReads } from './shell.js';

export type TerminalArgs = { command: string };

/** The command's own time-out must come before the runtime's, which would lose its output. */
const TIMEOUT_MARGIN_MS = 30_000;
/** Linux refuses a longer argument. */
const MAX_COMMAND_BYTES = 2 ** 17 - 1;
const SANDBOX_SYMPTOM =
  /permission denied|EACCES|only add regular files|read-only file system|EROFS|resource busy|network is unreachable|ENETUNREACH|EAI_AGAIN|could not resolve|name resolution/i;

export function terminalTool(settings: Settings): Tool<TerminalArgs> {
  return {
    description:
      'Run a shell command in the working folder. Each call is a new shell with no input. ' +
      `It is killed after ${settings.timeoutMs / 1000}s, and nothing stays running after it ends.`,
    input: {
      type: 'object',
      properties: { command: { type: 'string', minLength: 1 } },
      required: ['command'],
      additionalProperties: false,
    },
    effect: ({ command }) => (onlyReads(command) ? 'read' : 'write'),
    // The exit code decides, and not what the command printed.
    classify: () => 'made',
    // Many commands only look, such as a test run or a status poll, and their result can change by itself.
    repeatable: 'guarded',
    timeout: settings.timeoutMs + TIMEOUT_MARGIN_MS,
    approval: {
      when: async ({ command }) =>
        !settings.allowed.command(runnable(command)) || (await whySandboxIsMissing(settings)) !== undefined,
      async impact({ command }) {
        const reason = settings.sandbox ? await whySandboxIsMissing(settings) : 'the sandbox is turned off';
        return spellHidden(runnable(command)) + (reason ? `\n\nNot sandboxed: ${reason}.` : '');
      },
      async authorize(_args, { auto }) {
        if (auto) await requireSandbox(settings);
        return true;
      },
    },
    async run({ command }, { signal, changed }) {
      const before = onlyReads(runnable(command)) ? undefined : await takeSnapshot(settings.root);
      const { ok, hasExited, ending, output, sandboxed } = await runCommand(command, settings, signal).finally(
        async () => {
          if (before) changed?.(listChanges(before, await takeSnapshot(settings.root)));
        },
      );
      const hitSandbox = sandboxed && !ok && SANDBOX_SYMPTOM.test(output);
      const message = [ending, output, hitSandbox && sandboxNote(settings)].filter(Boolean).join('\n');
      // How a command that only looks has ended is part of what it found: `grep` exits with 1 if nothing matches.
      if (ok || (hasExited && onlyReads(command))) return message;
      // One that was killed may have done half of its work.
      throw hasExited ? new ToolError({ code: 'COMMAND_FAILED', message }) : new Error(message);
    },
  };
}

/** For a command that no person has approved. */
async function requireSandbox(settings: Settings): Promise<void> {
  const reason = await whySandboxIsMissing(settings);
  if (reason === undefined) return;
  throw new ToolError({
    code: 'NO_SANDBOX',
    message: `The command was not run, because ${reason}. The user can allow that with sandbox: false or --no-sandbox.`,
  });
}

function runnable(command: string): string {
  const problem =
    (command.trim() === '' && 'is empty') ||
    (command.includes('\0') && 'holds a NUL character') ||
    (Buffer.byteLength(command) > MAX_COMMAND_BYTES && 'is too long; write it to a script and run that');
  if (problem) throw new ToolError({ code: 'BAD_COMMAND', message: `The command ${problem}.` });
  return command;
}

function sandboxNote({ network }: Settings): string {
  const writable = "only the working folder (without git's hooks and config) and a fresh /tmp are writable";
  return `[Commands run in a sandbox: ${writable}, files of secrets such as .env are closed${network ? '' : ', and there is no network'}.]`;
}

const HEAD_CHARS = 1000;
const TAIL_CHARS = 3000;

/** A goal's check that passes when the command exits with 0. It runs as `terminal` would, without approval. */
export function commandCheck(
  command: string,
  options: CommandOptions = {},
): (info: { signal: AbortSignal }) => Promise<{ ok: boolean; message: string }> {
  if (typeof command !== 'string' || command.trim() === '') {
    throw new HaltwiseError('CONFIG', 'A check needs a command, such as "npm test".');
  }
  const settings = readSettings(options, 'commandCheck', '10m');
  return async ({ signal }) => {
    try {
      await requireSandbox(settings);
      const { ok, ending, output } = await runCommand(command, settings, signal);
      const message = ok ? `\`${command}\` passed.` : `\`${command}\` failed. ${ending}\n${excerpt(output)}`;
      return { ok, message: message.trimEnd() };
    } catch (error) {
      return { ok: false, message: messageOf(error) };
    }
  };
}

function excerpt(output: string): string {
  if (output.length <= HEAD_CHARS + TAIL_CHARS) return output;
  return `${output.slice(0, HEAD_CHARS)}\n[...]\n${output.slice(-TAIL_CHARS)}`;
}
