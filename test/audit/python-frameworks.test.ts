// The samples were written by the libraries themselves, over a scripted model: AgentScope 1.0 and 2.0, Pydantic AI 2.85,
// and MLflow 2.22 and 3.19. MLflow's lost their tags, stack traces and copies of messages.
import { expect, test } from 'vitest';
import { resolveGuards } from '../../src/guards/watch.js';
import { audit, fixture, jsonLines } from './support.js';

const sample = (name) => JSON.parse(fixture(`${name}.json`));

test.each([
  ['agentscope-1', 'agentscope', '-> Error: No such order', undefined],
  ['agentscope-2', 'agentscope', 'failed No such order', 630],
  ['pydantic-ai', 'pydantic-ai', 'failed No such order', 630],
  ['mlflow-2', 'mlflow', 'failed ValueError: No such order', 630],
  ['mlflow-3', 'mlflow', 'failed ValueError: No such order', 630],
  ['mlflow-langchain', 'mlflow', 'failed No such order', 630],
])('%s is one run, with its calls, answer and tokens', async (name, format, failure, tokens) => {
  const { runs, seen, problems, warnings } = await audit(sample(name));
  expect([...problems, ...warnings]).toEqual([]);
  expect(seen).toEqual([
    [
      'user',
      '1 (Let me look.) get_order {"id":"A1"} -> A1 is in parcel P7',
      `1 (Let me look.) get_order {"id":"B2"} ${failure}`,
      expect.stringMatching(/^2 track {"parcel":"P7"} -> .*P7.*已发货/),
    ],
  ]);
  const lastTurn = { request: 'Where is order A1?', answer: 'A1 已发货.' };
  expect(runs).toMatchObject([{ format, toolCalls: 3, lastTurn, ...(tokens ? { tokens } : { estimated: true }) }]);
});

test("each agent of an AgentScope session is a run, and a loop across its memory's pairs is found", async () => {
  const { desk } = sample('agentscope-1');
  const [request, , , , call, result] = desk.memory.content;
  const stuck = { memory: { content: [request, ...Array(8).fill([call, result]).flat()] } };
  expect((await audit({ desk, stuck }, resolveGuards())).runs).toMatchObject([
    { id: 'desk', toolCalls: 3, stopAt: null },
    { id: 'stuck', toolCalls: 8, stopAt: 4 },
  ]);
});

test("Pydantic AI's structured output is the answer, and no call", async () => {
  expect(await audit(sample('pydantic-ai-output'))).toMatchObject({
    runs: [{ toolCalls: 1, lastTurn: { answer: '{"state":"a"}' } }],
    warnings: [],
  });
});

test("Pydantic AI's retry prompt is a failed result", async () => {
  const messages = sample('pydantic-ai');
  Object.assign(messages[2].parts[1], { part_kind: 'retry-prompt', outcome: undefined });
  expect((await audit(messages)).seen[0][2]).toContain('failed No such order');
});

test("the rows of MLflow's search are one run each, whatever copies their columns hold", async () => {
  const rows = ['mlflow-3', 'mlflow-langchain'].map(sample).map((trace) => ({
    trace: JSON.stringify(trace),
    request: { messages: [{ role: 'user', content: 'Where is order A1?' }] },
    spans: trace.data.spans,
  }));
  expect((await audit(jsonLines(rows))).runs).toMatchObject([{ toolCalls: 3 }, { toolCalls: 3 }]);
});

test('parallel tool spans without ids get their own results, in whichever order they start', async () => {
  const trace = sample('mlflow-3');
  const [first, second] = trace.data.spans.filter(({ name }) => name === 'get_order');
  [first.start_time_unix_nano, second.start_time_unix_nano] = [second.start_time_unix_nano, first.start_time_unix_nano];
  expect((await audit(trace)).seen).toEqual((await audit(sample('mlflow-3'))).seen);
});
