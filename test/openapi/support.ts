import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { createAgent } from 'haltwise';
import { openApiTools } from 'haltwise/openapi';
import { scriptedModel } from 'haltwise/testing';
import { onTestFinished } from 'vitest';
import { callInfo } from '../tools/support.js';

/** A server on loopback. `reply` gives `[status, body, headers]`, or nothing if it deals with the response itself. */
export async function serve(reply = () => [200, {}]) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const request = {
      method: incoming.method,
      url: incoming.url,
      headers: incoming.headers,
      body: await text(incoming),
    };
    const [status, body = '', headers] = reply(request, requests.push(request), response) ?? [];
    const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
    if (status) response.writeHead(status, headers).end(isRaw ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

export const documentWith = (paths, more = {}) => ({
  openapi: '3.0.3',
  info: { title: 'Shop', version: '1' },
  paths,
  ...more,
});
export const bodyOf = (schema, type = 'application/json', encoding = undefined) => ({
  content: { [type]: { schema, encoding } },
});

/** A service with the one operation `op`. */
export async function service({ method = 'get', path = '/orders', reply, options, more, ...operation } = {}) {
  const server = await serve(reply);
  const document = documentWith({ [path]: { [method]: { operationId: 'op', ...operation } } }, more);
  const tools = await openApiTools(document, { baseUrl: `${server.url}/v1/`, ...options });
  return {
    ...server,
    tool: tools.op,
    call: (args = {}, info = {}) => tools.op.run(args, { ...callInfo(), ...info }),
    async runAgent(args = {}, context = {}) {
      const model = scriptedModel([{ calls: [{ tool: 'op', args }] }, 'That is all.']);
      const events = [];
      const onEvent = (event) => events.push(event);
      const outcome = await createAgent({ model, tools }).run('Go', { autoApprove: true, context, onEvent });
      return { outcome, events, seen: JSON.stringify(model.requests) };
    },
  };
}
