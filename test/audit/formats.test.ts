import { describe, expect, test } from 'vitest';
import { audit, busy, chat, fixture, jsonLines } from './support.js';

const story = (failure) => [
  'user',
  '1 (Checking both.) get_order {"id":"A1"} -> A1 已发货',
  `1 (Checking both.) get_order {"id":"B2"} ${failure} B2 was not found`,
  'user',
  '3 refund {"id":"A1"} -> Refunded 12.50',
];

test.each([
  ['openai.json', 'openai', '->', false],
  ['openai-responses.json', 'openai-responses', '->', false],
  ['anthropic.json', 'anthropic', 'failed', false],
  ['ai-sdk.json', 'ai-sdk', 'failed', false],
  ['ai-sdk-v4.json', 'ai-sdk', 'failed', false],
  ['ai-sdk-ui.json', 'ai-sdk', 'failed', false],
  ['atif.json', 'atif', '->', true],
  ['claude-code.jsonl', 'claude-code', 'failed', true],
  ['codex.jsonl', 'codex', 'failed', true],
  ['otel.jsonl', 'otel', 'failed', true],
  ['otel-numbered.jsonl', 'otel', '->', true],
  ['otel-events.jsonl', 'otel', '->', true],
  ['gemini.json', 'gemini', 'failed', false],
  ['adk.json', 'adk', 'failed', true],
  ['gemini-cli.jsonl', 'gemini-cli', 'failed', true],
  ['qwen-code.jsonl', 'qwen-code', 'failed', true],
  ['bedrock.json', 'bedrock', 'failed', false],
  ['pi.jsonl', 'pi', 'failed', true],
  ['langchain.json', 'langchain', 'failed', true],
  ['langfuse.json', 'langfuse', 'failed', true],
  ['langsmith.jsonl', 'langsmith', 'failed', true],
])('%s shows the guards the same conversation as every other format', async (name, format, failure, reported) => {
  const { runs, seen, problems, warnings } = await audit(fixture(name));
  expect([...problems, ...warnings]).toEqual([]);
  expect(seen).toEqual([story(failure)]);
  expect(runs).toMatchObject([{ format, toolCalls: 3, estimated: !reported, ...(reported && { tokens: 330 }) }]);
});

describe('messages', () => {
  const { messages } = busy('');

  test.each([
    ['a line each', jsonLines(messages), ['run 1']],
    ['under traj, with a task and a trial', [{ task_id: 0, trial: 2, traj: messages }], ['0/2']],
    ['in a list of lists', [messages, messages], ['run 1', 'run 2']],
    ['under any key, deep down', { data: { results: [busy('a'), busy('b')] } }, ['a', 'b']],
    ['by name', { first: messages, second: { messages } }, ['first', 'second']],
    ['in a batch request', { custom_id: 'r1', body: { messages } }, ['r1']],
    ['as JSON text', { id: 'a', messages: JSON.stringify(messages) }, ['a']],
    ['twice in one object', { id: 'a', history: messages, messages }, ['a']],
  ])('are found %s', async (_, content, ids) => {
    expect((await audit(content)).runs.map(({ id, toolCalls }) => [id, toolCalls])).toEqual(ids.map((id) => [id, 1]));
  });

  test('roles are known in capitals and under other names', async () => {
    const text = fixture('openai.json')
      .replaceAll('"user"', '"Human"')
      .replaceAll('"assistant"', '"AI"')
      .replaceAll('"tool"', '"TOOL"');
    expect((await audit(text)).seen).toEqual([story('->')]);
  });

  test('the older function_call is paired without ids, and broken arguments stay text', async () => {
    const { seen } = await audit([
      { role: 'assistant', content: null, function_call: { name: 'find', arguments: '{"q":' } },
      { role: 'function', name: 'find', content: 'bad arguments' },
    ]);
    expect(seen).toEqual([['1 find "{\\"q\\":" -> bad arguments']]);
  });

  test('a call that is never answered is counted, and takes no result of a later call with its id', async () => {
    const [, ask, answer] = messages;
    const { runs, seen } = await audit([ask, ask, answer]);
    expect(runs).toMatchObject([{ toolCalls: 2, gains: [null, 1] }]);
    expect(seen).toEqual([['2 get_order {"id":"A1"} -> A1 已发货 🚚']]);
  });

  test("a harness's reminder in the user role is not the user speaking", async () => {
    const reminder = { role: 'user', content: '<system-reminder>Keep going.</system-reminder>' };
    expect((await audit([...messages, reminder])).seen[0].filter((line) => line === 'user')).toHaveLength(1);
  });

  test('a new screenshot is gain, and the same one again is none', async () => {
    const shot = (data) => ['look', {}, [{ type: 'image', source: { data } }]];
    const [{ gains }] = (await audit(chat([shot('AAAA'), shot('BBBB'), shot('AAAA')]))).runs;
    expect(gains[1]).toBeGreaterThan(0.5);
    expect(gains[2]).toBe(0);
  });

  test("version 4's UI messages keep their steps", async () => {
    const invocation = (step) => ({
      state: 'result',
      step,
      toolCallId: `c${step}`,
      toolName: 'find',
      args: {},
      result: { step },
    });
    const toolInvocations = [invocation(0), invocation(1)];
    const parts = toolInvocations.map((toolInvocation) => ({ type: 'tool-invocation', toolInvocation }));
    for (const fields of [{ toolInvocations }, { toolInvocations, parts }]) {
      const { seen } = await audit([{ role: 'assistant', content: '', ...fields }]);
      expect(seen).toEqual([['1 find {} -> {"step":0}', '2 find {} -> {"step":1}']]);
    }
  });
});

describe('Claude Code', () => {
  const use = (uuid, parentUuid, fields) => ({
    type: 'assistant',
    sessionId: 's1',
    uuid,
    parentUuid,
    message: { id: uuid, role: 'assistant', content: [{ type: 'tool_use', id: uuid, name: 'Read', input: {} }] },
    ...fields,
  });

  test('interleaved sessions and side chains are replayed apart, and a line written twice counts once', async () => {
    const side = { isSidechain: true };
    const { runs } = await audit(
      jsonLines([
        use('m1', null),
        use('a1', null, side),
        use('b1', null, side),
        use('x1', null, { sessionId: 's2' }),
        use('a2', 'a1', side),
        use('n1', null, { ...side, agentId: 'named' }),
        use('m1', null),
        use('m2', 'm1'),
      ]),
    );
    expect(runs.map(({ id, toolCalls }) => `${id} ${toolCalls}`)).toEqual([
      's1 2',
      's1/a1 2',
      's1/b1 1',
      's2 1',
      's1/named 1',
    ]);
  });

  test('after a compaction the earlier results count as forgotten', async () => {
    const boundary = { parentUuid: null, sessionId: 's1', type: 'system', subtype: 'compact_boundary' };
    expect((await audit(fixture('claude-code.jsonl') + jsonLines([boundary]))).seen[0].at(-1)).toBe('forgot 1,2,3');
  });
});

describe('Codex', () => {
  test('each session of a file is a run', async () => {
    const session = fixture('codex.jsonl');
    expect((await audit(session + session.replace('"s1"', '"s2"'))).runs).toMatchObject([
      { id: 's1', toolCalls: 3 },
      { id: 's2', toolCalls: 3 },
    ]);
  });

  test("the id over a command's output is not part of it", async () => {
    const items = [
      { type: 'function_call', call_id: 'c', name: 'exec', arguments: '{}' },
      { type: 'function_call_output', call_id: 'c', output: 'Chunk ID: 5e1a0c\nOutput: none' },
    ];
    const { seen } = await audit(jsonLines(items.map((payload) => ({ type: 'response_item', payload }))));
    expect(seen).toEqual([['1 exec {} -> Output: none']]);
  });

  test.each([
    ['Chunk ID: 5e1a0c\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno', 'failed'],
    ['Exit code: 1\nWall time: 0.1 seconds\nOutput:\nno', 'failed'],
    ['Exit code: 0\nWall time: 0.1 seconds\nOutput:\nExit code: 1', '->'],
  ])('the exit code over the output %j says whether the command failed', async (output, mark) => {
    const items = [
      { type: 'function_call', call_id: 'c', name: 'exec', arguments: '{}' },
      { type: 'function_call_output', call_id: 'c', output },
    ];
    const { seen } = await audit(jsonLines(items.map((payload) => ({ type: 'response_item', payload }))));
    expect(seen[0][0].split(' ')[3]).toBe(mark);
  });

  test('every kind of call of exec --json counts, also one that was declined or never completed', async () => {
    const completed = [
      { type: 'mcp_tool_call', tool: 'ping', arguments: null, result: 'pong', error: null, status: 'completed' },
      { type: 'collab_tool_call', tool: 'wait', prompt: null, agents_states: {}, status: 'completed' },
      { type: 'command_execution', command: 'rm a', aggregated_output: '', status: 'declined' },
      { type: 'file_change', changes: [], status: 'failed' },
    ].map((item, id) => ({ type: 'item.completed', item: { id, ...item } }));
    const item = { id: 9, type: 'command_execution', command: 'make', aggregated_output: '', status: 'in_progress' };
    const { runs, seen, warnings } = await audit(jsonLines([...completed, { type: 'item.started', item }]));
    expect([runs[0].toolCalls, warnings]).toEqual([5, []]);
    expect(seen[0].map((line) => line.includes(' failed '))).toEqual([false, false, true, true]);
  });

  test('the output of exec --json is read', async () => {
    const item = {
      id: 'i1',
      type: 'command_execution',
      command: 'ls',
      aggregated_output: 'no access',
      status: 'failed',
    };
    const events = [
      { type: 'thread.started', thread_id: 't' },
      { type: 'item.started', item },
      { type: 'item.completed', item },
    ];
    expect((await audit(jsonLines(events))).seen).toEqual([['1 command_execution "ls" failed no access']]);
  });
});

describe('OpenTelemetry', () => {
  const span = (traceId, spanId, parentSpanId, fields) => ({
    traceId,
    spanId,
    parentSpanId,
    attributes: Object.entries(fields).map(([key, stringValue]) => ({ key: `gen_ai.${key}`, value: { stringValue } })),
  });
  const agent = (name) => ({ 'operation.name': 'invoke_agent', 'agent.name': name });
  const bare = { 'operation.name': 'execute_tool', 'tool.name': 'find' };
  const find = { ...bare, 'tool.call.arguments': '{}', 'tool.call.result': 'nothing' };
  const otlp = (...spans) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] });

  test('interleaved traces and their sub-agents are replayed apart', async () => {
    const { runs } = await audit(
      jsonLines([
        otlp(span('t1', 'a', 'lead', find), span('t2', 'a', '', find), span('t1', 'b', 'clerk', find)),
        otlp(
          span('t1', 'c', 'clerk', find),
          span('t1', 'clerk', 'lead', agent('clerk')),
          span('t1', 'lead', '', agent('lead')),
        ),
      ]),
    );
    expect(runs.map(({ id, toolCalls }) => `${id} ${toolCalls}`)).toEqual(['t1/lead 1', 't1/clerk 2', 't2 1']);
  });

  test('a call that two layers record counts once', async () => {
    const model = { 'operation.name': 'chat', 'usage.input_tokens': '50' };
    const spans = [
      span('t', 'm1', '', model),
      span('t', 'm2', 'm1', model),
      span('t', 'a', '', find),
      span('t', 'b', 'a', find),
    ];
    expect((await audit(otlp(...spans))).runs).toMatchObject([{ toolCalls: 1, tokens: 50 }]);
  });

  test('calls whose content was not captured are counted and not checked', async () => {
    const { runs, seen } = await audit(
      otlp(span('t', 'a', '', bare), span('t', 'b', '', { ...bare, 'tool.call.result': 'ok' })),
    );
    expect(runs).toMatchObject([{ toolCalls: 2, gains: [null, null] }]);
    expect(seen).toEqual([[]]);
  });

  test('messages in log records join their span', async () => {
    const message = JSON.stringify(busy('').messages[1]);
    const body = { kvlistValue: { values: [{ key: 'message', value: { stringValue: message } }] } };
    const logs = {
      resourceLogs: [
        { scopeLogs: [{ logRecords: [{ traceId: 't', spanId: 'm', eventName: 'gen_ai.choice', body }] }] },
      ],
    };
    const { runs } = await audit(jsonLines([logs, otlp(span('t', 'm', '', { 'operation.name': 'chat' }))]));
    expect(runs).toMatchObject([{ toolCalls: 1 }]);
  });
});

describe('ReAct text', () => {
  test('each question is a run, with actions in brackets or with an input line', async () => {
    const { runs, seen } = await audit(fixture('react.txt'));
    expect(runs).toMatchObject([{ id: 'episode 1', format: 'react', toolCalls: 2 }, { toolCalls: 1 }]);
    expect(seen).toEqual([
      ['user', '1 (I should look it up.) Lookup "A1" -> A1 已发货\nIt left on Monday.'],
      ['user', '1 (I should look it up.) get_order {"id":"B2"} -> B2 was not found'],
    ]);
  });

  test('an episode also begins where the numbering does, and scores after it are no part of a result', async () => {
    const episode = "Action 1: go north\nObservation 1: A wall.\n\n{'steps': 1, 'reward': 0}\n1 0 0.5\n";
    expect((await audit(episode + episode)).seen).toEqual(Array(2).fill(['user', '1 go "north" -> A wall.']));
  });

  test('notes that merely name an action are not a trace', async () => {
    expect((await audit('Minutes\nAction: book a room\n')).unknown).toBe('unknown format');
  });
});

test.each([
  ['in Chinese', '问题：为什么？\n思考：look\n行动：get\n行动输入：A1\n观察：paid\n最终答案：好'],
  ['in bold', '**Thought 1:** look\n**Action 1**: get[A1]\n**Observation 1:** paid'],
])('ReAct labels may be %s', async (_, text) => {
  expect((await audit(text)).seen).toEqual([['user', '1 (look) get "A1" -> paid']]);
});

test("a tool that the provider ran counts beside the other calls of LangChain's message", async () => {
  const content = [
    { type: 'server_tool_call', id: 's', name: 'web_search', args: { query: 'tides' } },
    { type: 'server_tool_result', tool_call_id: 's', status: 'success', output: 'At noon' },
  ];
  const { seen } = await audit([
    { type: 'ai', content, tool_calls: [{ id: 'c', name: 'save', args: {} }] },
    { type: 'tool', tool_call_id: 'c', content: 'Saved' },
  ]);
  expect(seen).toEqual([['1 web_search {"query":"tides"} -> At noon', '1 save {} -> Saved']]);
});
