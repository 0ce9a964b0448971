import { createAgent, pending, ToolError, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { prose } from './support.js';

const define = (effect, run) =>
  tool({ description: 'A tool.', input: { type: 'object' }, effect, approval: false, run });

/** `next(step)` gives the tool and arguments of each step's call, or an answer. */
async function run(tools, next, options = {}) {
  const model = scriptedModel((step) => {
    const reply = next(step);
    return typeof reply === 'string' ? reply : { calls: [{ tool: reply[0], args: reply[1] ?? {} }] };
  });
  const outcome = await createAgent({ name: 'test', model, tools, ...options }).run('Find out why.');
  return { ...outcome, code: outcome.reason.code, told: JSON.stringify(model.requests.at(-1)) };
}

test('a repeated look-up runs twice, and the run ends as a repeat', async () => {
  const { status, code, usage, told } = await run({ get_order: define('read', () => 'paid') }, () => ['get_order']);
  expect([status, code, usage.toolCalls, usage.steps]).toEqual(['stopped', 'repeat', 2, 5]);
  expect(told).toContain('you already have this result');
});

test('three vague look-ups in turn end as a cycle', async () => {
  const names = ['order', 'refund', 'channel'];
  const tools = Object.fromEntries(names.map((name) => [name, define('read', () => `The ${name} looks normal.`)]));
  const { code, usage } = await run(tools, (step) => [names[step % 3]]);
  expect([code, usage.steps]).toEqual(['cycle', 9]);
});

test('reading file after file ends as a stall', async () => {
  const options = { limits: { steps: 200, toolCalls: 400 } };
  const { code, usage, told } = await run(
    { read: define('read', ({ n }) => prose(n)) },
    (n) => ['read', { n }],
    options,
  );
  expect([code, usage.toolCalls]).toEqual(['stall', 90]);
  expect(told).toContain('Calls 1 to 30 changed nothing');
});

test('an edit and its revert end as a cycle', async () => {
  expect((await run({ edit: define('write', () => 'ok') }, (step) => ['edit', { to: step % 2 }])).code).toBe('cycle');
});

test('the same error for varying arguments ends as failures', async () => {
  const fail = ({ id }) => Promise.reject(new ToolError({ code: 'NOT_FOUND', message: `No order ${id}.` }));
  const { code, usage } = await run({ get_order: define('read', fail) }, (step) => ['get_order', { id: `A${step}` }]);
  expect([code, usage.toolCalls]).toEqual(['failures', 5]);
  expect(usage.steps).toBeLessThan(12);
});

test('reworded searches that bring the same passage end as no_gain', async () => {
  const search = define('read', () => prose(0));
  expect((await run({ search }, (step) => ['search', { query: prose(step, 3) }])).code).toBe('no_gain');
});

test('repeats after a write or a pending result go unremarked', async () => {
  let polls = 0;
  const tools = {
    edit: define('write', () => 'ok'),
    check: define('read', () => '1 test failed'),
    job: define('read', () => (++polls < 2 ? pending('running') : 'finished')),
  };
  const next = (step) => (step > 16 ? 'Fixed.' : step > 14 ? ['job'] : step % 2 ? ['edit', { step }] : ['check']);
  const { code, usage, told } = await run(tools, next);
  expect([code, usage.toolCalls]).toEqual(['complete', 16]);
  expect(told).not.toMatch(/already have|Nothing new/);
});
