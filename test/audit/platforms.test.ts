import { describe, expect, test } from 'vitest';
import { audit, fixture, jsonLines } from './support.js';

const recordsOf = (name) =>
  fixture(name)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Checks that a file reads just like one of the fixtures. */
async function expectSame(content, name) {
  const [found, expected] = [await audit(content), await audit(fixture(name))];
  expect([found.seen, found.problems, found.warnings]).toEqual([expected.seen, [], []]);
  return found;
}

describe('LangChain', () => {
  const { messages } = JSON.parse(fixture('langchain.json'));

  test('messages are read as a history stores them', async () => {
    await expectSame(
      messages.map((data) => ({ type: data.type, data })),
      'langchain.json',
    );
  });

  test('a call that stands in several fields counts once, and one that did not parse counts too', async () => {
    const call = { id: 'a', name: 'find', args: {} };
    const message = {
      type: 'ai',
      content: [{ type: 'tool_use', id: 'a', name: 'find', input: {} }],
      additional_kwargs: { tool_calls: [call] },
      tool_calls: [call],
      invalid_tool_calls: [{ id: 'b', name: 'find', args: '{"q":' }],
    };
    expect((await audit([message])).runs).toMatchObject([{ toolCalls: 2 }]);
  });
});

describe('Langfuse', () => {
  const { trace, observations } = JSON.parse(fixture('langfuse.json'));
  const snake = (record) =>
    Object.fromEntries(
      Object.entries(record).map(([key, value]) => [key.replace(/[A-Z]/g, '_$&').toLowerCase(), value]),
    );
  const generation = (n, input, output, fields) => ({
    id: `g${n}`,
    traceId: 't',
    type: 'GENERATION',
    startTime: `2026-03-01T09:00:0${n}Z`,
    input,
    output,
    ...fields,
  });

  test.each([
    ['inside their trace', { ...trace, observations }],
    ['both inside and beside it', { trace: { ...trace, observations }, observations }],
    ['as a page of the API', { data: observations, meta: { page: 1 } }],
    ['as rows in snake case', jsonLines(observations.map(snake))],
  ])('observations are read %s', async (_, content) => {
    expect((await expectSame(content, 'langfuse.json')).runs).toMatchObject([{ id: 't1' }]);
  });

  const find = { name: 'find', arguments: '{"q":1}' };
  test.each([
    ['a chat completion', { choices: [{ message: { role: 'assistant', tool_calls: [{ function: find }] } }] }],
    [
      'a response',
      {
        output: [
          { type: 'reasoning', summary: [] },
          { type: 'function_call', ...find },
        ],
      },
    ],
    ['content blocks', [{ type: 'tool_use', name: 'find', input: { q: 1 } }]],
    [
      "Gemini's candidates",
      { candidates: [{ content: { parts: [{ functionCall: { name: 'find', args: { q: 1 } } }] } }] },
    ],
    [
      'a Converse response',
      { output: { message: { role: 'assistant', content: [{ toolUse: { name: 'find', input: { q: 1 } } }] } } },
    ],
    ["the AI SDK's calls", { toolCalls: JSON.stringify([{ toolCallId: 'a', toolName: 'find', input: { q: 1 } }]) }],
    ['JSON that was quoted twice', JSON.stringify(JSON.stringify({ role: 'assistant', tool_calls: [find] }))],
  ])('an output may be %s, and its tool span is the same call under any name', async (_, output) => {
    const ran = generation(2, null, 'found', { type: 'TOOL', name: 'a step' });
    expect((await audit([generation(1, 'Find it.', output), ran])).seen).toEqual([['user', '1 find {"q":1} -> found']]);
  });

  test('a tool that starts in the same instant as the next reply is not counted twice', async () => {
    const asked = generation(1, 'Find it.', { role: 'assistant', tool_calls: [find] });
    const ran = generation(2, {}, 'found', { id: 'ran', type: 'TOOL', name: 'find' });
    expect((await audit([generation(2, null, 'Here.'), ran, asked])).runs).toMatchObject([{ toolCalls: 1 }]);
  });

  test("an agent that only gives a structured answer is no run, and its tokens count in the other's", async () => {
    const critic = generation(7, null, null, { traceId: 't1', type: 'AGENT', name: 'critic' });
    const verdict = { role: 'assistant', tool_calls: [{ name: 'final_result', arguments: '{}' }] };
    const rating = generation(8, 'Rate it.', verdict, {
      traceId: 't1',
      parentObservationId: 'g7',
      usage: { total: 5 },
    });
    expect((await audit([...observations, critic, rating])).runs).toMatchObject([{ toolCalls: 3, tokens: 335 }]);
  });

  test('a trace without its observations gets a warning', async () => {
    const { warnings } = await audit([{ ...trace, output: 'Both have shipped.' }]);
    expect(warnings).toEqual([expect.stringContaining('no model or tool spans came with 1 trace')]);
  });

  test('calls of an earlier trace are left out, with a warning unless that trace is there too', async () => {
    const later = observations.slice(0, 2).map((observation) => ({ ...observation, traceId: 't2' }));
    expect(await audit(later)).toMatchObject({
      runs: [{ toolCalls: 1 }],
      warnings: [expect.stringContaining('2 calls')],
    });
    expect((await audit([...later, ...observations.slice(2)])).warnings).toEqual([]);
  });
});

describe('LangSmith', () => {
  const runs = recordsOf('langsmith.jsonl');
  const root = runs.at(-1);

  test('runs may lie inside their parent', async () => {
    const child_runs = runs.slice(0, -1).map(({ trace_id, parent_run_id, ...run }) => run);
    await expectSame({ ...root, child_runs }, 'langsmith.jsonl');
  });

  test("a root alone gives its graph's last turn", async () => {
    expect((await audit([root])).seen).toEqual([['user', '1 refund {"id":"A1"} -> Refunded 12.50']]);
  });
});

describe('Gemini CLI', () => {
  const [header, ...records] = recordsOf('gemini-cli.jsonl');
  const messages = [...new Map(records.filter(({ id }) => id).map((message) => [message.id, message])).values()];

  test.each([
    ['as one object', { ...header, messages }],
    ['when its messages are all written again', jsonLines([header, ...records, { $set: { messages } }])],
  ])('a session is read %s', async (_, content) => {
    expect((await expectSame(content, 'gemini-cli.jsonl')).runs).toMatchObject([{ id: 's1' }]);
  });
});

test("pi's events give each message once", async () => {
  const [header, ...entries] = recordsOf('pi.jsonl');
  const messages = entries.flatMap(({ message }) => (message ? [{ ...message, timestamp: 1 }] : []));
  const events = messages.flatMap((message) => ['message_start', 'message_end'].map((type) => ({ type, message })));
  await expectSame(jsonLines([header, ...events, { type: 'agent_end', messages }]), 'pi.jsonl');
});

test("SWE-agent's steps are its calls, and the prompts that it keeps are no runs", async () => {
  expect(await audit(fixture('swe-agent.traj'))).toMatchObject({
    runs: [{ format: 'swe-agent', toolCalls: 2 }],
    seen: [['user', '1 (I will read it.) open "cart.py" -> 1: total = 0', '2 submit {} -> ']],
    warnings: [],
  });
});

test('a Codex session in which the model never replied is no run, and a picture that it drew is a call', async () => {
  const meta = (id) => ({ type: 'session_meta', payload: { id } });
  const drawn = { type: 'response_item', payload: { type: 'image_generation_call', id: 'i', result: 'AAAA' } };
  expect((await audit(jsonLines([meta('s1'), meta('s2'), drawn]))).runs).toMatchObject([{ id: 's2', toolCalls: 1 }]);
});
