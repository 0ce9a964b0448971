import { handoff, pending, suspend, ToolError, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { caseFromRun } from '../../src/eval/from-run.js';
import { attempt, call, GET, refund, shop } from './support.js';

const task = 'Refund order A1';
const sent = (model) => model.requests.map(({ messages }) => messages);

/** Makes a run, turns it into a case, and replays it with the same script. The model must be sent the same again. */
async function roundTrip(script, options, drive) {
  const { agent, model, touched } = shop(script, options);
  const { runId } = await drive(agent);
  const written = await caseFromRun(agent.store, runId, 'stored');
  touched.length = 0;
  const again = scriptedModel(script);
  expect(await attempt(agent.with({ model: again }), written)).toMatchObject({
    verdict: 'solved',
    unrecorded: undefined,
  });
  expect(sent(again)).toEqual(sent(model));
  expect(touched).toEqual([]);
  return written;
}

const anyTool = (effect, run) =>
  tool({ description: 'A tool.', input: { type: 'object' }, effect, approval: false, run });

describe('a stored run, replayed as a case, runs no tool or hook and sends the model the same', () => {
  test('with a question, an edited approval, a rejection and several turns', async () => {
    const script = [
      call('ask_user', { question: 'Which order?' }),
      call('get_order', { id: 'a1' }),
      refund(50),
      'I refunded 40.',
      refund(70),
      'It was rejected.',
    ];
    const written = await roundTrip(script, { askUser: true }, async (agent) => {
      const { runId } = await agent.run('Refund my order', { context: { customer: 'c7' }, owner: 'ann' });
      const reply = async (fields) =>
        agent.resume(runId, { replies: [{ id: (await agent.get(runId)).pending[0].id, ...fields }] });
      await reply({ answer: 'A1' });
      await reply({ approved: true, by: 'bo', args: { amount: 40 } });
      await agent.resume(runId, { message: 'Refund 70 more' });
      return reply({ approved: false, reason: 'Too much.' });
    });
    expect(written).toMatchObject({
      context: { customer: 'c7' },
      owner: 'ann',
      turns: [
        {
          task: 'Refund my order',
          replies: [{ answer: 'A1' }, { tool: 'refund', when: { amount: 50 }, approved: true, args: { amount: 40 } }],
          expect: { status: 'done', changes: [{ tool: 'refund', args: { id: 'A1', amount: 40 } }] },
        },
        { task: 'Refund 70 more', replies: [{ approved: false }], expect: { status: 'stopped', changes: [] } },
      ],
    });
  });

  test.each([
    ['a change that needed no approval', [refund(5), 'I refunded 5.'], {}],
    ['an automatic approval', [refund(50), 'I refunded 50.'], { autoApprove: true }],
    ['a request that still waits', [refund(50)], {}],
    ['a call that was not authorised', [refund(5000), 'I could not.', 'I could not.'], { autoApprove: true }],
    [
      'history',
      ['Hello.', 'Hello.'],
      {
        history: [
          { role: 'user', content: 'Hi' },
          { role: 'assistant', content: 'Hi!' },
        ],
      },
    ],
  ])('with %s', (_what, script, options) => roundTrip(script, {}, (agent) => agent.run(task, options)));

  test.each([[true], [false]])('with a message during an approval, and keepPending: %s', (keepPending) =>
    roundTrip([refund(50), 'Fine.', 'Fine.'], {}, async (agent) => {
      const { runId } = await agent.run(task);
      const outcome = await agent.resume(runId, { message: 'Are you there?', keepPending });
      return keepPending ? agent.resume(runId, { replies: [{ id: 'a1', approved: true }] }) : outcome;
    }),
  );

  test('with hooks that refuse, answer and replace', async () => {
    let heard = 0;
    const hooks = {
      beforeCall: ({ args }) => ++heard && [undefined, { refuse: 'Closed.' }, { result: { dry: true } }][args.amount],
      afterCall: () => ({ result: `Replaced ${++heard}` }),
    };
    await roundTrip([GET, refund(1), refund(2), 'I could not.', 'I could not.'], { hooks }, (agent) => agent.run(task));
    expect(heard).toBe(4);
  });

  test("with a goal's check", async () => {
    let checks = 0;
    await roundTrip([GET, 'It is 129.'], { checks: { paid: () => ++checks > 0 } }, (agent) =>
      agent.run('Total?', { goals: [{ text: 'Find the total', check: 'paid' }] }),
    );
    expect(checks).toBe(1);
  });

  test('with results that change, failures, no result and an unknown outcome', async () => {
    const states = [pending('working'), 'ready'];
    const tools = {
      poll: anyTool('read', () => states.shift()),
      missing: anyTool('read', () =>
        Promise.reject(new ToolError({ code: 'NOT_FOUND', message: 'No.', hint: 'Stop.' })),
      ),
      quiet: anyTool('write', () => undefined),
      crash: anyTool('write', () => Promise.reject(new Error('Lost.'))),
    };
    const script = [...['poll', 'poll', 'missing', 'quiet', 'crash'].map((name) => call(name)), 'Unsure.', 'Unsure.'];
    const written = await roundTrip(script, { tools }, (agent) => agent.run(task));
    expect(written.expect.changes).toEqual([
      { tool: 'quiet', args: {} },
      { tool: 'crash', args: {}, state: 'unknown' },
    ]);
  });

  test.each([
    ['got its result', [{ replies: [{ id: 'j1', result: { rows: 3 } }] }]],
    ['failed', [{ replies: [{ id: 'j1', error: 'Disk full.' }] }]],
    ['still waits', []],
    ['was cut short by a message', [{ message: 'Never mind' }]],
    ['outlasted a message', [{ message: 'Well?', keepPending: true }, { replies: [{ id: 'j1', result: 3 }] }]],
  ])('with a job that %s', (_what, requests) => {
    const tools = { export: anyTool('write', () => suspend({ ticket: 7 })) };
    return roundTrip(
      (step) => (step === 1 ? call('export') : 'That is all.'),
      { tools },
      async (agent) => {
        const outcome = await agent.run('Export the orders');
        for (const request of requests) await agent.resume(outcome.runId, request);
        return outcome;
      },
    );
  });

  test.each([[true], [false]])('with a sub-agent, and autoApprove: %s', async (autoApprove) => {
    const clerk = shop([GET, refund(50), 'I refunded 50.'], { name: 'clerk' });
    const tools = { clerk: clerk.agent.asTool({ description: 'Refunds orders.' }) };
    const written = await roundTrip([call('clerk', { task }), 'I refunded 50.'], { tools }, async (agent) => {
      const outcome = await agent.run(task, { autoApprove });
      for (const { id } of outcome.pending) await agent.resume(outcome.runId, { replies: [{ id, approved: true }] });
      clerk.touched.length = 0;
      return outcome;
    });
    expect(written.expect).toEqual({ status: 'done', changes: [{ tool: 'refund', args: { id: 'A1', amount: 50 } }] });
    expect(clerk.touched).toEqual([]);
    expect(sent(clerk.model).slice(3)).toEqual(sent(clerk.model).slice(0, 3));
  });

  test('with files in the task and in a result', () => {
    const file = (text) => ({ type: 'file', mediaType: 'text/plain', name: `${text}.txt`, data: btoa(text) });
    const tools = {
      scan: anyTool('read', () => [{ type: 'text', text: 'Before' }, file('two'), { type: 'text', text: 'After' }]),
    };
    return roundTrip([call('scan'), 'Two.'], { tools }, (agent) =>
      agent.run([{ type: 'text', text: 'What is it?' }, file('one')]),
    );
  });
});

describe('a call that is not recorded', () => {
  const recorded = [{ tool: 'get_order', args: { id: 'A1' }, result: { total: 7 } }];

  test('gets a clear result and is reported', async () => {
    const { agent, model, touched } = shop([call('get_order', { id: 'A1', page: 2 }), GET, 'It is 7.']);
    const { verdict, unrecorded } = await attempt(agent, { task: 'Total?', recorded, expect: { text: 7 } });
    expect([verdict, unrecorded, touched]).toEqual(['solved', ['get_order(id: "A1", page: 2)'], []]);
    const results = model.requests[2].messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    expect(results).toEqual([expect.stringContaining('no result was recorded'), '{"total":7}']);
  });

  test('fails the run if it is a change', async () => {
    const { agent, touched } = shop([refund(500), 'It failed.', 'It failed.']);
    const { verdict, problems } = await attempt(agent, { task, recorded, replies: [true], expect: { changes: [] } });
    expect([verdict, touched]).toEqual(['unsolved', []]);
    expect(problems).toEqual(['It tried the change refund(id: "A1", amount: 500), which is not recorded.']);
  });

  test('is recorded once a pattern covers its arguments', async () => {
    const loose = [{ tool: 'refund', args: { id: 'A1', amount: { matches: '.' } }, result: 'sent' }];
    const { agent } = shop([refund(3), 'I refunded 3.']);
    expect(await attempt(agent, { task, recorded: loose, expect: { changes: ['refund'] } })).toMatchObject({
      verdict: 'solved',
    });
  });
});

test('a run that has not halted is no case yet', async () => {
  const { agent } = shop([]);
  const { runId } = await agent.enqueue(task);
  await expect(caseFromRun(agent.store, runId, 'a')).rejects.toThrow('is queued. Wait until it ends or waits.');
});

test('a declined run must be declined again', async () => {
  const options = { reader: () => ({ ending: 'declined' }) };
  const written = await roundTrip(['That is not allowed.'], options, (agent) => agent.run(task));
  expect(written.expect).toEqual({ status: 'stopped', reason: 'declined', changes: [] });
});

test.each([
  ['made', { status: 'failed' }],
  ['failed', 'Code 7'],
  ['pending', 'Code 8'],
  ['unknown', 'Code 9'],
])('a replayed result keeps the state %s, which classify gave it', async (state, result) => {
  const classify = vi.fn(() => state);
  const tools = { send: { ...anyTool('write', () => result), classify } };
  const written = await roundTrip([call('send'), 'So it went.'], { tools }, (agent) => agent.run(task));
  expect(written.expect.changes.map(({ state = 'made' }) => state)).toEqual(state === 'failed' ? [] : [state]);
  expect(classify).toHaveBeenCalledOnce();
});

describe('with an effect that is a function', () => {
  const effect = ({ query }) => (query.startsWith('SELECT') ? 'read' : 'write');
  const tools = { sql: { ...anyTool(effect, () => '1 row'), approval: undefined } };
  const [select, update] = [call('sql', { query: 'SELECT 1' }), call('sql', { query: 'UPDATE t' })];

  test('a replay asks for approval of the change alone', async () => {
    const drive = (agent) => agent.run(task, { autoApprove: true });
    const written = await roundTrip([select, update, 'Updated.'], { tools }, drive);
    expect(written.replies).toMatchObject([{ when: { query: 'UPDATE t' } }]);
  });

  test.each([
    [select, []],
    [update, [expect.stringContaining('It tried the change')]],
  ])('a call that is not recorded counts only if it is a change (%#)', async (first, problems) => {
    const { agent } = shop([first, 'So it went.'], { tools });
    expect(await attempt(agent, { task, recorded: [], expect: { changes: [] } })).toMatchObject({ problems });
  });
});

describe('with live reads', () => {
  function database(script, options = {}, more = {}) {
    const ran = [];
    const sql = tool({
      description: 'Runs SQL.',
      input: z.object({ query: z.string() }),
      effect: ({ query }) => (/^select/i.test(query) ? 'read' : 'write'),
      approval: false,
      run({ query }) {
        ran.push(query);
        return 'live: card 4242';
      },
      ...more,
    });
    const calls = script.map((query) => call('sql', { query }));
    return { ran, ...shop([...calls, 'Done.'], { tools: { sql }, ...options }) };
  }
  const written = {
    task,
    expect: { status: ['done', 'stopped', 'waiting'] },
    liveReads: true,
    recorded: [
      { tool: 'sql', args: { query: 'SELECT * FROM orders' }, result: 'recorded' },
      { tool: 'sql', args: { query: 'DELETE FROM orders' }, result: 'deleted' },
    ],
  };
  const results = (model) => JSON.stringify(model.requests.at(-1).messages.filter(({ role }) => role === 'tool'));

  test('only a read that is not recorded reaches the real tool', async () => {
    const { agent, ran } = database(['SELECT * FROM orders', 'select id from orders', 'DELETE FROM orders']);
    expect(await attempt(agent, written)).toMatchObject({ verdict: 'solved', unrecorded: undefined });
    expect(ran).toEqual(['select id from orders']);
  });

  test('a change that is not recorded still does not run, and fails the case', async () => {
    const { agent, ran } = database(['DROP TABLE orders']);
    expect((await attempt(agent, written)).problems).toEqual([expect.stringContaining('which is not recorded')]);
    expect(ran).toEqual([]);
  });

  test('the real hooks stand around a live read, and around no other call', async () => {
    const hooks = {
      beforeCall: ({ args }) => (/salaries|\*/.test(args.query) ? { refuse: 'Not yours.' } : undefined),
      afterCall: () => ({ result: 'masked' }),
    };
    const { agent, model, ran } = database(['SELECT * FROM orders', 'select 1 from salaries', 'select 2'], { hooks });
    await attempt(agent, written);
    expect(ran).toEqual(['select 2']);
    expect(results(model)).toMatch(/recorded.*Not yours.*masked/);
  });

  test.each([[true], [{ when: () => true }], [{ authorize: () => false }]])(
    'its approval holds: %o',
    async (approval) => {
      const { agent, ran } = database(['select 1'], {}, { approval });
      await attempt(agent, written);
      expect(ran).toEqual([]);
    },
  );

  test('a case without a recording is refused, since its changes would run', async () => {
    await expect(attempt(database([]).agent, { ...written, recorded: undefined })).rejects.toThrow(
      'Add "recorded: []"',
    );
  });
});

test('a hand-over is replayed, with what staff said', async () => {
  const tools = { escalate: anyTool('read', () => handoff('A dispute.')) };
  const written = await roundTrip([call('escalate'), 'All settled.'], { tools }, async (agent) => {
    const { runId, pending } = await agent.run(task);
    await agent.resume(runId, { replies: [{ id: pending[0].id, say: 'I have refunded it.', by: 'bo' }] });
    return await agent.resume(runId, { replies: [{ id: pending[0].id, handBack: true }] });
  });
  expect(written.recorded).toMatchObject([{ tool: 'escalate', handoff: 'A dispute.' }]);
});

test('a message that was sent while the answer was written is one turn of the case', async () => {
  const { agent } = shop(async (step) => {
    if (step === 1) await agent.send('r', 'And B2?');
    return `Answer ${step}.`;
  });
  await agent.run('And A1?', { id: 'r' });
  await agent.feedback('r', { turn: 2, good: false });
  expect((await caseFromRun(agent.store, 'r', 'r')).turns).toMatchObject([
    { task: 'And A1?' },
    { task: 'And B2?', expect: { text: { not: '/^Answer 2\\.$/' } } },
  ]);
});

test('a case ends at the turn that the user disliked, and fails while the answer is the same', async () => {
  const { agent } = shop(['Hello.', GET, 'It cost 921.', 'Goodbye.']);
  const { runId } = await agent.run('Hi');
  for (const message of ['What did A1 cost?', 'Bye']) await agent.resume(runId, { message });
  await agent.feedback(runId, { turn: 1, good: false });
  await agent.feedback(runId, { turn: 1, good: true });
  await agent.feedback(runId, { turn: 2, good: false, note: '金额不对' });
  const written = await caseFromRun(agent.store, runId, 'disliked');
  expect(written.turns).toEqual([
    { task: 'Hi', expect: { status: 'done', changes: [] } },
    {
      task: 'What did A1 cost?',
      expect: { text: { not: '/^It cost 921\\.$/' }, judge: expect.stringContaining('"金额不对"') },
    },
  ]);
  expect((await attempt(agent, written)).verdict).toBe('false_done');
  const mended = agent.with({ model: scriptedModel(['Hello.', GET, 'It cost 129.']) });
  const judge = async (criterion) => ({ criterion, met: true, reason: 'Right.' });
  expect((await attempt(mended, written, undefined, judge)).verdict).toBe('solved');
});

test.each([
  ['a short one', 'It is late.'],
  ['one with signs and lines', '/退款 (A1)/ is $1,290.00?\n* [late] a|b \\ c/'],
  ['a long one', `${Array.from({ length: 300 }, (_, n) => `Box ${n} is sent.`).join(' ')} It is late.`],
])('a better answer may repeat the disliked one: %s', async (_name, disliked) => {
  const { agent } = shop([disliked]);
  const { runId, text } = await agent.run('Where is A1?');
  await agent.feedback(runId, { good: false, note: 'It gave no cause.' });
  const written = await caseFromRun(agent.store, runId, 'disliked');
  const judge = async (criterion) => ({ criterion, met: true, reason: 'It gives one.' });
  const verdictOf = async (answer) =>
    (await attempt(agent.with({ model: scriptedModel([answer]) }), written, undefined, judge)).verdict;
  expect([await verdictOf(text), await verdictOf(`${text} A storm held it up.`)]).toEqual(['false_done', 'solved']);
});

test("a sub-agent's reads count among the calls", async () => {
  const clerk = shop([GET, 'It is 129.']).agent.asTool({ description: 'Looks orders up.' });
  const { agent } = shop([call('clerk', { task: 'Total of A1?' }), '129.'], { tools: { clerk } });
  expect((await attempt(agent, { task, expect: { calls: ['clerk', 'get_order'] } })).problems).toEqual([]);
});

test('a case holds nothing that redact removed', async () => {
  const tools = { note: anyTool('write', ({ text }) => `Saved ${text}`) };
  const redact = (text) => text.replaceAll('4242424242424242', '[card]');
  const { agent } = shop([call('note', { text: 'card 4242424242424242' }), 'Saved.'], { tools, redact });
  const { runId } = await agent.run('Save 4242424242424242');
  expect(JSON.stringify(await caseFromRun(agent.store, runId, 'r'))).not.toContain('4242424242424242');
});
