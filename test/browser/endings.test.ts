import { createAgent, ToolError, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { describe, expect, test } from 'vitest';
import { OLD, storeOldRun } from '../server/old-run.js';
import { deskWithChild } from '../support/family.js';
import { CHROMIUM } from './chromium.js';
import { useBrowser } from './page.js';
import { call } from './scenes.js';

const input = { type: 'object' };
const write = (run) => tool({ description: 'Change something.', input, effect: 'write', approval: false, run });
const tools = {
  add_note: write(({ text }) => `Noted: ${text}`),
  refund: write(() => Promise.reject(new ToolError({ code: 'DECLINED', message: 'The bank declined it.' }))),
  get_order: tool({ description: 'Look up an order.', input, effect: 'read', run: () => 'Order A1 has shipped.' }),
};
const agentWith = (script, options = {}) => createAgent({ model: scriptedModel(script), tools, ...options });
/** A reader that gives these endings in turn, and then `done`. */
const reads = (...endings) => ({ reader: () => ({ ending: endings.shift() ?? 'done' }) });
const thenAlways = (replies, last) => (step) => replies[step - 1] ?? last;

describe.skipIf(!CHROMIUM)('how a run ended, in Chromium', { timeout: 120_000 }, () => {
  const open = useBrowser();

  test.each([
    ['en', 'Refund order A1.', 'I have refunded order A1.', 'The user was told', 'claims a change', 'Answer sent back'],
    ['zh-CN', '请为订单 A1 退款。', '我已经为订单 A1 退款。', '用户看到的内容', '声称的改动', '回答被退回'],
  ])(
    'in %s, a false claim is shown with its reading, what the user was told and the account',
    async (locale, task, claim, told, read, sentBack) => {
      const script = thenAlways([call('add_note', { text: 'A1' }), call('refund', { order: 'A1' })], claim);
      const agent = agentWith(script, reads('claims', 'claims'));
      const { status, doubts, answer } = await agent.run(task, { id: 'r' });
      expect([status, doubts.length]).toEqual(['stopped', 2]);
      const { page, sees } = await open({ agent }, '#/runs/r', { locale });
      await sees('.account > .text', claim);
      await sees('.account .reading', read);
      await sees('.timeline .note', read);
      expect(await page.locator('.told > *').allTextContents()).toEqual([told, answer]);
      const lines = (kind) => page.locator(`.account .of-${kind} dd`).allTextContents();
      expect(await lines('doubts')).toEqual(doubts.map(({ message }) => message));
      expect(await lines('changed')).toEqual(['add_note(text: "A1") → Noted: A1']);
      await page.locator('.note', { hasText: sentBack }).locator('.doubts li').first().waitFor();
      await page.locator('.of-failed button').click();
      await sees('.call [open]', 'The bank declined it.');
    },
  );

  test('a refusal says what was changed beside it, offers no retry and is no fault in the Overview', async () => {
    const agent = agentWith([call('add_note', { text: 'A1' }), 'A refund is not allowed.'], reads('declined'));
    await agent.run('Refund order A1.', { id: 'r' });
    const { page, server, button, sees } = await open({ agent }, '#/runs/r');
    await sees('.account', /Declined.*A refund is not allowed.*declines the request/);
    await sees('.told', /^The user was also toldCarried out: add note\.$/);
    expect(await button('Continue').count()).toBe(0);

    await agent.run('Refund order A1.', { id: 'done' });
    await page.goto(`${server.url}/#/overview`);
    await sees('.summary', /100% of the turns that ended were done \(1 of 1\)/);
    await page.getByRole('link', { name: '1 declined turn' }).click();
    await sees('.of-reason', 'Declined');
  });

  test('a reader that failed is in the timeline, and a run of an older format keeps its doubt', async () => {
    const agent = agentWith(['Hello.'], { reader: () => Promise.reject(new Error('No route.')) });
    await agent.run('Hi', { id: 'r' });
    await storeOldRun(agent.store, 'old', 'ann');
    const { page, server, sees } = await open({ agent }, '#/runs/r');
    await sees('.note', /The answer was not read.*No route/);
    await sees('.account.done .doubts', 'Weak doubt');
    await page.goto(`${server.url}/#/runs/old`);
    await sees('.account .of-doubts', OLD.doubt);
    expect(await page.locator('.told').count()).toBe(0);
    await page.goto(`${server.url}/#/overview`);
    for (const name of ['No source', 'Not read']) await sees('a', name);
  });

  test("a sub-agent's approval and job are settled on the parent's page, which links to the child and back", async () => {
    const { agent } = deskWithChild();
    await agent.run('Refund order A1', { id: 'r' });
    const { page, button, sees } = await open({ agent }, '#/runs/r');
    await page.getByRole('link', { name: 'Open the sub-agent’s run' }).click();
    await sees('.request', 'Waiting for someone who may decide');
    await page.getByRole('link', { name: 'Parent run' }).click();
    await button('Approve').click();
    await sees('.request', 'T1');
    await page.getByLabel('The result, or why it failed').fill('{"paid": true}');
    await button('It succeeded').click();
    await sees('.account.done .of-changed', 'refund');
    await sees('.about', /of it by sub-agents/);
    expect(await agent.store.read('r')).toContainEqual(
      expect.objectContaining({ type: 'input_received', result: { paid: true } }),
    );
  });

  test('a fixed call shows the files that it changed, and no prompt', async () => {
    const run = (_args, { changed }) => changed(['notes/a.md']) ?? 'Saved.';
    const save = tool({ description: 'Save.', input: { type: 'object' }, effect: 'write', approval: false, run });
    const agent = agentWith([], { tools: { save } });
    await agent.call('save', {}, { id: 'r' });
    const { sees } = await open({ agent }, '#/runs/r?step=1&tab=prompt');
    await sees('.account.done', 'Files changednotes/a.md');
    await sees('dialog', 'No model was asked');
  });

  test('a doubt that the model put right stays in the timeline, and leaves the account', async () => {
    const claim = 'I have refunded order A1.';
    const agent = agentWith([claim, call('refund', { order: 'A1' }), claim], {
      tools: { refund: write(() => 'Paid.') },
      ...reads('claims'),
    });
    await agent.run('Refund order A1.', { id: 'r' });
    const { page, sees } = await open({ agent }, '#/runs/r');
    await sees('.account.done .of-changed', 'refund');
    await sees('.note:has(.doubts)', 'Answer sent back');
    expect(await page.locator('.account :is(.doubts, .of-doubts)').count()).toBe(0);
  });

  test("the verifier's verdicts are in the timeline, and a weak doubt is shown on a run that is done", async () => {
    const verdicts = ['NO: The order is not named.', 'YES: It matches the record.', 'Perhaps.'];
    const verifier = { name: 'judge', generate: async () => ({ text: verdicts.shift() }) };
    const agent = agentWith(thenAlways([call('get_order', {}), 'It has shipped.'], 'Order A1 has shipped.'), {
      verifier,
    });
    await agent.run('Where is order A1?', { id: 'r' });
    const { page, server, sees } = await open({ agent }, '#/runs/r');
    await sees('.note.stopped', /verifier refused the answer · judge.*The order is not named/);
    await sees('.note.done', /verifier accepted the answer.*It matches the record/);

    const { doubts } = await agent.run('Where is order A1?', { id: 'weak' });
    await page.goto(`${server.url}/#/runs/weak`);
    await sees('.note', 'The verifier gave no verdict');
    await sees('.account.done .doubts', `Weak doubt ${doubts[0].message}`);
  });

  test.each([
    ['#/inbox', 'en', 'Where is my order?', 'Which order do you mean? Please give me its id.'],
    ['#/runs/r', 'zh-CN', '我的订单到哪了？', '请问您的订单号是多少？'],
  ])('on %s, a question in plain words is answered, and the turn goes on', async (hash, locale, task, question) => {
    const agent = agentWith([question, call('get_order', {}), 'Order A1 has shipped.'], reads('asks'));
    await agent.run(task, { id: 'r' });
    const { page, server, sees } = await open({ agent }, hash, { locale });
    await sees('.request', question);
    expect(await page.locator('.doubts').count()).toBe(0);
    await page.locator('.request textarea').fill('It is A1');
    await page.keyboard.press('Control+Enter');
    await sees('.result.done', 'It is A1');
    await page.goto(`${server.url}/#/runs/r`);
    await sees('.account.done', 'has shipped');
    await sees('.note.said', /It is A1.*operator/);
    expect((await agent.store.read('r')).filter(({ type }) => type === 'user_message')).toHaveLength(1);
  });

  test('of many changes, those that were not made are never folded away', async () => {
    const calls = Array.from({ length: 12 }, (_, text) => ({ tool: 'add_note', args: { text } }));
    const agent = agentWith(thenAlways([{ calls }, call('refund', {})], 'The refund failed.'), { guards: false });
    await agent.run('Add the notes, and refund the order.', { id: 'r' });
    const { sees } = await open({ agent }, '#/runs/r');
    await sees('.of-failed', 'The bank declined it.');
    await sees('.of-changed', 'and 4 more');
  });
});
