import fc from 'fast-check';
import { ModelError, ToolError } from 'haltwise';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { expectWellFormed, never, prose, setUp, spy } from '../support/runs.js';

const goalId = fc.constantFrom('g1', 'g2', 'g3', 'g9');
const claims = fc.record(
  {
    answer: fc.constantFrom('It is done.', ''),
    add: fc.array(fc.constantFrom('More', 'Yet more'), { maxLength: 2 }),
    done: fc.array(fc.record({ id: goalId, evidence: fc.subarray(['a plain fact', 'made up']) }), { maxLength: 3 }),
    blocked: fc.array(fc.record({ id: goalId, reason: fc.constantFrom('No way', '') }), { maxLength: 1 }),
  },
  { requiredKeys: [] },
);
const behaviour = fc.constantFrom('plain', 'plain', 'plain', 'huge', 'fail', 'throw', 'hang');
const anyCall = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      tool: fc.constantFrom('look', 'look', 'save', 'refund', 'pay'),
      args: fc.record({ id: fc.nat(3), behaviour }),
    }),
  },
  { weight: 3, arbitrary: fc.record({ tool: fc.constantFrom('finish', 'update_goals'), args: claims }) },
  fc.record({ tool: fc.constant('ask_user'), args: fc.constant({ question: 'Which?' }) }),
  fc.record({
    tool: fc.constantFrom('look', 'pay', 'finish', 'update_goals', 'recall', 'ask_user', 'nope', '__proto__'),
    args: fc.jsonValue({ maxDepth: 2 }),
  }),
);
const anyReply = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      calls: fc.array(anyCall, { minLength: 1, maxLength: 4 }),
      truncated: fc.nat(15).map((n) => n === 15),
    }),
  },
  fc.constantFrom('Done.', 'Done.', '', 'Let me check the logs.', 'DOWN'),
);
const anyRun = fc.record({
  replies: fc.array(anyReply, { minLength: 1, maxLength: 12 }),
  decisions: fc.array(fc.boolean(), { minLength: 1 }),
  goals: fc.constantFrom(undefined, ['A'], ['A', 'B']),
  planning: fc.constantFrom('auto', 'upfront', 'off'),
  contextWindow: fc.constantFrom(undefined, 3000),
  abortAt: fc.nat(120),
  reading: fc.constantFrom('done', 'done', 'declined', 'failed', 'continues', 'claims', 'skips', 'no reading'),
  limits: fc.record({
    steps: fc.integer({ min: 1, max: 14 }),
    toolCalls: fc.nat(12),
    failures: fc.integer({ min: 1, max: 4 }),
  }),
});

function behave({ id, behaviour }) {
  if (behaviour === 'fail') throw new ToolError({ code: 'NO', message: 'No.' });
  if (behaviour === 'throw') throw new Error('Broken.');
  if (behaviour === 'hang') return never();
  return `a plain fact ${prose(id, behaviour === 'huge' ? 2000 : 3)}`;
}

test('whatever the model and tools do: a run ends within its limits, each call has one result, approval holds, and done is true', async () => {
  const endings = new Set();
  const property = fc.asyncProperty(
    anyRun,
    async ({ replies, decisions, goals, planning, contextWindow, abortAt, limits, reading }) => {
      const common = { input: z.object({ id: z.number(), behaviour: z.string() }), timeout: 3 };
      const tools = {
        look: spy('read', behave, common),
        save: spy('write', behave, { ...common, approval: false }),
        refund: spy('idempotent', behave, { ...common, key: ({ id }) => `refund:${id}` }),
        pay: spy('write', behave, common),
      };
      const script = (step) => {
        const reply = replies[(step - 1) % replies.length];
        return reply === 'DOWN' ? Promise.reject(new ModelError('quota', 'No credit.')) : reply;
      };
      const { agent, model, events } = setUp(script, { tools, limits, planning }, { contextWindow, reading });
      const controller = new AbortController();
      const options = { signal: controller.signal, onEvent: ({ seq }) => seq === abortAt && controller.abort() };

      const approved = { refund: [], pay: [], save: [] };
      let outcome = await agent.run('Do it', { goals, ...options });
      for (let turn = 0; outcome.status === 'waiting'; turn++) {
        const request = outcome.pending[turn % outcome.pending.length];
        const yes = decisions[turn % decisions.length];
        if (request.kind === 'approval' && yes) approved[request.tool].push(JSON.stringify(request.args));
        const reply =
          request.kind === 'approval' ? { id: request.id, approved: yes } : { id: request.id, answer: 'This one.' };
        outcome = await agent.resume(outcome.runId, { replies: [reply], ...options });
      }
      endings.add(outcome.reason.code);
      const log = await events(outcome);

      expect(outcome.reason.code).not.toBe('crashed');
      expect(outcome.answer).not.toBe('');
      expect(await agent.get(outcome.runId)).toEqual(outcome);
      expect(log.filter(({ type }) => type === 'model_replied').length).toBeLessThanOrEqual(limits.steps);
      expect(Object.values(tools).flatMap(({ seen }) => seen).length).toBeLessThanOrEqual(limits.toolCalls);

      const proposed = log.flatMap((event) => (event.type === 'model_replied' ? event.calls.map(({ id }) => id) : []));
      expect(log.flatMap((event) => (event.type === 'call_finished' ? [event.call] : [])).sort()).toEqual(
        proposed.sort(),
      );
      for (const request of model.requests) expectWellFormed(request.messages);

      for (const name of ['refund', 'pay']) {
        for (const { args } of tools[name].seen) {
          expect(approved[name]).toContain(JSON.stringify(args));
          approved[name].splice(approved[name].indexOf(JSON.stringify(args)), 1);
        }
      }
      if (outcome.status !== 'done') return;
      expect(['done', 'no reading']).toContain(reading);
      expect(outcome.doubts.filter(({ weak }) => !weak)).toEqual([]);
      for (const { state } of outcome.goals) expect(['claimed', 'supported']).toContain(state);
    },
  );
  await fc.assert(property, { seed: 20_261_225, numRuns: 200 });
  expect([...endings]).toEqual(
    expect.arrayContaining([
      'complete',
      'steps',
      'tool_calls',
      'failures',
      'incomplete',
      'blocked',
      'aborted',
      'model_error',
    ]),
  );
});
