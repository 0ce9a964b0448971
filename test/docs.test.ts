import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blocksOf, examples, pages, proseOf, read } from './manual/pages.js';

test('the code in the manual type-checks against the built package', () => {
  // Inside the package, so that 'haltwise' resolves through its exports as it does for users.
  mkdirSync('.haltwise', { recursive: true });
  const folder = mkdtempSync(join('.haltwise', 'docs-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const { file, code } of examples) writeFileSync(join(folder, file), `${code}\nexport {};\n`);
  const files = examples.map(({ file }) => file);
  expect(files.length).toBeGreaterThan(20);
  const compilerOptions = {
    strict: true,
    checkJs: true,
    module: 'NodeNext',
    target: 'ES2023',
    types: ['node'],
    skipLibCheck: true,
    noEmit: true,
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  const { stdout, status } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', folder], {
    encoding: 'utf8',
  });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});

test('every link in the manual leads to a file and a heading that exist', () => {
  const anchors = (page) =>
    [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? resolve(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchors(target).includes(anchor)) ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test('a name that links to a source file is defined in that file', () => {
  const links = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\[`(\w+)`\]\(([^)]*\.ts)\)/g)].map(([, name, path]) => ({ page, name, path })),
  );
  expect(links.length).toBeGreaterThan(20);
  const isDefined = ({ page, name, path }) =>
    new RegExp(`(function|async|class|interface|type|const) ${name}\\b`).test(read(resolve(dirname(page), path)));
  expect(links.filter((link) => !isDefined(link))).toEqual([]);
});

test('code that the manual quotes from a source file is in that file', () => {
  const quotes = pages.flatMap(blocksOf).filter(({ info }) => info.startsWith('ts src/'));
  const unindented = (text) => text.replace(/^ +/gm, '');
  expect(quotes.length).toBeGreaterThan(0);
  for (const { info, text } of quotes) expect(unindented(read(info.slice(3)))).toContain(unindented(text));
});

test('the table of events has every kind of event, and no other', () => {
  const declared = [...read('src/core/contracts/events.ts').matchAll(/\btype: '(\w+)'/g)].map(([, kind]) => kind);
  const stored = declared.filter((kind) => kind !== 'delta' && kind !== 'retract');
  const [, section] = /^## Events$([\s\S]*?)^## /m.exec(read('docs/architecture.md'));
  const listed = [...section.matchAll(/^\| `(\w+)` \|/gm)].map(([, kind]) => kind).filter((kind) => kind !== 'type');
  expect(listed.sort()).toEqual(stored.sort());
});
