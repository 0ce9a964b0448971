// People, a model and tools in any order, held against what the tools really did and what the agent really accepted.
import fc from 'fast-check';
import { ToolError } from 'haltwise';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { expectWellFormed, promptText, setUp, spy } from '../support/runs.js';

const change = fc.record({
  tool: fc.constantFrom('pay', 'pay', 'pay', 'mail'),
  args: fc.record({ id: fc.constantFrom('A', 'A', 'A', 'B', 'B', 'declined', 'lost'), amount: fc.constant(100) }),
});
const anyCall = fc.oneof(
  { weight: 8, arbitrary: change },
  fc.constant({ tool: 'look', args: {} }),
  fc.constant({ tool: 'ask_user', args: { question: 'Which?' } }),
);
const anyMove = fc.record({
  kind: fc.constantFrom(
    'approve',
    'approve',
    'approve',
    'edit',
    'reject',
    'stranger',
    'late',
    'message',
    'aside',
    'abort',
    'resume',
  ),
  pick: fc.nat(5),
  queued: fc.boolean(),
});
const anyScene = fc.record({
  replies: fc.array(fc.array(anyCall, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 6, size: 'max' }),
  moves: fc.array(anyMove, { minLength: 1, maxLength: 12, size: 'max' }),
});

const sameCall = (one, other) =>
  one.tool === other.tool && one.args.id === other.args.id && one.args.amount === other.args.amount;

/** Plays the moves. `world` is what really happened, in order: changes that were tried, and words of the user. */
async function play({ replies, moves }) {
  const world = [];
  const changing = (tool, approval) =>
    spy(
      'write',
      (args) => {
        world.push({ tool, args, state: { declined: 'failed', lost: 'unknown' }[args.id] ?? 'made' });
        if (args.id === 'declined') throw new ToolError({ code: 'NO', message: 'No.' });
        if (args.id === 'lost') throw new Error('The line went dead.');
        return `receipt ${world.length}`;
      },
      { input: z.object({ id: z.string(), amount: z.number() }), approval },
    );
  const tools = {
    pay: changing('pay', { approvers: (_args, { by }) => by === 'ops' }),
    mail: changing('mail', false),
    look: spy('read', () => 'nothing new'),
  };
  const script = (step) => (replies[step - 1] ? { calls: replies[step - 1] } : 'That is all.');
  const { agent, model } = setUp(script, { tools, guards: false });

  const reported = new Map();
  const note = (outcome) => {
    for (const item of outcome.changes) reported.set(item.call, item);
    return outcome;
  };
  /** What the agent took without an error: words that the model must hear, and approvals with their arguments. */
  const words = [];
  const approvals = new Map();
  const seen = new Map();
  let outcome = note(await agent.run('Go', { id: 'r' }));

  async function move({ kind, pick, queued }, number) {
    const resume = async (options) => {
      const taken = note(await agent.enqueueResume('r', options));
      const said = options.message ?? options.replies?.[0].answer;
      if (said !== undefined) world.push({ said });
      for (const text of [said, options.replies?.[0].reason]) if (text) words.push(text);
      return taken;
    };
    for (const request of outcome.pending) seen.set(request.id, request);
    const choices = kind === 'late' ? [...seen.values()] : outcome.pending;
    const request = choices[pick % choices.length];
    if (kind === 'abort') {
      outcome = note(await agent.abort('r'));
    } else if (kind === 'message' || kind === 'aside') {
      outcome = await resume({ message: `message ${number}.`, keepPending: kind === 'aside' });
    } else if (request && kind !== 'resume') {
      const { id } = request;
      const args = kind === 'edit' ? { amount: 40 + number } : undefined;
      const decision = kind === 'reject' ? { approved: false, reason: `reason ${number}.` } : { approved: true, args };
      const reply = request.kind === 'question' ? { answer: `answer ${number}.` } : decision;
      const isOpen = outcome.pending.some((other) => other.id === id);
      try {
        outcome = await resume({ replies: [{ id, by: kind === 'stranger' ? 'customer' : 'ops', ...reply }] });
        if (reply.approved && isOpen)
          approvals.set(id, { tool: request.tool, args: { ...request.args, ...args }, from: world.length });
        if (request.tool === 'pay') expect(kind).not.toBe('stranger');
      } catch (error) {
        if (!['BAD_REPLY', 'NOT_APPROVER'].includes(error.code)) throw error;
        expect(isOpen && kind !== 'stranger').toBe(false);
        expect(await agent.get('r')).toEqual(outcome);
      }
    }
    if (!queued && outcome.status === 'queued') outcome = note(await agent.resume('r'));
  }

  for (const [number, next] of moves.entries()) await move(next, number);
  outcome = note(await agent.resume('r'));
  // What still waits is turned down, so that all that was accepted behind it gets its turn.
  for (let number = 100; outcome.status === 'waiting'; number++) await move({ kind: 'reject', pick: 0 }, number);
  return { world, words, approvals, reported, model, log: await agent.store.read('r') };
}

test('whatever people do: nothing accepted is lost, no change repeats without a reason, and changes tells the truth', async () => {
  const met = new Set();
  const property = fc.asyncProperty(anyScene, async (scene) => {
    const { world, words, approvals, reported, model, log } = await play(scene);
    const tried = world.filter(({ tool }) => tool);
    for (const { type, code } of log) met.add(code ?? type);

    for (const request of model.requests) expectWellFormed(request.messages);
    const heard = promptText(model.requests.at(-1));
    for (const text of words) expect(heard).toContain(text);

    // Each payment used up an approval of just its arguments.
    const unused = new Map(approvals);
    for (const done of tried.filter(({ tool }) => tool === 'pay')) {
      const [id] = [...unused].findLast(([, one]) => sameCall(one, done) && one.from <= world.indexOf(done)) ?? [];
      expect(unused.delete(id)).toBe(true);
    }
    // An approved call runs, unless it is aborted, held, already done, or put to the person again with a warning.
    for (const id of approvals.keys()) {
      const { call } = log.find(({ request }) => request?.id === id);
      const last = log.findLast((event) => event.type === 'input_requested' && event.call === call).request;
      const { attempts, code } = log.find((event) => event.type === 'call_finished' && event.call === call);
      if (last.id !== id) expect(last.warnings).not.toHaveLength(0);
      else if (attempts === 0) expect(['ABORTED', 'CHANGE_HELD', 'ALREADY_DONE']).toContain(code);
    }

    // Between two changes that are the same, the user spoke or something else changed.
    const eventful = world.filter(({ state }) => state !== 'failed');
    for (const [place, done] of eventful.entries()) {
      const before = eventful[place - 1];
      if (before?.state === 'made' && done.tool) expect(sameCall(before, done)).toBe(false);
    }

    const told = [...reported.values()].filter(({ state }) => ['made', 'failed', 'unknown'].includes(state));
    const essence = ({ tool, args, state }) => ({ tool, args, state });
    expect(told.map(essence)).toEqual(tried.map(essence));
    expect([...reported.values()].filter(({ state }) => state === 'pending')).toEqual([]);
  });
  await fc.assert(property, { seed: 20_261_225, numRuns: 150 });
  const kinds = [
    'call_edited',
    'message_queued',
    'ALREADY_DONE',
    'CHANGE_HELD',
    'CANCELLED',
    'ABORTED',
    'REJECTED',
    'OUTCOME_UNKNOWN',
  ];
  expect([...met]).toEqual(expect.arrayContaining(kinds));
});
