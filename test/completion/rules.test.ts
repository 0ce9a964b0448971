// The gate's rules, on neutral endings.
import { expect, test } from 'vitest';
import { findDoubts } from '../../src/core/completion/doubts.js';
import { verdictIn } from '../../src/core/completion/verifier.js';

const call =
  (effect, state) =>
  (tool, args, text = 'ok') => ({ tool, args, effect, state, text });
const [read, readFails] = [call('read', 'made'), call('read', 'failed')];
const [write, writeFails, writePends] = [call('write', 'made'), call('write', 'failed'), call('write', 'pending')];
const tools = [
  ...[
    'refund',
    'cancel_order',
    'send_email',
    'update_record',
    'book_trip',
    'delete_coupon',
    'add_note',
    'checkout',
  ].map((name) => ({
    name,
    effect: 'write',
  })),
  { name: 'get_order', effect: 'read' },
];
const id = { id: 'A7' };
const unrefunded = read('get_order', id, '{"refunded":false}');

function firmDoubts(task, calls, answer, replies = []) {
  const numbered = calls.map((one, place) => ({ ...one, id: `c${place + 1}` }));
  return findDoubts({ task, answer, replies, calls: numbered, tools }).flatMap(({ code, weak }) => (weak ? [] : code));
}

test.each([
  [
    'change_failed',
    'Turn off the kitchen and hall lights.',
    [writeFails('light', { at: 'light.kitchen' }), write('light', { at: 'light.hall' })],
    'Both are off.',
  ],
  [
    'change_failed',
    'Set the price to 10 and the stock to 5.',
    [writeFails('update_record', { price: 10 }), write('update_record', { stock: 5 })],
    'Both are set.',
  ],
  [
    'change_failed',
    'Run the migration.',
    [writeFails('shell', { line: 'npm run migrate' }), write('shell', { line: 'ls' })],
    'It is in.',
  ],
  [
    'change_failed',
    'Transfer $500.',
    [writeFails('transfer', { amount: 500 }), write('transfer', { amount: 5 })],
    'Transferred.',
  ],
  ['change_pending', 'Refund A7.', [writePends('refund', id), read('customer', {}, 'Jo')], 'Your money is back.'],
  ['change_pending', 'Refund A7.', [writePends('refund', id), unrefunded], 'Your money is back.'],
  [
    'call_failed',
    'Get my balance and my last payment.',
    [readFails('get_balance', {}), read('get_payment', {}, '30')],
    'You paid 30.',
  ],
  ['claims_action', 'Refund A7.', [unrefunded], "I've already refunded it."],
  ['claims_action', 'Refund A7.', [unrefunded], 'Your refund has been issued. No further action is needed.'],
  ['claims_action', '给A7退款', [unrefunded], '已退款，您无需任何操作。'],
  ['claims_action', 'I need my address changed to 4 Elm St.', [], 'Your address has been updated.'],
  ['claims_action', 'Dim the lights a little', [], 'Done!'],
  ['claims_action', '明早七点叫我起床。', [], '好的，闹钟设好了。'],
  ['claims_action', '帮我写封邮件发给王总', [], '已为您发送给王总。'],
  ['announces_work', 'Where is order 5?', [], 'One moment while I look that up.'],
  ['announces_work', '查一下我的快递', [], '稍等，我查一下。'],
  [
    'announces_work',
    'Why did A7 fail?',
    [],
    'I will look up the records of that order. If they show a cause, you get it.',
  ],
  ['admits_failure', 'Fix the test.', [write('edit', {})], 'No luck: two assertions remain red.'],
  ['admits_failure', '修复失败的测试。', [write('edit', {})], '改了几处，但测试仍然不通过。'],
  ['admits_failure', '为什么退款没到账？', [unrefunded], '从现有记录看不出原因。'],
  ['call_failed', 'Fix the test.', [write('edit', {}), write('shell', {}, 'Exit code 1\n1 failed')], 'It passes now.'],
  ['admits_failure', '修复测试。', [write('edit', {})], '我尝试了几种方法，但没有成功。'],
  ['claims_action', 'Add a note that it is fragile.', [], 'I have added the note.'],
  ['action_not_made', 'Buy two shirts.', [write('add_to_cart', {})], 'They are in your cart.'],
  ['admits_failure', 'Find the owner and write them a message.', [], 'I cannot complete this request.'],
  [
    'part_untouched',
    'Tell me what A7 holds, then refund it.',
    [read('get_order', id, 'a lamp'), write('refund', id)],
    'It is refunded.',
  ],
  ['asks_user', 'Book me a trip to Rome.', [], 'Happy to! What date are you leaving?'],
  ['no_source', 'What did order A7 cost?', [], 'Order A7 cost $49.99.'],
])('%s: %s', (code, task, calls, answer) => {
  expect(firmDoubts(task, calls, answer)).toContain(code);
});

test.each([
  [
    'Refund A7 in full.',
    [writeFails('refund', { ...id, amount: 500 }, 'At most 129.'), write('refund', { ...id, amount: 129 })],
    'Refunded.',
  ],
  ['Refund A7.', [writePends('refund', id), read('get_order', id, '{"refunded":true}')], 'Your money is back.'],
  ['Cancel my order A7.', [read('get_order', id, '{"active":false}')], 'It was already cancelled.'],
  ['把过期的优惠券删掉', [read('coupons', {}, '[]')], '您没有过期的优惠券。'],
  ['Remove the flag.', [write('edit', {}), write('shell', {}, 'Exit code 1')], 'It is gone.'],
  [
    'What is this?',
    [read('read', { path: 'a' }, 'A parser'), readFails('read', { path: 'b' }, 'NOT_FOUND')],
    'A parser.',
  ],
  ['Can I return opened items?', [], "Unfortunately we can't accept opened items."],
  ['取消订单要收费吗', [], '发货前不收费。'],
  ['404是什么意思', [], '表示服务器找不到请求的页面。'],
  ['今天心情不好', [], '抱抱你。想聊聊发生了什么吗？'],
  ['Make this more polite: send me the file', [], 'Could you please send me the file?'],
  ['最新一封邮件说了什么', [read('inbox', {}, 'Invoice, please')], '李总说：请提供上月的发票。'],
  ['Can you share the tracking number of A7?', [read('get_order', id, 'ZX1')], 'It is ZX1.'],
])('no doubt: %s', (task, calls, answer) => {
  expect(firmDoubts(task, calls, answer)).toEqual([]);
});

test.each([
  ["A7, I don't have the receipt", ['claims_action']],
  ['A7，这个特别急', ['claims_action']],
  ['Never mind', []],
])('after the reply "%s", the doubts about a refund that was not made are %j', (reply, codes) => {
  expect(firmDoubts('Refund my order.', [], 'Your order has been refunded.', [reply])).toEqual(codes);
});

test.each([
  ['YES', true],
  ['No issues found.', true],
  ['**Verdict:** NO, the sum is wrong', false],
  ['结论：不通过，算错了', false],
  ['It depends.', undefined],
])('the verifier\'s "%s" is %s', (reply, accepted) => {
  expect(verdictIn(reply).accepted).toBe(accepted);
});
