// What the command says about mistakes in its arguments.
import type { Command, CommanderError } from 'commander';
import { usage } from './failure.js';

/** Turns the parser's error into a sentence with advice. */
export function reworded({ message }: CommanderError, command: string | undefined): string {
  // The value of a mistyped flag may be a key.
  const [fault = '', guess] = message
    .replace(/^error: /, '')
    .replace(/^(unknown option '[^=]*)=.*'/s, "$1'")
    .split('\n(');
  const advice = guess?.replace(/\)$/, '') ?? `See haltwise ${command ? `${command} ` : ''}--help.`;
  return `${fault.charAt(0).toUpperCase()}${fault.slice(1).replace(/\.$/, '')}. ${advice}`;
}

/** Someone who repeats a filter expects both values to count. */
export function warnOfRepeats(command: Command): void {
  for (const option of command.options.filter(({ required }) => required)) {
    let earlier: string | undefined;
    command.on(`option:${option.name()}`, (value: string) => {
      if ((earlier ?? value) !== value)
        process.stderr.write(`${option.long} takes one value, so only the last counts.\n`);
      earlier = value;
    });
  }
}

/** An empty value is usually an unset variable, and one that is another flag means that the value was left out. */
export function checkValues(command: Command): void {
  for (const option of command.options.filter(({ required }) => required)) {
    const given: unknown[] = [command.getOptionValue(option.attributeName())].flat();
    const values = given.filter((value) => typeof value === 'string');
    if (values.some((value) => value.trim() === '' || command.options.some(({ long }) => long === value))) {
      throw usage(`${option.long} needs a value: ${option.flags}.`);
    }
  }
}
