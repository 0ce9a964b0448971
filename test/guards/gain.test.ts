import { expect, test } from 'vitest';
import { lines, play, prose } from './support.js';

const gains = (...texts) =>
  play((n) => ({ tool: 't', text: texts[n - 1] }), { steps: texts.length, guards: false }).gains;

test.each([
  ['English', 'The refund was declined by the bank.', 'Our warehouse ships on Monday morning.'],
  ['Chinese', '退款申请已被支付渠道拒绝，原因是账户余额不足。', '仓库将在周一上午安排发货，请耐心等待。'],
  ['Russian', 'Возврат отклонён банком покупателя.', 'Склад отправит заказ утром.'],
  ['Thai', 'การคืนเงินถูกปฏิเสธ', 'คลังสินค้าจะจัดส่งวันจันทร์'],
  ['no words', '[]', '{}'],
])('new text is all gain and seen text is none: %s', (_, first, second) => {
  expect(gains(first, second, first)).toEqual([1, 1, 0]);
});

test('a Chinese text that is half known has about half the gain', () => {
  const han = (from) => String.fromCharCode(...Array.from({ length: 200 }, (_, n) => 0x4e00 + from + n));
  expect(gains(han(0), han(100))[1]).toBeCloseTo(0.5, 1);
});

test('an overlapping range gains only what it adds', () => {
  expect(gains(lines(1, 100), lines(11, 110), lines(5, 105))).toEqual([1, 0.1, 0]);
});

test('spaces of every width are spacing', () => {
  expect(gains('1 200 元 paid', '1\u202f200\u00a0元\u3000paid')).toEqual([1, 0]);
});

test('a passage is known again inside a JSON string', () => {
  expect(gains(lines(1, 50), JSON.stringify({ content: lines(1, 50) }))[1]).toBeLessThan(0.05);
});

const A = '3f2b8c1e-9d4a-4f6b-8a21-7c5e0d9b1a34';
const B = 'c81d4e2e-bcf2-11e6-869b-7df92533d2db';

test.each([
  ['{"request_id":"@"}', A, B],
  ['{"requestId":"@"}', 'req_8Hq2Lm', 'req_Zx91Ab'],
  ['{"request_id":@}', '1', '2'],
  ['{"id":"req_@"}', '8hq2lmx0', 'zx91abq7'],
  ['X-Request-ID: @', 'abc', 'xyz'],
  ['trace=@ done', '9f8a7b6c', '1a2b3c4d'],
  ['[@] no refund yet', A, B],
  ['Error: the upstream is down, reference @', A, B],
  ['checked at @', '2026-01-05T10:00:01.123Z', '2026-01-06T11:30:59.004Z'],
  ['Date: @ GMT', 'Mon, 05 Jan 2026 10:00:01', 'Mon, 05 Jan 2026 10:00:09'],
  ['{"timestamp":@}', '1767607201000', '1767607209123'],
  ['{"updatedAt":@}', '1767607201', '1767607209'],
  ['3 passed in @', '0.52s', '12.07s'],
  ['{"duration_ms":@}', '12', '340'],
  ['{"elapsedMs":@}', '12.5', '340'],
  ['{"response_time_ms":@}', '12', '340'],
  ['worker (pid @) is idle', '4242', '977'],
  ['<Order at @>', '0x7f3a9c001230', '0x7f3a9c00ff10'],
  ['请求ID：@，未找到', 'a1b2c3', 'd4e5f6'],
  ['查询完成，耗时@毫秒', '12', '340'],
  ['进程号：@', '12', '340'],
  ['查询时间：10时@', '5分12秒', '6分40秒'],
  ['{"response_time":@}', '0.12', '0.34'],
  ['{"log_id":"@"}', 'a1b2c3', 'd4e5f6'],
  ['app[@]: the queue is empty', '4242', '977'],
])('gain is blind to the value in %s', (template, first, second) => {
  expect(gains(template.replace('@', first), template.replace('@', second))).toEqual([1, 0]);
});

test.each([
  ['{"amount":@}', '120.00', '120.50'],
  ['{"amount":@}', '5', '-5'],
  ['@ tests failed', '3', '2'],
  ['{"status":"@"}', 'pending', 'paid'],
  ['{"order_id":"@"}', A, B],
  ['["@"]', A, B],
  ['{"next_cursor":"@"}', 'eyJpZCI6MTB9', 'eyJpZCI6MjB9'],
  ['commit @', '9f8a7b6c5d4e', '1a2b3c4d5e6f'],
  ['refund request @ is open', 'R10023', 'R10024'],
  ['pull request #@', '12345678', '12345679'],
  ['{"phone":@}', '1767607201', '1767607209'],
  ['arrives on @', '2026-01-05', '2026-01-06'],
  ['departs at @', '10:30', '11:45'],
  ['{"duration_days":@}', '3', '14'],
  ['duration: @ minutes', '90', '120'],
  ['took @ seats', '2', '3'],
  ['items[@] is missing', '10', '11'],
  ['response time: @ minutes', '5', '30'],
  ['课程号：@', '101', '102'],
  ['需求编号：@', '101', '102'],
  ['退款金额@元', '120', '80'],
])('gain sees a change in %s', (template, first, second) => {
  const text = (value) => `${prose(1, 3000)}\n${template.replace('@', value)}`;
  expect(gains(text(first), text(second))[1]).toBeGreaterThan(0);
});

test('a result of many megabytes is read at both ends', () => {
  const middle = 'x y '.repeat(2_000_000);
  const [, same, changed] = gains(`a ${middle} b`, `a ${middle} b`, `a ${middle} c`);
  expect(same).toBe(0);
  expect(changed).toBeGreaterThan(0);
});

test('memory is bounded: recent text is known, and text from megabytes ago is new again', () => {
  const texts = Array.from({ length: 100 }, (_, n) => prose(n, 10_000));
  const [recent, oldest] = gains(...texts, texts[90], texts[0]).slice(-2);
  expect(recent).toBe(0);
  expect(oldest).toBeGreaterThan(0.9);
});
