import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { failure } from '../tools/support.js';
import { serve, service } from './support.js';

const stateOf = async ({ runAgent }) => (await runAgent()).outcome.changes[0].state;

test.each([
  ['post', 201, { id: 1, status: 'pending' }, 'made'],
  ['delete', 204, '', 'made'],
  ['post', 200, { ok: false }, 'failed'],
  ['post', 202, { id: 1 }, 'pending'],
  ['post', 303, '', 'made'],
  ['post', 302, '', 'unknown'],
  ['patch', 422, { ok: true }, 'failed'],
  ['post', 500, 'oops', 'unknown'],
  ['put', 502, 'oops', 'unknown'],
])('a %s that gets %i %j is %s, and is sent once', async (method, status, body, state) => {
  const api = await service({ method, reply: () => [status, body, { location: '/orders/1' }] });
  expect([await stateOf(api), api.requests.length]).toEqual([state, 1]);
});

test.each(['post', 'delete'])(
  'a %s with no response is unknown, unless it never reached the service',
  async (method) => {
    const options = { overrides: { op: { timeout: 50 } } };
    expect(await stateOf(await service({ method, options, reply: () => undefined }))).toBe('unknown');
    expect(await stateOf(await service({ method, reply: (_, __, response) => void response.destroy() }))).toBe(
      'unknown',
    );
    const closed = await service({ method });
    closed.close();
    expect(await stateOf(closed)).toBe('failed');
  },
);

test('a change whose body breaks off was still made', async () => {
  const reply = (_, __, response) => void response.writeHead(201).write('{"id"', () => response.destroy());
  expect(await stateOf(await service({ method: 'post', reply }))).toBe('made');
});

test('a read is tried again after 5xx, and the model sees why another failed', async () => {
  const api = await service({ reply: (_, count) => (count === 1 ? [502] : [404, { message: '没有这个订单' }]) });
  const { outcome, seen } = await api.runAgent();
  expect([api.requests.length, outcome.changes]).toEqual([2, []]);
  expect(seen).toMatch(/没有这个订单.*HTTP_404/);
});

test.each([
  ['post', 429, [], 2],
  ['get', 503, [], 2],
  ['post', 503, [], 1],
  ['post', 503, [{ name: 'Idempotency-Key', in: 'header' }], 2],
])(
  'after Retry-After, a %s that got %i, with parameters %j, is sent %i times',
  async (method, status, parameters, times) => {
    const reply = (_, count) => (count === 1 ? [status, '', { 'retry-after': '0' }] : [200]);
    const { runAgent, requests } = await service({ method, parameters, reply });
    await runAgent();
    expect(requests.length).toBe(times);
  },
);

test.each(['3600', new Date(Date.now() + 3_600_000).toUTCString()])(
  'a long Retry-After keeps that run from the operation until it is over: %#',
  async (after) => {
    const { call, requests } = await service({ reply: () => [429, '', { 'retry-after': after }] });
    expect(await call()).toEqual({ status: 429, headers: { 'retry-after': after } });
    await expect(call()).rejects.toMatchObject(failure('RETRY_LATER'));
    await call({}, { runId: 'other' });
    expect(requests.length).toBe(2);
    vi.setSystemTime(Date.now() + 3_601_000);
    onTestFinished(() => vi.useRealTimers());
    expect(await call()).toMatchObject({ status: 429 });
  },
);

test('a change that is aborted while it waits is not sent again, and was refused', async () => {
  const { call, requests } = await service({ method: 'post', reply: () => [429, '', { 'retry-after': '30' }] });
  const stop = new AbortController();
  const real = fetch;
  const spy = vi.spyOn(globalThis, 'fetch').mockImplementation((...args) => real(...args).finally(() => stop.abort()));
  onTestFinished(() => spy.mockRestore());
  expect([(await call({}, { signal: stop.signal })).status, requests.length]).toEqual([429, 1]);
});

test('headers follow a redirect within the service, and no further; a change never leaves it', async () => {
  const other = await serve(() => [200, { file: 1 }]);
  const reply = ({ url }) => [307, '', { location: url === '/moved' ? other.url : '/moved' }];
  const options = { headers: { 'x-shop': 'made-up' } };
  const read = await service({ reply, options });
  expect(await read.call()).toEqual({ status: 200, body: { file: 1 } });
  expect([...read.requests, ...other.requests].map(({ headers }) => headers['x-shop'])).toEqual([
    'made-up',
    'made-up',
    undefined,
  ]);

  const change = await service({ method: 'post', reply, options });
  expect([await stateOf(change), change.requests.length, other.requests.length]).toEqual(['failed', 2, 1]);
  const circle = await service({ reply: () => [302, '', { location: '/again' }] });
  expect([(await circle.call()).status, circle.requests.length]).toEqual([302, 6]);
});

test('a response is bounded after it is unpacked', async () => {
  const { call } = await service({ reply: () => [200, gzipSync('x'.repeat(2 ** 24)), { 'content-encoding': 'gzip' }] });
  const { body, message } = await call();
  expect([body.length, message]).toEqual([2 ** 21, expect.stringContaining('cut')]);
});

test.each([
  ['application/json', '{"id":9007199254740993}', { body: '{"id":9007199254740993}' }],
  ['text/plain; charset=GBK', iconv.encode('退款', 'gbk'), { body: '退款' }],
  ['application/zip', Buffer.alloc(3), { body: '[3 bytes of application/zip]' }],
  ['image/png', Buffer.alloc(3), [{ type: 'file', mediaType: 'image/png' }]],
])('a body of %s keeps its meaning', async (type, body, result) => {
  const { call } = await service({ reply: () => [200, body, { 'content-type': type }] });
  expect(await call()).toMatchObject(result);
});

const KEYED = [{ name: 'Idempotency-Key', in: 'header' }];

test.each([
  ['post', 503, 409, 'unknown'],
  ['delete', 503, 404, 'unknown'],
  ['put', 503, 429, 'unknown'],
  ['post', 503, 201, 'made'],
  ['post', 429, 409, 'failed'],
])('a %s that gets %i, and %i when it is sent again, is %s', async (method, first, second, state) => {
  const reply = (_, count) => (count === 1 ? [first, '', { 'retry-after': '0' }] : [second]);
  expect(await stateOf(await service({ method, parameters: KEYED, reply }))).toBe(state);
});

test('a change that got 503 stays unknown if the service is gone at the next try', async () => {
  const reply = (_, __, response) =>
    void response.writeHead(503, { 'retry-after': '0.05', connection: 'close' }).end(() => api.close());
  const api = await service({ method: 'post', parameters: KEYED, reply });
  expect(await stateOf(api)).toBe('unknown');
});

test.each([300, 304])('a change that gets %i was not made', async (status) => {
  expect(await stateOf(await service({ method: 'post', reply: () => [status] }))).toBe('failed');
});

test('a change whose headers never come has failed', async () => {
  const options = { headers: () => new Promise(() => {}), overrides: { op: { timeout: 50 } } };
  expect(await stateOf(await service({ method: 'post', options }))).toBe('failed');
});

test.each([
  ['a header of any name, in a refusal', { 'x-shop': 'made-up-0123' }, 401, 'Unknown: made-up-0123'],
  ['the password of Basic', { authorization: `Basic ${btoa('ada:made-up-0123')}` }, 401, 'Wrong: made-up-0123'],
  ['a field of a header', { authorization: 'Token token="made-up-0123", id=1' }, 200, 'made-up-0123'],
  ['a name in JSON', { 'x-api-key': 'made-up-0123' }, 200, { 'made-up-0123': { left: 5 } }],
  ['escaped JSON', { 'x-api-key': 'made-up/0123' }, 200, '{"id":9007199254740993,"key":"made-up\\/0123"}'],
])('a credential that is repeated stays hidden: %s', async (_what, headers, status, body) => {
  const { call } = await service({ options: { headers }, reply: () => [status, body] });
  const seen = JSON.stringify(await call());
  expect([seen.includes('made-up'), seen.includes('[hidden]')]).toEqual([false, true]);
});

test('a header that is no credential is not hidden in data', async () => {
  const options = { headers: { 'x-shop': 'north-0123' } };
  const { call } = await service({ options, reply: () => [200, { shop: 'north-0123' }] });
  expect((await call()).body).toEqual({ shop: 'north-0123' });
});
