import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { workspace } from './support.js';

const allow = ['git status', 'git log *', 'head *', 'npm run build && npm test > out.txt', 'make a && make b'];

test.each([
  'git status',
  '  git   "status" ',
  'git log',
  "git log --format='%h; $(x)' -- '中文 a.txt'",
  'git status && git log -3 2>&1 | head -5',
  'git status >/dev/null; git status\ngit status',
  'npm run build && npm test > out.txt',
])('%j is allowed', async (command) => {
  expect(await workspace({}, { allow }).asks('terminal', { command })).toBe(false);
});

test.each([
  'git status && touch x',
  'git status || touch x',
  'git status; touch x',
  'git status | tee x',
  'git status & touch x',
  'git status\ntouch x',
  'git status --short',
  'git statusx',
  'git logx',
  'git log $(touch x)',
  'git log "$(touch x)"',
  'git log `touch x`',
  'git log "`touch x`"',
  'git log <(touch x)',
  'git log $HOME',
  'git log > x',
  'git log >/dev/null2',
  'git log 2>&1x',
  "git log \\' ; touch x ; git log \\'",
  "git log #'\ntouch x\n#'",
  "git log 'open",
  '(git status)',
  'GIT_DIR=x git status',
  './git status',
  'make a',
  'npm run build',
])('%j needs approval', async (command) => {
  expect(await workspace({}, { allow }).asks('terminal', { command })).toBe(true);
});

test('with no allow-list, every command and change needs approval', async () => {
  const { asks } = workspace();
  expect([await asks('terminal', { command: 'ls' }), await asks('write', { path: 'a', content: '' })]).toEqual([
    true,
    true,
  ]);
});

test('a file rule is judged on where the path really leads, and allows no command', async () => {
  const { asks, path } = workspace({ 'src/a.ts': 'a', 'package.json': '{}' }, { allow: ['edit:src/**'] });
  symlinkSync('../package.json', path('src/link'));
  expect(await asks('edit', { path: './src/a.ts', old: 'a', new: 'b' })).toBe(false);
  expect(await asks('write', { path: 'src/deep/.new', content: '' })).toBe(false);
  expect(await asks('write', { path: 'src/../package.json', content: '' })).toBe(true);
  expect(await asks('write', { path: 'src/link', content: '' })).toBe(true);
  expect(await asks('terminal', { command: 'edit:src/**' })).toBe(true);
});

test.each([
  [{ sandox: false }, 'has no option "sandox"'],
  [{ sandbox: 'false' }, 'sandbox must be true or false'],
  [{ env: ['TOKEN=made-up'] }, 'env must be a list of names'],
  [{ env: { TOKEN: 'made-up' } }, 'env must be a list of names'],
])('the options %j are refused', (options, message) => {
  expect(() => workspace({}, options)).toThrow(message);
});
