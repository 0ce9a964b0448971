// Commands for the user to paste.
import { realpathSync } from 'node:fs';
import { delimiter, join, relative } from 'node:path';
import { fromOrigin } from './flags.js';
import { safe } from './view/safe.js';

export function quote(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (process.platform === 'win32') return `"${safe(word).replaceAll('"', '\\"')}"`;
  if (safe(word) === word) return `'${word.replaceAll("'", "'\\''")}'`;
  const bytes = [...Buffer.from(word)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`);
  return `"$(printf '${bytes.join('')}')"`;
}

/** The words that start this very program from the user's shell. */
export function programWords(): string[] {
  const real = (path: string): string | undefined => {
    try {
      return realpathSync(path);
    } catch {
      return undefined;
    }
  };
  const entry = real(process.argv[1] ?? '');
  if (entry === undefined) return ['haltwise'];
  // npm puts node_modules/.bin on the PATH of its own children only.
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => !folder.includes('node_modules'));
  if (folders.map((folder) => real(join(folder, 'haltwise'))).find(Boolean) === entry) return ['haltwise'];
  if (real(fromOrigin('node_modules/.bin/haltwise')) === entry) return ['npx', 'haltwise'];
  return ['node', nearby(entry)];
}

/** A path from where the command was typed, if it lies below there. */
export function nearby(path: string): string {
  const way = relative(fromOrigin('.'), path);
  return way.startsWith('..') || way.startsWith('-') || way === '' ? path : way;
}

/** The same text, unless it is a URL with a password or with a query that may hold a key. */
export function withoutSecrets(address: string): string {
  const [, scheme, rest] = /^\s*([a-z]+:\/\/)(.*)$/is.exec(address) ?? [];
  if (scheme === undefined || rest === undefined || /^file:/i.test(scheme)) return address;
  const [place = '', ...query] = rest.replace(/^([^:/?]*):[^/?]*@/, '$1@').split('?');
  const harmless =
    /^(api-version|host|port|user|schema|application_name|options|ssl|sslmode|sslrootcert|sslcert|sslkey|uselibpqcompat)=/;
  const kept = query
    .join('?')
    .split('&')
    .filter((field) => harmless.test(field));
  return scheme + place + (kept.length > 0 ? `?${kept.join('&')}` : '');
}
