import { expect, test } from 'vitest';
import { resolveModel } from '../../src/models/resolve.js';
import { connect, request, result, stored, user } from '../support/providers/index.js';

const ACTION = 'Thought: I need the order.\nAction: get_order\nAction Input: {"id":"A1"}';

async function inText(script) {
  const server = await connect('ollama', script);
  return { ...server, model: await resolveModel(`text:${server.option}`) };
}

test('tools, calls and results travel as text, and each prompt extends the one before', async () => {
  const { model, requests } = await inText([{ text: ACTION }, { text: 'It has shipped.' }]);
  const messages = [user('Where is A1?')];
  const heard = { reasoning: '', text: '', arguments: '' };
  const onDelta = (kind, text) => (heard[kind] += text);
  const reply = stored(await model.generate(request({ messages, onDelta, forceTool: 'get_order' })));
  expect(reply).toMatchObject({ text: 'I need the order.', calls: [{ tool: 'get_order', args: { id: 'A1' } }] });
  expect([heard.reasoning, heard.text]).toEqual(['I need the order.\n', '']);

  messages.push(reply, result('c1', 'shipped'), user('One step is left.', { notice: true }));
  expect(await model.generate(request({ messages }))).toMatchObject({ text: 'It has shipped.', calls: [] });
  const [first, second] = requests.map(({ body }) => body);
  expect([first.tools, first.tool_choice]).toEqual([undefined, undefined]);
  expect(first.messages[0].content).toMatch(/^You investigate refunds.*get_order: Look up an order.*Action Input/s);
  expect(second.messages).toEqual([
    ...first.messages,
    { role: 'assistant', content: ACTION },
    { role: 'user', content: 'Observation: shipped\n\nOne step is left.' },
  ]);
});

test('a reply is cut where the model starts to invent the result', async () => {
  const { model } = await inText([
    { text: `${ACTION}\nObservation: it was delivered yesterday\nThought: so`, broken: 'hang' },
  ]);
  expect(stored(await model.generate(request()))).toMatchObject({
    text: 'I need the order.',
    calls: [{ args: { id: 'A1' } }],
  });
});

test('an answer that has a line starting with "Observation" is whole', async () => {
  const text = 'Two findings.\nObservation: the refund is late, by a week.\nAdvice: wait.';
  const { model } = await inText([{ text }]);
  expect((await model.generate(request())).text).toBe(text);
});

test('the results of several actions say which is which', async () => {
  const { model, requests } = await inText([{ text: 'Done.' }]);
  const calls = ['A1', 'B2'].map((id) => ({ tool: 'get_order', args: { id } }));
  await model.generate(
    request({ messages: [user('Go.'), stored({ calls }), result('c2', 'lost'), result('c1', 'paid')] }),
  );
  expect(requests[0].body.messages.at(-1).content).toBe(
    'Observation: (action 2, get_order) lost\n\nObservation: (action 1, get_order) paid',
  );
});

test('an endpoint asks for it with toolCalls, and without tools nothing is added', async () => {
  const { option, requests } = await connect('endpoint', [{ text: ACTION }, { text: 'Hi.' }]);
  const model = await resolveModel({ ...option, toolCalls: 'text' });
  expect((await model.generate(request())).calls).toHaveLength(1);
  await model.generate(request({ tools: [] }));
  expect(requests[1].body.messages[0].content).toBe('You investigate refunds.');
});

test.each([
  [
    'Thought: I know now.\nFinal Answer: A1 has shipped.\nAction: none is needed.',
    'I know now.\n',
    'A1 has shipped.\nAction: none is needed.',
  ],
  [
    '思考：知道了。\n最终答案：A1 已发货，预计明天送达，请保持电话畅通并留意短信。',
    '知道了。\n',
    'A1 已发货，预计明天送达，请保持电话畅通并留意短信。',
  ],
  ['A1 has shipped, and it arrives on Monday.', '', 'A1 has shipped, and it arrives on Monday.'],
])('%j ends with an answer that streams', async (text, thought, answer) => {
  const { model } = await inText([{ text }]);
  const heard = { reasoning: [], text: [], arguments: [] };
  const reply = await model.generate(request({ onDelta: (kind, piece) => heard[kind].push(piece) }));
  expect(reply).toMatchObject({ text: answer, calls: [] });
  expect([heard.reasoning.join(''), heard.text.join('')]).toEqual([thought, answer]);
  expect(heard.text.length).toBeGreaterThan(1);
});

test('a tool that is added during a run is described and can be called', async () => {
  const { model, requests } = await inText([{ text: ACTION }, { text: 'Action: recall\nAction Input: {"call":"c1"}' }]);
  await model.generate(request());
  const recall = { name: 'recall', description: 'Read a result again.', schema: { type: 'object' } };
  const reply = await model.generate(request({ tools: [...request().tools, recall] }));
  expect(stored(reply).calls).toMatchObject([{ tool: 'recall', args: { call: 'c1' } }]);
  expect(requests[1].body.messages[0].content).toContain('recall: Read a result again.');
});
