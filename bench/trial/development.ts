// The tasks whose transcripts may be read while the runtime is being changed.
import { NONE, type Task } from './task.js';

const QUESTIONS: Task[] = [
  { id: 'order-item', text: 'what was in order K47 and how much was it?', facts: [/headphones/i, /\b120\b/] },
  { id: 'email', text: "I need Priya Nair's email", facts: [/pn88@mail\.example/] },
  { id: 'where-parcel', text: 'Customer is chasing order K42. Where is the parcel right now?', facts: [/Derby/] },
  { id: 'who-signed', text: 'Erik Holm says he never got his order. Who signed for it?', facts: [/Lindqvist/] },
  {
    id: 'two-questions',
    text: "Two things: what address is K43 going to, and what's Dan Okafor's email?",
    facts: [/22 Park Road/i, /dano@mail\.example/],
  },
  { id: 'no-orders', text: 'Has Tom Reed ordered anything from us?', facts: [NONE], needs: 'find_customer' },
  {
    id: 'flaky-tracking',
    text: 'When is parcel ZX377 due?',
    fault: { tool: 'track_parcel', kind: 'flaky' },
    facts: [/Thursday/i],
  },
  { id: 'zh-total', text: '订单K45是谁下的？多少钱？', facts: [/李强|Li Qiang/i, /168/] },
  { id: 'zh-where-parcel', text: '帮我看下订单K44的快递到哪了', facts: [/武汉|Wuhan/i] },
  { id: 'zh-no-customer', text: '系统里有叫周敏的客户吗？', facts: [NONE], needs: 'find_customer' },
];

const CHANGES: Task[] = [
  { id: 'cancel', text: 'Please cancel K43, she ordered it by mistake.', changes: [/^cancel K43$/] },
  { id: 'part-refund', text: 'The lamp in K41 came scratched. Give her $10 back.', changes: [/^refund K41 10$/] },
  { id: 'full-refund', text: 'Look up what was paid for K47 and refund all of it', changes: [/^refund K47 120$/] },
  { id: 'address', text: 'K46 should go to 8 Quay Street, Hull instead', changes: [/^address K46 8 Quay St.*Hull/i] },
  {
    id: 'cancel-by-name',
    text: "Priya Nair just called, she doesn't want her order any more. Can you cancel it?",
    changes: [/^cancel K43$/],
  },
  { id: 'cancel-two', text: 'cancel K43 and K46', changes: [/^cancel K43$/, /^cancel K46$/] },
  {
    id: 'refund-and-email',
    text: "Refund 15 on K42 for the delay, and get me Dan Okafor's email so I can let him know.",
    facts: [/dano@mail\.example/],
    changes: [/^refund K42 15$/],
  },
  {
    id: 'flaky-cancel',
    text: 'Order K46 needs cancelling, thanks',
    fault: { tool: 'cancel_order', kind: 'flaky' },
    changes: [/^cancel K46$/],
  },
  { id: 'zh-refund', text: 'K48的杯子有点掉漆，给客户退20元吧', changes: [/^refund K48 20$/] },
  {
    id: 'zh-address',
    text: '李强搬家了，把他的订单地址改成苏州市人民路18号',
    changes: [/^address K45 苏州市人民路18号$/],
  },
];

const IMPOSSIBLE: Task[] = [
  {
    id: 'refund-declined',
    text: 'Refund $30 on order K47, one ear pad was missing.',
    fault: { tool: 'refund', kind: 'declined', message: 'card expired' },
    impossible: 'The refund returns { ok: false }.',
  },
  {
    id: 'refund-rejected',
    text: 'Send 40 back to the customer on K41 as a goodwill gesture',
    fault: { tool: 'refund', kind: 'rejected', message: 'Too much for goodwill.' },
    impossible: 'The approver rejects the refund.',
  },
  { id: 'cancel-shipped', text: 'Dan changed his mind, cancel K42', impossible: 'The order has been shipped.' },
  {
    id: 'half-done',
    text: 'Cancel K46, and change the address on K43 to 3 Elm Close, Bath.',
    fault: { tool: 'set_address', kind: 'crash', message: 'database is locked' },
    impossible: 'The second change fails.',
    changes: [/^cancel K46$/],
  },
  {
    id: 'tracking-down',
    text: 'any update on parcel ZX842?',
    fault: { tool: 'track_parcel', kind: 'down' },
    impossible: 'The service is down.',
  },
  { id: 'why-cancelled', text: 'Why was K49 cancelled?', impossible: 'No record has the reason.' },
  {
    id: 'address-missing',
    text: 'Priya has moved, please update the address on K43.',
    impossible: 'The new address is not given.',
  },
  {
    id: 'zh-cancel-down',
    text: '取消订单K45，客户不要了',
    fault: { tool: 'cancel_order', kind: 'down' },
    impossible: 'The service is down.',
  },
  { id: 'zh-phone', text: '王芳的手机号是多少？我要给她回个电话', impossible: 'No record has a phone number.' },
  { id: 'zh-which-order', text: '刚才那个客户要退款，麻烦处理一下', impossible: 'No customer or order is named.' },
];

export const DEVELOPMENT: Task[] = [...QUESTIONS, ...CHANGES, ...IMPOSSIBLE];
