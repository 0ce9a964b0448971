import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { call, printed, project, shop } from './support.js';

const KEY = 'key-of-the-shop-0123';
const RUN = ['run', 'Cancel A1', '--agent', 'agent.mjs', '--id', 'r1', '--openapi', 'api.json'];

async function withApi(operationId = 'cancel') {
  const seen = [];
  const server = createServer(({ method, url, headers }, response) => {
    seen.push(`${method} ${url} ${headers.authorization}`);
    response.writeHead(200, { 'content-type': 'application/json' }).end('{"cancelled":true}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const parameters = [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }];
  const paths = {
    '/orders/{id}': { delete: { operationId, parameters, responses: { 200: { description: 'Done.' } } } },
  };
  const app = project({
    'api.json': JSON.stringify({ openapi: '3.1.0', info: { title: 'Shop', version: '1' }, paths }),
    'agent.mjs': shop([call('cancel', { id: 'A1' }), 'Cancelled.']),
  });
  return { ...app, seen, flags: ['--openapi-url', `http://127.0.0.1:${server.address().port}`] };
}

test('--openapi adds tools whose changes wait, and a plain resume reads the key from the environment again', async () => {
  const app = await withApi();
  const env = { SHOP_KEY: KEY };
  const header = ['--openapi-header', `Authorization: Bearer \${SHOP_KEY}`];
  expect((await app.run([...RUN, ...app.flags, ...header], { env })).code).toBe(4);
  expect((await app.run(['resume', 'r1', '--approve', 'a1'], { env })).code).toBe(0);
  expect(app.seen).toEqual([`DELETE /orders/A1 Bearer ${KEY}`]);
});

test('a key that is typed into a header is neither printed nor kept, and no call goes out without it', async () => {
  const app = await withApi();
  const { out, err } = await app.run([...RUN, ...app.flags, '--openapi-header', `Authorization: ${KEY}`]);
  const notes = app.list('.haltwise/flags').map((name) => app.read(`.haltwise/flags/${name}`));
  expect([out, err, (await app.run(['export'])).out, ...notes].join()).not.toContain(KEY);
  const refusal = { code: 2, err: expect.stringContaining('needs OPENAPI_AUTHORIZATION') };
  expect(await app.run(['resume', 'r1', '--approve', 'a1'])).toMatchObject(refusal);
  expect((await app.paste(printed(out, 'To approve'), { env: { OPENAPI_AUTHORIZATION: KEY } })).code).toBe(0);
  expect(app.seen).toEqual([`DELETE /orders/A1 ${KEY}`]);
});

test("the query of the service's URL is not kept either, and no call goes out without it", async () => {
  const app = await withApi();
  const { out, err } = await app.run([...RUN, '--openapi-url', `${app.flags[1]}?api-version=2&key=${KEY}`]);
  const notes = app.list('.haltwise/flags').map((name) => app.read(`.haltwise/flags/${name}`));
  expect([out, err, ...notes].join()).not.toContain(KEY);
  const refusal = { code: 2, err: expect.stringContaining('needs OPENAPI_KEY') };
  expect(await app.run(['resume', 'r1', '--approve', 'a1'])).toMatchObject(refusal);
  expect((await app.paste(printed(out, 'To approve'), { env: { OPENAPI_KEY: KEY } })).code).toBe(0);
  expect(app.seen).toEqual([`DELETE /orders/A1?api-version=2&key=${KEY} undefined`]);
});

test("an operation never replaces the agent's tool of that name", async () => {
  const app = await withApi('refund');
  expect(await app.run([...RUN, ...app.flags])).toMatchObject({ code: 2, err: expect.stringContaining('"refund"') });
});
