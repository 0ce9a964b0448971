import { createAgent } from 'haltwise';
import { expect, test } from 'vitest';
import { plainServer } from '../support/providers/plain.js';
import { calling, setUp, spy } from '../support/runs.js';

const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
const circular: Record<string, unknown> = {};
circular.self = circular;
const input = { type: 'object', properties: { value: { type: 'object' } } };

test.each([
  ['an object', calling('put', JSON.parse(nested(3000)))],
  ['an object that JSON.stringify cannot write', calling('put', JSON.parse(nested(20_000)))],
  ['an object that holds itself', calling('put', circular)],
  ['text', calling('put', nested(20_000))],
  ['text that needs repair', calling('put', `${nested(300)},`)],
  ['JSON inside a string', calling('put', { value: nested(5000) })],
  ['a call that is written as text', `<tool_call>{"name":"put","arguments":${nested(300)}}</tool_call>`],
])('arguments that are too deep fail the call and not the run: %s', async (_, reply) => {
  const put = spy('read', () => 'ok', { input });
  const { agent, events } = setUp([reply, calling('put', JSON.parse(nested(256))), 'Saved.'], { tools: { put } });
  const outcome = await agent.run('Save it.');
  expect(await events(outcome, 'call_finished')).toMatchObject([
    { code: 'INVALID_ARGUMENTS', content: expect.stringContaining('256 levels') },
    { ok: true },
  ]);
  expect([outcome.status, put.seen.length]).toEqual(['done', 1]);
});

test('so do those that a server sends as an object', async () => {
  const call = `{"tool_calls":[{"function":{"name":"put","arguments":${nested(20_000)}}}]}`;
  const results = [];
  const url = await plainServer(({ body }, response) => {
    results.push(...body.messages.filter(({ role }) => role === 'tool'));
    response.end(`{"choices":[{"message":${results.length > 0 ? '{"content":"No."}' : call}}]}`);
  });
  const tools = { put: spy('read', () => 'ok') };
  await createAgent({ model: { name: 'm', baseUrl: url }, tools, reader: false }).run('Save it.');
  expect(results[0].content).toContain('256 levels');
});
