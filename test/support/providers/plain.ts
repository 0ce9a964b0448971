import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** A loopback server with no rules. `answer` gives a JSON body, or a status and a body, or writes the response itself. */
export async function plainServer(answer) {
  const server = createServer(async (incoming, response) => {
    const text = Buffer.concat(await incoming.toArray()).toString();
    const given = await answer({ url: incoming.url, body: text && JSON.parse(text) }, response);
    if (given === undefined) return;
    const [body, status = 200] = [given].flat().reverse();
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A whole chat completion. */
export const completion = (message, usage, choice) => ({ choices: [{ message, ...choice }], usage });
export const toolCall = (name, args) => ({ tool_calls: [{ function: { name, arguments: JSON.stringify(args) } }] });

/** An AI SDK model that says hello and keeps the options of each call. */
export function standIn(provider, modelId, fail = () => {}) {
  const seen = [];
  async function* parts() {
    yield { type: 'reasoning-delta', id: '0', delta: 'Hm.', providerMetadata: { bedrock: { signature: 'signed' } } };
    yield { type: 'text-delta', id: '1', delta: 'Hello.' };
    yield { type: 'finish', finishReason: { unified: 'stop' } };
  }
  const doStream = async (options) => {
    seen.push(options);
    fail(options);
    return { stream: parts() };
  };
  return { specificationVersion: 'v4', provider, modelId, doStream, seen };
}
