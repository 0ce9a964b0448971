import { join } from 'node:path';
import { createAgent, tool } from 'haltwise';
import { sqliteStore } from 'haltwise/sqlite';
import { scriptedModel } from 'haltwise/testing';
import { expect, onTestFinished, test } from 'vitest';
import { call, printed, project, shop } from './support.js';

const RUN = ['run', 'I dispute this charge', '--agent', 'agent.mjs', '--id', 'r1'];
const times = (text, part) => text.split(part).length - 1;

function agentIn({ dir }, options) {
  const store = sqliteStore(join(dir, 'runs.db'));
  onTestFinished(() => store.close());
  return createAgent({ store, ...options });
}

test('staff find a hand-over, write to the user and hand back, and show has each line once', async () => {
  const tools = "tools: { escalate: define('read', () => handoff('A disputed charge.')) }";
  const app = project({
    'agent.mjs': shop([call('escalate'), 'Anything else?'], tools, "import { handoff } from 'haltwise';"),
  });
  const { code, out } = await app.run(RUN);
  expect([code, out]).toEqual([4, expect.stringContaining('│ A disputed charge.')]);
  expect((await app.run(['runs', '--latest', '--reason', 'person'])).out).toMatch(/r1 +waiting \(person\)/);
  expect((await app.run(['resume', 'r1', '--answer', 'Hi'])).err).toContain('--say TEXT');
  expect((await app.run(['resume', 'r1', '--message', '有人吗'])).code).toBe(4);
  expect((await app.run(['resume', 'r1', '--say', 'I am here.', '--by', 'ops'])).code).toBe(4);
  expect((await app.paste(printed((await app.run(['show', 'r1'])).out, 'To hand back'))).code).toBe(0);
  expect(await app.run(['resume', 'r1', '--say', 'Late'])).toMatchObject({
    code: 2,
    err: expect.stringContaining('has ended'),
  });

  const shown = (await app.run(['show', 'r1'])).out;
  expect(shown).toMatch(/Handed over.*User: 有人吗.*Staff \(ops\): I am here\..*Handed back.*Anything else\?/s);
  expect(times(shown, '有人吗')).toBe(1);
  expect((await app.run(['stats'])).out).toMatch(/Hand-overs\n +asked +1 in 1 turn\n +taken up +1\n/);
  expect(await app.json(['runs', '--handoffs'])).toHaveLength(1);
});

test("a guardrail's decision is shown", async () => {
  const app = project({ 'agent.mjs': shop([], "hooks: { beforeMessage: () => ({ refuse: 'Orders only.' }) }") });
  const { code, out } = await app.run(RUN);
  expect([code, out]).toEqual([
    3,
    expect.stringMatching(/beforeMessage refused the message.*Orders only.*■ stopped \(guardrail\)/s),
  ]);
});

test('feedback is shown with its own turn, however late it came, and is a filter and a figure', async () => {
  const app = project();
  const agent = agentIn(app, { model: scriptedModel(['One.', 'Two.']) });
  await agent.run('First', { id: 'r1' });
  await agent.resume('r1', { message: 'Second' });
  await agent.feedback('r1', { turn: 1, good: false, note: 'Wrong order' });
  await agent.feedback('r1', { good: true });
  await agent.run('Other', { id: 'r2' });
  const out = async (...args) => (await app.run([...args, '--store', 'runs.db'])).out;
  const shown = await out('show', 'r1');
  expect(shown).toMatch(/One\..*Feedback: bad · Wrong order.*Turn 2.*Feedback: good/s);
  expect(times(shown, '■')).toBe(2);
  expect(await out('runs', '--feedback', 'bad')).toMatch(/^ID.*\nr1 .*\n└ turn 1 .* bad .*\n└ turn 2 .* good .*\n$/);
  expect(await out('stats')).toMatch(/Feedback\n +good +1\n +bad +1\n +though done +1 +50% of /);
});

test('the call of a fixed workflow is no step, and is approved without a model', async () => {
  const refund = "tool({ description: 'Refunds.', input: { type: 'object' }, effect: 'write', run: () => 'sent' })";
  const app = project({
    'agent.mjs': `import { createAgent, tool } from 'haltwise'; export default createAgent({ tools: { refund: ${refund} } });`,
  });
  const tools = {
    refund: tool({ description: 'Refunds.', input: { type: 'object' }, effect: 'write', run: () => 'sent' }),
  };
  await agentIn(app, { tools }).call('refund', { id: 'A1' }, { id: 'r1' });
  const resumed = await app.run(['resume', 'r1', '--approve', 'a1', '--agent', 'agent.mjs', '--store', 'runs.db']);
  expect(resumed).toMatchObject({ code: 0, err: '' });
  const { out } = await app.run(['show', 'r1', '--store', 'runs.db']);
  expect([out.includes('→ refund(id: "A1")'), out.includes('Step')]).toEqual([true, false]);
});
