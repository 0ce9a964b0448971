import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAgent, tool } from 'haltwise';
import { expect, onTestFinished, test } from 'vitest';
import { recordModel, replayModel } from '../../src/testing/recording.js';
import { connect, GET_ORDER, KEY } from '../support/providers/index.js';

const TASK = 'Where is A1?';
const SCRIPT = [
  { reasoning: 'Look first.', calls: [{ tool: 'get_order', args: { id: 'A1' } }], usage: { input: 500, output: 20 } },
  { text: '已发货。', usage: { input: 600, output: 5 } },
];

function shop(model, run = () => 'shipped by courier') {
  const get_order = tool({ description: GET_ORDER.description, input: GET_ORDER.schema, effect: 'read', run });
  return createAgent({ model, tools: { get_order } });
}

async function record(script = SCRIPT, tasks = [TASK]) {
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'new', 'run.jsonl');
  const server = await connect('anthropic', script);
  const agent = shop(await recordModel(server.option, file));
  const outcomes = [];
  for (const task of tasks) outcomes.push(await agent.run(task));
  await server.close();
  return { file, live: outcomes[0] };
}

test('a replay gives the recorded run again, any number of times, and says that it is a replay', async () => {
  const { file, live } = await record();
  const model = replayModel(file);
  expect(model.name).toBe('replay of anthropic/claude-sonnet-4-5');
  for (const outcome of await Promise.all([shop(model).run(TASK), shop(model).run(TASK)])) {
    expect(outcome).toMatchObject({
      status: 'done',
      text: '已发货。',
      usage: { steps: 2, costUsd: live.usage.costUsd },
    });
  }
});

test('a recording holds no key, prompt or signature', async () => {
  const text = readFileSync((await record()).file, 'utf8');
  expect(text).toContain('已发货');
  for (const secret of [KEY, TASK, 'courier', 'seal-']) expect(text).not.toContain(secret);
});

test('several runs and a step that was asked twice replay from one file', async () => {
  const { file } = await record([...SCRIPT, {}, { text: 'Hello.' }], [TASK, 'Hi.']);
  const agent = shop(replayModel(file));
  expect([(await agent.run('Hi.')).text, (await agent.run(TASK)).text]).toEqual(['Hello.', '已发货。']);
});

test('a run in which a repetition was cut replays', async () => {
  const { file, live } = await record([{ text: 'I will look again. '.repeat(200), broken: 'hang' }, ...SCRIPT]);
  expect(await shop(replayModel(file)).run(TASK)).toMatchObject({
    text: '已发货。',
    usage: { steps: live.usage.steps },
  });
});

test.each([
  ['Where is B2?', undefined, /step 1: the user's words/],
  [TASK, () => 'lost', /step 2: get_order returned something else/],
  [
    TASK,
    () => Promise.reject(new Error('Down.')),
    /step 2: get_order failed, but in the recording get_order succeeded/,
  ],
])('a run that departs from the recording fails and says where (%#)', async (task, run, message) => {
  const outcome = await shop(replayModel((await record()).file), run).run(task);
  expect(outcome).toMatchObject({ status: 'failed', reason: { message: expect.stringMatching(message) } });
});

test('with strict off, results may differ in content', async () => {
  const model = replayModel((await record()).file, { strict: false });
  expect((await shop(model, () => 'shipped at noon').run(TASK)).status).toBe('done');
});

test('a run that outruns the recording fails and says so', async () => {
  const agent = shop(replayModel((await record()).file));
  const outcome = await agent.resume((await agent.run(TASK)).runId, { message: 'And B2?' });
  expect(outcome.reason.message).toMatch(/step 3: the recording has no reply/);
});

test('a recording saved by a Windows editor replays; a missing or damaged one is named', async () => {
  const { file } = await record();
  const text = readFileSync(file, 'utf8');
  for (const encoding of ['utf8', 'utf16le']) {
    writeFileSync(file, `\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`, encoding);
    expect((await shop(replayModel(file)).run(TASK)).text).toBe('已发货。');
  }
  expect(() => replayModel(`${file}.old`)).toThrow(/no such file.*recordModel/);
  writeFileSync(file, text.slice(0, -10));
  expect(() => replayModel(file)).toThrow('line 4 is damaged');
  writeFileSync(file, '{"a":1}\n');
  expect(() => replayModel(file)).toThrow('not a recording');
});
