import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describePostgres, POSTGRES, sql } from '../support/postgres.js';
import { GET, printed, project, REFUND, shop } from './support.js';

const SLOW = `async (step) => {
  if (step > 1) return 'Expired.';
  console.error('thinking');
  await new Promise((resolve) => process.once('SIGTERM', () => setTimeout(resolve, 50)));
  return ${JSON.stringify(GET)};
}`;

async function serve(app, flags, env = {}) {
  const running = app.start(['serve', '--port', '0', ...flags], { env });
  const [, url] = await running.shows(/ at (http\S+)\n/);
  const token = env.HALTWISE_TOKEN ?? (await running.shows(/Token: (\S+)\n/))[1];
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const api = async (path, body?) =>
    (await fetch(url + path, { headers, method: body ? 'POST' : 'GET', body: JSON.stringify(body) })).json();
  const reaches = (id, status) =>
    vi.waitFor(async () => expect(await api(`/v1/runs/${id}`)).toMatchObject({ status }), { timeout: 30_000 });
  return { ...running, url, token, api, reaches };
}

function stop({ child, ended }) {
  child.kill('SIGTERM');
  return ended;
}

test('SIGTERM drains the server, and the next one carries the run on', async () => {
  const app = project({ 'agent.mjs': shop(SLOW) });
  const first = await serve(app, ['--agent', 'agent.mjs']);
  await first.api('/v1/runs', { task: 'Why?', id: 'r1' });
  await first.shows(/thinking/);
  expect(await stop(first)).toMatchObject({ code: 0, out: expect.stringContaining(`/#token=${first.token}`) });
  expect(await app.json(['runs'])).toMatchObject([{ status: 'queued', toolCalls: 1 }]);

  const second = await serve(app, ['--agent', 'agent.mjs'], { HALTWISE_TOKEN: 'my-own-token' });
  await second.reaches('r1', 'done');
  const { out, err } = await stop(second);
  expect(out + err).not.toContain('my-own-token');
});

test('a viewer creates nothing, and sees the runs that come later', async () => {
  const app = project({ 'agent.mjs': shop(['Yes.']) });
  const viewer = await serve(app, []);
  expect((await viewer.api('/v1/runs')).runs).toEqual([]);
  const taken = await app.run(['serve', '--agent', 'agent.mjs', '--port', new URL(viewer.url).port]);
  expect(taken).toMatchObject({ code: 2, err: expect.stringContaining('in use') });
  expect(app.list()).toEqual(['agent.mjs']);
  await app.run(['run', 'Why?', '--agent', 'agent.mjs', '--id', 'r1']);
  await viewer.reaches('r1', 'done');
});

describePostgres('the command on PostgreSQL', () => {
  async function database() {
    const url = new URL(POSTGRES);
    const name = `cli_${randomUUID().replaceAll('-', '')}`;
    await sql(`CREATE DATABASE ${name}`);
    onTestFinished(async () => void (await sql(`DROP DATABASE ${name} WITH (FORCE)`)));
    url.pathname = name;
    url.password ||= 'unused-password';
    return url;
  }

  test('serve includes a worker', async () => {
    const app = project({ 'agent.mjs': shop([GET, 'Expired.']) });
    const server = await serve(app, ['--agent', 'agent.mjs', '--store', (await database()).href]);
    await server.api('/v1/runs', { task: 'Why?', id: 'r1' });
    await server.reaches('r1', 'done');
    expect((await stop(server)).code).toBe(0);
  });

  test('with --no-worker, a worker of several agents takes the run, and hands it over at SIGTERM', async () => {
    const app = project({ 'agent.mjs': shop(SLOW), 'other.mjs': shop([], "name: 'other'") });
    const flags = ['--agent', 'agent.mjs', '--store', (await database()).href];
    const server = await serve(app, [...flags, '--no-worker']);
    await server.api('/v1/runs', { task: 'Why?', id: 'r1' });
    const worker = app.start(['worker', '--agent', 'other.mjs', ...flags, '--concurrency', '2']);
    await worker.shows(/thinking/);
    expect(await stop(worker)).toMatchObject({ code: 0, out: expect.stringContaining('other, shop') });
    expect(await server.api('/v1/runs/r1')).toMatchObject({ status: 'queued', usage: { toolCalls: 1 } });
  });

  test('the printed command holds no password', async () => {
    const app = project({ 'agent.mjs': shop([REFUND, 'Sent.']) });
    const url = await database();
    const { out } = await app.run(['run', 'Refund', '--agent', 'agent.mjs', '--store', url.href]);
    expect(out).not.toContain(`:${url.password}@`);
    const env = { PGPASSWORD: decodeURIComponent(url.password) };
    expect((await app.paste(printed(out, 'To approve'), { env })).code).toBe(0);
  });
});
