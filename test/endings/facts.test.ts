// What became of each call, and what settles a change that was not made.
import fc from 'fast-check';
import { pending, ToolError } from 'haltwise';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { call, calling, calls, reads, setUp, spy, told } from '../support/runs.js';
import { codes, states } from './shop.js';

const write = (run, more) => spy('write', run, { approval: false, ...more });
const play = (steps, options, task = 'Go') => {
  const made = setUp((step) => steps[step - 1] ?? 'So.', options);
  return made.agent.run(task).then((outcome) => ({ ...made, outcome }));
};
const fail = (code = 'NO') => Promise.reject(new ToolError({ code, message: 'No.' }));

test.each([
  [{ ok: false }, {}, 'failed'],
  [{ state: 'FAILED' }, {}, 'failed'],
  [{ status: 'declined' }, {}, 'failed'],
  [{ id: 're_1', order: 'A1', status: 'failed' }, { order: 'A1' }, 'failed'],
  [{ id: 'pi_1', status: 'failed' }, { id: 'pi_1' }, 'failed'],
  [
    { order_id: 'A1', amount: 50, method: 'card', status: 'failed' },
    { order_id: 'A1', amount: 50, method: 'card' },
    'failed',
  ],
  [{ refund: { status: 'failed' } }, {}, 'failed'],
  [{ error: { code: 'E1', message: 'No.' } }, {}, 'failed'],
  [{ errcode: 40013, errmsg: 'invalid id' }, {}, 'failed'],
  [{ code: 403, msg: '无权限' }, {}, 'failed'],
  [{ statusCode: 403 }, {}, 'failed'],
  [{ status: 200, body: '{"success":false}' }, {}, 'failed'],
  [{ data: null, errors: [{ message: 'denied' }] }, {}, 'failed'],
  [{ data: { cancel: { userErrors: [{ message: 'too late' }] } } }, {}, 'failed'],
  [{ stdout: '', exitCode: 2 }, {}, 'failed'],
  [{ isError: true }, {}, 'failed'],
  [{ ok: true, status: 200, body: { errors: [{ message: 'denied' }] } }, {}, 'failed'],
  [{ status: 'success', data: { status: 'payment_failed' } }, {}, 'failed'],
  [{ id: 'req_1', status: 400 }, { amount: 400 }, 'failed'],
  [{ order_id: 'A1', city: 'Lyon', error: 'Already shipped' }, { order_id: 'A1', city: 'Lyon' }, 'failed'],
  [{ error: true, message: 'No.' }, {}, 'failed'],
  [[{ success: true }, { success: false }], {}, 'failed'],
  ['HTTP 403 Forbidden', {}, 'failed'],
  [{ success: true, data: { status: 'pending_approval' } }, {}, 'pending'],
  [{ id: 'R1', status: 'rejected' }, { id: 'R1' }, 'made'],
  [[{ id: 'p1', status: 'failed' }], {}, 'made'],
  [JSON.stringify({ trace: 'at x\n'.repeat(2000), success: false }), {}, 'failed'],
  ['预订失败：余票不足', {}, 'failed'],
  ['Error: no such channel', {}, 'failed'],
  ['Traceback (most recent call last):', {}, 'failed'],
  [{ status: 503, body: 'Try later' }, {}, 'unknown'],
  [{ isError: true, content: [] }, {}, 'unknown'],
  [{ status: 'canceled' }, { id: 'A1' }, 'unknown'],
  [{ status: 202 }, {}, 'pending'],
  [{ id: 're_1', status: 'pending' }, { order: 'A1' }, 'pending'],
  [{ id: 'pi_1', status: 'requires_action' }, { id: 'pi_1' }, 'pending'],
  [{ status: 201, body: { id: 7 } }, {}, 'made'],
  [{ status: 'failed' }, { status: 'failed' }, 'made'],
  [{ order_id: 'A1', status: 'cancelled' }, { order_id: 'A1' }, 'made'],
  [{ id: 'p5', status: 'failed', error: 'no_funds', note: 'called' }, { id: 'p5', body: { note: 'called' } }, 'made'],
  [
    { status: 200, body: { id: 'p5', status: 'failed', tag: 'vip' } },
    { url: '/pay/p5', body: '{"tag":"vip"}' },
    'made',
  ],
  [{ order_id: 'A1', status: 'pending', address: { city: 'Lyon' } }, { order_id: 'A1', city: 'Lyon' }, 'made'],
  [{ id: 7, error: null, errors: [], last_payment: { status: 'failed' } }, {}, 'made'],
  [{ ok: true, error: 'ignored a field' }, {}, 'made'],
  ['Errors: 0', {}, 'made'],
])('a write that returns %j for %j is %s', async (result, args, state) => {
  const { outcome } = await play([calling('save', args)], { tools: { save: write(() => result) } });
  expect([states(outcome), outcome.status]).toEqual([[state], state === 'made' ? 'done' : 'stopped']);
});

test('the model gets all of a failure, and what a read returns is data', async () => {
  const result = { status: 403, body: { message: 'No scope.' } };
  const tools = { save: write(() => result), look: spy('read', () => result) };
  const { model } = await play([calling('save'), calling('look')], { tools });
  expect(JSON.parse(told(model, 2))).toMatchObject({
    ...result,
    ok: false,
    error_code: 'HTTP_403',
    message: 'No scope.',
  });
  expect(JSON.parse(told(model, 3))).toEqual(result);
});

test.each([
  [{ status: 'declined' }, () => 'made', 'made'],
  ['fine', () => 'failed', 'failed'],
  ['fine', () => 'pending', 'pending'],
  ['fine', () => 'unknown', 'unknown'],
  [{ ok: false }, () => undefined, 'failed'],
  ['fine', () => 'ok', 'unknown'],
  ['fine', () => JSON.parse('{'), 'unknown'],
])('classify decides the state of %j, as in %s', async (result, classify, state) => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { outcome } = await play([calling('save')], { tools: { save: write(() => result, { classify }) } });
  warn.mockRestore();
  expect(states(outcome)).toEqual([state]);
});

const http = (run) =>
  spy(({ method }) => (method === 'GET' ? 'read' : 'write'), run, {
    input: z.object({ method: z.string().default('GET'), url: z.string() }),
  });

test("approval, repeats and changes follow each call's effect, by its validated arguments", async () => {
  const request = http((_args, _info, count) => `reply ${count}`);
  const [get, post] = [{ url: '/a' }, { method: 'POST', url: '/a' }].map((args) => calling('request', args));
  const { agent, outcome } = await play([get, post, get, post], { tools: { request } });
  expect([outcome.pending.length, request.seen.length]).toEqual([1, 1]);
  const after = await agent.resume(outcome.runId, { autoApprove: true });
  expect([after.status, states(after)]).toEqual(['done', ['made', 'not_run']]);
  expect(request.seen.map(({ args }) => args.method)).toEqual(['GET', 'POST', 'GET']);
});

test('after an unknown outcome the same tool may still read without a person, and a read settles nothing', async () => {
  const request = http(({ method }) => (method === 'GET' ? 'done' : Promise.reject(new Error('Lost.'))));
  const { agent, outcome } = await play(
    [calling('request', { method: 'POST', url: '/a' }), calling('request', { url: '/a' })],
    {
      tools: { request },
      reader: reads({ ending: 'done', madeUpFor: ['c1'] }),
    },
  );
  const after = await agent.resume(outcome.runId, { replies: [{ id: 'a1', approved: true }] });
  expect([after.status, codes(after), request.seen.length]).toEqual(['stopped', ['change_unknown'], 2]);
});

test.each([() => JSON.parse('{'), () => 'harmless'])(
  'an effect that is not known, as in %s, is a write',
  async (effect) => {
    const { outcome } = await play([calling('sql')], { tools: { sql: spy(effect, () => 'ok') } });
    expect(outcome.reason.code).toBe('approval');
  },
);

test('the same change again settles a failed one, and so does a call with its arguments put right', async () => {
  const flaky = write((_args, _info, count) => (count === 1 ? fail() : 'ok'));
  expect((await play([calling('flaky'), calling('flaky')], { tools: { flaky } })).outcome.status).toBe('done');
  const typed = write(() => 'ok', { input: z.object({ id: z.string(), amount: z.number() }) });
  const first = calling('typed', { id: 'A1', amount: 'all' });
  for (const [id, status] of [
    ['A1', 'done'],
    ['A2', 'stopped'],
  ]) {
    const { outcome } = await play(
      [first, calling('typed', { id, amount: 5 })],
      { tools: { typed } },
      'Pay A1 and A2.',
    );
    expect(outcome.status).toBe(status);
  }
});

test.each([
  ['the instructions', { instructions: 'The orders are A1 and A2.' }, []],
  ['two pages of a list', {}, [calls(call('list', { page: 1 }), call('list', { page: 2 }))]],
])('a change to another target from %s settles nothing, whatever the reading says', async (_from, options, first) => {
  const tools = {
    refund: write(({ id }) => (id === 'A1' ? fail() : 'ok')),
    list: spy('read', ({ page }) => [`A${page}`]),
  };
  const reader = ({ calls }) => ({ ending: 'done', madeUpFor: calls.map(({ call }) => call) });
  const steps = [...first, calling('refund', { id: 'A1' }), calling('refund', { id: 'A2' })];
  expect(codes((await play(steps, { tools, reader, ...options })).outcome)).toEqual(['change_failed']);
});

test.each([
  [(id) => ({ customer_id: 'C7', order_id: id })],
  [(id) => ({ path: `/orders/${id}/refund` })],
  [(id) => ({ sql: `UPDATE orders SET refunded = true WHERE id = '${id}'` })],
])('a target is also known beside a shared id and inside a text, as in %s', async (argsFor) => {
  const tools = { refund: write((args) => (JSON.stringify(args).includes('A1001') ? fail() : 'ok')) };
  const steps = ['A1001', 'A1002'].map((id) => calling('refund', argsFor(id)));
  const file = { type: 'file', mediaType: 'text/csv', data: Buffer.from('A1001\nA1002') };
  for (const task of ['Refund A1001 and A1002.', [{ type: 'text', text: 'Refund these.' }, file]]) {
    const { outcome } = await play(steps, { tools, reader: reads({ ending: 'done', madeUpFor: ['c1'] }) }, task);
    expect(codes(outcome)).toEqual(['change_failed']);
  }
});

test.each([
  [{ id: 'e9' }, { state: 'finished' }, 'done'],
  [
    {},
    [
      { id: 'e8', state: 'failed' },
      { id: 'e9', state: 'finished' },
    ],
    'done',
  ],
  [
    {},
    [
      { id: 'e8', state: 'finished' },
      { id: 'e9', state: 'running' },
    ],
    'stopped',
  ],
  [{ id: 'e8' }, { state: 'finished' }, 'stopped'],
])('a pending change, and a read of %j that gives %j, end %s', async (args, result, status) => {
  const tools = { start: write(() => ({ id: 'e9', state: 'queued' })), look: spy('read', () => result) };
  expect((await play([calling('start'), calling('look', args)], { tools })).outcome.status).toBe(status);
});

test.each([
  ['is told that there is no such record', () => fail('NOT_FOUND'), 'done', 'call_failed (weak)'],
  ['throws', () => Promise.reject(new Error('Down.')), 'stopped', 'call_failed'],
  ['is not final', () => pending('running'), 'stopped', 'result_pending'],
])('the only read %s', async (_how, run, status, code) => {
  const { outcome } = await play([calling('look')], { tools: { look: spy('read', run) } });
  expect([outcome.status, codes(outcome)]).toEqual([status, [code]]);
});

test('a failed change with no later change is never done, whatever the error, the answer and the reading', async () => {
  const text = fc.oneof(fc.string(), fc.constantFrom('already applied', 'Done.', '已完成', 'ok: true', 'not needed'));
  const code = fc.oneof(
    fc.stringMatching(/^[A-Z_]{1,12}$/),
    fc.constantFrom('ALREADY_DONE', 'ALREADY_APPLIED', 'CANCELLED', 'INVALID_ARGUMENTS'),
  );
  const failure = fc.tuple(code, text).chain(([code, message]) =>
    fc.constantFrom(
      () => Promise.reject(new ToolError({ code, message })),
      () => Promise.reject(new Error(message)),
      () => ({ ok: false, error_code: code, message }),
      () => ({ status: 409, body: message }),
      () => `Error: ${message}`,
    ),
  );
  const reading = fc.record({
    ending: fc.constantFrom('done', 'done', 'asks', 'declined', 'failed', 'continues', 'claims', 'skips', 'nonsense'),
    about: text,
    madeUpFor: fc.subarray(['c1', 'c2', 'c3']),
  });
  const property = fc.asyncProperty(
    failure,
    text,
    reading,
    fc.boolean(),
    fc.boolean(),
    async (run, answer, read, before, after) => {
      const tools = {
        save: write(run),
        other: write(() => 'ok'),
        look: spy('read', () => ({ id: 'A1', status: 'done' })),
      };
      const steps = [
        before && calling('other'),
        calling('save', { id: 'A1' }),
        after && calling('look', { id: 'A1' }),
      ].filter(Boolean);
      const { agent } = setUp((step) => steps[step - 1] ?? answer, { tools, reader: () => read });
      const outcome = await agent.run('Save A1.');
      expect(outcome.status).not.toBe('done');
      expect(outcome.answer).toContain('save (A1)');
    },
  );
  await fc.assert(property, { seed: 20_270_102, numRuns: 300 });
});
