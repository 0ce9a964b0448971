import { expect, test } from 'vitest';
import { readArguments } from '../../src/reply/arguments.js';
import { findTextCalls } from '../../src/reply/text-calls.js';

const spec = (name, properties, required = []) => ({
  name,
  description: '',
  schema: { type: 'object', properties, required },
});
const string = { type: 'string' };
const TOOLS = [
  spec('get_order', { id: string }),
  spec('search', { limit: { type: 'integer' }, query: string }, ['query']),
  spec('wait', { seconds: { type: 'number' } }),
  spec('now', {}),
  spec('finish', { answer: string, done: { type: 'array' } }, ['answer']),
];
const JSON_CALL = '{"name": "get_order", "arguments": {"id": "7"}}';
const TAGGED = `<tool_call>\n${JSON_CALL}\n</tool_call>`;

async function read(text, tools = TOOLS) {
  const found = findTextCalls(text, tools);
  const calls = found?.calls.map(async ({ tool, args }) => [tool, (await readArguments(args)).args]);
  return found && [found.text, ...(await Promise.all(calls))];
}

test.each([
  TAGGED,
  `<tool_call>${JSON_CALL}`,
  `${TAGGED}\nI will wait for the result.`,
  `${TAGGED}\n<tool_response>made up</tool_response>\n${TAGGED}`,
  "<tool_call>{'name': 'get_order', 'arguments': {'id': '7',}}</tool_call>",
  '<tool_call>\n<function=get_order>\n<parameter=id>\n7\n</parameter>\n</function>\n</tool_call>',
  '<tool_call>get_order\n<arg_key>id</arg_key>\n<arg_value>7</arg_value>\n</tool_call>',
  '<function=get_order>{"id": "7"}</function>',
  '<minimax:tool_call>\n<invoke name="get_order">\n<parameter name="id">7</parameter>\n</invoke>\n</minimax:tool_call>',
  '<|python_tag|>{"name": "get_order", "parameters": {"id": "7"}}<|eom_id|>',
  `[TOOL_CALLS] [${JSON_CALL}]`,
  '[TOOL_CALLS]get_order[ARGS]{"id": "7"}',
  '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get_order\n```json\n{"id": "7"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
  '<|tool_calls_section_begin|><|tool_call_begin|>functions.get_order:0<|tool_call_argument_begin|>{"id":"7"}<|tool_call_end|><|tool_calls_section_end|>',
  JSON_CALL,
  `[${JSON_CALL}]`,
  `\`\`\`json\n${JSON_CALL}\n\`\`\``,
  `\`\`\`\r\n[\r\n${JSON_CALL}\r\n]\r\n\`\`\`\r\n`,
  `<|tool_call|>[${JSON_CALL}]`,
  `<|tool_call|>${JSON_CALL}<|end_of_text|>`,
  `<|tool_call|>\n\`\`\`json\n[${JSON_CALL}]\n\`\`\``,
  `<|tool_call|>[${JSON_CALL}]<|/tool_call|>`,
  `<tool_call>[${JSON_CALL}]`,
  `{"tool_calls": [{"type": "function", "function": ${JSON_CALL}}]}`,
  '{"tool": "get_order", "args": {"id": "7"}}',
  "[{'name': 'get_order', 'arguments': {'id': '7'}}]",
  'Action: get_order[7]',
  'Action 1: Get_Order["7"]',
  'Action: get_order({"id": "7"})',
  'Action: get_order {"id": "7"}',
  'Action: get_order\n  {"id": "7"}',
  'Action: get_order\n```json\n{"id": "7"}\n```',
  'Action: get_order{"id":"7"}\nObservation: shipped',
  '**Action:** get_order\r\n**Action Input:** 7\r\n',
  'Action: get_order\nAction Input:\n```json\n{"id": "7"}\n```',
  'Action: get_order[7]\nObservation: shipped\nThought: done\nAction: Finish[It shipped.]',
  'Action: get_order[7]\nAction: Finish[It shipped.]',
  'Action: get_order\nAction Input: 7\nFinal Answer: It shipped.',
  'Action: get_order\nAction Input: 7\nThought: I will wait.',
  '行动：get_order\n行动输入：7\n观察：已发货',
])('%j is a call', async (text) => {
  expect(await read(text)).toEqual(['', ['get_order', { id: '7' }]]);
});

test.each([
  [`Let me look.\n${TAGGED}\n${TAGGED}`, ['Let me look.', ['get_order', { id: '7' }], ['get_order', { id: '7' }]]],
  ['Thought: Find it.\nAction: search[a [b] c]', ['Find it.', ['search', { query: 'a [b] c' }]]],
  ['It failed.\nAction: search {"query":"a}"}', ['It failed.', ['search', { query: 'a}' }]]],
  ['Action: search[5" pipe]', ['', ['search', { query: '5" pipe' }]]],
  ...[
    `${JSON_CALL}\n${JSON_CALL}`,
    `${JSON_CALL}; ${JSON_CALL}`,
    `[${JSON_CALL}, ${JSON_CALL}]`,
    `\`\`\`json\n${JSON_CALL}\n\`\`\`\n\n\`\`\`json\n${JSON_CALL}\n\`\`\``,
    `<|tool_call|>${JSON_CALL}\n<|tool_call|>${JSON_CALL}`,
    `<tool_call>\n${JSON_CALL}\n${JSON_CALL}\n</tool_call>`,
  ].map((text) => [text, ['', ['get_order', { id: '7' }], ['get_order', { id: '7' }]]]),
  ['Action: wait[1.5]', ['', ['wait', { seconds: 1.5 }]]],
  ['Action: now\nAction Input: None', ['', ['now', {}]]],
  ['Thought: Hm.\nAction: lookup\nAction Input: {}', ['Hm.', ['lookup', {}]]],
  ['Thought: I know.\nAction: Finish[579]', ['I know.', ['finish', { answer: '579' }]]],
  ['Thought: I know.\nFinal Answer: One.\n\nTwo.', ['I know.', ['finish', { answer: 'One.\n\nTwo.' }]]],
  [
    'Action: Finish[One.\nObservation: two.\nAction: three.]',
    ['', ['finish', { answer: 'One.\nObservation: two.\nAction: three.' }]],
  ],
  ['Action: finish\nAction Input: {"answer": "Yes", "done": []}', ['', ['finish', { answer: 'Yes', done: [] }]]],
])('%j gives its thought and calls', async (text, expected) => {
  expect(await read(text)).toEqual(expected);
});

test.each([
  '<tool_call>{"name": "get_order", "arguments": {"id": "7',
  '<tool_call>{"name": "search", "arguments": {"query": "a", "limit": 1',
  'Action: get_order\nAction Input: {"id": "7',
  'Action: get_order {"id": "7',
  '[{"name": "get_order", "arguments": {"id": "7',
])('a call cut short has no usable arguments: %j', async (text) => {
  expect((await read(text))[1][1]).toBeUndefined();
});

test.each([
  'The order has shipped.',
  `Qwen writes calls so:\n\`\`\`\n${TAGGED}\n\`\`\``,
  `Write \`<tool_call>${JSON_CALL}</tool_call>\``,
  `Qwen writes ${TAGGED} when it wants an order.`,
  'For example: <tool_call>{"name": "weather", "arguments": {}}</tool_call>',
  'The <tool_call> tag wraps a call.',
  'The form is:\n```\nAction: get_order[7]\n```',
  'The form is:\nAction: get_order[7]\nand the runtime then answers.',
  'Cause: a time-out.\nAction: retry the refund tomorrow.',
  'Cause: a time-out.\nAction: wait',
  'Action: search {id} in the portal, then call us.',
  'The form is:\nAction: get_order {"id": "7"}\nand the runtime then answers.',
  'Cause: a time-out.\nAction: search (by hand)',
  'Add the two numbers.\nFinal Answer: 579',
  '{"name": "Ada", "arguments": 3}',
  '[{"name": "search"}, {"name": "wait"}]',
  '[]',
  '{"action": "search", "input": {"query": "lamps"}, "priority": "high"}',
  `[${JSON_CALL}, {"total": 3}]`,
  `${JSON_CALL} is how a call looks.`,
  `A call looks so:\n\`\`\`json\n${JSON_CALL}\n\`\`\``,
  '{"name": "search", "description": "Finds.", "parameters": {}}',
])('%j stays an answer', (text) => {
  expect(findTextCalls(text, TOOLS)).toBeUndefined();
});

test.each([
  ['Final Answer: 579', ['finish', { answer: '579' }]],
  ['Action: Finish[579]', ['finish', { answer: '579' }]],
  ['Action: ask_user[Which order?]', ['ask_user', { question: 'Which order?' }]],
  ['{"name": "update_goals", "arguments": {"add": ["Find it"]}}', ['update_goals', { add: ['Find it'] }]],
])("%j calls the runtime's own tool, though it is not offered", async (text, call) => {
  expect(await read(text, TOOLS.slice(0, 1))).toEqual(['', call]);
});
