import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { commandCheck } from 'haltwise/tools';
import { expect, test } from 'vitest';
import { workspace } from './support.js';

const calling = (tool, args) => ({ calls: [{ tool, args }] });
const fix = calling('edit', { path: 'a.txt', old: 'teh', new: 'the' });
const approve = (agent, { runId, pending }) =>
  agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] });

test('an edit waits with its diff, asks again if the file has changed, and a check verifies it', async () => {
  const { tools, cwd, put, text } = workspace({ 'a.txt': 'teh end\n' });
  const checks = { fixed: commandCheck('grep -q "the end" a.txt', { cwd }) };
  const agent = createAgent({ model: scriptedModel([fix, 'Fixed.']), tools, checks });
  const first = await agent.run('Fix the typo', { goals: [{ text: 'No typo', check: 'fixed' }] });
  expect(first.pending[0].impact).toContain('-teh end\n+the end');

  put('a.txt', 'teh end, at last\n');
  const second = await approve(agent, first);
  expect([second.status, text('a.txt')]).toEqual(['waiting', 'teh end, at last\n']);
  expect(await approve(agent, second)).toMatchObject({
    status: 'done',
    goals: [{ state: 'verified' }],
    changes: [{ files: ['a.txt'] }],
  });
  expect(text('a.txt')).toBe('the end, at last\n');
});

test('an edit that has already landed is answered without asking anyone', async () => {
  const model = scriptedModel([fix, 'It was fixed already.']);
  const outcome = await createAgent({ model, tools: workspace({ 'a.txt': 'the end\n' }).tools }).run('Fix the typo');
  expect(outcome.status).toBe('done');
  expect(JSON.stringify(model.requests.at(-1))).toContain('new text is already there');
});

test('a failing command and one killed at its time-out are no changes made, and the terminal stays on offer', async () => {
  const { tools } = workspace({}, { allow: ['false', 'sleep *'], commandTimeout: '1s' });
  const model = scriptedModel([
    calling('terminal', { command: 'false' }),
    calling('terminal', { command: 'sleep 60' }),
    'Both ran.',
  ]);
  const outcome = await createAgent({ model, tools, limits: { failures: 1 } }).run('Try both');
  expect([outcome.status, outcome.changes.map(({ state }) => state)]).toEqual(['stopped', ['failed', 'unknown']]);
  expect(JSON.stringify(model.requests.at(-1))).toMatch(/Exit code 1.*Killed at its time-out/);
});

test('a search that finds nothing is no change, and does not stop the run', async () => {
  const model = scriptedModel([calling('terminal', { command: 'cat a.txt | grep TODO' }), 'There is none.']);
  const agent = createAgent({ model, tools: workspace({ 'a.txt': 'Error: fine\n' }).tools });
  const waiting = await agent.run('Is there a TODO?');
  expect(waiting.reason.code).toBe('approval');
  expect(await approve(agent, waiting)).toMatchObject({ status: 'done', changes: [], doubts: [] });
});

test.each([
  ['git status && ls -la | head', 'read'],
  ['grep -rn "a b" src 2>/dev/null', 'read'],
  ['cat a > b', 'write'],
  ['ls; rm a', 'write'],
  ['find . -name a -delete', 'write'],
  ['sort -o a a', 'write'],
  ['git diff --output=a', 'write'],
  ['echo $(touch a)', 'write'],
  ['git push', 'write'],
])('the effect of `%s` is %s', (command, effect) => {
  expect(workspace({}).tools.terminal.effect({ command })).toBe(effect);
});

test('an edit that did not fit its file is settled by a later edit of that file, and of no other', async () => {
  const edit = (path, old) => calling('edit', { path, old, new: 'the' });
  for (const [path, status] of [
    ['a.txt', 'done'],
    ['b.txt', 'stopped'],
  ]) {
    const { tools } = workspace({ 'a.txt': 'teh end\n', 'b.txt': 'teh end\n' }, { allow: ['edit:*'] });
    const model = scriptedModel([edit('a.txt', 'hte'), edit(path, 'teh'), 'Fixed.']);
    expect((await createAgent({ model, tools }).run('Fix the typo')).status).toBe(status);
  }
});

test('of a result of megabytes, the model gets the head, the tail and a way to the rest', async () => {
  const model = scriptedModel([calling('terminal', { command: 'seq 500000' }), 'Counted.']);
  await createAgent({ model, tools: workspace({}, { allow: ['seq *'] }).tools }).run('Count');
  const result = JSON.stringify(model.requests.at(-1).messages.at(-1));
  expect(result.length).toBeLessThan(40_000);
  expect(result).toMatch(/Exit code 0\.\\n1\\n2.*recall.*499999\\n500000/);
});

test('a command may be polled while its output changes, and a guard stops one that brings nothing new', async () => {
  const { tools, text } = workspace();
  const polling = calling('terminal', { command: 'echo x >> polls; cat polls' });
  const run = (script) => createAgent({ model: scriptedModel(script), tools }).run('Go', { autoApprove: true });
  expect((await run([polling, polling, polling, 'It has three lines.'])).status).toBe('done');
  expect(text('polls')).toBe('x\nx\nx\n');

  const stuck = await run(() => calling('terminal', { command: 'echo x >> tries; echo no' }));
  expect([stuck.reason.code, text('tries')]).toEqual(['repeat', 'x\nx\n']);
});

test.each(['ababa', 'aa'])('after the writes %j, the file holds the last one and the run is done', async (contents) => {
  const { tools, text } = workspace({}, { allow: ['edit:**'] });
  const writes = [...contents].map((content) => calling('write', { path: 'mode', content }));
  const model = scriptedModel((step) => writes[step - 1] ?? 'The mode is a.');
  const outcome = await createAgent({ model, tools, guards: false }).run('Go');
  expect([outcome.status, text('mode')]).toEqual(['done', 'a']);
});
