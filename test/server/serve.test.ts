import { Validator } from '@cfworker/json-schema';
import { memoryStore } from 'haltwise';
import { createHandler, serve } from 'haltwise/server';
import { Hono } from 'hono';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { byName, call, clientOf, mount, refusal, TOKEN, testAgent } from './support.js';

afterEach(() => vi.unstubAllEnvs());

async function listen(options) {
  const server = await serve({ port: 0, ...options });
  onTestFinished(server.close);
  return { ...server, client: clientOf(fetch, server.url, server.token) };
}

test('it binds to loopback with a new token, and leaves the globals alone', async () => {
  const before = [Request, Response];
  const [one, other] = [
    await listen({ agent: testAgent(['Finished.']).agent }),
    await listen({ store: memoryStore(), host: '' }),
  ];
  for (const { url } of [one, other]) expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(one.link).toBe(`${one.url}/#token=${one.token}`);
  expect(one.token).toMatch(/^[\w-]{32}$/);
  expect((await clientOf(fetch, one.url, other.token).get('/v1/runs')).status).toBe(401);
  expect(await (await fetch(`${one.url}/healthz`)).json()).toEqual({ ok: true });
  await one.client.start('done');
  expect([Request, Response]).toEqual(before);
});

test('a body that is sent in chunks is read, up to the limit', async () => {
  const { url, token } = await listen({ agent: testAgent(['Finished.']).agent, bodyBytes: 100 });
  const headers = { authorization: `Bearer ${token}` };
  const send = async (task) => {
    const body = new Blob([JSON.stringify({ task })]).stream();
    return (await fetch(`${url}/v1/runs`, { method: 'POST', headers, body, duplex: 'half' })).status;
  };
  expect([await send('Do it'), await send('x'.repeat(100))]).toEqual([202, 413]);
});

test('HALTWISE_TOKEN is the token, unless it is blank', async () => {
  vi.stubEnv('HALTWISE_TOKEN', 'a&b#c\n');
  expect((await listen({ store: memoryStore() })).link).toMatch(/#token=a%26b%23c$/);
  vi.stubEnv('HALTWISE_TOKEN', '');
  expect((await listen({ store: memoryStore() })).token).toHaveLength(32);
});

test('a port in use is a CONFIG error, and no run is taken up', async () => {
  const port = Number(new URL((await listen({ store: memoryStore() })).url).port);
  const { agent } = testAgent(['Finished.']);
  await agent.enqueue('Do it', { id: 'r' });
  await expect(serve({ agent, port })).rejects.toMatchObject({
    code: 'CONFIG',
    message: expect.stringMatching(/in use/),
  });
  expect((await agent.get('r')).status).toBe('queued');
});

test.each([
  [{ store: undefined }, /needs an agent to run, or a store/],
  [{ store: 'runs.db' }, /store must be a store/],
  [{ agent: {} }, /createAgent/],
  [{ port: 70_000 }, /port must be a whole number from 0 to 65535/],
  [{ concurrency: 0 }, /concurrency must be/],
  [{ token: 'two words' }, /^token must be ASCII text without spaces/],
  [{ basePath: 'agent' }, /basePath/],
])('the option %o is refused', async (options, message) => {
  await expect(serve({ store: memoryStore(), port: 0, ...options })).rejects.toThrow(message);
});

test.each([
  [{ authenticte: byName }, /^createHandler has no option "authenticte".*It takes agent, store, token, authenticate/],
  [{ port: 80 }, /no option "port"/],
  [{ queue: 5 }, /without an agent drives no runs/],
  [{ agent: testAgent([]).agent, store: { ...memoryStore(), queues: true }, concurrency: 2 }, /startWorker/],
])('an option that would do nothing is refused (%#)', (options, message) => {
  expect(() => createHandler({ store: memoryStore(), token: TOKEN, ...options })).toThrow(message);
});

describe.each([
  ['without its key', { model: 'deepseek/deepseek-chat' }, /DEEPSEEK_API_KEY/],
  ['with a cost limit and no price', { limits: { costUsd: 1 } }, /needs a price/],
])('an agent %s', (_name, options, cause) => {
  beforeEach(() => void vi.stubEnv('DEEPSEEK_API_KEY', ''));

  test('is not served', async () => {
    await expect(serve({ agent: testAgent([], options).agent, port: 0 })).rejects.toThrow(cause);
  });

  test("is the handler's fault and not the caller's, at the start and on resume", async () => {
    const { agent } = testAgent(['Finished.']);
    await agent.run('Do it', { id: 'r' });
    const { operator, errors } = mount({ agent: agent.with(options) });
    const fault = refusal(500, 'CONFIG', expect.not.stringMatching(cause));
    expect(await operator.post('/v1/runs', { task: 'Do it' })).toMatchObject(fault);
    expect(await operator.post('/v1/runs/r/resume', { message: 'Again' })).toMatchObject(fault);
    expect(errors).toEqual([expect.stringMatching(cause), expect.stringMatching(cause)]);
  });
});

test("instructions that need a caller's context do not keep the server from starting", async () => {
  const { agent } = testAgent(['Finished.'], { instructions: ({ plan }) => plan.toUpperCase() });
  await clientOf(fetch, (await listen({ agent, authenticate: byName })).url, 'alice').start('done');
});

test('close ends open streams, and frees the port', async () => {
  const { client, close, url } = await listen({ agent: testAgent([call('pay')]).agent });
  const { runId } = await client.start('waiting');
  const stream = await client.raw(`/v1/runs/${runId}/events`);
  await close();
  expect(await stream.text()).toContain('"status":"waiting"');
  await listen({ store: memoryStore(), port: Number(new URL(url).port) });
});

test('over a socket, a body over the limit gets its 413, and a client that hangs up frees its stream', async () => {
  const { client } = await listen({ agent: testAgent([call('pay')]).agent, streams: 1 });
  expect((await client.post('/v1/runs', { task: 'x'.repeat(1 << 20) })).status).toBe(413);
  const path = `/v1/runs/${(await client.start('waiting')).runId}/events`;
  await (await client.raw(path)).body.cancel();
  await vi.waitUntil(async () => (await client.raw(path)).status === 200, { timeout: 10_000 });
});

test("the handler mounts in a user's app under a base path, dashboard and all", async () => {
  const { handler } = mount({ ...testAgent(['Finished.']), basePath: '/admin/agent' });
  const app = new Hono().all('/admin/agent/*', (context) => handler.fetch(context.req.raw));
  const client = clientOf(app.fetch, 'http://localhost/admin/agent', TOKEN);
  await client.start('done');
  for (const path of ['', '/']) {
    const { headers } = await client.raw(path);
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'sha256-[^ ]+';/);
    expect((await client.raw(path, { headers: { 'if-none-match': headers.get('etag') } })).status).toBe(304);
  }
});

test('/openapi.json describes what the routes accept and answer', async () => {
  const { as, alice } = mount(testAgent([call('pay'), 'Paid.']));
  const { paths, components } = (await as(undefined).get('/openapi.json')).body;
  const fits = ({ content }, value) =>
    new Validator(structuredClone({ ...content['application/json'].schema, components }), '2020-12').validate(value)
      .valid;
  const id = (await alice.start('waiting')).runId;
  const exchanges = [
    ['post', '/v1/runs', { task: 'Pay', goals: ['One', { text: 'Two' }], id: 'r', limits: { time: '5s' } }, 202],
    ['post', '/v1/runs', { task: 'Pay', owner: 'bob' }, 400],
    ['post', '/v1/runs', { task: ' ' }, 400],
    ['get', '/v1/runs', undefined, 200],
    ['get', '/v1/runs/{id}', undefined, 200],
    ['get', '/v1/inbox', undefined, 200],
    ['get', '/v1/runs/{id}/requests', undefined, 200],
    ['post', '/v1/runs/{id}/resume', { replies: [{ id: 'a1' }] }, 400],
    ['post', '/v1/runs/{id}/resume', { replies: [{ id: 'a1', approved: false, args: {} }] }, 400],
    ['post', '/v1/runs/{id}/resume', { replies: [{ id: 'a1', approved: false, reason: 'No' }] }, 202],
    ['post', '/v1/runs/{id}/abort', {}, 200],
    ['get', '/v1/me', undefined, 200],
    ['get', '/healthz', undefined, 200],
  ];
  for (const [method, path, body, status] of exchanges) {
    const { requestBody, responses } = paths[path][method];
    const answer = await alice[method](path.replace('{id}', id), body);
    expect([path, answer.status, fits(responses[status], answer.body)]).toEqual([path, status, true]);
    expect(fits(responses[status], {})).toBe(false);
    if (body) expect(fits(requestBody, body)).toBe(status !== 400);
  }
  expect(paths['/v1/runs/{id}/events'].get.parameters.map(({ name }) => name)).toEqual([
    'id',
    'after',
    'Last-Event-ID',
  ]);
});
