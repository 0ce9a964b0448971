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

test.each(['src', 'src/core', 'src/runtime'])('the folders of %s form no cycle', (root) => {
  const partOf = (file) => relative(root, file).split(sep)[0].replace(/\.js$/, '.ts');
  let edges = inner
    .map(({ file, from }) => [partOf(file), partOf(join(dirname(file), from))])
    .filter(([user, used]) => user !== used && user !== '..' && used !== '..');
  expect(edges.length).toBeGreaterThan(5);
  // Imports of a folder that imports nothing are taken away until only cycles remain.
  for (let count = 0; count !== edges.length; ) {
    count = edges.length;
    edges = edges.filter(([, used]) => edges.some(([user]) => user === used));
  }
  expect([...new Set(edges.map((edge) => edge.join(' -> ')))]).toEqual([]);
});

test('the facts load no wording and no reader, not even through another file', () => {
  const reached = new Set(inner.map(({ file }) => file).filter((file) => /^src.core.facts/.test(file)));
  expect(reached.size).toBeGreaterThan(3);
  for (const file of reached) {
    for (const { from } of inner.filter((one) => one.file === file))
      reached.add(join(dirname(file), from).replace(/js$/, 'ts'));
  }
  expect([...reached].filter((file) => /wording|endings/.test(file))).toEqual([]);
});

test('the core loads no package and no Node module', () => {
  const pure = imports.filter(({ file }) => /^src.core/.test(file));
  expect(pure.filter(({ from, type }) => !from.startsWith('.') && !type)).toEqual([]);
});
