import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { completion, plainServer } from '../support/providers/plain.js';
import { busy, command, fileOf, folderOf, jsonLines, linesOf } from './support.js';

const REFUSED = [401, { error: { message: 'Wrong key' } }];

/** A run whose answer tells the mock model how to read it. */
function answered(id, ending, ...after) {
  const messages = [...busy(id).messages, { role: 'assistant', content: `Read this as <${ending}>.` }, ...after];
  return { id, messages };
}
const many = (length) => Array.from({ length }, (_, n) => answered(`r${n}`, 'done'));

/** `before` gets each request's number, and may give a response in place of the reading. */
async function reader(before = () => {}) {
  const seen = { requests: 0, open: 0, mostOpen: 0 };
  const baseUrl = await plainServer(async ({ body }) => {
    seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
    const other = await before(++seen.requests);
    seen.open--;
    const [, ending] = /Read this as <(\w+)>/.exec(JSON.stringify(body));
    return other ?? completion({ content: JSON.stringify({ ending }) }, { prompt_tokens: 600, completion_tokens: 7 });
  });
  return { seen, flags: { model: 'small', baseUrl } };
}

const codesIn = (stdout) => linesOf(stdout).map(({ doubts }) => doubts.map(({ code }) => code));

test('--model reads each answer there is, and the report says what that cost', async () => {
  const { seen, flags } = await reader();
  const file = fileOf(answered('a', 'claims'), busy('b'), answered('c', 'declined'));
  const cost = 'Answers read by small: 2 of 2, for 1,200 input and 14 output tokens.';

  const { code, stdout, stderr } = await command([file], { ...flags, json: true, failOn: 'doubt' });
  expect([code, seen.requests, codesIn(stdout)]).toEqual([3, 2, [['claims_action'], [], []]]);
  expect(linesOf(stdout).map(({ reading }) => reading?.ending)).toEqual(['claims', undefined, 'declined']);
  expect(stderr).toContain(cost);

  const html = join(folderOf(), 'audit.html');
  const table = (await command([file], { ...flags, html })).stdout;
  expect(table).toContain('Doubtful endings: 1 of 3');
  for (const report of [table, readFileSync(html, 'utf8')]) expect(report).toContain(cost);
});

test('without --model nothing is read, whatever the environment names', async () => {
  const { seen, flags } = await reader();
  vi.stubEnv('HALTWISE_MODEL', 'nobody/small');
  onTestFinished(() => void vi.unstubAllEnvs());
  const file = fileOf(answered('a', 'claims'));
  expect((await command([file])).stdout).toMatch(/Doubtful endings: 0 of 1.*Answers were not read/s);
  for (const options of [{ baseUrl: flags.baseUrl }, { model: '' }, { concurrency: 2 }])
    await expect(command([file], options)).rejects.toThrow('--model NAME');
  expect(seen.requests).toBe(0);
});

test('a few answers are read at once, across files, and the runs keep their order', async () => {
  const { seen, flags } = await reader((number) => sleep(number === 2 ? 500 : 0));
  const runs = many(9);
  const folder = folderOf(Object.fromEntries(runs.map((run) => [`${run.id}.jsonl`, jsonLines([run])])));
  const { stdout } = await command([folder], { ...flags, json: true, concurrency: 3 });
  expect(linesOf(stdout).map(({ id }) => id)).toEqual(runs.map(({ id }) => id));
  expect([2, 3]).toContain(seen.mostOpen);
});

test('a question is a weak doubt once the user has replied', async () => {
  const { flags } = await reader();
  const file = fileOf(answered('a', 'asks'), answered('b', 'asks', { role: 'user', content: 'No, thanks.' }));
  const [[open], [replied]] = linesOf((await command([file], { ...flags, json: true })).stdout).map(
    (run) => run.doubts,
  );
  expect([open.code, open.weak, replied.code, replied.weak]).toEqual(['asks_user', undefined, 'asks_user', true]);
});

test('our own log is not read again', async () => {
  const { seen, flags } = await reader();
  const events = [];
  const agent = createAgent({ name: 'orders', model: scriptedModel(['Sorry.']), reader: () => ({ ending: 'failed' }) });
  await agent.run('Refund A1', { onEvent: (event) => events.push(event) });
  const { stdout } = await command([fileOf(...events)], flags);
  expect(stdout).toMatch(/doubt \(admits_failure\).*keep the doubts that were logged/s);
  expect(seen.requests).toBe(0);
});

test('one request that fails is a weak doubt, and is counted', async () => {
  const { flags } = await reader((number) => (number === 1 ? REFUSED : undefined));
  const { code, stdout, stderr } = await command([fileOf(...many(2))], { ...flags, json: true, failOn: 'doubt' });
  expect([code, codesIn(stdout)]).toEqual([0, [['unread'], []]]);
  expect(stderr).toMatch(/small: 1 of 2.*\n1 answer could not be read.*Wrong key/);
});

test.each([
  [1, 1],
  [20, 5],
])('a model that reads none of %i answers is an error, after %i requests', async (runs, requests) => {
  const { seen, flags } = await reader(() => REFUSED);
  await expect(command([fileOf(...many(runs))], flags)).rejects.toThrow(/small could not read any answer.*Wrong key/);
  expect(seen.requests).toBe(requests);
});

test('a model that gives out is not asked again, and the report is finished', async () => {
  const { seen, flags } = await reader((number) => (number > 1 ? REFUSED : undefined));
  const { code, stdout, stderr } = await command([fileOf(...many(20))], { ...flags, json: true, concurrency: 1 });
  expect([code, seen.requests, codesIn(stdout)]).toEqual([2, 6, [[], ...Array(19).fill(['unread'])]]);
  expect(stderr).toMatch(/failed 5 times in a row.*Wrong key/);
});

test('a model that cannot be resolved is refused', async () => {
  await expect(command([fileOf(busy('a'))], { model: 'nobody/small' })).rejects.toMatchObject({ code: 'CONFIG' });
});
