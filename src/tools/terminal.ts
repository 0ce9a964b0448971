// The two users of commands: the `terminal` tool, and a check for a goal.

import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { spellHidden } from '../core/base/hidden.js';
import { type Tool, ToolError } from '../core/contracts/tool.js';
import { runCommand } from './command.js';
import { type CommandOptions, type CommandSettings, commandSettings } from './options.js';
import type { AllowList } from './permissions.js';
import { sandboxFor } from './sandbox.js';
import { onlyReads } from './shell.js';

export type TerminalArgs = { command: string };

/** The command's own time-out must come before the runtime's, which would lose its output. */
const TIMEOUT_MARGIN_MS = 30_000;
/** Linux refuses a longer argument. */
const MAX_COMMAND_BYTES = 2 ** 17 - 1;
const SANDBOX_SYMPTOM =
  /read-only file system|EROFS|resource busy|network is unreachable|ENETUNREACH|EAI_AGAIN|could not resolve|name resolution/i;

export function terminalTool(settings: CommandSettings, allowed: AllowList): Tool<TerminalArgs> {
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
      when: ({ command }) => !allowed.command(runnable(command)),
      async impact({ command }) {
        const { sandboxed, reason } = await sandboxFor(settings);
        return spellHidden(runnable(command)) + (sandboxed ? '' : `\n\nNot sandboxed: ${reason}.`);
      },
    },
    async run({ command }, { signal }) {
      const { ok, hasExited, ending, output, sandboxed } = await runCommand(runnable(command), settings, signal);
      const hitSandbox = sandboxed && !ok && SANDBOX_SYMPTOM.test(output);
      const message = [ending, output, hitSandbox && sandboxNote(settings)].filter(Boolean).join('\n');
      // How a command that only looks has ended is part of what it found: `grep` exits with 1 if nothing matches.
      if (ok || (hasExited && onlyReads(command))) return message;
      // One that was killed may have done half of its work.
      throw hasExited ? new ToolError({ code: 'COMMAND_FAILED', message }) : new Error(message);
    },
  };
}

function runnable(command: string): string {
  const problem =
    (command.trim() === '' && 'is empty') ||
    (command.includes('\0') && 'holds a NUL character') ||
    (Buffer.byteLength(command) > MAX_COMMAND_BYTES && 'is too long; write it to a script and run that');
  if (problem) throw new ToolError({ code: 'BAD_COMMAND', message: `The command ${problem}.` });
  return command;
}

function sandboxNote({ network }: CommandSettings): string {
  const writable = "only the working folder (without git's hooks and config) and a fresh /tmp are writable";
  return `[Commands run in a sandbox: ${writable}${network ? '' : ', and there is no network'}.]`;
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
  const settings = commandSettings(options, '10m');
  return async ({ signal }) => {
    try {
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
