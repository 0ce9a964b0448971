import { createAgent, ModelError, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { apply, fold } from '../../src/core/log/apply.js';
import { buildPrompt, INITIAL } from '../../src/core/log/state.js';
import {
  call,
  calling,
  calls,
  done,
  ending,
  expectWellFormed,
  finish,
  never,
  promptText,
  prose,
  reads,
  setUp,
  spy,
  told,
  transcript,
} from '../support/runs.js';

test.each([[undefined], [['Name it', 'Say where it is']]])(
  'without tools, one model call answers (goals: %j)',
  async (goals) => {
    const { agent, model } = setUp(['Paris, on the Seine.']);
    const outcome = await agent.run('What is the capital of France?', { goals });
    expect(model.requests).toHaveLength(1);
    expect(model.requests[0].tools).toEqual([]);
    expect(outcome).toMatchObject({
      status: 'done',
      answer: 'Paris, on the Seine.',
      goalComplete: true,
      loopTerminated: true,
      runCompleted: true,
    });
    expect(outcome.goals.map((goal) => goal.state)).toEqual((goals ?? ['task']).map(() => 'claimed'));
  },
);

test('a sum takes two model calls and one tool call', async () => {
  const add = tool({
    description: 'Add.',
    input: z.object({ a: z.number(), b: z.number() }),
    effect: 'read',
    run: ({ a, b }) => a + b,
  });
  const { agent, model } = setUp(
    (step, { messages }) => (step === 1 ? calling('add', { a: 123, b: 456 }) : `It is ${messages.at(-1).content}.`),
    { tools: { add } },
  );
  const outcome = await agent.run('What is 123 + 456?');
  expect(outcome).toMatchObject({ status: 'done', answer: 'It is 579.', usage: { steps: 2, toolCalls: 1 } });
  expect(model.requests).toHaveLength(2);
});

test('reads in one reply run in parallel, and other calls in order', async () => {
  const order = [];
  const step = async ({ id }) => {
    order.push(`${id} begins`);
    await new Promise((resolve) => setTimeout(resolve, 5));
    order.push(`${id} ends`);
    return id;
  };
  const tools = { read: spy('read', step), write: spy('write', step, { approval: false }) };
  const reply = calls(
    ...[
      ['read', 'r1'],
      ['read', 'r2'],
      ['write', 'w1'],
      ['write', 'w2'],
      ['read', 'r3'],
    ].map(([name, id]) => call(name, { id })),
  );
  await setUp([reply, 'Done.'], { tools }).agent.run('Go');
  expect(order.join(', ')).toBe(
    'r1 begins, r2 begins, r1 ends, r2 ends, w1 begins, w1 ends, w2 begins, w2 ends, r3 begins, r3 ends',
  );
});

test('context reaches tools and instructions, and never the model', async () => {
  const who = spy('read', (_args, { context, owner }) =>
    context.customer === 'c42' && owner === 'me' ? 'known' : 'unknown',
  );
  const { agent, model } = setUp([calling('who'), 'Hello.'], {
    tools: { who },
    instructions: ({ tier }) => `Serve a ${tier} customer.`,
  });
  await agent.run('Hi', { context: { customer: 'c42', tier: 'gold' }, owner: 'me' });
  expect(told(model, 2)).toBe('known');
  expect(model.requests[0].instructions).toContain('Serve a gold customer.');
  expect(JSON.stringify(model.requests)).not.toContain('c42');
});

test('history comes before the task, and is never evidence', async () => {
  const { agent, model } = setUp([finish('Yes.', { done: [done('g1', 'the parcel was lost')] }), 'Yes.', 'Yes.'], {
    tools: { look: spy('read', () => 'x') },
  });
  const history = [
    { role: 'user', content: 'Where is it?' },
    { role: 'assistant', content: 'the parcel was lost' },
  ];
  const outcome = await agent.run('Are you sure?', { history, goals: ['Confirm it'] });
  expect(model.requests[0].messages.map((message) => message.role)).toEqual(['user', 'assistant', 'user', 'user']);
  expect(ending(outcome)).toBe('stopped: incomplete');
});

test('an abort gives every call a result, and the run can be resumed', async () => {
  const controller = new AbortController();
  let toolSignal: AbortSignal | undefined;
  const tools = {
    hang: spy('read', (_args, { signal }) => {
      toolSignal = signal;
      setTimeout(() => controller.abort());
      return never();
    }),
    save: spy('write', () => 'saved', { approval: false }),
  };
  const { agent, model, events } = setUp([calls(call('hang'), call('save')), calling('save'), 'Done.'], { tools });
  const outcome = await agent.run('Go', { signal: controller.signal });
  expect(transcript(await events(outcome))).toEqual(['hang: ABORTED', 'save: ABORTED', 'stopped: aborted']);
  expect(toolSignal?.aborted).toBe(true);
  expect(tools.save.seen).toEqual([]);
  expect(ending(await agent.resume(outcome.runId))).toBe('done: complete');
  expectWellFormed(model.requests[1].messages);
});

test('an abort interrupts a model that hangs, and one that came before the run asks no model', async () => {
  const { agent, model } = setUp(never);
  expect(ending(await agent.run('Go', { signal: AbortSignal.abort() }))).toBe('stopped: aborted');
  expect(model.requests).toHaveLength(0);
  const running = agent.run('Go', { id: 'r' });
  await vi.waitFor(() => expect(model.requests).toHaveLength(1));
  expect(ending(await agent.abort('r'))).toBe('stopped: aborted');
  expect(ending(await running)).toBe('stopped: aborted');
});

test('a model that is down fails the run, and a resume carries on', async () => {
  let down = true;
  const look = spy('read', () => 'the parcel is in Lyon');
  const { agent } = setUp(
    (step) => {
      if (step === 1) return calling('look');
      if (down) throw new ModelError('transient', '503 from the provider', { retryAfterMs: 1 });
      return 'It is in Lyon.';
    },
    { tools: { look } },
  );
  const failed = await agent.run('Where is it?');
  expect(failed).toMatchObject({
    status: 'failed',
    runCompleted: false,
    loopTerminated: true,
    reason: { code: 'model_error', recoverable: true },
  });
  expect(failed.account).toMatch(/503 from the provider[\s\S]*the parcel is in Lyon/);
  down = false;
  expect(await agent.resume(failed.runId)).toMatchObject({ status: 'done', answer: 'It is in Lyon.' });
  expect(look.seen).toHaveLength(1);
});

test('a fallback takes over at once from a model that is out of credit', async () => {
  const broke = scriptedModel(() => Promise.reject(new ModelError('quota', 'No credit.')), { name: 'first' });
  const outcome = await createAgent({ model: [broke, scriptedModel(['Hello.'], { name: 'second' })] }).run('Hi');
  expect(outcome.answer).toBe('Hello.');
  expect(broke.requests).toHaveLength(1);
});

test('an empty reply is asked for again, a bounded number of times', async () => {
  expect(await setUp(['', ' ', 'Hello.']).agent.run('Hi')).toMatchObject({
    status: 'done',
    answer: 'Hello.',
    progress: { retryCount: 2 },
  });
  const { agent, model } = setUp(() => '');
  expect(ending(await agent.run('Hi'))).toBe('failed: model_error');
  expect(model.requests).toHaveLength(3);
});

test('a stream that stalls is cut and tried again', async () => {
  let attempts = 0;
  const model = { name: 'slow', stallMs: 20, generate: async () => (++attempts === 1 ? never() : { text: 'Hello.' }) };
  expect(await createAgent({ model }).run('Hi')).toMatchObject({ status: 'done', progress: { retryCount: 1 } });
});

test('a reply that chants is cut, and the step is tried once more', async () => {
  const chant = async (_step, { onDelta, signal }) => {
    while (!signal.aborted) {
      onDelta('reasoning', 'I must look at the order once more before I answer. ');
      await null;
    }
    return 'never seen';
  };
  const once = setUp((step, request) => (step === 1 ? chant(step, request) : 'Hello.'));
  expect(await once.agent.run('Hi')).toMatchObject({ status: 'done', answer: 'Hello.' });
  expect(promptText(once.model.requests[1])).not.toContain('once more before');
  const always = setUp(chant);
  expect(ending(await always.agent.run('Hi'))).toBe('failed: model_error');
  expect(always.model.requests).toHaveLength(2);
});

test('calls in a reply that was cut off never run', async () => {
  const save = spy('write', () => 'saved', { approval: false });
  const { agent, model } = setUp([{ ...calling('save', '{"text": "half a sen'), truncated: true }, 'I could not.'], {
    tools: { save },
  });
  await agent.run('Save it');
  expect(save.seen).toEqual([]);
  expect(told(model, 2)).toContain('REPLY_TRUNCATED');
});

test('usage that is not reported is estimated and marked so', async () => {
  const { usage } = await setUp(['Hello there.']).agent.run('Hi');
  expect(usage.estimated).toBe(true);
  expect(usage.inputTokens).toBeGreaterThan(0);
  const reported = await setUp([{ text: 'Hello.', usage: { inputTokens: 7, outputTokens: 2 } }]).agent.run('Hi');
  expect(reported.usage).toEqual({ steps: 1, toolCalls: 0, inputTokens: 7, outputTokens: 2, ms: expect.any(Number) });
});

test('a stream tells thought from answer, and retracts an answer that is sent back', async () => {
  const script = [
    { text: 'Looking.', ...calling('look') },
    'Too early.',
    finish('It is in Lyon.', { done: [done('g1', 'in Lyon')] }),
  ];
  const streaming = (step, { onDelta }) => {
    const reply = script[step - 1];
    for (const word of (reply.text ?? (step === 2 ? reply : '')).split(/(?= )/)) onDelta('text', word);
    return reply;
  };
  const { agent, events } = setUp(streaming, {
    tools: { look: spy('read', () => 'parcel in Lyon') },
    reader: reads('claims', 'done'),
  });
  const stream = agent.stream('Where?', { goals: ['Find it'] });
  const shown = { thought: '', answer: '', retracted: [], events: [] };
  for await (const item of stream) {
    if (item.type === 'delta') shown[item.kind] += item.text;
    else if (item.type === 'retract') {
      shown.retracted.push([item.why, shown.answer]);
      shown.answer = '';
    } else shown.events.push(item);
  }
  expect(shown).toEqual({
    thought: 'Looking.',
    answer: 'It is in Lyon.',
    retracted: [
      ['thought', 'Looking.'],
      ['sent_back', 'Too early.'],
    ],
    events: await events(await stream.outcome),
  });
});

test('a stream that is left early still runs to its end, and misuse throws from it', async () => {
  const { agent } = setUp([calling('look'), 'Done.'], { tools: { look: spy('read', () => 'x') } });
  const stream = agent.stream('Go');
  for await (const _item of stream) break;
  expect((await stream.outcome).status).toBe('done');
  await expect(agent.stream('')[Symbol.asyncIterator]().next()).rejects.toThrow('non-empty');
});

test('a listener that throws does not break the run', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const outcome = await setUp(['Hello.']).agent.run('Hi', { onEvent: () => Promise.reject(new Error('oops')) });
  expect(outcome.status).toBe('done');
  expect(warn).toHaveBeenCalledWith('onEvent threw: oops', 'HaltwiseWarning');
  warn.mockRestore();
});

test('a guard that throws fails the run with an account, and does not throw from run', async () => {
  const broken = { name: 'broken', start: () => ({ before: () => JSON.parse('{') }) };
  const outcome = await setUp([calling('look')], {
    tools: { look: spy('read', () => 'x') },
    guards: [broken],
  }).agent.run('Go');
  expect(ending(outcome)).toBe('failed: crashed');
});

test('each prompt extends the one before, and the log alone rebuilds every one', async () => {
  const look = spy('read', ({ id }) => prose(id));
  const script = (step) =>
    step === 7
      ? 'Too early.'
      : calls(call('look', { id: Math.min(step, 14) }), call('update_goals', { add: [`part ${step % 2}`] }));
  const { agent, model, events } = setUp(script, { tools: { look }, reader: reads('skips') });
  const log = JSON.parse(JSON.stringify(await events(await agent.run('Go'))));
  const sent = model.requests.map(({ instructions, tools, messages }) => ({ instructions, tools, messages }));
  expect(new Set(log.filter(({ type }) => type === 'notice').map(({ kind }) => kind))).toEqual(
    new Set(['sent_back', 'warning', 'budget', 'wrap_up']),
  );
  for (const [place, prompt] of sent.slice(1).entries()) {
    expect({ ...prompt, messages: prompt.messages.slice(0, sent[place].messages.length) }).toEqual(sent[place]);
    expectWellFormed(prompt.messages);
  }
  const replies = log.filter(({ type }) => type === 'model_replied');
  expect(replies.map(({ seq }) => buildPrompt(fold(log.slice(0, seq - 1))))).toEqual(sent);
});

test('apply changes nothing that it is given, and refuses what it does not know', async () => {
  const { agent, events } = setUp(() => calling('look'), { tools: { look: spy('read', () => 'same') } });
  let state = INITIAL;
  for (const event of await events(await agent.run('Go'))) {
    const [before, copy] = [state, structuredClone(state)];
    state = apply(state, event);
    expect(before).toEqual(copy);
  }
  expect(() => apply(state, { type: 'teleported', seq: 99, at: 0 })).toThrow(/unknown kind "teleported".*Upgrade/);
  expect(() => apply(INITIAL, { type: 'run_started', format: 4, seq: 1, at: 0 })).toThrow(/format 4/);
});
