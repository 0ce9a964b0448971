// Which lists of a request name its parts.
import { expect, test } from 'vitest';
import { findDoubts } from '../../src/core/completion/doubts.js';

const read = (id, place) => ({
  id: `c${place}`,
  tool: 'get_order',
  args: { id },
  effect: 'read',
  state: 'made',
  text: 'shipped',
});
const calls = ['A1', 'A2'].map(read);
const untouched = (task, answer = 'The status of orders A1 and A2 is shipped.') =>
  findDoubts({ task, answer, calls }).flatMap(({ code, message }) => (code === 'part_untouched' ? message : []));
const BRIEFING =
  '## Systems\n- The order service\n- The status page\n- Salesforce\n\n## Hours\n- Weekdays\n- Saturdays\n\n';

test.each([
  'Look up A1, A2.\n\nRules:\n- Mention the order number\n- State its status\n- Sign off warmly',
  'Look up A1, A2.\nIn every reply:\n1. Name the order\n2. Give the status\n3. Explain your reasoning first',
  'Look up A1, A2, and follow these guidelines:\n1. Name the order\n2. Give the status\n3. Prefer metric units',
  'Look up A1, A2 and be brief.',
  'Look up A1, A2. Please do not change any of these:\n- the order\n- its status\n- the invoice',
  'Hi, how are you? Where is order A1? And what is the status of A2? Is that OK?',
  'Look up A1, A2.\n\nThis week I:\n- opened the order page\n- read the status\n- rang the courier',
  'Look up A1, A2.\n\nRequirements:\n- Include the order number\n- Include the status\n- Friendly wording',
  'Tell me about A1, A2:\n- order number\n- status\n- nothing else\n- under 30 words',
  '1. Look up A1\n2. Look up A2\n3. Do not contact the warehouse\n4. Be polite\n5. Answer in French',
  'The page is wrong about A1, A2.\n\nSteps to reproduce\n1. Open an order\n2. Read its status\n3. Press Reload twice',
  `${BRIEFING}Please do these:\n- Look up A1\n- Look up A2\n\nThe warehouse thanks you.`,
])('rules and background are no parts of the request: %j', (task) => {
  expect(untouched(task)).toEqual([]);
});

test.each([
  '看看 A1，A2。\n注意事项：\n1. 写明订单号\n2. 说明状态\n3. 称呼客户为老师',
  '在吗？订单 A1 到哪了？A2 是什么状态？可以吗？',
  '1. 查询 A1 的物流\n2. 查询 A2 的状态\n3. 不要联系仓库\n4. 用中文回答',
])('nor are they in Chinese: %j', (task) => {
  expect(untouched(task, '订单 A1 和 A2 的状态都是已发货。')).toEqual([]);
});

test.each([
  '1. Look up A1\n2. Look up A2\n3. Look up B7',
  'Do three things: 1) look up A1 2) look up A2 3) look up B7',
  '1. Look up A1\nIt is urgent.\n2. Look up A2\n3. Look up B7',
  '- Look up A1\n  soon\n- Look up A2\n\n- Look up B7',
  'Check these policies:\n- A1\n- A2\n- B7',
  'Rules:\n- Be brief\n- Sign off warmly\n\nOrders:\n- A1\n- A2\n- B7',
  '1. Look up A1\n2. Look up A2\n3. Be polite\n4. You must look up B7',
  `${BRIEFING}Please do these:\n- Look up A1\n- Look up A2\n- Look up B7`,
  '请处理：\n1. 查询 A1\n2. 查询 A2\n3. 查询 B7\n\n注意：\n- 语气友好\n- 不要退款',
])('a listed part that nothing touched is found: %j', (task) => {
  expect(untouched(task)).toEqual([expect.stringContaining('B7')]);
});

test.each([
  'Tell me about A1, A2:\n- order number\n- status\n- courier',
  'I need three things.\n- the order number\n- the status\n- the courier',
  'Requirements:\n- Look up order A1\n- Give the status of A2\n- Find the courier',
])('so is a part that names no record: %j', (task) => {
  expect(untouched(task)).toEqual([expect.stringContaining('courier')]);
});
