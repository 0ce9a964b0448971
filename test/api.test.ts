import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));

/** A declaration file's statements without comments, by the name that each declares or passes on. */
function statementsOf(file) {
  const text = readFileSync(file.replace(/\.js$/, '.d.ts'), 'utf8').replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '');
  const byName = new Map();
  for (const statement of text.split(/^(?=export|import|declare|interface|type)/m).map((part) => part.trim())) {
    const [, names, from] = /^(?:import|export) (?:type )?\{(.*)\} from '(.*)'/.exec(statement) ?? [];
    const exported = statement.startsWith('export');
    for (const name of names?.split(',').filter((name) => name.trim()) ?? []) {
      const [theirs, ours = theirs] = name
        .trim()
        .replace(/^type /, '')
        .split(' as ');
      byName.set(ours, { exported, from: from.startsWith('.') ? [join(dirname(file), from), theirs] : undefined });
    }
    const [, name] = /^(?:export )?(?:declare )?(?:function|const|class|interface|type) (\w+)/.exec(statement) ?? [];
    if (name) byName.set(name, { exported, text: [byName.get(name)?.text, statement].filter(Boolean).join('\n') });
  }
  return byName;
}

/** What each subpath exports, then every declaration that those reach. */
function publicApi() {
  const reached = new Map();
  const reach = (file, name) => {
    const statements = statementsOf(file);
    const { from, text } = statements.get(name) ?? {};
    if (from) reach(...from);
    if (!text || reached.has(`${name} ${file}`)) return;
    reached.set(`${name} ${file}`, text.replace(/^(export )?(declare )?/gm, ''));
    for (const word of new Set(text.match(/\b[A-Z]\w+/g))) if (statements.has(word)) reach(file, word);
  };
  const lists = Object.entries(exports)
    .filter(([, file]) => file.endsWith('.js'))
    .map(([path, file]) => {
      const names = [...statementsOf(file)].filter(([, { exported }]) => exported).map(([name]) => name);
      for (const name of names) reach(join(file), name);
      return `haltwise${path.slice(1)}:\n${names
        .sort()
        .map((name) => `  ${name}\n`)
        .join('')}`;
    });
  return `${[...lists.sort(), ...[...reached.keys()].sort().map((key) => reached.get(key))].join('\n')}\n`;
}

test('the public API is as it was reviewed, and has no any', async () => {
  const api = publicApi();
  expect(api).toContain('function createAgent');
  expect(api).not.toMatch(/\bany\b/);
  await expect(api).toMatchFileSnapshot('api.snapshot.txt');
});

test('a program that names the types compiles', () => {
  const tsc = ['node_modules/typescript/bin/tsc', '-p', 'test/api-programs'];
  const { stdout, status } = spawnSync(process.execPath, tsc, { encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});
