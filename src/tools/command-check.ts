import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { runCommand } from './command.js';
import { type CommandOptions, commandSettings } from './options.js';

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
