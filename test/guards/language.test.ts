import { expect, test } from 'vitest';
import { say } from '../../src/guards/wording.js';
import { calling, setUp, spy } from '../support/runs.js';

async function loop(task: string, options = {}, reply = calling('look', { id: 1 })) {
  const { agent, events } = setUp(() => reply, { tools: { look: spy('read', () => 'Nothing here.') }, ...options });
  const outcome = await agent.run(task);
  return { outcome, messages: (await events(outcome, 'finding')).map(({ message }) => message) };
}

test('a Chinese run has its findings in Chinese, and its account repeats the one that stopped it', async () => {
  const { outcome, messages } = await loop('请查一下这个订单');
  expect(messages[0]).toBe('第 2 次调用（look）重复了第 1 次调用，结果相同：这个结果已经有了。');
  expect(outcome.reason.code).toBe('repeat');
  expect(outcome.account).toContain(messages.at(-1));
});

test("the agent's locale decides over the task's language", async () => {
  expect((await loop('请查一下这个订单', { locale: 'en' })).messages[0]).toMatch(/^Call 2 \(look\) repeated call 1 /);
  const idle = await loop('Look at this order', { locale: 'zh' }, calling('recall', { call: 'c9' }));
  expect(idle.messages[0]).toMatch(/^最近 2 次回复/);
});

test('a guard of your own keeps its words, and is told the language', async () => {
  const before = ({ index, locale }) => ({
    guard: 'mine',
    level: 'stop',
    call: index,
    calls: [],
    message: `No, ${locale}.`,
  });
  const { outcome } = await loop('请查一下这个订单', { guards: [{ name: 'mine', start: () => ({ before }) }] });
  expect(outcome.reason.message).toContain('No, zh.');
});

test.each([
  [[3], '第 3 次调用'],
  [[3, 5], '第 3、5 次调用'],
  [[3, 4, 5], '第 3 至 5 次调用'],
  [[1, 3, 5, 7, 9, 11, 13, 15], '第 1、...、7、9、11、13、15 次调用'],
])('the calls %j are listed in Chinese as %s', (calls, listed) => {
  expect(say('zh').barren(calls, ['look'])).toContain(`${listed}（look）`);
});
