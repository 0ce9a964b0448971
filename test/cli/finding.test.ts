import { join } from 'node:path';
import { sqliteStore } from 'haltwise/sqlite';
import { expect, test } from 'vitest';
import { busyWeek } from '../stores/desk.js';
import { project } from './support.js';

async function week() {
  const { dir, run } = project();
  const store = sqliteStore(join(dir, 'runs.db'));
  await busyWeek(store);
  await store.close();
  return (...args: string[]) => run([...args, '--store', 'runs.db'], { env: { TZ: 'UTC' } });
}

test('a run that stopped is found and shown by turn after the user has said thanks', async () => {
  const haltwise = await week();
  const [listed, shown, cut] = await Promise.all([
    haltwise('runs', '--search', 'a-10293', '--status', 'stopped', '--since', '2025-03-01', '--agent', 'desk'),
    haltwise('show', 'looped'),
    haltwise('show', 'dropped'),
  ]);
  expect(listed.out).toMatch(
    /^ID.*\nlooped +2 turns .*\n└ turn 1 +stopped \(repeat\).*\n└ turn 2 +done .*ok thanks\n$/,
  );
  expect(shown.out).toMatch(/Turn 1 of 2.*■ stopped \(repeat\)[^\n]*\$.*Turn 2 of 2.*■ done.*Total of 2 turns: /s);
  expect(cut.out).toMatch(/CANCELLED.*■ stopped \(superseded\).*before this turn had ended.*Turn 2 of 2/s);
});

test('stats counts turns, as text and as JSON, and names a bad flag', async () => {
  const haltwise = await week();
  const [text, json, bad] = await Promise.all([
    haltwise('stats'),
    haltwise('stats', '--agent', 'other', '--json'),
    haltwise('stats', '--since', 'lately'),
  ]);
  expect(text.out).toMatch(/^9 turns.*stopped +3 +33%.*track +1 failed call in 1 turn.*median 1\.5m.*2025-03-05 +4/s);
  expect(JSON.parse(json.out)).toMatchObject({ turns: 1, byStatus: { done: 1 }, byReason: { complete: 1 } });
  expect(bad).toMatchObject({ code: 2, err: expect.stringContaining('--since must be') });
});

test('runs says where to find the codes of reasons', async () => {
  const { out, err } = await (await week())('runs', '--status', 'stopped', '--reason', 'loop');
  expect(out).toMatch(/no such runs/);
  expect(err).toMatch(/run haltwise stats/);
});
