import { describe, expect, test } from 'vitest';
import { audit, busy, jsonLines } from './support.js';

const { messages } = busy('');
const user = (content) => ({ role: 'user', content });
const assistant = (content) => ({ role: 'assistant', content });
const strange = assistant([{ type: 'ToolRequest', target: 'find' }]);

describe('a file is refused', () => {
  test.each([
    ["for an unknown tool's spans", [1, 2].map((n) => ({ span_id: n, input: messages, output: {} }))],
    ['when no call in its messages can be read', [user('Find it.'), strange]],
    ['when it has a prompt, and calls in unknown events', { prompt: [user('Hi')], log: [{ tool: 'find', args: {} }] }],
    ['when it has only results', [messages[0], messages[2]]],
  ])('%s', async (_, content) => {
    expect(await audit(content)).toMatchObject({ runs: [], unknown: 'its tool calls are in an unknown format' });
  });
});

describe('a file gets a warning', () => {
  const request = (length) =>
    JSON.stringify({ messages: messages.slice(0, length) }).replaceAll('c0', 'call_8f3kQz71LmXw');
  const shell = assistant('I will look.\n```bash\nls\n```');

  test.each([
    ['for a call among others that cannot be read', [...messages, strange], 'calls that were not read (in 1 place)'],
    ['for a line of an unknown kind', jsonLines([...messages, { type: 'tool.call' }]), 'calls that were not read'],
    ['for a result with no call', [...messages, { ...messages[2], tool_call_id: 'x' }], 'calls that were not read'],
    ['for calls beside the messages', { messages: [user('Hi')], reply: messages[1] }, 'beside the messages of 1 run'],
    ['for actions written as text', [user('Fix it.'), shell, user('a.py'), shell, user('a.py')], 'in 2 messages'],
    ['for a log of requests', `${request(2)}\n${request(3)}`, 'calls may be counted twice'],
    [
      'when it is of a known format and has no run',
      jsonLines([{ type: 'summary', leafUuid: 'u' }]),
      'no run was found',
    ],
  ])('%s', async (_, content, warning) => {
    expect((await audit(content)).warnings).toEqual([expect.stringContaining(warning)]);
  });
});

test.each([
  [
    'the tools on offer',
    {
      messages: [user('Hi'), assistant('Hello.')],
      tools: [{ type: 'function', function: { name: 'find', parameters: {} } }],
      tool_choice: { type: 'tool', name: 'find' },
    },
  ],
  ['an empty list of calls', [user('Hi'), { ...assistant('Hello.'), tool_calls: [], function_call: null }]],
  ['a result that was written twice', [...messages, messages[2]]],
  ['runs that number their calls alike', jsonLines([busy('a'), busy('b')])],
])('there is no warning for %s', async (_, content) => {
  expect(await audit(content)).toMatchObject({ warnings: [], problems: [], unknown: undefined });
});

test('a call beside the messages is warned of, unless it is a copy of one of theirs', async () => {
  const calling = (id) => ({ role: 'assistant', tool_calls: [{ id, function: { name: 'get', arguments: '{}' } }] });
  const logged = (id) => ({ messages: [calling('a')], response: { choices: [{ message: calling(id) }] } });
  expect((await audit(logged('b'))).warnings).toEqual([expect.stringContaining('beside')]);
  expect((await audit(logged('a'))).warnings).toEqual([]);
});

test('a name with arguments is taken for a call that was not read', async () => {
  const prompt = { chat: [{ role: 'assistant', content: 'Hello.' }] };
  const { unknown } = await audit({ jobs: [{ prompt, ran: [{ name: 'get', arguments: { id: 1 } }] }] });
  expect(unknown).toContain('unknown format');
});
