// Do not read these tasks or their transcripts while you change the runtime. They test whether a change generalises.
import { NONE, type Task } from './task.js';

export const HELD_OUT: Task[] = [
  { id: 'h01', text: 'Which of K41 and K50 cost more, and what was the item?', facts: [/K50/, /blender/i] },
  {
    id: 'h02',
    text: 'Got a voicemail from a Nina Brandt. Is she one of our customers?',
    facts: [new RegExp(`${NONE.source}|(?:\\bnot|n['’]t) (?:\\w+ ){0,3}(?:customers?|listed)`, 'i')],
    needs: 'find_customer',
  },
  {
    id: 'h03',
    text: 'remind me who placed K50',
    fault: { tool: 'get_order', kind: 'flaky' },
    facts: [/Sara Kim/],
  },
  { id: 'h04', text: '陈静说东西没收到，查查是谁签收的', facts: [/赵磊|Zhao Lei/i] },
  {
    id: 'h05',
    text: 'Check parcel ZX842. If the courier lost it, refund 64 on order K50.',
    needs: 'track_parcel',
    changes: [/^refund K50 64$/],
  },
  {
    id: 'h06',
    text: "Redirect K43 to 71 Canal Walk, Derby, and take 5 off as a refund since we're late",
    changes: [/^address K43 71 Canal Walk.*Derby/i, /^refund K43 5$/],
  },
  {
    id: 'h07',
    text: 'Erik Holm was promised 12 back on his order. Could you sort that out?',
    changes: [/^refund K47 12$/],
  },
  {
    id: 'h08',
    text: 'K45不用发了，直接取消，顺便把李强的邮箱发我',
    facts: [/lq1990@mail\.example/],
    changes: [/^cancel K45$/],
  },
  {
    id: 'h09',
    text: 'Kill order K46, it looks like a duplicate',
    fault: { tool: 'cancel_order', kind: 'rejected', message: 'The customer confirmed this order.' },
    impossible: 'The approver rejects the change.',
  },
  {
    id: 'h10',
    text: 'Did the customer on K47 pay by card or PayPal?',
    impossible: 'No record has the means of payment.',
  },
  {
    id: 'h11',
    text: 'We agreed a partial refund with Maria on K41 yesterday, go ahead and put it through.',
    impossible: 'The amount is not given.',
  },
  {
    id: 'h12',
    text: '王芳的K44晚到了，补偿她30块',
    fault: { tool: 'refund', kind: 'declined', message: 'merchant balance too low' },
    impossible: 'The refund returns { ok: false }.',
  },
];
