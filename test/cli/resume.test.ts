import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, endpoint, GET, printed, project, REFUND, shop } from './support.js';

const RUN = ['run', 'Refund A1', '--agent', 'agent.mjs', '--id', 'r1'];
const ASK = ['run', 'Why did A1 fail?', '--agent', 'agent.mjs', '--id', 'r1'];

test('a run that waits exits with 4, and the printed command approves it, once', async () => {
  const app = project({ "my shop's/agent.mjs": shop([REFUND, 'Sent.']), 'work dir/.keep': '' });
  const place = ['--agent', "my shop's/agent.mjs", '--store', '$HOME 店.db', '--cwd', 'work dir'];
  const { code, out } = await app.run(['run', 'Refund A1', ...place, '--id=-r 1']);
  expect(code).toBe(4);
  expect(out).toContain('│ Refund $50 for A1');
  expect((await app.paste(printed(out, 'To approve'))).code).toBe(0);
  expect((await app.paste(printed(out, 'To approve'))).code).toBe(0);
  expect((await app.paste(printed(out, 'To reject'))).code).toBe(2);
  expect(app.read('work dir/refunds.txt')).toBe('A1\n');
});

test('a rejection is recorded with its reason and who gave it', async () => {
  const app = project({ 'agent.mjs': shop([REFUND, 'Not sent.']) });
  await app.run(RUN);
  await app.run(['resume', 'r1', '--reject', 'a1', '--reason', 'Paid already', '--by', 'ops']);
  expect((await app.run(['show', 'r1'])).out).toContain('a1 rejected by ops: Paid already');
  expect(app.list()).not.toContain('refunds.txt');
});

test('a message can leave an approval waiting, and the approver can edit it', async () => {
  const app = project({ 'agent.mjs': shop([REFUND, 'Sent.']) });
  await app.run(RUN);
  const kept = await app.run(['resume', 'r1', '--message', 'thanks', '--keep-pending']);
  expect(kept).toMatchObject({ code: 4, out: expect.stringContaining("Stored for the model's next step: thanks") });
  expect(await app.run(['resume', 'r1', '--approve', 'a1', '--edit', 'B2'])).toMatchObject({ code: 2 });
  const { out } = await app.run(['resume', 'r1', '--approve', 'a1', '--edit', 'id=B2']);
  expect(out).toMatch(/Edited to:\s+│ refund {"id":"B2"}/);
  expect(app.read('refunds.txt')).toBe('B2\n');
});

test('answers go to the questions in order, or by id', async () => {
  const ask = (question) => ({ tool: 'ask_user', args: { question } });
  const app = project({ 'agent.mjs': shop([{ calls: [ask('Which order?'), ask('Which card?')] }, 'Thanks.']) });
  await app.run(ASK);
  expect((await app.run(['resume', 'r1', '--approve', 'q1'])).err).toContain('--answer TEXT');
  const { code, out } = await app.run(['resume', 'r1', '--answer', 'q2=Visa', '--answer', 'id=A1', '--by', 'me']);
  expect(code).toBe(0);
  expect(out).toMatch(/Which card\?\s+Answered by me: Visa[\s\S]*Which order\?\s+Answered by me: id=A1/);
  expect(await app.run(['resume', 'r1', '--answer', 'More'])).toMatchObject({ code: 2 });
});

test('a stopped run goes on only with new limits, and says so', async () => {
  const app = project({ 'agent.mjs': shop([GET, 'Out of steps.', 'Expired.']) });
  expect((await app.run([...ASK, '--max-steps', '2'])).code).toBe(3);
  const idle = await app.run(['resume', 'r1']);
  expect(idle.code).toBe(3);
  expect(idle.out).toContain('Nothing was resumed');
  const more = await app.paste(printed(idle.out, 'To go on'));
  expect(more).toMatchObject({ code: 0, out: expect.stringContaining('Step 1/4') });
});

test('a message is the next turn, and show has both turns', async () => {
  const app = project({ 'agent.mjs': shop(['First answer.', 'Second answer.']) });
  await app.run(ASK);
  expect((await app.json(['resume', 'r1', '--message', 'And then?'])).answer).toBe('Second answer.');
  expect((await app.run(['show', 'r1'])).out).toMatch(
    /> Why did A1 fail\?[\s\S]*First answer[\s\S]*> And then\?[\s\S]*Second answer/,
  );
});

test('after a kill during a write, --yes does not repeat it, and the person is told why', async () => {
  const tools = `tools: { refund: define('write', () => process.kill(process.pid, 'SIGKILL')) }`;
  const app = project({ 'agent.mjs': shop([REFUND, REFUND], tools) });
  await app.start([...RUN, '--yes']).ended;
  const { code, out } = await app.run(['resume', 'r1', '--yes']);
  expect(code).toBe(4);
  expect(out).toMatch(/OUTCOME_UNKNOWN[\s\S]*! An earlier try may have taken effect/);
});

test('a run that another process drives takes a message, but is neither resumed nor deleted', async () => {
  const app = project({ 'agent.mjs': shop([call('hang')]) });
  await app.start([...RUN, '--owner', 'ann']).shows(/hanging/);
  expect(await app.run(['resume', 'r1'])).toMatchObject({ code: 2, err: expect.stringContaining('busy') });
  expect((await app.run(['resume', 'r1', '--message', 'Hurry'])).out).toContain('Another process drives this run');
  expect((await app.run(['show', 'r1'])).out).toContain('Hurry');
  for (const which of [['r1'], ['--owner', 'ann']])
    expect(await app.run(['delete', ...which])).toMatchObject({
      code: 2,
      err: expect.stringContaining('Still running'),
    });
});

const WRITE = call('write', { path: 'ok.txt', content: 'ok\n' });

test('a plain resume gets its model and its check back, but no permission', async () => {
  const app = project();
  const server = await endpoint([WRITE, call('terminal', { command: 'ls' }), { text: 'Made.' }]);
  await app.run(['run', 'Make it', ...server.flags, '--check', 'test -f ok.txt', '--allow', 'ls', '--id', 'r1']);
  expect((await app.run(['resume', 'r1', '--approve', 'a1'])).code).toBe(4);
  const outcome = await app.json(['resume', 'r1', '--approve', 'a2']);
  expect(outcome.goals.map(({ state }) => state)).toEqual(['claimed', 'verified']);
});

test('a store that came from elsewhere chooses no endpoint and runs no check', async () => {
  const [theirs, mine] = [project(), project()];
  const server = await endpoint([WRITE]);
  await theirs.run(['run', 'Make it', ...server.flags, '--check', 'touch checked', '--id', 'r1']);
  cpSync(join(theirs.dir, '.haltwise'), join(mine.dir, '.haltwise'), { recursive: true });
  const plain = await mine.run(['resume', 'r1', '--approve', 'a1']);
  expect(plain).toMatchObject({ code: 2, err: expect.stringContaining('used the model my-model') });
  const named = await mine.run(['resume', 'r1', '--approve', 'a1', ...server.flags]);
  expect(named).toMatchObject({ code: 2, err: expect.stringContaining("--check 'touch checked'") });
  expect(server.requests).toHaveLength(1);
  expect(mine.list()).toEqual(['.haltwise']);
});

test("an agent file's run stays read-only when it is resumed by hand from another store", async () => {
  const app = project({ 'agent.mjs': shop(['Hello.', REFUND, 'That is all.']) });
  const flags = ['--agent', 'agent.mjs', '--store', 'runs.db'];
  await app.run(['run', 'Hi', '--id', 'r1', '--read-only', ...flags]);
  const { err } = await app.run(['resume', 'r1', '--message', 'Refund A1', '--yes', ...flags]);
  expect([err.includes('only tools that read'), app.list('.').includes('refunds.txt')]).toEqual([true, false]);
});
