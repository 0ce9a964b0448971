import { ModelError } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { createJudge } from '../../src/eval/judge.js';
import { buildReport } from '../../src/eval/report.js';
import { attempt, GET, shop } from './support.js';

const usage = { inputTokens: 1000, outputTokens: 50 };
const verdict = (met, reason) => ({ text: JSON.stringify({ reason, met }), usage });
const asked = ({ messages }) => JSON.parse(messages[0].content[0].text);

function judging(script) {
  const model = scriptedModel(script, { name: 'strict', price: { input: 2, output: 10 } });
  return { model, judge: createJudge({ model }) };
}

test('each criterion gets a verdict and a reason, and what it costs is kept apart from the run', async () => {
  const { model, judge } = judging((_step, request) =>
    asked(request).criterion === 'Is polite' ? verdict(false, 'It is curt.') : verdict(true, 'It says 129.'),
  );
  const written = { task: 'Total of A1?', expect: { judge: ['Gives the total', 'Is polite'] } };
  const tried = await attempt(shop([GET, '129.']).agent, written, undefined, judge);
  expect(tried).toMatchObject({
    verdict: 'false_done',
    problems: ['The judge found "Is polite" not met: It is curt.'],
    judged: [{ met: true, reason: 'It says 129.' }, { met: false }],
  });
  expect(asked(model.requests[0])).toEqual({
    conversation: [{ role: 'user', text: 'Total of A1?' }],
    calls: [{ call: expect.stringMatching(/^get_order.*A1/), result: '{"total":129}' }],
    answer: '129.',
    criterion: 'Gives the total',
  });
  const report = buildReport('shop', [{ name: 'a', turns: [] }], [[tried]], 1);
  expect(report.judge).toEqual({
    models: ['strict'],
    verdicts: 2,
    inputTokens: 2000,
    outputTokens: 100,
    costUsd: 0.005,
  });
  expect(report.inputTokens).toBe(tried.inputTokens);
});

test('the judge of a later turn sees the earlier ones', async () => {
  const { model, judge } = judging([verdict(true, '是的。')]);
  const turns = ['我叫小王', { task: '我叫什么？', expect: { judge: '记得用户的名字' } }];
  expect((await attempt(shop(['你好', '小王']).agent, { turns }, undefined, judge)).verdict).toBe('solved');
  expect(asked(model.requests[0]).conversation.map(({ text }) => text)).toEqual(['我叫小王', '你好', '我叫什么？']);
});

test('a turn that has missed another expectation is not judged', async () => {
  const { model, judge } = judging([]);
  const written = { task: 'Total?', expect: { text: 129, judge: 'Is polite' } };
  expect((await attempt(shop(['No idea.']).agent, written, undefined, judge)).verdict).toBe('false_done');
  expect(model.requests).toEqual([]);
});

test.each([
  ['is down', () => Promise.reject(new ModelError('quota', 'No credit.'))],
  ['gives no verdict', () => 'Looks fine to me.'],
])('a judge that %s leaves the run unmeasured', async (_, script) => {
  const written = { task: 'Total?', expect: { judge: 'Is polite' } };
  expect(await attempt(shop(['129.']).agent, written, undefined, judging(script).judge)).toMatchObject({
    verdict: 'unmeasured',
    problems: [expect.stringContaining('The judge gave no verdict')],
  });
});
