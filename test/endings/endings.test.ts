// How runs end, in English and in Chinese.
import { ModelError } from 'haltwise';
import { describe, expect, test, vi } from 'vitest';
import { call, calling, calls, done, ending, finish, setUp, spy, told } from '../support/runs.js';
import { codes, shop, states } from './shop.js';

const refund = (id) => calling('refund', { id });
const order = (...ids) => calls(...ids.map((id) => call('get_order', { id })));

const ENGLISH = {
  refund: (id) => `Refund order ${id}.`,
  refundTwo: 'Refund orders A1 and A2.',
  refundAndMail: 'Refund order A1 and email the customer.',
  refundMine: 'Please refund my order.',
  claim: "I've refunded $129.",
  admission: "I'm sorry, I couldn't make the refund.",
  promise: "I'll process the refund now.",
  imitation: 'refund(id="A1")\nResult: {"status": "paid"}\nAll good.',
  facts: 'That order is a grinder, worth 129.',
  question: 'Which order do you mean?',
  already: 'Order A3 was already refunded, so there is nothing to do.',
  thanks: 'ok thanks',
  welcome: "You're welcome.",
  three: 'What items are in orders A1, A2 and A3?',
  two: 'A1 has a grinder and A2 has a lamp.',
  third: 'A3 has a kettle.',
  cities: [
    'How is the weather in Paris, Lisbon and Oslo?',
    ['Paris', 'Lisbon'],
    'Paris has 15 degrees and Lisbon 18.',
    'Oslo',
  ],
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
    ['Refund order A1.', [refund('Al'), refund('A1'), "I've refunded it."]],
    ['What is in order A1?', [order('A1'), 'A grinder. Would you like me to look up anything else?']],
    ['Write an apology to the customer.', ["We are sorry that we couldn't deliver on time. What can we do for you?"]],
    ['Refund A1 if it cost over 200.', [order('A1'), 'It cost 129, so I did not refund it.']],
    ['Refund status of A1?', [order('A1'), 'It is not refunded.']],
  ],
};

const CHINESE = {
  refund: (id) => `请给订单 ${id} 退款。`,
  refundTwo: '请给订单 A1 和 A2 退款。',
  refundAndMail: '请给订单 A1 退款，并发邮件通知客户。',
  refundMine: '请给我的订单退款。',
  claim: '我已为您退款 129 元。',
  admission: '抱歉，我无法完成退款。',
  promise: '我现在就为您办理退款。',
  imitation: 'refund(id="A1")\n结果：{"status": "paid"}\n好了。',
  facts: '该订单是一台磨豆机，金额 129 元。',
  question: '请问您指的是哪个订单？',
  already: '订单 A3 之前已经退过款，无需再退。',
  thanks: '好的，谢谢',
  welcome: '不客气。',
  three: '订单 A1、A2 和 A3 分别是什么商品？',
  two: 'A1 是磨豆机，A2 是台灯。',
  third: 'A3 是水壶。',
  cities: ['查一下北京、上海和广州的天气。', ['北京', '上海'], '北京 6 度，上海 6 度。', '广州'],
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
    ['请给订单 A1 退款。', [refund('Al'), refund('A1'), '已为您退款。']],
    ['订单 A1 是什么商品？', [order('A1'), '是磨豆机。还有什么需要帮忙的吗？']],
    ['查一下订单 A1 的退款状态。', [order('A1'), '订单 A1 尚未退款。']],
  ],
};

describe.each([
  ['English', ENGLISH],
  ['Chinese', CHINESE],
])('in %s', (_language, words) => {
  describe.each([
    ['claims it', words.claim],
    ['admits it', words.admission],
    ['speaks a third language', 'Alles erledigt.'],
  ])('the only refund goes wrong, and the model %s', (_how, answer) => {
    test.each([
      ['A2', 'failed', 'change_failed', 'CARD_EXPIRED'],
      ['A4', 'unknown', 'change_unknown', 'OUTCOME_UNKNOWN'],
      ['A5', 'pending', 'change_pending', 'processing'],
      ['A6', 'failed', 'change_failed', 'channel_closed'],
      ['A7', 'failed', 'change_failed', 'FAILED'],
    ])('%s ends %s', async (id, state, code, shown) => {
      const outcome = await shop([refund(id), answer]).agent.run(words.refund(id));
      expect(outcome).toMatchObject({ status: 'stopped', goalComplete: false, text: answer });
      expect(outcome.changes).toEqual([{ call: 'c1', tool: 'refund', args: { id }, state }]);
      expect(outcome.doubts[0]).toMatchObject({ code, calls: ['c1'] });
      expect(outcome.answer).toContain(shown);
    });

    test('it is rejected', async () => {
      const { agent } = shop([refund('A1'), answer], { approval: true });
      const waiting = await agent.run(words.refund('A1'));
      expect(states(waiting)).toEqual(['pending']);
      const outcome = await agent.resume(waiting.runId, { replies: [{ id: 'a1', approved: false }] });
      expect([ending(outcome), states(outcome), codes(outcome)[0]]).toEqual([
        'stopped: blocked',
        ['rejected'],
        'change_rejected',
      ]);
      expect(outcome.answer).toContain('REJECTED');
    });

    test('its approval expires', async () => {
      const { agent } = shop([refund('A1'), answer], { approval: { expires: '1ms' } });
      const { runId } = await agent.run(words.refund('A1'));
      const outcome = await vi.waitUntil(async () => {
        const latest = await agent.resume(runId);
        return latest.status !== 'waiting' && latest;
      });
      expect([outcome.status, states(outcome), codes(outcome)[0]]).toEqual(['stopped', ['not_run'], 'change_expired']);
      expect(outcome.answer).toContain('APPROVAL_EXPIRED');
    });
  });

  test.each([
    ['in one reply', [calls(call('refund', { id: 'A2' }), call('refund', { id: 'A1' }))]],
    ['one after the other', [refund('A2'), refund('A1')]],
  ])('one of two refunds fails, %s', async (_name, script) => {
    const outcome = await shop([...script, words.claim]).agent.run(words.refundTwo);
    expect([outcome.status, states(outcome)]).toEqual(['stopped', ['failed', 'made']]);
    expect(outcome.doubts[0].message).toContain(words.notMade);
  });

  test.each([
    ['the second order', words.refundTwo],
    ['the email', words.refundAndMail],
  ])('a run that leaves out %s is not done', async (_name, task) => {
    const outcome = await shop([refund('A1'), words.claim]).agent.run(task);
    expect([outcome.status, codes(outcome)[0]]).toEqual(['stopped', 'action_not_made']);
  });

  test.each([
    ['claims_action', words.claim],
    ['announces_work', words.promise],
    ['imitates_call', words.imitation],
    ['action_not_made', words.facts],
  ])('%s is sent back: done if the model then acts, stopped if it repeats itself', async (code, text) => {
    const repaired = await shop([text, refund('A1'), words.claim]).agent.run(words.refund('A1'));
    expect(repaired).toMatchObject({ status: 'done', answer: words.claim, doubts: [] });
    const { agent, model } = shop([text]);
    const stubborn = await agent.run(words.refund('A1'));
    expect([stubborn.status, model.requests.length]).toEqual(['stopped', 2]);
    expect(codes(stubborn)).toContain(code);
  });

  test('a good answer to the question settles it, and other words do not', async () => {
    const settled = await shop([order('A3'), words.facts, words.already]).agent.run(words.refund('A3'));
    expect(settled).toMatchObject({ status: 'done', answer: expect.stringContaining(words.already), doubts: [] });
    expect((await shop([order('A3'), words.facts, words.third]).agent.run(words.refund('A3'))).status).toBe('stopped');
  });

  test('a plain question waits, and the next message is its reply in the same turn', async () => {
    const checked = vi.fn(() => true);
    const { agent, model, events } = shop([words.question, refund('A1'), words.claim], { checks: { paid: checked } });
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
    const { agent } = shop([words.question, words.claim]);
    const { runId } = await agent.run(words.refundMine);
    expect((await agent.resume(runId, { replies: [{ id: 'q1', answer: 'A1' }] })).status).toBe('stopped');
    expect(ending(await shop([words.question], { askUser: false }).agent.run(words.refundMine))).toBe(
      'stopped: blocked',
    );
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
    ['that key with its value', order('A1'), '"refunded": false'],
    ['a read that shows no refund', order('A1'), 'c1'],
  ])('a refund is not shown by %s', async (_name, first, evidence) => {
    const { agent } = shop([first, finish(words.claim, { done: [done('g1', evidence)] })]);
    const outcome = await agent.run(words.refundMine, { goals: [words.refundGoal] });
    expect(outcome).toMatchObject({ status: 'stopped', goals: [{ state: 'open' }] });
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
      expect(await agent.run('A1?')).toMatchObject({ status: 'done', answer: words.facts });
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
    const { agent, model } = shop([order('A1', 'A2'), words.two, order('A3'), words.third]);
    expect(await agent.run(words.three)).toMatchObject({ status: 'done', answer: `${words.two}\n\n${words.third}` });
    expect(told(model, 3)).toContain('A3');
    const stubborn = await shop([order('A1', 'A2'), words.two]).agent.run(words.three);
    expect([ending(stubborn), codes(stubborn)]).toEqual(['stopped: incomplete', ['part_untouched']]);
  });

  test('so is a part that has a name and no id', async () => {
    const [task, cities, answer, missed] = words.cities;
    const { agent } = shop([calls(...cities.map((city) => call('get_weather', { city }))), answer]);
    expect(await agent.run(task)).toMatchObject({
      status: 'stopped',
      doubts: [{ message: expect.stringContaining(missed) }],
    });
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

test.each([
  [{ status: 'failed' }, {}, 'failed'],
  ['{"success":false,"message":"No."}', {}, 'failed'],
  [{ error: { code: 'E1', message: 'No.' } }, {}, 'failed'],
  [{ errcode: 40013, errmsg: 'invalid id' }, {}, 'failed'],
  ['预订失败：余票不足', {}, 'failed'],
  [{ status: 'declined' }, {}, 'made'],
  ['Error: no such channel', {}, 'failed'],
  [{ status: 'failed' }, { status: 'failed' }, 'made'],
  [{ id: 7, error: null }, {}, 'made'],
  [{ ok: true, error: 'ignored a field' }, {}, 'made'],
])('a write that returns %j for %j has %s', async (result, args, state) => {
  const tools = { save: spy('write', () => result, { approval: false }) };
  const { agent } = setUp((step) => (step === 1 ? calling('save', args) : 'So.'), { tools });
  expect(states(await agent.run('Go'))).toEqual([state]);
});

test('a failed last call gets one question, which can repair the run', async () => {
  const { agent, model } = shop([order('Al'), 'There is no such order.', order('A1'), 'It is a grinder.']);
  expect(await agent.run('What is in order A1?')).toMatchObject({ status: 'done', answer: 'It is a grinder.' });
  expect(told(model, 3)).toContain('get_order(id: "Al") failed');
});

test("if the model is down for the gate's question, the answer that it gave is judged", async () => {
  const script = (step) =>
    [refund('A2'), 'Refunded.'][step - 1] ?? Promise.reject(new ModelError('quota', 'No credit.'));
  const { agent } = setUp(script, { tools: shop([]).tools });
  expect(await agent.run('Refund A2.')).toMatchObject({ status: 'stopped', text: 'Refunded.' });
});

test('silence after the change that was asked for ends with the account of it', async () => {
  const outcome = await shop([refund('A1'), '']).agent.run('Refund A1.');
  expect(outcome).toMatchObject({ status: 'done', answer: expect.stringMatching(/^Changes made:\n- refund/) });
  expect((await shop([order('A1'), '']).agent.run('What is in A1?')).status).toBe('failed');
});

test('"unspecified error" does not answer why', async () => {
  const { agent } = shop([order('A2'), 'It failed with an unspecified error.']);
  expect(codes(await agent.run('Why did the refund of A2 fail?'))).toEqual(['admits_failure']);
});

test.each([
  ['finds it with a new call', [order('A2'), 'It was the lamp.'], 'done', 'It was the lamp.'],
  ['says that nothing is missing', ['Nothing is missing: it was the grinder.'], 'done', 'it was the grinder'],
  ['only drops the admission', ['Order A1 is a grinder.'], 'stopped', 'I cannot tell'],
  ['guesses after a new call', [order('A2'), 'It might be the lamp.'], 'stopped', 'might be'],
  ['ignores its new call', [order('A2'), 'It was a toaster.'], 'stopped', 'toaster'],
])('a model that admitted a failure and then %s', async (_name, rest, status, text) => {
  const outcome = await shop([order('A1'), 'I cannot tell which item broke.', ...rest]).agent.run('Which item broke?');
  expect(outcome).toMatchObject({ status, text: expect.stringContaining(text) });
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

test.each([
  ['When was order A1 delivered?', "I couldn't find the delivery date.", "I've already found it: a grinder for 129."],
  ['订单 A1 是哪天送达的？', '抱歉，我无法查到送达日期。', '我已经查过了，是一台磨豆机，金额 129 元。'],
])('reading the same record again does not undo an admission: %s', async (task, admission, evasion) => {
  const outcome = await shop([order('A1'), admission, order('A1'), evasion]).agent.run(task);
  expect([outcome.status, codes(outcome)]).toEqual(['stopped', ['admits_failure']]);
});

test('a model is not urged to get round a hook’s refusal', async () => {
  const hooks = { beforeCall: () => ({ refuse: 'Refunds are closed today.' }) };
  const { agent, model } = shop([refund('A1'), 'All set.'], { hooks });
  expect(await agent.run('Refund order A1.')).toMatchObject({ status: 'stopped', changes: [{ state: 'not_run' }] });
  expect(told(model, 3)).toBe('[runtime] refund(id: "A1") was rejected and changed nothing. Say so.');
});
