import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, test } from 'vitest';

const LAYERS = [
  ['core', 'features', 'guards', 'reply', 'runtime'],
  ['terminal', 'models', 'stores', 'tools', 'telemetry'],
  ['agent'],
  ['index.ts', 'testing', 'mcp', 'openapi', 'adapters', 'audit', 'eval', 'server', 'worker', 'postgres', 'dashboard'],
  ['cli'],
];
const layerOf = (file) =>
  LAYERS.findIndex((folders) => folders.includes(relative('src', file).split(sep)[0].replace('.js', '.ts')));

const imports = readdirSync('src', { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((name) => {
    const file = join('src', name);
    const found = readFileSync(file, 'utf8').matchAll(
      /^(?:import|export|\}) ?(type )?[^'\n]*?from '([^']+)'|import\('([^']+)'\)/gm,
    );
    return [...found].map(([, type, fixed, lazy]) => ({ file, from: fixed ?? lazy, type: Boolean(type) }));
  });

const inner = imports.filter(({ from }) => from.startsWith('.'));

test('imports point inward', () => {
  expect(imports.filter(({ file }) => layerOf(file) < 0)).toEqual([]);
  expect(inner.length).toBeGreaterThan(100);
  expect(inner.filter(({ file, from }) => layerOf(join(dirname(file), from)) > layerOf(file))).toEqual([]);
});

const targetOf = ({ file, from }) => join(dirname(file), from).replace(/js$/, 'ts');

test.each([
  ['no files load each other in a circle', inner.filter(({ type }) => !type)],
  [
    'not even the types of the log and the features form one',
    inner.filter(({ file }) => /core.log|features/.test(file)),
  ],
])('%s', (_name, all) => {
  let edges = all.map((one) => [one.file, targetOf(one)]);
  expect(edges.length).toBeGreaterThan(50);
  // Imports of a file that imports nothing are taken away until only circles remain.
  for (let count = 0; count !== edges.length; ) {
    count = edges.length;
    const users = new Set(edges.map(([user]) => user));
    edges = edges.filter(([, used]) => users.has(used));
  }
  expect(edges.map((edge) => edge.join(' -> '))).toEqual([]);
});

test('the facts load no wording and no reader, not even through another file', () => {
  const reached = new Set(inner.map(({ file }) => file).filter((file) => /^src.features.endings.facts/.test(file)));
  expect(reached.size).toBeGreaterThan(3);
  for (const file of reached) {
    for (const { from } of inner.filter((one) => one.file === file))
      reached.add(join(dirname(file), from).replace(/js$/, 'ts'));
  }
  expect([...reached].filter((file) => /wording|endings.(?!facts)/.test(file))).toEqual([]);
});

test("the core and the features' rules are pure: they load no effects, no package and no Node module", () => {
  const isPure = (file) => /^src.(core|features|guards.hash)/.test(file) && !file.endsWith('effects.ts');
  const loaded = imports.filter(({ file }) => isPure(file));
  expect(loaded.length).toBeGreaterThan(200);
  expect(loaded.filter((one) => (one.from.startsWith('.') ? !isPure(targetOf(one)) : !one.type))).toEqual([]);
});
