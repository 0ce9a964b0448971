import { execFileSync } from 'node:child_process';
import { linkSync, lstatSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { workspaceTools } from 'haltwise/tools';
import { expect, test } from 'vitest';
import { replaceFile, withFile } from '../../src/tools/files.js';
import { locate } from '../../src/tools/paths.js';
import { callInfo, failure, workspace } from './support.js';

async function expectRefused({ run, asks }, path, code) {
  const [write, edit] = [
    { path, content: 'x' },
    { path, old: 'secret', new: 'x' },
  ];
  await expect(run('read', { path })).rejects.toMatchObject(failure(code));
  await expect(run('search', { path, pattern: 'secret' })).rejects.toMatchObject(failure(code));
  await expect(run('write', write)).rejects.toMatchObject(failure(code));
  await expect(run('edit', edit)).rejects.toMatchObject(failure(code));
  await expect(asks('write', write)).rejects.toMatchObject(failure(code));
}

test.each([
  '../outside/secret.txt',
  '../project-2/new.txt',
  'to-file',
  'to-folder/secret.txt',
  'to-folder/a/new.txt',
  'dangling',
  'dangling/new.txt',
  'chain',
])('%s leads outside, and every file tool refuses it', async (name) => {
  const space = workspace();
  symlinkSync('../outside/secret.txt', space.path('to-file'));
  symlinkSync(space.outside, space.path('to-folder'));
  symlinkSync('../outside/new', space.path('dangling'));
  symlinkSync('dangling', space.path('chain'));
  await expectRefused(space, name, 'OUTSIDE_FOLDER');
  expect(readdirSync(space.outside)).toEqual(['secret.txt']);
  expect(await space.run('search', { pattern: 'secret' })).toBe('No matches.');
});

test('absolute paths, odd names and links are fine inside the folder', async () => {
  const { run, path, text, outside } = workspace({ 'real.txt': 'old', '..notes': 'dots' });
  symlinkSync('real.txt', path('link'));
  symlinkSync('later.txt', path('dangling'));
  await run('edit', { path: path('link'), old: 'old', new: 'new' });
  await run('write', { path: 'dangling', content: 'made' });
  expect([text('real.txt'), text('later.txt'), lstatSync(path('link')).isSymbolicLink()]).toEqual([
    'new',
    'made',
    true,
  ]);

  symlinkSync(path('.'), join(outside, 'alias'));
  const { read } = workspaceTools({ cwd: join(outside, 'alias') });
  expect(await read.run({ path: join(outside, 'alias/..notes') }, callInfo())).toBe('dots');
});

test('a link made after approval, or even after the path was checked, is not followed out', async () => {
  const { cwd, asks, run, path, outside } = workspace({ 'sub/secret.txt': 'mine' });
  const args = { path: 'sub/deep/new.txt', content: 'x' };
  expect(await asks('write', args)).toBe(true);
  const [existing, fresh] = [await locate(cwd, 'sub/secret.txt', 'read'), await locate(cwd, args.path, 'change')];
  renameSync(path('sub'), path('moved'));
  symlinkSync(outside, path('sub'));

  await expect(run('write', args)).rejects.toMatchObject(failure('OUTSIDE_FOLDER'));
  await expect(withFile(existing, (file) => file.readFile())).rejects.toMatchObject(failure('PATH_CHANGED'));
  await expect(replaceFile(fresh, Buffer.from('x'), undefined)).rejects.toMatchObject(failure('PATH_CHANGED'));
  expect(readdirSync(outside)).toEqual(['secret.txt']);
});

test('a write through a hard link leaves the file outside as it was', async () => {
  const { run, path, text } = workspace();
  linkSync(path('../outside/secret.txt'), path('hard'));
  expect(await run('write', { path: 'hard', content: 'x' })).toContain('other hard links keep the old text');
  expect(text('../outside/secret.txt')).toBe('the secret');
});

test('a pipe, a loop of links and a NUL fail instead of hanging', async () => {
  const space = workspace();
  execFileSync('mkfifo', [space.path('pipe')]);
  symlinkSync('loop', space.path('loop'));
  await expectRefused(space, 'pipe', 'NOT_A_FILE');
  await expectRefused(space, 'loop', 'BAD_PATH');
  await expectRefused(space, 'a\0b', 'BAD_PATH');
  expect(await space.run('search', { pattern: 'x' })).toBe('No matches.');
});

test('the run store cannot be read, changed, listed or searched', async () => {
  const space = workspace({ '.haltwise/runs.db': 'secret', 'a.txt': '' });
  symlinkSync('.haltwise', space.path('alias'));
  for (const path of ['.haltwise/runs.db', '.HALTWISE/new', 'alias/runs.db'])
    await expectRefused(space, path, 'PROTECTED');
  expect(await space.run('read', { path: '.' })).toBe('a.txt\nalias');
  for (const glob of [undefined, '.haltwise/**', '{.haltwise,*.db}']) {
    expect(await space.run('search', { pattern: 'secret', glob })).toBe('No matches.');
  }
});

test("git's own files can be read but not changed", async () => {
  const { run } = workspace({ '.git/HEAD': 'ref: main' });
  expect(await run('read', { path: '.git/HEAD' })).toBe('ref: main');
  await expect(run('write', { path: '.git/hooks/pre-commit', content: 'x' })).rejects.toMatchObject(
    failure('PROTECTED'),
  );
  expect(await run('write', { path: '.gitignore', content: 'x' })).toBe('Created .gitignore (1 line).');
});
