import { context, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { ModelError } from 'haltwise';
import { beforeEach, expect, test } from 'vitest';
import { file, png, text } from './support/files.js';
import { calling, setUp, spy } from './support/runs.js';

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
beforeEach(() => exporter.reset());

const named = (name) => exporter.getFinishedSpans().filter((span) => span.name === name);
const everything = () =>
  JSON.stringify(
    exporter.getFinishedSpans().map(({ name, attributes, events, status }) => [name, attributes, events, status]),
  );

function repeating(telemetry) {
  const look = spy('read', () => {
    trace.getTracer('shop').startSpan('SELECT').end();
    return 'secret result';
  });
  const script = (step) => ({
    text: 'secret thought',
    ...calling(step === 1 ? 'secret_tool' : 'look', { id: 'secret argument' }),
    usage: { inputTokens: 900, outputTokens: 9 },
  });
  return setUp(script, { name: 'refunds', tools: { look }, telemetry }, { name: 'openai/gpt-test' }).agent.run(
    'secret task',
    { id: 'r1' },
  );
}

test('a run, its model calls and its tool calls are spans, with the reason and findings and without content', async () => {
  const { usage } = await repeating(true);
  const [run] = named('invoke_agent refunds');
  expect(run.attributes).toMatchObject({
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.conversation.id': 'r1',
    'haltwise.status': 'stopped',
    'haltwise.reason': 'repeat',
  });
  expect(run.events.map(({ attributes }) => attributes['haltwise.level'])).toEqual(
    expect.arrayContaining(['warn', 'refuse', 'stop']),
  );
  expect(named('chat gpt-test')).toHaveLength(usage.steps);
  expect(named('chat gpt-test')[0].attributes).toMatchObject({
    'gen_ai.provider.name': 'openai',
    'gen_ai.usage.input_tokens': 900,
  });
  expect(named('execute_tool look').map(({ attributes }) => attributes['error.type'])).toEqual([
    undefined,
    undefined,
    'CALL_REFUSED',
    'CALL_REFUSED',
    'NOT_RUN',
  ]);
  expect(named('SELECT')).toHaveLength(2);
  for (const span of exporter.getFinishedSpans().filter((span) => span !== run))
    expect(span.parentSpanContext?.spanId).toBe(run.spanContext().spanId);
  expect(everything()).not.toContain('secret');
});

test('content is sent when asked for, and nothing is sent without telemetry', async () => {
  await repeating(undefined);
  expect(exporter.getFinishedSpans().map(({ name }) => name)).toEqual(['SELECT', 'SELECT']);
  await repeating({ content: true });
  for (const text of ['task', 'thought', 'argument', 'result']) expect(everything()).toContain(`secret ${text}`);
});

test('a failed run and its failed model call are errors', async () => {
  await setUp(() => Promise.reject(new ModelError('auth', 'Bad key.')), { telemetry: true }).agent.run('Hi');
  expect(exporter.getFinishedSpans().map(({ status, attributes }) => [status.code, attributes['error.type']])).toEqual([
    [SpanStatusCode.ERROR, 'auth'],
    [SpanStatusCode.ERROR, 'model_error'],
  ]);
});

test.each([
  ['amazon-bedrock/m', 'aws.bedrock', 'm'],
  ['azure/m', 'azure.ai.openai', 'm'],
  ['google/m', 'gcp.gemini', 'm'],
  ['kimi-cn/m', 'moonshot_ai', 'm'],
  ['mistral/m', 'mistral_ai', 'm'],
  ['xai/m', 'x_ai', 'm'],
  ['qwen-cn/m', 'qwen', 'm'],
  ['Qwen/Qwen3-32B', 'custom', 'Qwen/Qwen3-32B'],
])('the provider of %s is named %s', async (name, provider, model) => {
  await setUp(['Hello.'], { telemetry: true }, { name }).agent.run('Hi.');
  expect(named(`chat ${model}`)[0].attributes['gen_ai.provider.name']).toBe(provider);
});

test('doubts and changes are on the run, without their words', async () => {
  const refund = spy('write', () => ({ ok: false, error: 'secret cause' }), { approval: false });
  const script = (step) => (step === 1 ? calling('refund', { id: 'secret' }) : 'It is refunded.');
  await setUp(script, { name: 'refunds', tools: { refund }, telemetry: true }).agent.run('Refund my order');
  const [run] = named('invoke_agent refunds');
  expect(run.attributes).toMatchObject({ 'haltwise.doubts': ['change_failed'], 'haltwise.changes.failed': 1 });
  expect(run.events[0]).toMatchObject({
    name: 'haltwise.doubt',
    attributes: { 'haltwise.code': 'change_failed', 'haltwise.weak': false },
  });
  expect(everything()).not.toContain('secret');
});

test("the verifier's call is a span with its verdict and its use", async () => {
  const reply = { text: 'YES. The secret is right.', usage: { inputTokens: 70, outputTokens: 5 } };
  const verifier = { name: 'openai/judge', generate: async () => reply };
  await setUp(['It is 4.'], { verifier, telemetry: true }).agent.run('What is 2 + 2?');
  expect(named('chat judge').map(({ attributes }) => attributes)).toMatchObject([
    { 'haltwise.purpose': 'verify', 'haltwise.accepted': true, 'gen_ai.usage.input_tokens': 70 },
  ]);
  expect(everything()).not.toContain('secret');
});

test('a reading is a span with its ending and its use, and the account is content', async () => {
  const reply = { text: 'declined', usage: { inputTokens: 70, outputTokens: 5 } };
  const reader = { name: 'openai/small', generate: async () => reply };
  for (const telemetry of [true, { content: true }])
    await setUp(['Not allowed.'], { name: 'desk', reader, telemetry }).agent.run('Refund it');
  expect(named('chat small')[0].attributes).toMatchObject({
    'haltwise.purpose': 'read',
    'haltwise.ending': 'declined',
    'gen_ai.usage.input_tokens': 70,
  });
  const [bare, full] = named('invoke_agent desk');
  expect(bare.attributes).toMatchObject({ 'haltwise.reason': 'declined', 'haltwise.ending': 'declined' });
  expect(bare.status.code).toBe(SpanStatusCode.UNSET);
  expect(bare.attributes['haltwise.account']).toBeUndefined();
  expect(full.attributes['haltwise.account']).toContain('not allowed');
});

test('a reader that fails is an error of its own span, without its words', async () => {
  const reader = () => Promise.reject(new Error('secret cause'));
  await setUp(['Hello.'], { name: 'desk', reader, telemetry: true }).agent.run('Hi');
  expect(named('read function')[0].attributes['error.type']).toBe('unread');
  expect(named('invoke_agent desk')[0].attributes['haltwise.doubts']).toEqual(['unread']);
  expect(everything()).not.toContain('secret');
});

test('spans with content name the files of a task and a result, and never hold their bytes', async () => {
  const [photo, shot] = [png(), png(5, 5)];
  const tools = { shoot: spy('read', () => [file(shot, 'image/png', 'shot.png')]) };
  const { agent } = setUp([calling('shoot'), 'A crack.'], { tools, telemetry: { content: true } });
  await agent.run([text('What is wrong?'), file(photo, 'image/png', 'photo.png')]);
  for (const name of ['photo.png', 'shot.png']) expect(everything()).toContain(name);
  for (const bytes of [photo, shot]) expect(everything()).not.toContain(bytes.toString('base64'));
});
