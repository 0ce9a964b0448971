import picomatch from 'picomatch';
import { HaltwiseError } from '../core/base/errors.js';
import { simpleCommands } from './shell-words.js';

export interface AllowList {
  /** Whether everything that this line would run is allowed. */
  command(line: string): boolean;
  /** Whether the file may be changed. `name` is relative to the working folder, with links resolved. */
  file(name: string): boolean;
  /** Whether the file may be read, even if it holds secrets. */
  reading(name: string): boolean;
}

const FILE_RULE = /^(?:edit|write|read):\s*/;

export function allowList(entries: readonly string[]): AllowList {
  if (!Array.isArray(entries) || entries.some((entry) => typeof entry !== 'string' || entry.trim() === '')) {
    throw new HaltwiseError('CONFIG', "allow must be a list such as ['npm test', 'git log *', 'edit:src/**'].");
  }
  const trimmed = entries.map((entry: string) => entry.trim());
  const files = trimmed.filter((entry) => FILE_RULE.test(entry));
  const changeable = files.filter((entry) => !entry.startsWith('read:')).map(fileRule);
  const readable = files.filter((entry) => entry.startsWith('read:')).map(fileRule);
  const lines = trimmed.filter((entry) => !FILE_RULE.test(entry));
  // An entry of several commands allows that very line, and none of them alone.
  const rules = lines.map(simpleCommands).flatMap((commands) => (commands?.length === 1 ? commands : []));
  return {
    file: (name) => changeable.some((matches) => matches(name)),
    reading: (name) => readable.some((matches) => matches(name)),
    command: (line) =>
      lines.includes(line.trim()) ||
      (rules.length > 0 &&
        (simpleCommands(line)?.every((words) => rules.some((rule) => covers(rule, words))) ?? false)),
  };
}

function covers(rule: string[], words: string[]): boolean {
  const open = rule.at(-1) === '*';
  const fixed = open ? rule.slice(0, -1) : rule;
  return (open || words.length === fixed.length) && fixed.every((word, index) => words[index] === word);
}

function fileRule(entry: string): (name: string) => boolean {
  const glob = entry.replace(FILE_RULE, '');
  if (glob === '' || /^(?:[/!]|\.\.\/)/.test(glob)) {
    throw new HaltwiseError('CONFIG', `"${entry}" must name files inside the working folder, as "edit:src/**" does.`);
  }
  return picomatch(glob.endsWith('/') ? `${glob}**` : glob, { dot: true });
}
