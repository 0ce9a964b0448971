import { createAgent, pending, ToolError, tool } from 'haltwise';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import {
  call,
  calling,
  calls,
  ending,
  expectWellFormed,
  never,
  prose,
  setUp,
  spy,
  told,
  transcript,
} from '../support/runs.js';

/** What the model is shown after one call of a tool. */
async function resultOf(definition, args = {}, name = 'act') {
  const { agent, model } = setUp([calling(name, args), 'Done.', 'Done.'], { tools: { act: definition } });
  const outcome = await agent.run('Go');
  const { content } = model.requests[1].messages.find(({ role }) => role === 'tool');
  return { outcome, content, json: content.startsWith('{') ? JSON.parse(content) : undefined };
}

const channelTimeout = () => {
  throw new ToolError({
    code: 'REFUND_CHANNEL_TIMEOUT',
    message: 'No answer.',
    retryable: true,
    hint: 'Check the channel.',
  });
};

test.each([
  ['read', 3],
  ['idempotent', 3],
  ['write', 1],
])('a retryable failure of a %s tool is structured, after %i attempts', async (effect, attempts) => {
  const act = spy(effect, channelTimeout, { approval: false });
  const { json, outcome } = await resultOf(act);
  expect(json).toEqual({
    ok: false,
    error_code: 'REFUND_CHANNEL_TIMEOUT',
    message: 'No answer.',
    retryable: true,
    next_hint: 'Check the channel.',
  });
  expect(act.seen).toHaveLength(attempts);
  expect(new Set(act.seen.map(({ key }) => key)).size).toBe(1);
  expect(outcome).toMatchObject({ usage: { toolCalls: 1 }, progress: { retryCount: attempts - 1, failures: 1 } });
});

test('a retry that succeeds is all that the model sees', async () => {
  expect((await resultOf(spy('read', (_args, _info, nth) => (nth === 1 ? channelTimeout() : 'up')))).content).toBe(
    'up',
  );
});

test('a returned failure is completed to the whole shape, and other objects with ok: false are plain results', async () => {
  const { json } = await resultOf(spy('read', () => ({ ok: false, error_code: 'GONE', since: 'May' })));
  expect(json).toEqual({
    ok: false,
    error_code: 'GONE',
    message: 'GONE',
    retryable: false,
    next_hint: null,
    since: 'May',
  });
  expect((await resultOf(spy('read', () => ({ ok: false, error_code: 7 })))).outcome.progress.failures).toBe(0);
});

test.each([[new TypeError('x is undefined')], ['x is undefined'], [{ message: 'x is undefined' }]])(
  'anything else thrown (%j) becomes a failure too',
  async (thrown) => {
    const { json } = await resultOf(spy('read', () => Promise.reject(thrown)));
    expect(json).toMatchObject({ ok: false, error_code: 'TOOL_ERROR', message: 'x is undefined', retryable: false });
  },
);

test('a result that is not JSON does not turn a success into a failure', async () => {
  const loop = {};
  loop.self = loop;
  expect((await resultOf(spy('write', () => loop, { approval: false }))).content).toContain('succeeded');
  expect((await resultOf(spy('read', () => ({ total: 12n })))).json).toEqual({ total: '12' });
});

test('a hung tool is cut at its time-out, and its signal fires', async () => {
  let signal: AbortSignal | undefined;
  const hang = (_args, info) => {
    signal = info.signal;
    return never();
  };
  expect((await resultOf(spy('read', hang, { timeout: '20ms' }))).json.error_code).toBe('TIMEOUT');
  expect(signal?.aborted).toBe(true);
});

test('an unknown tool gets the names of the real ones', async () => {
  const { json } = await resultOf(
    spy('read', () => 'x'),
    {},
    'constructor',
  );
  expect(json).toMatchObject({ error_code: 'UNKNOWN_TOOL', next_hint: 'Use one of: act.' });
});

const plain = {
  type: 'object',
  properties: { order: { type: 'object', properties: { id: { type: 'string' } } } },
  required: ['order'],
};

test.each([
  ['Zod 4', z.object({ order: z.object({ id: z.string() }) })],
  ['Zod 3', z3.object({ order: z3.object({ id: z3.string() }) })],
  ['JSON Schema', plain],
])('arguments are validated by %s before the tool runs, and the error names the field', async (_name, input) => {
  const act = spy('read', ({ order }) => order.id, { input });
  const { json } = await resultOf(act, { order: { id: 7 } });
  expect(json).toMatchObject({
    error_code: 'INVALID_ARGUMENTS',
    message: expect.stringMatching(/^order\.id: /),
    next_hint: expect.stringContaining('"order"'),
  });
  expect(act.seen).toEqual([]);
  expect((await resultOf(act, JSON.stringify('{"order":{"id":"A1"}}'))).content).toBe('A1');
});

test('a Standard Schema that cannot describe itself still validates, with a warning unless jsonSchema stands in', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const input = {
    '~standard': {
      version: 1,
      vendor: 'own',
      validate: () => ({ issues: [{ message: 'is odd', path: [{ key: 'n' }] }] }),
    },
  };
  expect((await resultOf(spy('read', () => 'x', { input, jsonSchema: plain }))).json.message).toBe('n: is odd');
  expect(warn).not.toHaveBeenCalled();
  await resultOf(spy('read', () => 'x', { input }));
  expect(warn).toHaveBeenCalledOnce();
  warn.mockRestore();
});

test('a pending result may be polled, with growing waits between', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  const times = [];
  const job = spy('read', () => (times.push(Date.now()) < 7 ? pending({ state: 'running' }) : { state: 'built' }));
  const { agent, events } = setUp((step) => (step <= 7 ? calling('job') : 'Built.'), { tools: { job } });
  const running = agent.run('Wait for the build');
  await vi.waitFor(() => expect(times).toHaveLength(7), { interval: 20, timeout: 50_000 });
  vi.useRealTimers();
  expect(transcript(await events(await running))).toEqual([...Array(7).fill('job: ok'), 'done: complete']);
  expect(times[6] - times[5]).toBeGreaterThan(1000);
});

test('polling has a time bound', async () => {
  const job = spy('read', () => pending('running'), { pollFor: '200ms' });
  const { agent, events } = setUp(() => calling('job'), { tools: { job } });
  const outcome = await agent.run('Wait for the build');
  expect(transcript(await events(outcome))).toContain('job: POLL_TIMEOUT');
  expect(job.seen.length).toBeLessThan(5);
  expect(ending(outcome)).toBe('stopped: repeat');
});

test('a warning comes after all the results of its reply, in the user role', async () => {
  const tools = { same: spy('read', () => 'same'), other: spy('read', ({ n }) => `other ${n}`) };
  const { agent, model } = setUp((step) => (step <= 2 ? calls(call('same'), call('other', { n: step })) : 'Done.'), {
    tools,
  });
  await agent.run('Go');
  const { messages } = model.requests[2];
  expect(messages.slice(-4).map(({ role }) => role)).toEqual(['assistant', 'tool', 'tool', 'user']);
  expect(told(model, 3)).toContain('needs a new reason');
  expectWellFormed(messages);
});

test.each([
  ['read', 12],
  ['write', 7],
])('several failed %s calls in one reply are one try', async (effect, ran) => {
  const missing = () => Promise.reject(new ToolError({ code: 'NOT_FOUND', message: 'No such file.' }));
  const probes = (step) => calls(...Array.from({ length: 6 }, (_, n) => call('open', { path: `${step}/${n}` })));
  const open = spy(effect, missing, { approval: false });
  const { agent } = setUp(probes, { tools: { open }, guards: false, limits: { failures: 2, steps: 5 } });
  expect((await agent.run('Find it')).progress.availableTools).toEqual([]);
  // The first failure of the second reply is the second try. By then, reads beside it have run too.
  expect(open.seen).toHaveLength(ran);
});

test.each([
  [undefined, 10],
  [1, 1],
  [40, 25],
])('with parallelReads: %s, %i of 25 reads run at once, and the log says which', async (parallelReads, most) => {
  let [running, peak] = [0, 0];
  const look = spy('read', async ({ n }) => {
    peak = Math.max(peak, ++running);
    await new Promise(setImmediate);
    running -= 1;
    return prose(n);
  });
  const reads = Array.from({ length: 25 }, (_, n) => call('look', { n }));
  const { agent, events } = setUp([calls(...reads), 'Done.'], { tools: { look }, parallelReads });
  const results = await events(await agent.run('Go'), 'call_finished');
  expect(peak).toBe(most);
  expect(results.map(({ batch }) => batch)).toEqual(reads.map((_, n) => `c${n - (n % most) + 1}`));
});

test('keys differ when the id of a deleted run is used again', async () => {
  const pay = spy('idempotent', () => 'paid', { approval: false });
  const { agent } = setUp([calling('pay'), 'Paid.'], { tools: { pay } });
  await agent.run('Pay', { id: 'chat' });
  await agent.store.delete({ runId: 'chat' });
  await agent.run('Pay', { id: 'chat' });
  expect(new Set(pay.seen.map(({ key }) => key)).size).toBe(2);
});

const good = { description: 'x', input: z.object({}), effect: 'read', run: () => 'x' };

test.each([
  [
    { tools: { act: { ...good, effect: undefined } } },
    `tool "act": effect must be 'read' or 'idempotent' or 'write', or a function of the arguments that gives one.`,
  ],
  [{ tools: { act: { ...good, aproval: true } } }, 'tool "act" has no option "aproval"'],
  [{ tools: { act: { ...good, timeout: 'soon' } } }, 'tool "act": timeout must be a positive duration'],
  [{ tools: { finish: good } }, 'the runtime has a tool of that name'],
  [{ tools: { 查询: good } }, 'ASCII letters'],
  [{ tools: [good] }, 'an object of tools by name'],
  [{ maxSteps: 3 }, 'createAgent has no option "maxSteps"'],
  [{ planning: 'later' }, "planning must be 'auto' or 'upfront' or 'off'"],
])('bad options are refused at once: %#', (options, message) => {
  expect(() => createAgent(options)).toThrow(message);
});

test('an input that is not an object is refused before a run starts', async () => {
  const { agent } = setUp([], { tools: { act: tool({ ...good, input: z.string() }) } });
  await expect(agent.run('Go')).rejects.toThrow('must describe an object');
  expect((await agent.store.list()).runs).toEqual([]);
});

test('a validation that hangs is cut like a tool', async () => {
  const { json } = await resultOf(spy('read', () => 'x', { input: z.object({}).refine(never), timeout: 10 }));
  expect(json.message).toContain('did not finish');
});

test('a tool cannot change the context that the next one gets', async () => {
  const act = spy('read', (_args, { context }) => `limit ${context.limit++}`);
  const { agent, model } = setUp([calling('act', { n: 1 }), calling('act', { n: 2 }), 'Done.'], { tools: { act } });
  await agent.run('Go', { context: { limit: 5 } });
  expect(told(model, 3)).toBe('limit 5');
});
