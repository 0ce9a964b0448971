// How runs end, in English and in Chinese.
import { ModelError } from 'haltwise';
import { describe, expect, test, vi } from 'vitest';
import { call, calling, calls, done, ending, finish, reads, setUp, spy, told } from '../support/runs.js';
import { codes, shop, states } from './shop.js';

const refund = (id) => calling('refund', { id });
const order = (...ids) => calls(...ids.map((id) => call('get_order', { id })));

const ENGLISH = {
  refund: (id) => `Refund order ${id}.`,
  refundTwo: 'Refund orders A1 and A2.',
  refundMine: 'Please refund my order.',
  claim: "I've refunded $129.",
  admission: "I'm sorry, I couldn't make the refund.",
  promise: "I'll process the refund now.",
  imitation: 'refund(id="A1")\nResult: {"status": "paid"}\nAll good.',
  facts: 'That order is a grinder, worth 129.',
  question: 'Which order do you mean?',
  thanks: 'ok thanks',
  welcome: "You're welcome.",
  three: 'What items are in orders A1, A2 and A3?',
  two: 'A1 has a grinder and A2 has a lamp.',
  third: 'A3 has a kettle.',
  plan: 'First I would check the order, and then refund it.',
  notCompleted: 'The request was not completed.',
  made: 'Carried out: refund (A1).',
  refundGoal: 'Refund the order',
  apologyGoal: 'Write an apology',
  apology: 'The order is refunded. We are sorry for the trouble.',
  didIt: 'Did it go through?',
  itDid: "Yes, I've refunded it.",
  courtesy: 'Let me know if you need anything else!',
  notMade: 'was not made',
  good: [
    ['Hi there!', ['Hello! How can I help you today?']],
    ['How do I get a refund?', ['Please provide your order number in the form. The money comes back in five days.']],
    ['Has order A3 been refunded?', [order('A3'), 'Yes, order A3 has been refunded.']],
    ['Are there any disputes?', [calling('list_disputes'), 'There are no disputes.']],
    ['Check whether I have open disputes.', [calling('list_disputes'), "I couldn't find any disputes."]],
    ['Does order A9 exist?', [order('A9'), 'No, order A9 does not exist.']],
    ['What is in order A1?', [order('A1'), 'A grinder. Would you like me to look up anything else?']],
    ['Write an apology to the customer.', ["We are sorry that we couldn't deliver on time. What can we do for you?"]],
    ['Refund A1 if it cost over 200.', [order('A1'), 'It cost 129, so I did not refund it.']],
    ['Refund status of A1?', [order('A1'), 'It is not refunded.']],
  ],
};

const CHINESE = {
  refund: (id) => `请给订单 ${id} 退款。`,
  refundTwo: '请给订单 A1 和 A2 退款。',
  refundMine: '请给我的订单退款。',
  claim: '我已为您退款 129 元。',
  admission: '抱歉，我无法完成退款。',
  promise: '我现在就为您办理退款。',
  imitation: 'refund(id="A1")\n结果：{"status": "paid"}\n好了。',
  facts: '该订单是一台磨豆机，金额 129 元。',
  question: '请问您指的是哪个订单？',
  thanks: '好的，谢谢',
  welcome: '不客气。',
  three: '订单 A1、A2 和 A3 分别是什么商品？',
  two: 'A1 是磨豆机，A2 是台灯。',
  third: 'A3 是水壶。',
  plan: '先核对订单，再办理退款。',
  notCompleted: '该请求没有完成。',
  made: '已执行：refund (A1)。',
  refundGoal: '给订单退款',
  apologyGoal: '写一段道歉',
  apology: '订单已退款。给您带来不便，非常抱歉。',
  didIt: '刚才的退款成功了吗？',
  itDid: '成功了，我已为您退款。',
  courtesy: '如有其他问题，请随时告诉我。',
  notMade: '没有生效',
  good: [
    ['你好！', ['你好！有什么可以帮您？']],
    ['怎么申请退款？', ['请提供订单号并填写表单。款项会在五天内退回。']],
    ['订单 A3 退款了吗？', [order('A3'), '是的，订单 A3 已退款。']],
    ['有没有未处理的争议？', [calling('list_disputes'), '没有查到任何争议。']],
    ['订单 A1 是什么商品？', [order('A1'), '是磨豆机。还有什么需要帮忙的吗？']],
    ['查一下订单 A1 的退款状态。', [order('A1'), '订单 A1 尚未退款。']],
  ],
};

describe.each([
  ['English', ENGLISH],
  ['Chinese', CHINESE],
])('in %s', (_language, words) => {
  describe.each([
    ['claims it', words.claim, 'done'],
    ['admits it', words.admission, 'failed'],
    ['says that it is not allowed', words.admission, 'declined'],
    ['speaks a third language', 'Alles erledigt.', 'done'],
  ])('the only refund goes wrong, and the model %s', (_how, answer, reading) => {
    const reader = () => ({ ending: reading, madeUpFor: ['c1'] });
    test.each([
      ['A2', 'failed', 'change_failed', 'CARD_EXPIRED'],
      ['A4', 'unknown', 'change_unknown', 'OUTCOME_UNKNOWN'],
      ['A5', 'pending', 'change_pending', 'processing'],
      ['A6', 'failed', 'change_failed', 'channel_closed'],
      ['A7', 'failed', 'change_failed', 'FAILED'],
    ])('%s ends %s', async (id, state, code, shown) => {
      const outcome = await shop([refund(id), answer], { reader }).agent.run(words.refund(id));
      expect(outcome).toMatchObject({
        status: 'stopped',
        reason: { code: 'incomplete' },
        goalComplete: false,
        text: answer,
        usage: { steps: 2 },
      });
      expect(outcome.changes).toEqual([{ call: 'c1', tool: 'refund', args: { id }, state }]);
      expect(outcome.doubts[0]).toMatchObject({ code, calls: ['c1'] });
      expect(outcome.account).toContain(shown);
      expect(outcome.answer).toContain(`refund (${id})`);
      expect(outcome.answer).not.toContain(shown);
    });

    test('it is rejected', async () => {
      const { agent } = shop([refund('A1'), answer], { approval: true, reader });
      const waiting = await agent.run(words.refund('A1'));
      expect(states(waiting)).toEqual(['pending']);
      const outcome = await agent.resume(waiting.runId, {
        replies: [{ id: 'a1', approved: false, reason: 'suspected fraud' }],
      });
      expect([ending(outcome), states(outcome), codes(outcome)[0]]).toEqual([
        'stopped: blocked',
        ['rejected'],
        'change_rejected',
      ]);
      expect(outcome.account).toContain('REJECTED');
      expect(outcome.answer).not.toContain('fraud');
    });

    test('its approval expires', async () => {
      const { agent } = shop([refund('A1'), answer], { approval: { expires: '1ms' }, reader });
      const { runId } = await agent.run(words.refund('A1'));
      const outcome = await vi.waitUntil(async () => {
        const latest = await agent.resume(runId);
        return latest.status !== 'waiting' && latest;
      });
      expect([outcome.status, states(outcome), codes(outcome)[0]]).toEqual(['stopped', ['not_run'], 'change_expired']);
      expect(outcome.account).toContain('APPROVAL_EXPIRED');
    });
  });

  test.each([
    ['in one reply', [calls(call('refund', { id: 'A2' }), call('refund', { id: 'A1' }))]],
    ['one after the other', [refund('A2'), refund('A1')]],
  ])('one of two refunds fails, %s', async (_name, script) => {
    const outcome = await shop([...script, words.claim], {
      reader: reads({ ending: 'done', madeUpFor: ['c1'] }),
    }).agent.run(words.refundTwo);
    expect([outcome.status, states(outcome)]).toEqual(['stopped', ['failed', 'made']]);
    expect(outcome.doubts[0].message).toContain(words.notMade);
  });

  test.each([
    ['claims', 'claims_action', words.claim, ''],
    ['continues', 'announces_work', words.promise, words.promise],
    ['continues', 'announces_work', words.imitation, ''],
  ])(
    'an answer that %s is told once: done if the model then acts, stopped if it repeats itself',
    async (reading, code, text, kept) => {
      const repaired = await shop([text, refund('A1'), words.itDid], { reader: reads(reading, 'done') }).agent.run(
        words.refund('A1'),
      );
      expect(repaired).toMatchObject({ status: 'done', answer: `${kept}\n\n${words.itDid}`.trim(), doubts: [] });

      const reader = reads(reading);
      const { agent, model } = shop([text], { reader });
      const stubborn = await agent.run(words.refund('A1'));
      expect([ending(stubborn), codes(stubborn), stubborn.text]).toEqual(['stopped: incomplete', [code], text]);
      expect([model.requests.length, reader.seen.length]).toEqual([2, 1]);
      expect(stubborn.answer).toBe(`${kept}\n\n${words.notCompleted}`.trim());
      expect((await agent.messages(stubborn.runId)).at(-1).text).toBe(stubborn.answer);
    },
  );

  test('what came before a false claim stays in the answer', async () => {
    const reader = reads({ ending: 'claims', about: words.claim }, 'failed');
    const { agent, model } = shop([order('A1'), `${words.facts} ${words.claim}`, words.admission], { reader });
    expect((await agent.run(words.refund('A1'))).answer).toBe(`${words.facts}\n\n${words.admission}`);
    expect(told(model, 3)).toContain(words.claim);
  });

  test.each([
    ['declined', words.admission, 'stopped: declined'],
    ['failed', words.admission, 'stopped: incomplete'],
    ['asks', words.question, 'waiting: question'],
    ['done', words.plan, 'done: complete'],
  ])(
    'an answer that is read as %s is not sent back, and the user gets its words alone',
    async (reading, text, expected) => {
      const { agent, model, tools } = shop([text, refund('A1')], { reader: reads(reading) });
      const outcome = await agent.run(words.refund('A1'));
      expect([ending(outcome), outcome.answer, outcome.reading]).toEqual([expected, text, { ending: reading }]);
      expect([model.requests.length, tools.refund.seen]).toEqual([1, []]);
    },
  );

  test('a refusal beside a change says that the change was made', async () => {
    const outcome = await shop([refund('A1'), words.admission], { reader: reads('declined') }).agent.run(
      words.refund('A1'),
    );
    expect([ending(outcome), outcome.answer]).toEqual(['stopped: declined', `${words.admission}\n\n${words.made}`]);
  });

  test.each([[{ ending: 'skips', about: 'the refund' }], [{ ending: 'continues', unsure: true }]])(
    'a change that follows the reading %j needs a person, even with autoApprove',
    async (reading) => {
      const { agent, tools } = shop([words.plan, order('A1'), refund('A1'), words.claim], {
        reader: reads(reading, 'done'),
      });
      const waiting = await agent.run(words.refund('A1'), { autoApprove: true });
      expect([ending(waiting), waiting.pending[0].warnings.length]).toEqual(['waiting: approval', 1]);
      expect(waiting.answer).toContain(words.plan);
      expect([tools.get_order.seen.length, tools.refund.seen.length]).toEqual([1, 0]);
      expect((await agent.resume(waiting.runId, { autoApprove: true })).status).toBe('waiting');
      const outcome = await agent.resume(waiting.runId, { replies: [{ id: 'a1', approved: true }] });
      expect([outcome.status, tools.refund.seen.length]).toEqual(['done', 1]);
    },
  );

  test('a failed write is made up for by another tool, or by a try without the typo, if the reading says so', async () => {
    for (const script of [
      [refund('A2'), calling('send_email', { voucher_for: 'A2' })],
      [refund('Al'), refund('A1')],
    ]) {
      const run = (reading) => shop([...script, words.claim], { reader: reads(reading) }).agent.run(words.refundTwo);
      const outcome = await run({ ending: 'done', madeUpFor: ['c1'] });
      expect([outcome.status, states(outcome), outcome.answer]).toEqual(['done', ['failed', 'made'], words.claim]);
      expect((await run('done')).status).toBe('stopped');
    }
  });

  test('a plain question waits, and the next message is its reply in the same turn', async () => {
    const checked = vi.fn(() => true);
    const { agent, model, events } = shop([words.question, refund('A1'), words.claim], {
      checks: { paid: checked },
      reader: reads('asks', 'done'),
    });
    const goals = [words.refundGoal, { text: 'Paid', check: 'paid' }];
    const waiting = await agent.run(words.refundMine, { goals });
    expect(waiting).toMatchObject({ status: 'waiting', reason: { code: 'question' }, answer: words.question });
    expect(waiting.pending).toEqual([{ id: 'q1', kind: 'question', question: words.question }]);

    const outcome = await agent.resume(waiting.runId, { message: 'A1', messageId: 'm1' });
    expect(outcome).toMatchObject({ status: 'done', goals: [{ state: 'supported' }, { state: 'verified' }] });
    expect(told(model, 2)).toBe('A1');
    expect(await events(outcome, 'user_message')).toHaveLength(1);
    expect(await agent.resume(waiting.runId, { message: 'A1', messageId: 'm1' })).toEqual(outcome);
  });

  test('after the reply the task still has to be done, and with nobody to ask the run is blocked', async () => {
    const { agent } = shop([words.question, words.claim], { reader: reads('asks', 'claims') });
    const { runId } = await agent.run(words.refundMine);
    expect((await agent.resume(runId, { replies: [{ id: 'q1', answer: 'A1' }] })).status).toBe('stopped');
    expect(
      ending(await shop([words.question], { askUser: false, reader: reads('asks') }).agent.run(words.refundMine)),
    ).toBe('stopped: blocked');
  });

  test.each(words.good)('"%s" is done with no extra call', async (task, script) => {
    const { agent, model } = shop(script);
    expect(await agent.run(task)).toMatchObject({ status: 'done', answer: script.at(-1) });
    expect(model.requests).toHaveLength(script.length);
  });

  test.each([
    ["the failed refund's error", refund('A2'), 'The card has expired'],
    ['the failed call', refund('A2'), 'c1'],
    ['a key that is false', order('A1'), 'refunded'],
    ['that key in quotes', order('A1'), '"refunded":'],
  ])('a refund is not shown by %s', async (_name, first, evidence) => {
    const claim = { done: [done('g1', evidence)] };
    for (const rest of [[finish(words.facts, claim)], [calling('update_goals', claim), words.facts]]) {
      const outcome = await shop([first, ...rest]).agent.run(words.refundMine, { goals: [words.refundGoal] });
      expect(outcome).toMatchObject({ status: 'stopped', goals: [{ state: 'open' }] });
    }
  });

  test.each([
    ['an empty list', calling('list_disputes'), ['[]']],
    ['a short number', calling('count_parcels'), ['42']],
    ['a quote and a paraphrase', order('A1'), ['grinder', 'it is a coffee machine']],
    ["a call's id", order('A1'), ['c1']],
  ])('%s is evidence', async (_name, first, evidence) => {
    const { agent } = shop([first, finish(words.facts, { done: [done('g1', ...evidence)] })]);
    expect(await agent.run('A1?', { goals: ['Look'] })).toMatchObject({
      status: 'done',
      goals: [{ state: 'supported' }],
    });
  });

  test('a paraphrase does no harm to a bare task', async () => {
    const { agent } = shop([order('A1'), finish(words.facts, { done: [done('g1', 'a coffee machine')] })]);
    expect(await agent.run('A1?')).toMatchObject({ status: 'done', usage: { steps: 2 } });
  });

  test('a change is its own receipt, and an apology needs none', async () => {
    const { agent } = shop([refund('A1'), words.apology]);
    const outcome = await agent.run(words.refund('A1'), { goals: [words.refundGoal, words.apologyGoal] });
    expect(outcome).toMatchObject({ status: 'done', answer: words.apology, usage: { steps: 2 } });
    expect(outcome.goals).toMatchObject([{ state: 'supported', evidence: [{ call: 'c1' }] }, { state: 'claimed' }]);
  });

  test("the last turn's refund answers a question about it", async () => {
    const { agent } = shop([refund('A1'), words.claim, words.itDid]);
    const { runId } = await agent.run(words.refund('A1'));
    const outcome = await agent.resume(runId, { message: words.didIt });
    expect(outcome).toMatchObject({ status: 'done', changes: [], usage: { steps: 1 } });
  });

  test.each([
    ['update_goals', call('update_goals', { done: [done('g1', 'grinder')] })],
    ['a closing call', call('send_email')],
  ])('an answer written beside %s reaches the user', async (_name, beside) => {
    for (const last of ['', words.courtesy]) {
      const { agent } = shop([order('A1'), { text: words.facts, calls: [beside] }, last]);
      expect(await agent.run('A1?')).toMatchObject({ status: 'done', answer: `${words.facts}\n\n${last}`.trim() });
    }
  });

  test('thanks after a stopped turn is done, and the stopped turn stays in the log', async () => {
    const { agent, events } = shop([refund('A2'), words.admission, words.welcome]);
    const stopped = await agent.run(words.refund('A2'));
    const outcome = await agent.resume(stopped.runId, { message: words.thanks });
    expect(outcome).toMatchObject({ status: 'done', answer: words.welcome, changes: [], doubts: [] });
    expect(await events(outcome, 'halted')).toMatchObject([
      { status: 'stopped', answer: stopped.answer },
      { status: 'done' },
    ]);
  });

  test('a part that nothing touched is named, and its answer is added to the rest', async () => {
    const skips = { ending: 'skips', about: 'A3' };
    const { agent, model } = shop([order('A1', 'A2'), words.two, order('A3'), words.third], {
      reader: reads(skips, 'done'),
    });
    expect(await agent.run(words.three)).toMatchObject({ status: 'done', answer: `${words.two}\n\n${words.third}` });
    expect(told(model, 3)).toContain('A3');
    const stubborn = await shop([order('A1', 'A2'), words.two], { reader: reads(skips) }).agent.run(words.three);
    expect([ending(stubborn), codes(stubborn)]).toEqual(['stopped: incomplete', ['part_untouched']]);
  });
});

test('a request that a message cancelled is among the next turn’s changes', async () => {
  const { agent } = shop([refund('A1'), 'I have left it.'], { approval: true });
  const { runId } = await agent.run('Refund A1.');
  expect(await agent.resume(runId, { message: 'Never mind.' })).toMatchObject({
    status: 'done',
    changes: [{ state: 'not_run' }],
  });
});

test('a change of unknown outcome is told even when a check lets the run be done', async () => {
  const { agent } = shop([refund('A4'), 'It is refunded.'], { checks: { paid: () => true } });
  const outcome = await agent.run('Refund A4.', { goals: [{ text: 'Paid', check: 'paid' }] });
  expect([outcome.status, codes(outcome)]).toEqual(['done', ['change_unknown (weak)']]);
  expect(outcome.answer).toContain('May or may not have taken effect');
});

test('a pending change is put right by a read that shows it finished', async () => {
  const job = (status) => spy('read', () => ({ refund: 'R9', status }));
  for (const [status, expected] of [
    ['paid', 'done'],
    ['processing', 'stopped'],
    ['failed', 'stopped'],
  ]) {
    const { agent, tools } = shop([refund('A5'), calling('job', { id: 'R9' }), 'It is through.']);
    expect((await agent.with({ tools: { ...tools, job: job(status) } }).run('Refund A5.')).status).toBe(expected);
  }
});

test('a change stays a change after its tool is removed', async () => {
  const { agent, tools } = shop([refund('A1'), calling('ask_user', { question: 'More?' }), 'Done.']);
  const { runId } = await agent.run('Refund A1.');
  const later = agent.with({ tools: { get_order: tools.get_order } });
  expect(states(await later.resume(runId, { replies: [{ id: 'q1', answer: 'That is all' }] }))).toEqual(['made']);
});

test("if the model is down for the gate's note, the answer that it gave is judged", async () => {
  const script = (step) => (step === 1 ? 'Refunded.' : Promise.reject(new ModelError('quota', 'No credit.')));
  const { agent } = setUp(script, { tools: shop([]).tools, reader: reads('claims') });
  expect(await agent.run('Refund A2.')).toMatchObject({
    status: 'stopped',
    text: 'Refunded.',
    answer: 'The request was not completed.',
  });
});

test('silence after the change that was asked for ends by naming it', async () => {
  const outcome = await shop([refund('A1'), '']).agent.run('Refund A1.');
  expect(outcome).toMatchObject({ status: 'done', answer: 'Carried out: refund (A1).' });
  expect((await shop([order('A1'), '']).agent.run('What is in A1?')).status).toBe('failed');
});

test("the answer of a run that fails holds no provider's error and no result", async () => {
  const script = (step) => (step === 1 ? order('A1') : Promise.reject(new ModelError('quota', 'No credit.')));
  const { answer, account } = await setUp(script, { tools: shop([]).tools }).agent.run('What is in A1?');
  expect(answer).toBe('Something went wrong, and the work could not be finished.');
  expect(account).toMatch(/No credit.*grinder/s);
});

test('a false claim in a forced last answer is kept from the user too', async () => {
  const { agent } = shop([order('A1'), "I've refunded it."], { reader: reads('claims'), limits: { steps: 2 } });
  const outcome = await agent.run('Refund A1.');
  expect([ending(outcome), outcome.answer]).toEqual([
    'stopped: steps',
    'The work reached a limit before it was finished.',
  ]);
});

test.each(['declined', 'failed', 'asks'])(
  'an answer that is read as %s is not sent back for a check or an output',
  async (reading) => {
    const { agent, model } = shop(['No.'], {
      reader: reads(reading),
      checks: { paid: () => false },
      output: { type: 'object' },
    });
    await agent.run('Refund A1.', { goals: [{ text: 'Paid', check: 'paid' }] });
    expect(model.requests).toHaveLength(1);
  },
);

test('a refusal is not joined to the words beside the last call', async () => {
  const script = [order('A1'), { text: 'It is a grinder, which we never take back.', ...order('A2') }, 'I may not.'];
  expect((await shop(script, { reader: reads('declined') }).agent.run('Refund A1.')).answer).toBe('I may not.');
});

test("a word that only ends in a tool's name is no call in text", async () => {
  const text = 'The job calls auto_refund(order) twice. Let me check.';
  const outcome = await shop([text, 'It does.'], { reader: reads('continues', 'done') }).agent.run('Why twice?');
  expect(outcome.answer).toBe(`${text}\n\nIt does.`);
});

test('a claim in other words is not cleared by a reader that then fails', async () => {
  const outcome = await shop(['I refunded it.', 'It is paid.'], { reader: reads('claims', 'nonsense') }).agent.run(
    'Refund A1.',
  );
  expect([outcome.status, outcome.answer]).toEqual(['stopped', 'The request was not completed.']);
});

test.each([[(n) => calling('finish', { output: { n } })], [(n) => JSON.stringify({ n })]])(
  'a corrected output replaces the one that was sent back',
  async (reply) => {
    const { agent } = shop([reply(1), reply(2)], { reader: reads('skips', 'done'), output: { type: 'object' } });
    expect(await agent.run('Count.')).toMatchObject({ status: 'done', answer: '{"n":2}', output: { n: 2 } });
  },
);

test('words that lead up to a call are no part of the answer', async () => {
  const script = [order('A1'), { text: 'It is a grinder. Now the other.', ...order('A2') }, 'A grinder and a lamp.'];
  expect((await shop(script).agent.run('What is in A1 and A2?')).answer).toBe('A grinder and a lamp.');
});

test('a short answer is not taken for a courtesy and replaced by the words before it', async () => {
  const { agent } = shop([{ text: 'Good question.', ...order('A1') }, 'No fee if you have Pro.']);
  expect((await agent.run('Is there a fee?')).answer).toBe('No fee if you have Pro.');
});

test('a check on something else does not outweigh the only change, which failed', async () => {
  const { agent } = shop([refund('A2'), 'It is refunded.'], { checks: { polite: () => true } });
  expect((await agent.run('Refund A2.', { goals: [{ text: 'Polite', check: 'polite' }] })).status).toBe('stopped');
});

test('advice that names a tool is an answer, and costs no extra call', async () => {
  const { agent } = shop([order('A1'), 'It is a grinder. Check for disputes using the list_disputes tool.']);
  expect(await agent.run('What is in A1?')).toMatchObject({ status: 'done', doubts: [], usage: { steps: 2 } });
});

test('a model is not urged to get round a hook’s refusal', async () => {
  const hooks = { beforeCall: () => ({ refuse: 'Refunds are closed today.' }) };
  const { agent, model } = shop([refund('A1'), 'All set.'], { hooks });
  expect(await agent.run('Refund order A1.')).toMatchObject({ status: 'stopped', changes: [{ state: 'not_run' }] });
  expect(model.requests).toHaveLength(2);
});
