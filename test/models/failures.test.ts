import { expect, test } from 'vitest';
import { resolveModel } from '../../src/models/resolve.js';
import { chat, connect, KEY, request, result, serve, setEnv, stored, user } from '../support/providers/index.js';

async function failure(provider, turn, more) {
  const { model } = await connect(provider, [turn]);
  return model.generate(request(more)).then(
    () => expect.unreachable(),
    (error) => error,
  );
}

const http = (status, message, fields, headers) => ({ status, headers, body: { error: { message, ...fields } } });
const claude = (status, type, message) => ({ status, body: { type: 'error', error: { type, message } } });
const gemini = (code, status, message, details) => http(code, message, { code, status, details });

test.each([
  ['endpoint', http(400, 'Too much.', { code: 'context_length_exceeded' }), undefined],
  ['deepseek', http(400, "This model's maximum context length is 65536 tokens. However, you requested 70000."), 65536],
  ['openrouter', http(400, "This endpoint's maximum context length is 131,072 tokens."), 131072],
  ['openai responses', http(400, 'Input tokens exceed the configured limit of 272000 tokens.'), 272000],
  ['anthropic', claude(400, 'invalid_request_error', 'prompt is too long: 213462 tokens > 200000 maximum'), 200000],
  ['anthropic', claude(413, 'request_too_large', 'Request exceeds the maximum size'), undefined],
  ['anthropic', { text: 'So', finish: 'model_context_window_exceeded', usage: { input: 7990, output: 10 } }, 8000],
  [
    'google',
    gemini(
      400,
      'INVALID_ARGUMENT',
      'The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).',
    ),
    1048575,
  ],
  ['qwen', http(400, 'InternalError.Algo.InvalidParameter: Range of input length should be [1, 30720]'), 30720],
  ['kimi', http(400, 'Invalid request: Your request exceeded model token limit: 8192 (requested: 9000)'), 8192],
  ['glm', { finish: 'model_context_window_exceeded' }, undefined],
  ['glm', http(400, 'Prompt 超长', { code: '1261' }), undefined],
  ['endpoint', http(400, 'Try increasing it.', { type: 'exceed_context_size_error', n_ctx: 4096 }), 4096],
  [
    'endpoint',
    { status: 400, body: { object: 'error', message: "The model's maximum context length is 2048 tokens." } },
    2048,
  ],
  ['endpoint', { broken: { error: { message: 'The maximum context length is 1024 tokens.' } } }, 1024],
  [
    'openai responses',
    {
      broken: {
        type: 'error',
        sequence_number: 1,
        error: { type: 'invalid_request_error', code: 'context_length_exceeded', message: 'Adjust your input.' },
      },
    },
    undefined,
  ],
])('an overflow is recognised, with its window (%#, %s)', async (provider, turn, contextWindow) => {
  expect(await failure(provider, turn)).toMatchObject({ kind: 'overflow', contextWindow });
});

const QUOTA = 'You exceeded your current quota, please check your plan and billing details.';
const violation = (quotaId) => [{ violations: [{ quotaId }] }, { retryDelay: '26s' }];

test.each([
  ['endpoint', http(429, 'Slow down.', {}, { 'retry-after': '7' }), 7000],
  ['endpoint', http(429, 'Slow down.', {}, { 'retry-after': '7', 'retry-after-ms': '6500' }), 6500],
  ['endpoint', http(429, 'Slow down.', {}, { 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }), 0],
  ['openai chat', http(429, 'Rate limit reached. Please try again in 1.5s. Add a payment method at /billing.'), 1500],
  ['anthropic', claude(429, 'rate_limit_error', 'Reduce the prompt length or try again later.'), undefined],
  ['google', gemini(429, 'RESOURCE_EXHAUSTED', QUOTA, violation('InputTokensPerModelPerMinute')), 26000],
  ['qwen', http(429, 'Allocated quota exceeded.', { code: 'insufficient_quota' }), undefined],
])('"slow down" is a rate limit, with its wait (%#, %s)', async (provider, turn, retryAfterMs) => {
  expect(await failure(provider, turn)).toMatchObject({ kind: 'rate_limit', retryAfterMs });
});

test.each([
  ['openai responses', http(429, QUOTA, { code: 'insufficient_quota' })],
  ['anthropic', claude(400, 'invalid_request_error', 'Your credit balance is too low.')],
  ['google', gemini(429, 'RESOURCE_EXHAUSTED', QUOTA, violation('GenerateRequestsPerDayPerProjectPerModel'))],
  ['deepseek', http(402, 'Insufficient Balance')],
  ['kimi', http(429, 'Your account is suspended.', { type: 'exceeded_current_quota_error' })],
  ['glm', http(429, '余额不足或无可用资源包,请充值。', { code: '1113' })],
  ['qwen', http(400, 'Access denied.', { code: 'Arrearage' })],
])('"out of credit" is final, and gives the cause (%s)', async (provider, turn) => {
  const error = await failure(provider, turn);
  expect(error.kind).toBe('quota');
  expect(error.message).toContain(turn.body.error.message);
});

test.each([
  [
    'transient',
    'endpoint',
    { status: 502, headers: { 'content-type': 'text/html' }, body: '<h1>Oops</h1>' },
    /502: Bad Gateway/,
  ],
  ['transient', 'anthropic', claude(529, 'overloaded_error', 'Overloaded'), /Overloaded/],
  ['transient', 'anthropic', { text: 'So', broken: claude(0, 'overloaded_error', 'Overloaded').body }, /Overloaded/],
  ['transient', 'deepseek', { text: 'So', finish: 'insufficient_system_resource' }, /insufficient_system_resource/],
  ['transient', 'google', { finish: 'MALFORMED_FUNCTION_CALL' }, /MALFORMED/],
  ['transient', 'endpoint', { text: 'So', broken: { raw: '{"choices": [' } }, /JSON/],
  ['refused', 'google', { finish: 'SAFETY' }, /filter.*SAFETY/],
  ['refused', 'google', { finish: 'MODEL_ARMOR' }, /filter.*MODEL_ARMOR/],
  ['refused', 'endpoint', http(404, 'No such model'), /No such model\. Check the model name/],
  ['refused', 'endpoint', { status: 422, body: { detail: 'Bad temperature' } }, /Bad temperature/],
  [
    'refused',
    'endpoint',
    { status: 200, headers: { 'content-type': 'text/html' }, body: '<p>Hi' },
    /web page.*base URL/,
  ],
  ['refused', 'ollama', http(400, 'gemma:2b does not support tools'), /put text: before its name/],
  ['auth', 'endpoint', http(200, 'Invalid API key'), /Check the endpoint's key/],
  ['auth', 'google', gemini(400, 'INVALID_ARGUMENT', 'API key not valid.'), /Check GEMINI_API_KEY/],
  ['auth', 'kimi', http(401, 'Invalid Authentication'), /MOONSHOT_API_KEY.*use kimi\/kimi-k2\.5/],
])('a failure is %s and names its cause (%#, %s)', async (kind, provider, turn, message) => {
  expect(await failure(provider, turn)).toMatchObject({ kind, message: expect.stringMatching(message) });
});

test('a server that is down is transient, and named', async () => {
  const { model, close, url } = await connect('endpoint', []);
  await close();
  await expect(model.generate(request())).rejects.toMatchObject({
    kind: 'transient',
    message: expect.stringContaining(new URL(url).host),
  });
});

test('a refused tool choice is told apart from other refusals', async () => {
  expect((await failure('deepseek', {}, { forceTool: 'get_order' })).kind).toBe('tool_choice');
  expect((await failure('endpoint', http(400, 'Bad tool_choice'))).kind).toBe('refused');
});

test('a prompt that the server cut in silence is an overflow, at the count that it reported', async () => {
  const call = stored({ calls: [{ tool: 'get_order', args: {} }] });
  const messages = [user('Go.'), call, result('c1', 'The parcel left the depot. '.repeat(2000))];
  const error = await failure('ollama', { text: 'What parcel?', usage: { input: 4096, output: 3 } }, { messages });
  expect(error).toMatchObject({ kind: 'overflow', contextWindow: 4096 });
});

test.each([
  ['rules and indentation', `${' '.repeat(60)}${'='.repeat(80)}\n`.repeat(500), 1500],
  ['Chinese', '退款已经原路退回，请耐心等待。'.repeat(500), 3500],
])('text that packs well is not taken for a cut prompt: %s', async (_, text, input) => {
  const { model } = await connect('ollama', [{ text: 'Fine.', usage: { input, output: 2 } }]);
  expect((await model.generate(request({ messages: [user(text)] }))).text).toBe('Fine.');
});

test('keys, header values and query values never reach an error', async () => {
  setEnv({ OTHER_API_KEY: 'from-the-environment' });
  const echo = `Bad ${KEY}\n"s3cret/team" s3cret%2Fteam in-the-query sk-abcdefghijklmnop from-the-environment`;
  const { url } = await serve(chat(), [http(401, echo)]);
  const headers = { 'x-team': 'Token s3cret/team' };
  const model = await resolveModel({ name: 'm', baseUrl: `${url}/v1?code=in-the-query`, apiKey: KEY, headers });
  const error = await model.generate(request()).catch((thrown) => thrown);
  expect(error.message).toBe(
    `HTTP 401: Bad [hidden] "[hidden]" [hidden] [hidden] [hidden] [hidden]. Check the endpoint's key.`,
  );
  expect(error.cause).toBeUndefined();
});

test('a redirect is not followed, so the key stays with its provider', async () => {
  const other = await serve(chat(), []);
  const error = await failure('anthropic', { status: 307, headers: { location: other.url }, body: '' });
  expect(error).toMatchObject({ kind: 'refused', message: expect.stringContaining(`redirect to ${other.url}`) });
  expect(other.requests).toEqual([]);
});
