// Reads the values of flags, and says what is wrong with them.
import { type Command, type CommanderError, InvalidArgumentError, Option } from 'commander';
import type { JsonObject } from '../core/base/json.js';
import { parseDuration } from '../core/contracts/limits.js';
import { parseTime } from '../core/stats/periods.js';
import { usage } from './failure.js';

export const many = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const choice = (flag: string, help: string, values: string[]): Option => new Option(flag, help).choices(values);

export const integer =
  (least = 1, most?: number) =>
  (text: string): number => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (value >= least && value <= (most ?? Number.MAX_SAFE_INTEGER)) return value;
    throw new InvalidArgumentError(`Use a whole number ${most ? `from ${least} to ${most}` : `of at least ${least}`}.`);
  };

export const span = (flag: string) => (text: string) => parseDuration(text, flag);

export const moment = (flag: string) => (text: string) => parseTime(text, flag, Date.now(), 'local');

const readAmount = (text: string): number =>
  /^\$?(\d+\.?\d*|\.\d+)(e-\d+)?$/.test(text.trim()) ? Number(text.replace('$', '')) : Number.NaN;

export function dollars(text: string): number {
  if (readAmount(text) > 0) return readAmount(text);
  throw new InvalidArgumentError('Use a positive number of dollars, such as 0.50.');
}

/** It stays text, since it is remembered and printed as a flag. */
export function prices(text: string): string {
  const amounts = text.split(',').map(readAmount);
  if (amounts.length === 2 && amounts.every((amount) => amount >= 0)) return amounts.join(',');
  throw new InvalidArgumentError('Use dollars per million tokens in and out, such as 0.3,1.2.');
}

export function context(text: string): JsonObject {
  try {
    if (text.trimStart().startsWith('{')) return JSON.parse(text) as JsonObject;
  } catch {
    // The messages of both parsers would quote the text, which may be secret.
  }
  throw usage(`--context must be a JSON object, such as '{"customer":"c42"}'.`);
}

/** Refuses the values that would otherwise be lost or misread in silence. */
export function guardValues(command: Command): void {
  for (const { long, flags, parseArg } of command.options.filter(({ required }) => required)) {
    let earlier: string | undefined;
    command.on(`option:${long?.slice(2)}`, (value: string) => {
      // An empty value is usually an unset variable, and one that is another flag means that the value was left out.
      if (value.trim() === '' || command.options.some((other) => other.long === value)) {
        throw usage(`${long} needs a value: ${flags}.`);
      }
      if (parseArg !== many && (earlier ?? value) !== value) throw usage(`${long} takes one value. Give it once.`);
      earlier = value;
    });
  }
}

/** Turns the parser's error into a sentence with advice. */
export function reword({ message }: CommanderError, command: string | undefined): string {
  const [, flag, value, allowed] = /^error: option '(\S+) .*?' argument '(.*)' is invalid\. (.*)$/s.exec(message) ?? [];
  if (flag) return `${flag} cannot be ${JSON.stringify(value)}. ${allowed}`;
  // The value of a mistyped flag may be a key.
  const [fault = '', guess] = message
    .replace(/^error: /, '')
    .replace(/^(unknown option '[^=]*)=.*'/s, "$1'")
    .split('\n(');
  const advice = guess?.replace(/\)$/, '') ?? `See haltwise ${command ? `${command} ` : ''}--help.`;
  return `${fault.charAt(0).toUpperCase()}${fault.slice(1).replace(/\.$/, '')}. ${advice}`;
}
