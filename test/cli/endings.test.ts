import { expect, test } from 'vitest';
import { terminalAgent } from '../../src/cli/terminal-agent.js';
import { scriptedModel } from '../../src/testing/index.js';
import { call, endpoint, printed, project, REFUND, shop } from './support.js';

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
  const server = await endpoint([edit('a - b', 'a * b'), edit('*', '/'), notes, TEST, { text }, { text }]);
  const { code, out } = await app.run(['run', task, ...server.flags, '-y', '--id', 'r1']);
  const files = '  Files changed:\n    sum.js\n    笔记.md\n  1 command ran.';
  expect(code).toBe(3);
  expect(out).toContain(files);
  expect((await app.run(['show', 'r1'])).out).toContain(files);
  const { doubts, changes } = await app.json(['show', 'r1']);
  expect(doubts.map(({ code }) => code)).toEqual(['call_failed', 'admits_failure']);
  expect(changes.map(({ tool, state }) => `${tool} ${state}`)).toEqual([
    'edit made',
    'edit made',
    'write made',
    'terminal made',
  ]);
});

async function runOf(task, script) {
  const model = scriptedModel(script);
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
  ['Fix the failing test', [edit('a-b', 'a+b'), FIX, TEST, 'Fixed.']],
  ['Fix the failing test', [edit('a-b', 'a+b'), sh("sed -i 's/-/+/' sum.js"), TEST, 'Fixed.']],
  [
    'Fix the failing test',
    [edit('a-b', 'a+b'), call('write', { path: './sum.js', content: 'a + b\n' }), TEST, 'Fixed.'],
  ],
  ['Fix the failing test', [FIX, FIX, TEST, 'Fixed.']],
  ['Are there any TODOs in sum.js?', [sh('grep TODO sum.js'), 'No, there are none.']],
  ['Is lodash used anywhere?', [sh('grep -r lodash .'), "I couldn't find any use of lodash."]],
  ['Find the TODOs in sum.js', [sh('grep TODO sum.js'), 'I found no TODOs in sum.js.']],
  ['代码里有没有用到 lodash？', [sh('grep -r lodash .'), '没有找到任何使用 lodash 的地方。']],
  ['Run the tests', [TEST, 'One test fails: sum.js subtracts.']],
  ['Why does the test fail?', [TEST, call('read', { path: 'sum.js' }), 'It fails because sum.js subtracts.']],
  ['What does sum.js do?', [call('read', { path: 'src/sum.js' }), call('read', { path: 'sum.js' }), 'It subtracts.']],
])('a good run of the terminal agent is done with no extra call: %s (%#)', async (task, script) => {
  expect(await runOf(task, script)).toEqual({ status: 'done', doubts: [], steps: script.length });
});

test('a run that is done lists its changes, and one whose change was rejected says so', async () => {
  const app = project({ 'agent.mjs': shop([REFUND, 'It is refunded.', 'It is refunded.']) });
  const start = ['run', 'Refund order A1', '--agent', 'agent.mjs', '--id'];
  expect((await app.run([...start, 'a', '-y'])).out).toMatch(/■ done.*\n.*\n {2}✓ made: refund\(id: "A1"\)/);
  await app.run([...start, 'b']);
  const { code, out } = await app.run(['resume', 'b', '--reject', 'a1']);
  expect(code).toBe(3);
  expect(out).toContain('refund(id: "A1") was rejected');
});

test.each(['--answer', '--message'])('a plain question waits for %s, and the check still applies', async (flag) => {
  const app = project(FILES);
  const server = await endpoint([{ text: 'Which file do you mean?' }, FIX, { text: 'Fixed.' }]);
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
  );
  const app = project();
  await app.run(['run', 'Fix the bug', ...server.flags, '--id', 'r1']);
  expect((await app.run(['resume', 'r1', '--answer', 'sum.js'])).code).toBe(4);
  expect((await app.run(['run', 'Fix the bug', ...server.flags, '--no-ask', '--id', 'r2'])).code).toBe(3);
  expect((await app.run(['resume', 'r2', '--message', 'Fix the other bug'])).code).toBe(3);
});
