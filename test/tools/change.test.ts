import { chmodSync, closeSync, openSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { applyPatch } from 'diff';
import { expect, test } from 'vitest';
import { failure, workspace } from './support.js';

test('write makes the folders that it needs', async () => {
  const { run, text } = workspace();
  expect(await run('write', { path: 'a/b/c.txt', content: 'one\ntwo\n' })).toBe('Created a/b/c.txt (2 lines).');
  expect(text('a/b/c.txt')).toBe('one\ntwo\n');
});

test('a change swaps the whole file at once, keeps its mode and leaves nothing behind', async () => {
  const { run, path, cwd, text } = workspace({ 'run.sh': 'echo old\n' });
  chmodSync(path('run.sh'), 0o751);
  const reader = openSync(path('run.sh'), 'r');
  expect(await run('edit', { path: 'run.sh', old: 'old', new: '$& $1' })).toBe('Edited run.sh at line 1.');
  expect(readFileSync(reader, 'utf8')).toBe('echo old\n');
  closeSync(reader);
  expect([text('run.sh'), statSync(path('run.sh')).mode & 0o777]).toEqual(['echo $& $1\n', 0o751]);
  expect(readdirSync(cwd)).toEqual(['run.sh']);
});

test.skipIf(process.getuid?.() === 0)('a read-only file is not replaced (not checked as root)', async () => {
  const { run, path } = workspace({ 'a.txt': 'old' });
  chmodSync(path('a.txt'), 0o444);
  await expect(run('write', { path: 'a.txt', content: 'x' })).rejects.toMatchObject(failure('NO_PERMISSION'));
});

test('edits of one file at the same time all land', async () => {
  const { run, text } = workspace({ 'a.txt': 'a b c' });
  await Promise.all(['a', 'b', 'c'].map((old) => run('edit', { path: 'a.txt', old, new: old.toUpperCase() })));
  expect(text('a.txt')).toBe('A B C');
});

test.each([
  ['replaces', { old: 'return 1;', new: 'return 2;' }],
  ['only adds', { old: 'function f() {', new: 'function f() {\n  log();' }],
])('a retried edit that %s text is told that the new text is already there', async (_kind, edit) => {
  const { run, asks, text } = workspace({ 'f.js': '// f\nfunction f() {\n  return 1;\n}\n' });
  const args = { path: 'f.js', ...edit };
  await run('edit', args);
  const once = text('f.js');
  await expect(asks('edit', args)).rejects.toMatchObject(failure('ALREADY_APPLIED', 'new text is already there'));
  await expect(run('edit', args)).rejects.toMatchObject(failure('ALREADY_APPLIED'));
  expect(text('f.js')).toBe(once);
});

test('a retried write is told so, and a chance match is not taken for an edit that landed', async () => {
  const { run } = workspace({ 'a.txt': '{}\n{}\n' });
  await expect(run('write', { path: 'a.txt', content: '{}\n{}\n' })).rejects.toMatchObject(failure('ALREADY_APPLIED'));
  await expect(run('edit', { path: 'a.txt', old: 'gone', new: '}' })).rejects.toMatchObject(failure('NO_MATCH'));
});

test('an edit that cannot work fails before anyone is asked, and says why', async () => {
  const { asks } = workspace({ 'a.py': 'x = 1\nif x:\n\tgo()\nx = 1\n' });
  const edit = (old, path = 'a.py') => asks('edit', { path, old, new: 'y = 2' });
  await expect(edit('x = 1')).rejects.toMatchObject(failure('AMBIGUOUS', 'lines 1, 4'));
  await expect(edit('y = 2')).rejects.toMatchObject(failure('NO_CHANGE'));
  await expect(edit('x', 'b.py')).rejects.toMatchObject(failure('NOT_FOUND'));
  await expect(edit('if x:\n    go()')).rejects.toMatchObject({
    code: 'NO_MATCH',
    hint: 'Copy it exactly. From line 2 the file has:\nif x:\n\tgo()',
  });
});

test('the impact is a diff, which changes nothing and follows the file', async () => {
  const { impact, put, text } = workspace({ 'a.txt': 'one\r\ntwo\r\n' });
  const args = { path: 'a.txt', old: 'two', new: '2' };
  expect(await impact('edit', args)).toBe('--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2');
  expect(text('a.txt')).toBe('one\r\ntwo\r\n');
  put('a.txt', 'uno\ntwo\n');
  expect(await impact('edit', args)).toContain(' uno');
  expect(await impact('write', { path: '新.txt', content: 'new\n' })).toBe(
    '--- /dev/null\n+++ b/新.txt\n@@ -0,0 +1,1 @@\n+new',
  );
});

test('a rewrite too large to compare is still a true diff', async () => {
  const [before, after] = ['a', 'b'].map((mark) => Array.from({ length: 3000 }, (_, n) => `${mark}${n}\n`).join(''));
  const diff = await workspace({ 'a.txt': before }).impact('write', { path: 'a.txt', content: after });
  expect(applyPatch(before, diff)).toBe(after);
});

test('an impact cannot redraw the terminal that shows it', async () => {
  const { impact } = workspace();
  expect(await impact('write', { path: 'a', content: 'x\x1b[2K\u202ey\n' })).toContain('+x\\u001b[2K\\u202ey');
  expect(await impact('terminal', { command: 'rm\u00a0a\u{e0041}\u3000' })).toContain('rm\\u00a0a\\u{e0041}\u3000');
  expect(await impact('terminal', { command: 'touch a #\rls' })).toContain('touch a #\\u000dls');
});

test('a change that is aborted before it starts changes nothing', async () => {
  const { run, text } = workspace({ 'a.txt': 'old' });
  await expect(run('write', { path: 'a.txt', content: 'x' }, AbortSignal.abort())).rejects.toMatchObject(
    failure('ABORTED'),
  );
  expect(text('a.txt')).toBe('old');
});
