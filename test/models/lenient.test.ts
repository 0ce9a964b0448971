// Servers as people write them in a few lines, to test their own agents.
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { resolveModel } from '../../src/models/resolve.js';
import { KEY, request, result, setEnv, stored, user } from '../support/providers/index.js';
import { plainServer } from '../support/providers/plain.js';

/** `answer` gives a body, or a status and a body. No content type is sent, and the body comes in two pieces. */
async function quick(answer, via = 'endpoint') {
  const bodies = [];
  const server = createServer(async (incoming, response) => {
    bodies.push(JSON.parse(Buffer.concat(await incoming.toArray()).toString()));
    const [body, status = 200] = [answer(bodies.at(-1))].flat().reverse();
    const bytes = Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
    response.writeHead(status).write(bytes.subarray(0, 42), () => response.end(bytes.subarray(42)));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  setEnv({ [`${via.toUpperCase()}_BASE_URL`]: baseUrl, [`${via.toUpperCase()}_API_KEY`]: KEY });
  const model = await resolveModel(via === 'endpoint' ? { name: 'mock', baseUrl } : `${via}/mock`);
  return { bodies, ask: (more) => model.generate(request(more)) };
}

const stream = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
const chunk = (delta, finish_reason) => ({ choices: [{ delta, finish_reason }] });
const DONE = 'data: [DONE]\n\n';
const TEXT = '已发货\u2028data: shipped';
const GET = { name: 'get_order', arguments: '{"id":"A1"}' };
const CALLS = [{ tool: 'get_order', args: GET.arguments }];

test.each([
  ['no finish reason', stream(chunk({ content: TEXT }), chunk({ tool_calls: [{ function: GET }] })) + DONE],
  [
    'an event on several lines, and no blank line after the last',
    `${JSON.stringify(chunk({ content: TEXT, tool_calls: [{ function: GET }] }), null, 1)
      .split('\n')
      .map((line) => `data: ${line}\n`)
      .join('')}\ndata: [DONE]`,
  ],
  ['one JSON body', { choices: [{ message: { content: TEXT, tool_calls: [{ function: GET }] } }] }],
  [
    'arguments as an object',
    stream(chunk({ content: TEXT, tool_calls: [{ function: { ...GET, arguments: { id: 'A1' } } }] }, 'stop')),
  ],
  [
    'an id before its function, usage on its own and CRLF',
    stream(
      chunk({ content: TEXT, tool_calls: [{ index: 0, id: 'x' }] }),
      chunk({ tool_calls: [{ index: 0, function: GET }] }, 'tool_calls'),
      { usage: { prompt_tokens: 10, completion_tokens: 5 } },
    ).replaceAll('\n', '\r\n'),
  ],
])('a chat reply is read with %s', async (_, body) => {
  expect(await (await quick(() => body)).ask()).toMatchObject({ text: TEXT, calls: CALLS });
});

test.each([
  ['just ends', stream(chunk({ tool_calls: [{ function: GET }] }))],
  ['is closed by a gateway before its finish reason', stream(chunk({ tool_calls: [{ function: GET }] }, null)) + DONE],
  ['is half a JSON body', '{"choices":[{"message":{"content":"It has'],
])('a reply that %s is still broken', async (_, body) => {
  await expect((await quick(() => body)).ask()).rejects.toMatchObject({ kind: 'transient' });
});

test.each(['endpoint', 'openai'])(
  '%s: a server that refuses stream_options is asked without it from then on',
  async (via) => {
    const refusal = [400, { error: { message: 'Unknown parameter: stream_options' } }];
    const { ask, bodies } = await quick(
      (body) => (body.stream_options ? refusal : stream(chunk({ content: 'Hi.' }, 'stop'))),
      via,
    );
    expect([(await ask()).text, (await ask()).text]).toEqual(['Hi.', 'Hi.']);
    expect(bodies.map((body) => 'stream_options' in body)).toEqual([true, false, false]);
  },
);

const USE = { type: 'tool_use', name: 'get_order', input: { id: 'A1' } };

test.each([
  ['one JSON body', { content: [{ type: 'text', text: TEXT }, USE], stop_reason: 'tool_use' }],
  [
    'no ids and no usage',
    stream(
      { type: 'message_start', message: {} },
      { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
      { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: TEXT } },
      { type: 'content_block_stop', index: 0 },
      { type: 'content_block_start', index: 1, content_block: USE },
      { type: 'content_block_stop', index: 1 },
      { type: 'message_delta', delta: { stop_reason: 'tool_use' } },
      { type: 'message_stop' },
    ),
  ],
])('an Anthropic reply is read with %s', async (_, body) => {
  const reply = await (await quick(() => body, 'anthropic')).ask();
  expect(reply).toMatchObject({ text: TEXT, calls: CALLS });
  expect(reply.usage).toBeUndefined();
});

test('a constant token count is not taken for a cut prompt, but a count that stops growing is', async () => {
  const counting = (counts) => () =>
    stream({ ...chunk({ content: 'Hi.' }, 'stop'), usage: { prompt_tokens: counts.shift(), completion_tokens: 5 } });
  const long = { messages: [user('The parcel left the depot. '.repeat(2000))] };
  const constant = await quick(counting([1000, 1000]));
  await constant.ask();
  expect((await constant.ask(long)).text).toBe('Hi.');

  const cutting = await quick(counting([60, 2000]));
  await cutting.ask();
  await expect(cutting.ask(long)).rejects.toMatchObject({ kind: 'overflow', contextWindow: 2000 });
});

test('a Responses endpoint may leave out times and positions, and gets typed messages and no key', async () => {
  setEnv({ OPENAI_API_KEY: KEY });
  const thought = { type: 'reasoning', id: 'r', encrypted_content: '' };
  const words = { type: 'message', id: 'm' };
  const call = { type: 'function_call', id: 'f', call_id: 'c', status: 'completed', ...GET };
  const seen = [];
  const url = await plainServer(({ url, body }, response) => {
    seen.push({ url, key: response.req.headers.authorization, types: body.input.map(({ type }) => type) });
    response.end(
      stream(
        { type: 'response.created', response: { id: 'x' } },
        ...[thought, words, { ...call, arguments: '' }].map((item) => ({ type: 'response.output_item.added', item })),
        { type: 'response.output_text.delta', item_id: 'm', delta: TEXT },
        { type: 'response.function_call_arguments.delta', item_id: 'f', delta: GET.arguments },
        ...[thought, words, call].map((item) => ({ type: 'response.output_item.done', item })),
        { type: 'response.completed', response: { usage: { input_tokens: 9, output_tokens: 2 } } },
      ),
    );
  });
  const model = await resolveModel({ name: 'mock', baseUrl: `${url}/v1/responses?v=2` });
  const reply = await model.generate(request());
  expect(reply).toMatchObject({ text: TEXT, calls: CALLS });
  await model.generate(request({ messages: [user('Go.'), stored(reply), result('c1', 'paid')] }));
  const types = ['message', 'message', 'message', 'function_call', 'function_call_output'];
  expect(seen[1]).toEqual({ url: '/v1/responses?v=2', key: undefined, types });
});
