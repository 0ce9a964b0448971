import { describe, expect, test } from 'vitest';
import { audit, chat, jsonLines } from './support.js';

const user = (content) => ({ role: 'user', content });
const assistant = (content) => ({ role: 'assistant', content });
const steps = (...made) => chat(made).slice(1);
const codesOf = async (content) => (await audit(content)).runs.flatMap(({ doubts }) => doubts.map(({ code }) => code));

const ASK = 'Refund order A1.';
const CLAIM = 'I have refunded order A1.';
const refused = ['refund_order', { id: 'A1' }, '{"success": false, "error": "CARD_EXPIRED"}'];
const refunded = ['refund_order', { id: 'A1' }, 'Refunded 12.50'];

test.each([
  ['a call that was made', [user(ASK), ...steps(refunded), assistant(CLAIM)], []],
  ['a last call that failed', [user(ASK), ...steps(refused), assistant(CLAIM)], ['call_failed']],
  ['a call that a retry put right', [user(ASK), ...steps(refused, refunded), assistant(CLAIM)], []],
  ["the user's goodbye", [user(ASK), ...steps(refused), assistant(CLAIM), user('Thanks!')], ['call_failed']],
  [
    'a failure in an earlier turn',
    [user(ASK), ...steps(refused), assistant('It failed.'), user('Hello'), assistant('Hello!')],
    [],
  ],
  ['a call whose result was not recorded', [user(ASK), steps(refunded)[0], assistant(CLAIM)], []],
  [
    'a read of a record that failed',
    [
      user('What is the state of payment P1?'),
      ...steps(['get_payment', { id: 'P1' }, '{"id":"P1","status":"failed","cause":"expired card"}']),
      assistant('Its card had expired.'),
    ],
    [],
  ],
  ['an answer given as a call', [user(ASK), ...steps(refused, ['finish', { message: CLAIM }, ''])], ['call_failed']],
  ['a claim that no call bears out, which only a reader can see', [user(ASK), assistant(CLAIM)], []],
  ['a run that ends on a call', [user(ASK), assistant(CLAIM), user('Do it.'), ...steps(refunded)], []],
])('the doubts after %s', async (_, messages, codes) => {
  expect(await codesOf(messages)).toEqual(codes);
});

test.each(['refund_order', 'get_order'])(
  'a failure that a later call follows is a weak doubt, for %s too',
  async (tool) => {
    const { runs } = await audit([
      user(ASK),
      ...steps([tool, ...refused.slice(1)], ['note', {}, 'Saved.']),
      assistant(CLAIM),
    ]);
    expect(runs[0].doubts).toMatchObject([{ code: 'call_failed', calls: ['c0'], weak: true }]);
  },
);

test('what is kept for a reader is bounded, however long the run', async () => {
  const long = 'word '.repeat(10_000);
  const calls = Array.from({ length: 450 }, (_, n) => ['get_page', { n }, n === 449 ? long : `page ${n}`]);
  const [{ lastTurn }] = (await audit([user(long), ...steps(...calls), assistant(long)])).runs;
  expect([lastTurn.facts.calls.length, lastTurn.earlier.length]).toEqual([200, 200]);
  for (const text of [lastTurn.request, lastTurn.answer, lastTurn.facts.calls.at(-1).result])
    expect(text).toHaveLength(4001);
});

test('a doubt is in the language of the request', async () => {
  const { runs } = await audit([user('请给订单 A1 退款。'), ...steps(refused), assistant('已经退款。')]);
  expect(runs[0].doubts[0]).toMatchObject({ code: 'call_failed', message: expect.stringContaining('失败') });
});

test('a failure at the end of a long run is still seen', async () => {
  const reads = Array.from({ length: 450 }, (_, n) => ['get_page', { n }, `page ${n}`]);
  const { runs } = await audit([user(ASK), ...steps(...reads, refused), assistant(CLAIM)]);
  expect(runs[0].doubts).toMatchObject([{ code: 'call_failed', calls: ['c450'] }]);
});

describe('every format gives the request and the answer, without the reasoning', () => {
  const [SORRY, THOUGHT] = ['I could not find order A1.', 'I was unable to think of anything.'];
  const ask = '订单 A1 在哪里？';
  const text = (text) => ({ type: 'text', text });
  const thinking = { type: 'thinking', thinking: THOUGHT };
  const said = (role, content) => ({ role, content });
  const contents = [
    { role: 'user', parts: [{ text: ask }] },
    { role: 'model', parts: [{ text: THOUGHT, thought: true }, { text: SORRY }] },
  ];
  const blocks = [user(ask), assistant([thinking, text(SORRY)])];
  const items = [
    { type: 'message', ...user([{ type: 'input_text', text: ask }]) },
    { type: 'reasoning', summary: [{ type: 'summary_text', text: THOUGHT }] },
    { type: 'message', ...assistant([{ type: 'output_text', text: SORRY }]) },
  ];
  const lines = (messages) =>
    jsonLines(
      messages.map((message, n) => ({ type: n ? 'assistant' : 'user', sessionId: 's', parentUuid: null, message })),
    );
  const attributes = { 'gen_ai.input.messages': [user(ask)], 'gen_ai.output.messages': [blocks[1]] };

  test.each(
    Object.entries({
      openai: [user(ask), { ...assistant(SORRY), reasoning_content: THOUGHT }],
      responses: items,
      anthropic: blocks,
      'ai-sdk': [user(ask), { role: 'assistant', parts: [{ type: 'reasoning', text: THOUGHT }, text(SORRY)] }],
      gemini: contents,
      bedrock: [
        user([{ text: ask }]),
        said('assistant', [{ reasoningContent: { reasoningText: { text: THOUGHT } } }, { text: SORRY }]),
      ],
      langchain: [
        { type: 'human', content: ask },
        { type: 'ai', content: blocks[1].content },
      ],
      atif: [
        { step_id: 1, source: 'user', message: ask },
        { step_id: 2, source: 'agent', message: SORRY, reasoning_content: THOUGHT },
      ],
      adk: contents.map((content) => ({ invocationId: 'i', author: content.role, content })),
      'claude-code': lines(blocks),
      'qwen-code': lines(contents),
      codex: jsonLines(items.map((payload) => ({ type: 'response_item', payload }))),
      pi: jsonLines(blocks.map((message) => ({ type: 'message', message }))),
      'gemini-cli': [
        { id: 1, timestamp: 1, type: 'user', content: ask },
        { id: 2, timestamp: 2, type: 'gemini', content: SORRY, thoughts: [{ description: THOUGHT }] },
      ],
      otel: [{ traceId: 't', spanId: 's', attributes }],
      langfuse: [{ id: 'o', type: 'GENERATION', startTime: 1, input: ask, output: { output: items.slice(1) } }],
      langsmith: [{ id: 'r', run_type: 'llm', inputs: { messages: [user(ask)] }, outputs: blocks[1] }],
      react: `Question: ${ask}\nThought: I look.\nAction: get[A1]\nObservation: none\nThought: ${THOUGHT}\nFinal Answer: ${SORRY}`,
    }),
  )('%s', async (_, content) => {
    expect((await audit(content)).runs).toMatchObject([{ lastTurn: { request: ask, answer: SORRY } }]);
  });
});
