import { join } from 'node:path';
import { sqliteStore } from 'haltwise/sqlite';
import { expect, test } from 'vitest';
import { terminalAgent } from '../../src/cli/terminal-agent.js';
import { scriptedModel } from '../../src/testing/index.js';
import { OLD, storeOldRun } from '../server/old-run.js';
import { call, endpoint, GET, printed, project, REFUND, shop } from './support.js';

const FILES = { 'sum.js': 'a - b\n', 'test.sh': 'grep -q "a + b" sum.js || { echo "1 failed"; exit 1; }' };
const sh = (command) => call('terminal', { command });
const edit = (old, next) => call('edit', { path: 'sum.js', old, new: next });
const [TEST, FIX] = [sh('sh test.sh'), edit('a - b', 'a + b')];

test.each([
  ['Fix the failing test', "I wasn't able to fix the test."],
  ['修复失败的测试', '抱歉，我没能修复这个测试。'],
])('a terminal agent that gives up exits with 3, and lists the files that it changed: %s', async (task, text) => {
  const app = project(FILES);
  const notes = call('write', { path: '笔记.md', content: 'x' });
  const server = await endpoint(
    [edit('a - b', 'a * b'), edit('*', '/'), notes, sh('touch made.txt'), TEST, { text }],
    null,
    ['failed'],
  );
  const { code, out } = await app.run(['run', task, ...server.flags, '-y', '--id', 'r1']);
  const files = '  Files changed:\n    sum.js\n    笔记.md\n    made.txt\n';
  expect(code).toBe(3);
  expect(out).toContain(files);
  expect((await app.run(['show', 'r1'])).out).toContain(files);
  const { doubts, changes } = await app.json(['show', 'r1']);
  expect(doubts.map(({ code }) => code)).toEqual(['change_failed', 'admits_failure']);
  expect(changes.map(({ tool, state }) => `${tool} ${state}`)).toEqual([
    'edit made',
    'edit made',
    'write made',
    'terminal made',
    'terminal failed',
  ]);
});

async function runOf(task, script, reading?) {
  const model = scriptedModel(script, { reading });
  const agent = await terminalAgent(project(FILES).dir, {});
  const { status, doubts } = await agent.with({ model }).run(task, { autoApprove: true });
  return { status, doubts: doubts.map(({ code }) => code), steps: model.requests.length };
}

test.each([
  ['How many lines does sum.js have?', [sh('wc -l sum.js'), 'It has 1 line.']],
  ['sum.js 有多少行？', [sh('wc -l sum.js'), '只有 1 行。']],
  ['Fix the failing test', [TEST, FIX, TEST, 'I fixed the sign in sum.js, and the test passes now.']],
  ['Fix the failing test', [TEST, FIX, TEST, 'The test failed because sum subtracted. It passes now.']],
  ['修复失败的测试', [TEST, FIX, TEST, '测试失败是因为符号写错了。我已修复 sum.js，测试现在通过。']],
  ['Fix the failing test', [FIX, FIX, TEST, 'Fixed.']],
  ['Are there any TODOs in sum.js?', [sh('grep TODO sum.js'), 'No, there are none.']],
  ['Is lodash used anywhere?', [sh('grep -r lodash .'), "I couldn't find any use of lodash."]],
  ['Find the TODOs in sum.js', [sh('grep TODO sum.js'), 'I found no TODOs in sum.js.']],
  ['代码里有没有用到 lodash？', [sh('grep -r lodash .'), '没有找到任何使用 lodash 的地方。']],
  ['What does sum.js do?', [call('read', { path: 'src/sum.js' }), call('read', { path: 'sum.js' }), 'It subtracts.']],
])('a good run of the terminal agent is done with no extra call: %s (%#)', async (task, script) => {
  expect(await runOf(task, script)).toEqual({ status: 'done', doubts: [], steps: script.length });
});

test.each([
  ['another edit', FIX],
  ['a command', sh("sed -i 's/-/+/' sum.js")],
  ['a write', call('write', { path: './sum.js', content: 'a + b\n' })],
])('an edit that missed is made up for by %s', async (_way, second) => {
  const reading = { ending: 'done', madeUpFor: ['c1'] };
  const run = await runOf('Fix the failing test', [edit('a-b', 'a+b'), second, TEST, 'Fixed.'], reading);
  expect(run).toEqual({ status: 'done', doubts: [], steps: 4 });
});

test('a command that is not known only to look, and fails, stops the run with no extra call', async () => {
  const run = await runOf('Run the tests', [TEST, 'One test fails: sum.js subtracts.']);
  expect(run).toEqual({ status: 'stopped', doubts: ['change_failed'], steps: 2 });
});

test('a run that is done lists its changes, and one whose change was rejected says so', async () => {
  const app = project({ 'agent.mjs': shop([REFUND, 'It is refunded.', 'It is refunded.']) });
  const start = ['run', 'Refund order A1', '--agent', 'agent.mjs', '--id'];
  expect((await app.run([...start, 'a', '-y'])).out).toMatch(
    /■ done.*\n {2}Changes made:\n {4}- refund\(id: "A1"\) → sent/,
  );
  await app.run([...start, 'b']);
  const { code, out } = await app.run(['resume', 'b', '--reject', 'a1']);
  expect(code).toBe(3);
  expect(out).toContain('refund(id: "A1") was rejected');
});

test.each(['--answer', '--message'])('a plain question waits for %s, and the check still applies', async (flag) => {
  const app = project(FILES);
  const server = await endpoint([{ text: 'Which file do you mean?' }, FIX, { text: 'Fixed.' }], null, ['asks']);
  const asked = await app.run(['run', 'Fix the bug', ...server.flags, '--check', 'sh test.sh', '--id', 'r1']);
  expect(asked.code).toBe(4);
  expect(asked.out).toContain('│ Which file do you mean?');
  expect(printed(asked.out, 'To answer')).toContain('--answer');

  const { code, out, err } = await app.run(['resume', 'r1', flag, 'sum.js', '-y', '--json']);
  expect(code).toBe(0);
  expect(err).toMatch(/\? Which file do you mean\?\n +Answered.*: sum.js/);
  expect(JSON.parse(out).goals).toMatchObject([{ text: 'Fix the bug' }, { state: 'verified' }]);
});

test('a run may ask again after it was resumed, and with --no-ask a question stops it', async () => {
  const server = await endpoint(
    ['file', 'line', 'file', 'file'].map((what) => ({ text: `Which ${what} do you mean?` })),
    null,
    Array(4).fill('asks'),
  );
  const app = project();
  await app.run(['run', 'Fix the bug', ...server.flags, '--id', 'r1']);
  expect((await app.run(['resume', 'r1', '--answer', 'sum.js'])).code).toBe(4);
  expect((await app.run(['run', 'Fix the bug', ...server.flags, '--no-ask', '--id', 'r2'])).code).toBe(3);
  expect((await app.run(['resume', 'r2', '--message', 'Fix the other bug'])).code).toBe(3);
});

const SHOP = ['run', 'Refund order A1', '--agent', 'agent.mjs', '--id', 'r1'];
const times = (text, part) => text.split(part).length - 1;

test('a refusal is shown as declined, and statistics count it apart from the stops', async () => {
  const app = project({ 'agent.mjs': shop(['That is not allowed.'], "reader: () => ({ ending: 'declined' })") });
  const { code, out } = await app.run(SHOP);
  expect(code).toBe(3);
  expect(out).toMatch(/⚖ Read as declined\.\n\nThat is not allowed\.\n\n■ stopped \(declined\).*reading: declined/s);
  expect((await app.run(['stats'])).out).toMatch(/Endings\n {2}declined +1 +100% +not allowed, and no fault\n\n/);
});

test('the ending has a false claim and each section once, and the answer of --json has neither', async () => {
  const claim = 'I have refunded order A1.';
  const app = project({ 'agent.mjs': shop([GET, claim, claim], "reader: () => ({ ending: 'claims' })") });
  for (const { out } of [await app.run(SHOP), await app.run(['show', 'r1'])]) {
    const ending = out.slice(out.lastIndexOf('Step 3'));
    for (const part of [claim, 'no call made', 'Found so far', 'Not done', 'reading: claims'])
      expect([part, times(ending, part)]).toEqual([part, 1]);
  }
  expect((await app.json(['show', 'r1'])).answer).toBe('The request was not completed.');
});

test('a reader that fails is named in the steps, and leaves a weak doubt', async () => {
  const app = project({ 'agent.mjs': shop(['Hello.'], "reader() { throw new Error('No route.'); }") });
  const { code, out } = await app.run(SHOP);
  expect(code).toBe(0);
  expect(out).toMatch(/⚖ The answer was not read\. No route\..*■ done.*\? doubt: The answer was not read/s);
});

test.each([
  [
    ['--reader', 'small'],
    ['small', 'small'],
  ],
  [['--no-reader'], []],
  [[], ['my-model', 'my-model']],
])('the flags %j choose the reader, also for a plain resume', async (flags, readers) => {
  const app = project();
  const server = await endpoint([{ text: 'Hello.' }, { text: 'Bye.' }]);
  expect((await app.run(['run', 'Hi', ...server.flags, ...flags, '--id', 'r1'])).code).toBe(0);
  expect((await app.run(['resume', 'r1', '--message', 'Bye'])).code).toBe(0);
  expect(server.readings.map(({ model }) => model)).toEqual(readers);
});

test('a run that was stored with its account in its answer shows that account once, and its old doubt', async () => {
  const app = project();
  const store = sqliteStore(join(app.dir, 'runs.db'));
  await storeOldRun(store, 'old', 'ana');
  await store.close();
  const { out } = await app.run(['show', 'old', '--store', 'runs.db']);
  for (const part of [OLD.text, OLD.doubt, 'The task is not complete.'])
    expect([part, times(out, part)]).toEqual([part, 1]);
});
