import { join } from 'node:path';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { GET, printed, project, REFUND, ROOT, shop } from './support.js';

async function withRuns() {
  const app = project({ 'done.mjs': shop([GET, 'Expired.']), 'waits.mjs': shop([REFUND, 'Sent.']) });
  await app.run(['run', '退款为什么失败', '--agent', 'done.mjs', '--id', 'r1', '--owner', '张三']);
  await app.run(['run', 'Refund it', '--agent', 'waits.mjs', '--id', 'r2', '--owner', 'bob']);
  const ids = async (...flags) => (await app.json(['runs', ...flags])).map(({ runId }) => runId);
  return { ...app, ids };
}

test('commands that only read create nothing', async () => {
  const app = project();
  expect(await app.run(['runs'])).toMatchObject({ code: 0, out: expect.stringContaining('There are no runs') });
  expect(await app.json(['runs', '--store', 'none.db'])).toEqual([]);
  expect(await app.run(['export'])).toMatchObject({ code: 0, out: '' });
  expect(await app.json(['delete', '--older-than', '1d'])).toEqual({ deleted: 0 });
  expect(app.list()).toEqual([]);
});

test('runs lists the newest first, filtered, with Chinese in line', async () => {
  const app = await withRuns();
  const [titles, second, first] = (await app.run(['runs'])).out.split('\n');
  const start = (line, text) => stringWidth(line.slice(0, line.indexOf(text)));
  expect([start(second, 'Refund it'), start(first, '退款')]).toEqual(Array(2).fill(start(titles, 'TASK')));
  expect(await app.ids('--status', 'waiting')).toEqual(['r2']);
  expect(await app.ids('--owner', '张三')).toEqual(['r1']);
  expect(await app.ids('--limit', '1')).toEqual(['r2']);
  expect(await app.ids('--name', 'other')).toEqual([]);
});

test('show gives the steps, the account and the command that goes on', async () => {
  const app = await withRuns();
  expect((await app.run(['show', 'r1'])).out).toMatch(/> 退款为什么失败[\s\S]*→ get_order[\s\S]*Expired\.\n\n■ done/);
  expect(await app.json(['show', 'r2'])).toMatchObject({ status: 'waiting', pending: [{ id: 'a1' }] });
  expect((await app.paste(printed((await app.run(['show', 'r2'])).out, 'To approve'))).code).toBe(0);
});

test('export and import move runs whole, also through a file that Windows saved', async () => {
  const app = await withRuns();
  const { out } = await app.run(['export']);
  app.write('runs.jsonl', Buffer.from(`\ufeff${out.replaceAll('\n', '\r\n')}`, 'utf16le'));
  expect((await app.run(['import', 'runs.jsonl', '--store', 'b.db'])).out).toBe('Imported 2 runs.\n');
  expect(await app.json(['import', '--store', 'b.db'], { input: out })).toEqual({ imported: 0, skipped: 2 });
  expect((await app.run(['export', '--store', 'b.db'])).out).toBe(out);
  expect((await app.run(['export', 'r2'])).out).toBe((await app.run(['export', '--owner', 'bob'])).out);
  expect((await app.run(['resume', 'r2', '--approve', 'a1', '--agent', 'waits.mjs', '--store', 'b.db'])).code).toBe(0);
});

test('delete goes by id, owner or age, and one unknown id deletes nothing', async () => {
  const app = await withRuns();
  expect((await app.run(['delete', 'r1', 'r9'])).code).toBe(2);
  expect(await app.json(['delete', '--older-than', '1d'])).toEqual({ deleted: 0 });
  expect(await app.json(['delete', '--owner', 'bob', '--older-than', '1ms'])).toEqual({ deleted: 1 });
  expect(await app.ids()).toEqual(['r1']);
  expect((await app.run(['delete', 'r1'])).out).toBe('Deleted 1 run.\n');
  expect(app.list('.haltwise/flags')).toEqual([]);
});

test('audit reads files, and an export from stdin', async () => {
  const app = await withRuns();
  expect(await app.json(['audit', join(ROOT, 'test/fixtures/audit/openai.json')])).toHaveProperty('findings');
  const input = (await app.run(['export', 'r1'])).out;
  expect(await app.json(['audit'], { input })).toMatchObject({ id: 'r1', toolCalls: 1, stopAt: null });
});
