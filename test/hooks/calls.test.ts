import { createAgent, memoryStore, pending, suspend, ToolError } from 'haltwise';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { call, calling, calls, ending, never, setUp, spy, told, transcript } from '../support/runs.js';

const PAY = calling('pay', { amount: 90 });
const LOOK = calling('look', { id: 'A1' });
const APPROVE = { replies: [{ id: 'a1', approved: true }] };
const then =
  (first, answer = 'I have paid it.') =>
  (step) =>
    step === 1 ? first : answer;
const payTool = (more = {}, run = () => ({ receipt: 'R8', card: '4242-4242' })) =>
  spy('write', run, { input: z.object({ amount: z.number(), currency: z.string().default('USD') }), ...more });
const states = ({ changes }) => changes.map(({ state }) => state);

let warnings = [];
beforeEach(() => {
  warnings = [];
  vi.spyOn(process, 'emitWarning').mockImplementation((text) => warnings.push(text));
});
afterEach(() => vi.restoreAllMocks());

describe('beforeCall', () => {
  test('sees the validated call and its run, and cannot change the arguments', async () => {
    const pay = payTool({ approval: false });
    const seen = [];
    const beforeCall = (one) => {
      seen.push({ ...one, args: { ...one.args } });
      one.args.amount = 1;
    };
    const { agent } = setUp(then(PAY), { tools: { pay }, hooks: { beforeCall } });
    const { runId, status } = await agent.run('Pay it.', { owner: 'ann', context: { plan: 'gold' } });
    const args = { amount: 90, currency: 'USD' };
    expect(seen).toEqual([
      {
        callId: 'c1',
        tool: 'pay',
        args,
        effect: 'write',
        runId,
        owner: 'ann',
        context: { plan: 'gold' },
        signal: expect.any(AbortSignal),
      },
    ]);
    expect([status, pay.seen[0].args]).toEqual(['done', args]);
  });

  test('a refused change is not put to a person, and the run is not done', async () => {
    const pay = payTool();
    const { agent, model, events } = setUp(then(PAY), {
      tools: { pay },
      hooks: { beforeCall: () => ({ refuse: 'Over the cap.' }) },
    });
    const outcome = await agent.run('Pay it.');
    expect([outcome.status, states(outcome), pay.seen]).toEqual(['stopped', ['not_run'], []]);
    expect(told(model, 2)).toContain('Not run: Over the cap.');
    expect(await events(outcome, 'input_requested')).toEqual([]);
    expect(await events(outcome, 'hook_decided')).toMatchObject([
      { hook: 'beforeCall', decision: 'refused', reason: 'Over the cap.' },
    ]);
  });

  test('of several calls in a reply, a person is asked only about those that it lets through', async () => {
    const pay = payTool();
    const beforeCall = vi.fn(({ args }) => (args.amount > 100 ? { refuse: 'Over the cap.' } : undefined));
    const three = calls(...[10, 500, 20].map((amount) => call('pay', { amount })));
    const { agent } = setUp(then(three), { tools: { pay }, hooks: { beforeCall } });
    const { runId, pending } = await agent.run('Pay them.');
    expect(pending.map(({ args }) => args.amount)).toEqual([10, 20]);
    const outcome = await agent.resume(runId, { replies: pending.map(({ id }) => ({ id, approved: true })) });
    expect(states(outcome)).toEqual(['made', 'not_run', 'made']);
    expect(beforeCall).toHaveBeenCalledTimes(3);
  });

  test('a change that it answers was not made, and is no evidence', async () => {
    const pay = payTool({ approval: false });
    const { agent, model } = setUp(then(PAY), {
      tools: { pay },
      hooks: { beforeCall: () => ({ result: 'Paid in a dry run' }) },
    });
    const outcome = await agent.run('Pay it.', { goals: ['Pay the bill'] });
    expect([outcome.status, states(outcome), pay.seen]).toEqual(['stopped', ['not_run'], []]);
    expect(outcome.goals[0].evidence).toEqual([]);
    expect(outcome.answer).toContain('Not carried out');
    expect(told(model, 2)).toMatch(/Not run.*Paid in a dry run/);
  });

  test('its answer to a read stands for the read, and passes through redact', async () => {
    const look = spy('read', () => 'fresh');
    const { agent, model } = setUp(then(LOOK, 'Order A1 has shipped.'), {
      tools: { look },
      redact: (text) => text.replaceAll('ann@shop', '[EMAIL]'),
      hooks: { beforeCall: () => ({ result: { status: 'shipped', to: 'ann@shop' } }) },
    });
    const outcome = await agent.run('Where is order A1?');
    expect([outcome.status, outcome.doubts, look.seen]).toEqual(['done', [], []]);
    expect(told(model, 2)).toBe('{"status":"shipped","to":"[EMAIL]"}');
    expect(JSON.stringify(await agent.store.read(outcome.runId))).not.toContain('ann@shop');
  });

  test('reads that it answers count against the limit on calls', async () => {
    const many = calls(...[1, 2, 3].map((id) => call('look', { id })));
    const { agent, events } = setUp(then(many), {
      tools: { look: spy('read', never) },
      limits: { toolCalls: 2 },
      hooks: { beforeCall: () => ({ result: 'cached' }) },
    });
    expect(transcript(await events(await agent.run('Look.'), 'call_finished'))).toEqual([
      'look: ok',
      'look: ok',
      'look: TOOL_CALL_LIMIT',
    ]);
  });

  test('a file in its answer is stored once', async () => {
    const data = Buffer.from('the cached invoice').toString('base64');
    const beforeCall = () => ({ result: [{ type: 'file', mediaType: 'text/plain', data }] });
    const { agent, events } = setUp(then(LOOK), { tools: { look: spy('read', never) }, hooks: { beforeCall } });
    const outcome = await agent.run('Look.');
    expect(JSON.stringify(await events(outcome)).split(data)).toHaveLength(2);
    expect((await events(outcome, 'call_finished'))[0].files).toHaveLength(1);
  });

  test.for([
    ['throws', () => Promise.reject(new Error('The policy server is down.')), /server is down/],
    ['hangs', never, /in time/],
    ['returns false', () => false, /must return nothing/],
    ['returns an unknown field', () => ({ deny: 'No.' }), /must return nothing/],
    ['both refuses and answers', () => ({ refuse: 'No.', result: 1 }), /must return nothing/],
  ])('one that %s keeps the call from running', async ([, beforeCall, why]) => {
    const pay = payTool({ approval: false, timeout: 10 });
    const { agent, model } = setUp(then(PAY), { tools: { pay }, hooks: { beforeCall } });
    const outcome = await agent.run('Pay it.');
    expect([outcome.status, states(outcome), pay.seen]).toEqual(['stopped', ['not_run'], []]);
    expect(told(model, 2)).toContain('HOOK_FAILED');
    expect(warnings).toEqual([expect.stringMatching(why)]);
  });

  test('an abort cuts it off, and no decision is stored', async () => {
    const controller = new AbortController();
    let signal: AbortSignal;
    const beforeCall = (one) => {
      ({ signal } = one);
      controller.abort();
      return never();
    };
    const { agent, events } = setUp(then(PAY), { tools: { pay: payTool() }, hooks: { beforeCall } });
    const outcome = await agent.run('Pay it.', { signal: controller.signal });
    expect([ending(outcome), states(outcome), signal.aborted]).toEqual(['stopped: aborted', ['not_run'], true]);
    expect(await events(outcome, 'hook_decided')).toEqual([]);
  });

  test('an approval does not ask it again, and an edit does', async () => {
    const beforeCall = vi.fn(({ args }) => (args.amount > 100 ? { refuse: 'Over the cap.' } : undefined));
    const { agent } = setUp(then(PAY), { tools: { pay: payTool() }, hooks: { beforeCall } });
    expect(states(await agent.with({}).resume((await agent.run('Pay it.')).runId, APPROVE))).toEqual(['made']);
    expect(beforeCall).toHaveBeenCalledTimes(1);
    const replies = [{ id: 'a1', approved: true, args: { amount: 900 } }];
    expect(states(await agent.resume((await agent.run('Pay it.')).runId, { replies }))).toEqual(['not_run']);
    expect(beforeCall.mock.calls.map(([{ args }]) => args.amount)).toEqual([90, 90, 900]);
  });
});

describe('afterCall', () => {
  const run = async (afterCall, tool = payTool({ approval: false, timeout: 20 }), options = {}) => {
    const { agent, model, events } = setUp(then(PAY), { tools: { pay: tool }, hooks: { afterCall } });
    const outcome = await agent.run('Pay it.', options);
    return { outcome, model, log: JSON.stringify(await events(outcome)) };
  };

  test.for([
    ['a replacement', ({ result }) => ({ result: { receipt: result.receipt } })],
    ['a change in place', ({ result }) => void delete result.card],
  ])('%s is all that the model and the log get', async ([, afterCall]) => {
    const { outcome, model, log } = await run(afterCall);
    expect([outcome.status, states(outcome), told(model, 2)]).toEqual(['done', ['made'], '{"receipt":"R8"}']);
    expect(log).not.toContain('4242-4242');
  });

  test.for([
    ['refuses', () => ({ refuse: 'It holds a card number.' })],
    ['gives a failure', () => ({ result: { ok: false, error_code: 'NO', message: 'No.' } })],
    ['throws', ({ result }) => Promise.reject(new Error(`Cannot clean ${result.card}`))],
    ['hangs', never],
    ['returns a bare value', () => 'clean'],
  ])('a write stays made, and its result does not leak, when the hook %s', async ([, afterCall]) => {
    const { outcome, model, log } = await run(afterCall);
    expect(states(outcome)).toEqual(['made']);
    expect(log + JSON.stringify([outcome, model.requests])).not.toContain('4242-4242');
  });

  test('an abort during the hook leaves the write made and its result withheld', async () => {
    const controller = new AbortController();
    const abort = () => {
      controller.abort();
      return never();
    };
    const { outcome, log } = await run(abort, undefined, { signal: controller.signal });
    expect([ending(outcome), states(outcome)]).toEqual(['stopped: aborted', ['made']]);
    expect(log).not.toContain('4242-4242');
  });

  const throwing = (error) => () => Promise.reject(error);
  test.for([
    ['failed', throwing(new ToolError({ code: 'DECLINED', message: 'Card 4242-4242 was declined.' }))],
    ['unknown', throwing(new Error('No answer for card 4242-4242.'))],
    ['pending', () => pending({ card: '4242-4242' })],
  ])('a change that is %s stays so, whatever the hook says', async ([state, work]) => {
    for (const afterCall of [
      () => ({ result: 'Paid.' }),
      () => ({ refuse: 'Hidden.' }),
      throwing(new Error('Down.')),
    ]) {
      const { outcome, log } = await run(afterCall, payTool({ approval: false }, work));
      expect([outcome.status, states(outcome)]).toEqual(['stopped', [state]]);
      expect(log).not.toContain('4242-4242');
    }
  });

  test('it may give a failed read a value, or withhold a good one', async () => {
    const look = spy('read', ({ id }) => (id === 'A1' ? Promise.reject(new Error('Down.')) : 'secret'));
    const afterCall = ({ ok, result }) =>
      ok ? { refuse: 'Private.' } : { result: `Stale copy (${result.error_code})` };
    const { agent, events } = setUp(then(calls(call('look', { id: 'A1' }), call('look', { id: 'A2' }))), {
      tools: { look },
      hooks: { afterCall },
    });
    expect(await events(await agent.run('Look.'), 'call_finished')).toMatchObject([
      { ok: true, content: 'Stale copy (TOOL_ERROR)' },
      { ok: false, code: 'RESULT_WITHHELD' },
    ]);
  });

  test('a hook with no objection stores nothing, and sees no call that did not run', async () => {
    const afterCall = vi.fn();
    const script = then(calls(call('look'), call('missing')));
    const { agent, events } = setUp(script, { tools: { look: spy('read', () => ({ a: 1 })) }, hooks: { afterCall } });
    expect(await events(await agent.run('Look.'), 'hook_decided')).toEqual([]);
    expect(afterCall.mock.calls).toMatchObject([[{ tool: 'look', ok: true, result: { a: 1 } }]]);
  });
});

test('whichever append is lost, a stored decision is not asked for again, and no raw result is stored', async () => {
  for (let lost = 2, wasLost = true; wasLost; lost++) {
    const store = memoryStore();
    let appends = 0;
    const append = (...args) =>
      ++appends === lost ? Promise.reject(new Error('The disk is gone.')) : store.append(...args);
    const pay = payTool({ approval: false });
    const askedAgain = [];
    const hooks = {
      async beforeCall({ runId, callId, tool }) {
        if ((await store.read(runId)).some((event) => event.hook === 'beforeCall' && event.call === callId))
          askedAgain.push(callId);
        return tool === 'look' ? { refuse: 'Private.' } : undefined;
      },
      afterCall: () => ({ result: 'Paid.' }),
    };
    const script = then(calls(call('look'), call('pay', { amount: 90 })));
    const { agent } = setUp(script, { tools: { pay, look: spy('read', never) }, hooks, store: { ...store, append } });
    const first = await agent.run('Pay it.');
    wasLost = appends >= lost;
    expect(first.reason.code === 'store_error').toBe(wasLost);
    await agent.resume(first.runId);
    expect([askedAgain, pay.seen.length]).toEqual([[], 1]);
    expect(JSON.stringify(await store.read(first.runId))).not.toContain('4242-4242');
  }
});

test('a mistyped hook is refused at once', () => {
  expect(() => createAgent({ hooks: { beforeTool() {} } })).toThrow('hooks has no option "beforeTool"');
  expect(() => createAgent({ hooks: { afterCall: true } })).toThrow('afterCall must be a function');
});

describe('a guess at the options', () => {
  const looking = (hooks) => setUp(then(LOOK, 'It is fine.'), { tools: { look: spy('read', () => 'secret') }, hooks });

  test('a result that afterCall assigns replaces the original', async () => {
    const { agent, model, events } = looking({
      afterCall(one) {
        one.result = 'clean';
      },
    });
    expect(JSON.stringify(await events(await agent.run('Look.')))).not.toContain('secret');
    expect(told(model, 2)).toBe('clean');
  });

  test('a hook with a second parameter is refused', () => {
    expect(() => looking({ afterCall: (_call, result) => ({ result }) })).toThrow('Write afterCall({ tool, args');
  });

  test('a hook that tries to start a job fails', async () => {
    const { agent, model } = looking({ beforeCall: () => ({ result: suspend() }) });
    await agent.run('Look.');
    expect(told(model, 2)).toMatch(/HOOK_FAILED.*cannot start a job/);
  });

  test('tools in a promise or a Map are refused', () => {
    for (const tools of [Promise.resolve({}), new Map()])
      expect(() => createAgent({ tools })).toThrow('tools must be an object of tools by name, or a function');
  });
});
