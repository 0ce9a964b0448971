import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { workspace } from './support.js';

const SECRET = 'TOKEN=hunter2\n';

test.each([
  ...['.env', '.ENV', '.env.local', 'api/.env.production', 'prod.env', '.envrc', '.npmrc', '.aws/credentials'],
  ...['keys/id_ed25519', 'tls/server.key', 'config/secrets.yml', 'prod.tfvars', 'service-account.json'],
])('reading or searching %s needs approval', async (path) => {
  const { asks } = workspace({ [path]: SECRET });
  expect([await asks('read', { path }), await asks('search', { path, pattern: '.' })]).toEqual([true, true]);
});

test.each(['.env.example', 'sample.env', 'src/env.ts', 'id_rsa.pub', 'src/secrets.ts', '.env/lib/site.py'])(
  'reading %s needs no approval',
  async (path) => {
    expect(await workspace({ [path]: 'x' }).asks('read', { path })).toBe(false);
  },
);

test('nobody is asked about a folder or a missing file, and a link counts by both its names', async () => {
  const { asks, path } = workspace({ '.env/pyvenv.cfg': '', 'a/.env': SECRET, values: SECRET });
  symlinkSync('a/.env', path('notes.txt'));
  symlinkSync('values', path('.env.local'));
  const paths = ['.env', 'gone.env', 'notes.txt', '.env.local'];
  expect(await Promise.all(paths.map((path) => asks('read', { path })))).toEqual([false, false, true, true]);
});

test('a folder search leaves secrets out, and says the same whether they match or not', async () => {
  const { run } = workspace({ '.env': SECRET, '.env.example': 'TOKEN=\n' });
  const note = '[Skipped .env, which may hold secrets; give one as path to ask for approval.]';
  expect(await run('search', { pattern: 'TOKEN' })).toBe(`.env.example\n1: TOKEN=\n${note}`);
  for (const pattern of ['hunter', 'absent']) {
    expect(await run('search', { pattern, glob: '.env' })).toBe(`No matches.\n${note}`);
  }
});

test('a read entry allows just its files, and an edit entry allows no reading', async () => {
  const { asks, run } = workspace({ '.env': SECRET, '.npmrc': SECRET }, { allow: ['read:.env', 'edit:.npmrc'] });
  expect([await asks('read', { path: '.env' }), await asks('read', { path: '.npmrc' })]).toEqual([false, true]);
  expect(await asks('write', { path: '.env', content: '' })).toBe(true);
  expect(await run('search', { pattern: 'TOKEN' })).toMatch(/^\.env\n1: TOKEN=hunter2\n\[Skipped \.npmrc,/);
});

test('an edit that misses does not quote a secret', async () => {
  await expect(
    workspace({ '.env': SECRET }).asks('edit', { path: '.env', old: 'TOKEN =', new: 'x' }),
  ).rejects.toMatchObject({
    code: 'NO_MATCH',
    hint: 'Read the file and copy the text exactly.',
  });
});

test('the model sees a secret only after approval, also in a batch of reads', async () => {
  const { tools } = workspace({ '.env': SECRET, 'a.txt': 'a' });
  const calls = ['a.txt', '.env'].map((path) => ({ tool: 'read', args: { path } }));
  const model = scriptedModel([{ calls }, 'The token is set.']);
  const agent = createAgent({ model, tools });
  const { runId, pending } = await agent.run('Is the token set?');
  expect(pending).toMatchObject([{ tool: 'read', impact: expect.stringContaining('".env" may hold secrets') }]);
  expect(JSON.stringify(await agent.store.read(runId))).not.toContain('hunter2');
  expect((await agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] })).status).toBe('done');
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain('hunter2');
});

test("no entry allows a change to git's hooks, wherever they are", async () => {
  const { asks, cwd } = workspace({}, { allow: ['edit:**'] });
  execFileSync('git', ['init', '-q', '--template='], { cwd });
  execFileSync('git', ['config', 'core.hooksPath', '.githooks'], { cwd });
  expect(await asks('write', { path: '.githooks/pre-commit', content: 'x' })).toBe(true);
  expect(await asks('write', { path: 'src/a.ts', content: 'x' })).toBe(false);
});
