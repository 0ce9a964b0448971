import { createAgent, tool } from 'haltwise';
import { createHandler } from 'haltwise/server';
import { scriptedModel } from 'haltwise/testing';
import { onTestFinished, vi } from 'vitest';

export const TOKEN = 'the-operator-token';
export const call = (name, args = {}) => ({ calls: [{ tool: name, args }] });

/** Every other bearer token is the name of an owner. */
export const byName = (_request, token) =>
  ['alice', 'bob'].includes(token)
    ? { owner: token, by: `${token}@shop`, context: { plan: `${token}-gold` } }
    : undefined;

/** An agent that can look, pay with approval, and be held up in `hold` until the test lets it go. */
export function testAgent(script, { approval = true, ...options } = {}) {
  const paid = [];
  const held = [];
  const input = { type: 'object' };
  const agent = createAgent({
    model: scriptedModel(script),
    tools: {
      look: tool({
        description: 'Look.',
        input,
        effect: 'read',
        run: ({ n, size = 0 }) => `saw ${n}`.padEnd(size, '.'),
      }),
      pay: tool({
        description: 'Pay from the house account.',
        input,
        effect: 'idempotent',
        approval,
        key: (_args, context) => `pay:${context.plan}`,
        run: (_args, { context }) => `paid ${paid.push(context)}`,
      }),
      hold: tool({
        description: 'Wait.',
        input,
        effect: 'read',
        run: () => new Promise((resolve) => held.push(() => resolve('released'))),
      }),
    },
    guards: false,
    ...options,
  });
  const release = () => {
    for (const resolve of held.splice(0)) resolve();
  };
  return { agent, paid, held, release };
}

export function clientOf(send, url, token) {
  const raw = (path, { headers, ...init } = {}) =>
    send(
      new Request(url + path, { ...init, headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers } }),
    );
  const read = async (response) => ({ status: response.status, body: await response.json() });
  const get = async (path) => read(await raw(path));
  const post = async (path, body) => read(await raw(path, { method: 'POST', body: JSON.stringify(body) }));
  const until = (id, status) =>
    vi.waitUntil(
      async () => {
        const { body } = await get(`/v1/runs/${id}`);
        return body.status === status && body;
      },
      { timeout: 20_000, interval: 10 },
    );
  return {
    raw,
    get,
    post,
    until,
    start: async (status, body = {}) => until((await post('/v1/runs', { task: 'Do it', ...body })).body.runId, status),
    events: async (id, headers) => eventsIn(await (await raw(`/v1/runs/${id}/events`, { headers })).text()),
  };
}

export const eventsIn = (text) => [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));

/** A handler with no socket, and a client for each of its callers. */
export function mount({ release = undefined, ...options }) {
  const errors = [];
  const {
    agent,
    store,
    concurrency,
    queue,
    streams,
    bodyBytes,
    showReasoning,
    basePath = '',
    authenticate = byName,
  } = options;
  const onError = (error) => errors.push(error.message);
  const settings = {
    agent,
    store,
    concurrency,
    queue,
    streams,
    bodyBytes,
    showReasoning,
    basePath,
    authenticate,
    onError,
  };
  const handler = createHandler({ ...settings, token: TOKEN });
  onTestFinished(() => {
    release?.();
    return handler.close();
  });
  const as = (token) => clientOf(handler.fetch, `http://localhost${basePath}`, token);
  return { ...options, release, handler, errors, as, operator: as(TOKEN), alice: as('alice'), bob: as('bob') };
}

export const refusal = (status, code, message = undefined) => ({
  status,
  body: { error: { code, ...(message && { message }) } },
});
