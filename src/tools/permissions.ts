// What the model may do unasked: the allow-list, and the files that usually hold secrets.

import picomatch from 'picomatch';
import { HaltwiseError } from '../core/base/errors.js';
import type { Tool } from '../core/contracts/tool.js';
import { inspect } from './files.js';
import { locate } from './paths.js';
import { simpleCommands } from './shell.js';

export interface AllowList {
  /** Whether everything that this line would run is allowed. */
  command(line: string): boolean;
  /** Whether the file may be changed. `name` is relative to the working folder, with links resolved. */
  file(name: string): boolean;
  /** Whether the file may be read, even if it holds secrets. */
  reading(name: string): boolean;
  /** Whether commands may read these credentials in the home folder. Only an entry that spells them out allows it. */
  inHome(name: string): boolean;
}

const FILE_RULE = /^(?:edit|write|read):\s*/;

export function allowList(entries: readonly string[]): AllowList {
  const files = entries.filter((entry) => FILE_RULE.test(entry));
  const changeable = files.filter((entry) => !entry.startsWith('read:')).map(fileRule);
  const readable = files.filter((entry) => entry.startsWith('read:')).map(fileRule);
  const lines = entries.filter((entry) => !FILE_RULE.test(entry));
  // An entry of several commands allows that very line, and none of them alone.
  const rules = lines.map(simpleCommands).flatMap((commands) => (commands?.length === 1 ? commands : []));
  return {
    file: (name) => changeable.some((matches) => matches(name)),
    reading: (name) => readable.some((matches) => matches(name)),
    inHome: (name) => entries.includes(`read:~/${name}`),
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

const SECRET = [
  ...['.env', '.env[._-]*', '*.env', '.envrc', '.dev.vars', '.flaskenv', '*.tfvars', '*.tfstate'],
  ...['.npmrc', '.pypirc', '[._]netrc', '.pgpass', '.my.cnf', '.htpasswd', '.git-credentials'],
  ...['.aws/credentials', '.docker/config.json', '.kube/config', 'kubeconfig'],
  ...['?(.){secret,secrets,credentials}.{json,yml,yaml,toml,ini}', 'service?([_-])account*.json'],
  ...['id_{rsa,dsa,ecdsa,ed25519}', '*.pem', '*.key'],
];
/** Such as `.env.example`, which is committed to show what the real file needs. */
const TEMPLATE = /(?:^|[/._-])(?:example|sample|template|dist)(?:\.env)?$/i;

const isListed = picomatch(
  SECRET.map((glob) => `**/${glob}`),
  { dot: true, nocase: true },
);

/** Whether the model needs approval to see a file. `name` is relative to the working folder. */
export function isWithheld(name: string, allowed?: AllowList): boolean {
  // Windows ignores trailing dots and spaces.
  return isListed(name.replace(/[. ]+$/, '')) && !TEMPLATE.test(name) && !allowed?.reading(name);
}

/** The approval of a tool that shows the text of the file at `path`. */
export function secretsApproval<Args extends { path?: string }>(
  root: string,
  allowed: AllowList,
): Tool<Args>['approval'] {
  return {
    async when({ path = '.' }) {
      const place = await locate(root, path, 'read');
      // A link counts by its own name and by its target's.
      const withheld = [place.name, place.given].some((name) => isWithheld(name, allowed));
      return withheld && !allowed.reading(place.name) && (await inspect(place))?.isFile() === true;
    },
    async impact({ path = '.' }) {
      const { name } = await locate(root, path, 'read');
      return `${JSON.stringify(name)} may hold secrets. Its text would go to the model, and be kept in the run's log.`;
    },
  };
}
