import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { READER_INSTRUCTIONS } from '../../../src/features/endings/reader-prompt.js';

class Rejection extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Refuses the request unless `holds`, as the real service would. */
export function demand(holds, message, status = 400) {
  if (!holds) throw new Rejection(message, status);
}

export function onlyFields(object, allowed) {
  for (const field of Object.keys(object)) demand(allowed.includes(field), `Unknown field: ${field}`);
}

export const pieces = (text = '') => text.match(/.{1,7}/gsu) ?? [];
export const rawArgs = ({ args }) => (typeof args === 'string' ? args : JSON.stringify(args ?? {}));
export const KEY = 'test-key-0123456789';

/**
 * A loopback provider that checks each request against its protocol, then plays the next turn of the script:
 * `{ text, reasoning, calls: [{ id, tool, args }], finish, usage }`, or `{ status, headers, body }` for a plain response.
 * `broken: 'end' | 'reset' | 'hang' | an event` stops the stream short of its finish.
 * A request for a reading takes nothing from the script: it is kept in `readings`, and gets `done`.
 */
export async function serve(protocol, script) {
  const requests = [];
  const readings = [];
  const rejections = [];
  const issued = [];
  let played = 0;
  const server = createServer(async (incoming, response) => {
    if (incoming.method !== 'POST') return response.writeHead(404).end();
    // Ollama's own API, which is asked before a picture is sent.
    if (incoming.url === '/api/show') return response.end(JSON.stringify({ capabilities: ['completion', 'vision'] }));
    const text = Buffer.concat(await incoming.toArray()).toString();
    const request = { url: incoming.url, headers: incoming.headers, body: JSON.parse(text) };
    const isReading = text.includes(READER_INSTRUCTIONS.slice(0, 40));
    (isReading ? readings : requests).push(request);
    const send = ({ status, headers, body }) =>
      response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(typeof body === 'string' ? body : JSON.stringify(body));
    try {
      demand(!/(?<!\\)\\ud[89a-f]/i.test(text), 'The request body is not valid JSON: lone surrogate.');
      protocol.check(request, issued);
      demand(isReading || played < script.length, 'The script has no more turns.');
    } catch (error) {
      rejections.push(error.message);
      return send({ status: error.status ?? 400, body: protocol.error(error.message, error.status ?? 400) });
    }
    const turn = isReading ? { text: '{"ending":"done"}' } : script[played++];
    if (turn.status) return send(turn);
    const seal = `seal-${issued.push(turn)}`;
    const { events, ending } = protocol.play({ calls: [], ...turn }, seal, request);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const last = typeof turn.broken === 'object' ? [turn.broken] : turn.broken ? [] : ending;
    const stream = [...events, ...last]
      .map((event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${event.raw ?? JSON.stringify(event)}\n\n`)
      .join('');
    response.write(stream, () => {
      if (turn.broken === 'reset') response.destroy();
      else if (turn.broken !== 'hang') response.end();
    });
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, readings, rejections, close };
}

/** The turn that a signature was issued for. */
export const sealed = (seal, issued) => issued[Number(/^seal-(\d+)$/.exec(seal)?.[1]) - 1];
