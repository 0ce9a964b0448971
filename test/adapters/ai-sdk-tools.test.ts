import { dynamicTool, jsonSchema, tool, zodSchema } from 'ai';
import { createAgent } from 'haltwise';
import { fromAiSdk } from 'haltwise/ai-sdk';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { call, calling, calls, never, setUp, spy, told } from '../support/runs.js';

const JSON_SCHEMA = { type: 'object', properties: { amount: { type: 'number', maximum: 100 } }, required: ['amount'] };
const ZOD = z.object({ amount: z.number().max(100) });
const STANDARD = {
  '~standard': {
    version: 1,
    vendor: 'own',
    validate: (value) => (value.amount <= 100 ? { value } : { issues: [{ message: 'Too much.' }] }),
    jsonSchema: { input: () => JSON_SCHEMA },
  },
};
const PAY = calling('pay', { amount: 5 });
const BAD_THEN_GOOD = calls(call('pay', { amount: 500 }), call('pay', {}), call('pay', { amount: 5 }));

async function runWith(fields, effect = 'read', first = PAY, options = {}) {
  const tools = fromAiSdk(
    { pay: tool({ description: 'Pay.', inputSchema: ZOD, execute: () => 'Paid.', ...fields }) },
    { pay: effect },
  );
  const { agent, model, events } = setUp((step) => (step === 1 ? first : 'Finished.'), { tools });
  const outcome = await agent.run('Go on.', options);
  return { agent, outcome, model, results: await events(outcome, 'call_finished') };
}

function catchWarnings() {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return warn;
}

test.for([
  ['Zod 4', ZOD],
  ['Zod 3', z3.object({ amount: z3.number().max(100) })],
  ['another Standard Schema', STANDARD],
  ['jsonSchema()', jsonSchema(JSON_SCHEMA)],
  ['jsonSchema() of a promise', jsonSchema(async () => JSON_SCHEMA)],
  ['jsonSchema() with a lax validate', jsonSchema(JSON_SCHEMA, { validate: (value) => ({ success: true, value }) })],
  ['zodSchema()', zodSchema(ZOD)],
  ['a lazy schema', () => jsonSchema(JSON_SCHEMA)],
])('%s is shown to the model and validated', async ([, inputSchema]) => {
  const { model, results } = await runWith({ inputSchema }, 'read', BAD_THEN_GOOD);
  expect(model.requests[0].tools[0]).toMatchObject({ name: 'pay', description: 'Pay.', schema: JSON_SCHEMA });
  expect(results.map(({ code }) => code)).toEqual(['INVALID_ARGUMENTS', 'INVALID_ARGUMENTS', undefined]);
});

test("a schema's own validate may refuse a value or convert it", async () => {
  const validate = async ({ amount }) =>
    amount === 13
      ? { success: false, error: new Error('Unlucky.') }
      : { success: true, value: { cents: amount * 100 } };
  const both = calls(call('pay', { amount: 13 }), call('pay', { amount: 5 }));
  const { results } = await runWith(
    { inputSchema: jsonSchema(JSON_SCHEMA, { validate }), execute: (input) => input },
    'read',
    both,
  );
  expect(results.map(({ content }) => content)).toEqual([expect.stringContaining('Unlucky.'), '{"cents":500}']);
});

test('jsonSchema() is validated in a tool of our own too, and an unconverted tool is refused', async () => {
  const pay = spy('read', () => 'Paid.', { input: jsonSchema(JSON_SCHEMA) });
  await setUp([BAD_THEN_GOOD, 'Finished.'], { tools: { pay } }).agent.run('Go on.');
  expect(pay.seen.map(({ args }) => args)).toEqual([{ amount: 5 }]);
  expect(() => createAgent({ tools: { pay: tool({ inputSchema: ZOD, execute: never }) } })).toThrow(
    'Convert it with fromAiSdk',
  );
});

test('execute gets the call id, the context, the messages and a signal that an abort fires', async () => {
  const controller = new AbortController();
  let given = {};
  const execute = (_input, options) => {
    given = options;
    controller.abort();
    return never();
  };
  await runWith({ execute }, 'read', PAY, { id: 'r1', context: { plan: 'gold' }, signal: controller.signal });
  expect(given).toMatchObject({
    toolCallId: 'r1:c1',
    context: { plan: 'gold' },
    messages: [{ role: 'user', content: 'Go on.' }],
  });
  expect(given.abortSignal.aborted).toBe(true);
});

test('a context that does not fit the contextSchema keeps the tool from running', async () => {
  const warn = catchWarnings();
  const fields = { contextSchema: z.object({ plan: z.string().trim() }), execute: (_input, { context }) => context };
  expect((await runWith(fields, 'read', PAY, { context: { plan: ' gold ' } })).results[0].content).toBe(
    '{"plan":"gold"}',
  );
  expect((await runWith(fields)).results[0].code).toBe('INVALID_CONTEXT');
  expect(warn.mock.calls[0][0]).toContain('plan');
});

test.for([
  [undefined, 'read', false],
  [undefined, 'write', true],
  [true, 'read', true],
  [false, 'write', false],
  [async ({ amount }) => amount > 1, 'read', true],
  [({ amount }, { toolCallId }) => amount > 10 || !toolCallId.endsWith(':c1'), 'write', false],
  [() => false, { effect: 'write', approval: { impact: () => 'Pays.' } }, false],
  [false, { effect: 'write', approval: true }, true],
])('needsApproval %s on %j waits for a person: %s', async ([needsApproval, effect, waits]) => {
  expect((await runWith({ needsApproval }, effect)).outcome.pending).toHaveLength(waits ? 1 : 0);
});

test('of the values that a tool yields, the model gets the last', async () => {
  async function* execute() {
    yield 'Paying';
    yield 'Paid.';
  }
  expect(told((await runWith({ execute })).model, 2)).toBe('Paid.');
});

test('toModelOutput decides what the model gets, files included', async () => {
  const resultFor = async (output) => (await runWith({ toModelOutput: () => output })).results[0];
  expect(
    (await runWith({ toModelOutput: ({ input, output }) => ({ type: 'json', value: [input, output] }) })).results[0]
      .content,
  ).toBe('[{"amount":5},"Paid."]');
  expect(await resultFor({ type: 'error-text', value: 'Declined.' })).toMatchObject({
    ok: false,
    content: expect.stringContaining('Declined.'),
  });
  const value = [
    { type: 'text', text: 'Here:' },
    { type: 'file', mediaType: 'text/plain', filename: 'a.txt', data: { type: 'data', data: Buffer.from('one') } },
    { type: 'file-data', mediaType: 'text/csv', data: btoa('two') },
    { type: 'image-url', url: 'https://example.com/a.png' },
  ];
  expect(await resultFor({ type: 'content', value })).toMatchObject({
    files: [{ name: 'a.txt' }, { mediaType: 'text/csv' }],
    content: expect.stringMatching(/^Here:.*example\.com\/a\.png is not shown/s),
  });
});

test('a write whose toModelOutput throws was still made', async () => {
  catchWarnings();
  const { outcome, model } = await runWith(
    { needsApproval: false, toModelOutput: () => Promise.reject(new Error('Oops.')) },
    'write',
  );
  expect(outcome.changes).toMatchObject([{ state: 'made' }]);
  expect(told(model, 2)).not.toContain('Paid.');
});

const pay = dynamicTool({ inputSchema: ZOD, execute: never });
test.for([
  [{ pay }, {}, 'Give the effect of "pay"'],
  [{ pay }, { pay: { approval: false } }, 'Give the effect of "pay"'],
  [{ pay }, { pay: 'read', pya: 'read' }, 'an effect for "pya", but no such tool'],
  [{ pay }, undefined, 'takes tools and their effects'],
  [{ pay }, { pay: { effect: 'read', run: never } }, 'cannot be given run'],
  [{ pay: { inputSchema: ZOD } }, { pay: 'read' }, '"pay" has no execute'],
  [{ pay: { ...pay, type: 'provider' } }, { pay: 'read' }, "a provider's own tool"],
  [{ pay: { parameters: ZOD, execute: never } }, { pay: 'read' }, 'Rename that field to inputSchema'],
  [{ pay: { ...pay, description: () => 'Pay.' } }, { pay: 'read' }, 'description of "pay" is a function'],
])('what cannot be converted is refused: %#', ([tools, effects, message]) => {
  expect(() => fromAiSdk(tools, effects)).toThrow(message);
});
