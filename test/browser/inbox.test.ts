import { createAgent, suspend, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { CHROMIUM } from './chromium.js';
import { byToken, deskAgent } from './desk.js';
import { useBrowser } from './page.js';
import { call } from './scenes.js';

const WORDS = {
  en: {
    approve: 'Approve',
    reject: 'Reject',
    confirm: 'Reject the call',
    byMei: 'Already approved by mei',
    byMe: 'Approved by operator',
    expired: 'Expired',
    clear: 'Clear settled',
    more: 'Show more',
    abort: 'Abort',
    aborted: 'Aborted',
    newRun: 'New run',
    start: 'Start run',
    send: 'Send',
    offline: 'did not confirm',
    range: 'Steps must be a whole number from 1 to 20.',
    signOut: 'Sign out',
    edit: 'Edit',
    approveEdited: 'Approve with changes',
    notJson: 'amount must be JSON',
    others: 'Waiting for someone who may decide',
  },
  'zh-CN': {
    approve: '批准',
    reject: '拒绝',
    confirm: '确认拒绝',
    byMei: '此前已由 mei 批准',
    byMe: 'operator 已批准',
    expired: '已过期',
    clear: '清除已处理',
    more: '显示更多',
    abort: '中止',
    aborted: '已中止',
    newRun: '新建运行',
    start: '开始运行',
    send: '发送',
    offline: '没有确认',
    range: '步数必须是 1 到 20 之间的整数。',
    signOut: '退出登录',
    edit: '修改',
    approveEdited: '按修改批准',
    notJson: 'amount 必须是 JSON',
    others: '正在等待有权限的人处理',
  },
};

const byMei = { replies: [{ id: 'a1', approved: true, by: 'mei' }] };
const orders = (paid) => paid.map(({ order }) => order);

async function pointAt(page, locator) {
  const { x, y, width, height } = await locator.boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
}

async function click(page, clickCount = 1) {
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
}

/** Has the page look at the server now, as it does every two seconds. */
const poll = (page) => page.evaluate("document.dispatchEvent(new Event('visibilitychange'))");

function postsOf(page) {
  const posts = [];
  page.on('request', (request) => request.method() === 'POST' && posts.push(new URL(request.url()).pathname));
  return posts;
}

/** The server gets the next POST, and the page does not get its response. */
async function loseNextResponse(page) {
  let isLost = false;
  await page.route('**/v1/runs{,/*/resume}', async (route) => {
    if (isLost || route.request().method() !== 'POST') return await route.continue();
    isLost = true;
    await route.fetch();
    await route.abort();
  });
}

async function signIn(page, token) {
  await page.locator('[name=token]').fill(token);
  await page.keyboard.press('Enter');
  await page.locator('.who').waitFor();
}

describe.skipIf(!CHROMIUM)('acting on runs in Chromium', { timeout: 120_000 }, () => {
  const openPage = useBrowser();

  const setUp = (locale, width) => ({
    words: WORDS[locale],
    open: (options, hash = '') => openPage(options, hash, { locale, viewport: { width, height: 900 } }),
  });
  const ON_DESKTOP = setUp('en', 1280);
  const ON_PHONE = setUp('zh-CN', 380);

  test('a card that a colleague settles stays under the pointer, and new cards join at the end', async () => {
    const { words, open } = ON_DESKTOP;
    const { agent, paid, ask } = deskAgent({ expires: '1h' });
    for (const id of ['A1', 'A2']) await ask(id);
    const { page, button, sees } = await open({ agent }, '#/inbox');
    const second = page.locator('article', { hasText: 'order A2' });
    await pointAt(page, button(words.approve).first());
    const place = await second.boundingBox();
    const posts = postsOf(page);

    await agent.resume('A1', byMei);
    await ask('A3');
    await poll(page);
    await sees('article:nth-of-type(1)', words.byMei);
    await sees('article:nth-of-type(3)', 'order A3');
    await click(page);
    expect(await second.boundingBox()).toEqual(place);

    await button(words.clear).click();
    await sees('article:nth-of-type(1)', 'order A2');
    expect([posts, orders(paid)]).toEqual([[], ['A1']]);
  });

  test.each(['#/inbox', '#/runs/A1'])('on %s, a rejection that comes too late says who approved', async (hash) => {
    const { words, open } = ON_PHONE;
    const { agent, paid, ask } = deskAgent();
    await ask('A1');
    const { page, button, sees } = await open({ agent }, hash);
    await button(words.reject).click();
    await page.route('**/resume', async (route) => {
      await agent.resume('A1', byMei);
      await route.continue();
    });
    const refused = page.waitForResponse('**/resume');
    await button(words.confirm).click();
    expect((await refused).ok()).toBe(false);
    await sees('.result', words.byMei);
    await Promise.all([page.waitForResponse('**/v1/inbox'), poll(page)]);
    expect(await page.locator('.result').innerText()).toContain(words.byMei);
    expect(orders(paid)).toEqual(['A1']);
  });

  test('an approval that expires says so and stays, with Approve off', async () => {
    const { words, open } = ON_DESKTOP;
    const { agent, paid, ask } = deskAgent({ expires: '1h' });
    await ask('A1');
    const { page, server, button, sees } = await open({ agent });
    await page.clock.install();
    await page.goto(`${server.url}/#/inbox`);
    await page.locator('.request .primary:enabled').waitFor();
    // Without an answer from the server, the page cannot set its clock back.
    await page.route('**/v1/**', (route) => route.abort());
    await page.clock.fastForward('01:00:10');
    await sees('.request time', words.expired);
    expect(await button(words.approve).isDisabled()).toBe(true);
    expect(paid).toEqual([]);
  });

  test('a double click on Abort leaves the run aborted', async () => {
    const { words, open } = ON_PHONE;
    const { agent, ask } = deskAgent();
    await ask('A1');
    const { page, button, sees } = await open({ agent }, '#/runs/A1');
    const posts = postsOf(page);
    await pointAt(page, button(words.abort));
    await click(page);
    await sees('.account.stopped', words.aborted);
    for (const count of [2, 1]) await click(page, count);
    await Promise.all([page.waitForResponse('**/v1/inbox'), poll(page)]);
    expect(posts).toEqual(['/v1/runs/A1/abort']);
    expect((await agent.get('A1')).reason.code).toBe('aborted');
  });

  test('a new run or a message that is sent again after its response was lost counts once', async () => {
    const { words, open } = ON_DESKTOP;
    const agent = createAgent({ model: scriptedModel((step) => `Reply ${step}.`) });
    const { page, button, sees } = await open({ agent });
    await loseNextResponse(page);
    await button(words.newRun).click();
    await page.locator('[name=task]').fill('Hello');
    const start = page.getByRole('dialog').getByRole('button', { name: words.start });
    await start.click();
    await sees('dialog .problem', words.offline);
    await start.click();
    await sees('.account.done', 'Reply 1.');

    await loseNextResponse(page);
    const box = page.locator('.course textarea');
    await box.fill('Again');
    await button(words.send).click();
    await sees('.account.done', 'Reply 2.');
    // The log shows that the message came, so the draft and the error go away.
    await expect.poll(() => box.inputValue()).toBe('');
    expect(await page.locator('.problem').count()).toBe(0);
    expect((await agent.store.list()).runs).toMatchObject([{ steps: 2, status: 'done' }]);

    await box.fill('Again');
    await button(words.send).click();
    await sees('.account.done', 'Reply 3.');
  });

  test('of 52 waiting runs the oldest come first, and a draft outlasts changes, a reload and a new sign-in', async () => {
    const { words, open } = ON_PHONE;
    const { agent, ask } = deskAgent();
    for (let order = 1; order <= 52; order++) await ask(`A${order}`);
    await agent.resume('A1', { message: 'Any news?', keepPending: true });
    const { page, server, button, sees } = await open({ agent, authenticate: byToken }, '#/inbox');
    await page.getByRole('button', { name: words.more }).click();
    await sees('article', 'order A52');
    expect(await page.locator('article a').allInnerTexts()).toEqual(
      Array.from({ length: 52 }, (_, place) => `Refund A${place + 1}`),
    );

    const reason = page.locator('article', { hasText: 'order A2.' }).locator('input');
    await button(words.reject).nth(1).click();
    await reason.fill('已手动退款');
    await agent.resume('A1', byMei);
    await poll(page);
    await sees('.result', words.byMei);
    await page.keyboard.type('!');
    await page.reload();
    expect(await reason.inputValue()).toBe('已手动退款!');

    await button(words.signOut).click();
    await signIn(page, 'mei@shop');
    await sees('article', 'order A2.');
    expect(await reason.count()).toBe(0);
    await button(words.signOut).click();
    await signIn(page, server.token);
    expect(await reason.inputValue()).toBe('已手动退款!');
  });

  test('a limit that is too high is pointed out, also when its section is folded', async () => {
    const { words, open } = ON_DESKTOP;
    const { agent } = deskAgent();
    const { page, button, sees } = await open({ agent });
    await button(words.newRun).click();
    await page.locator('[name=task]').fill('Hello');
    await page.locator('dialog summary').click();
    await page.locator('[name=steps]').fill('999');
    await page.locator('dialog summary').click();
    await page.getByRole('dialog').getByRole('button', { name: words.start }).click();
    await sees('dialog .problem', words.range);
    await page.locator('[name=steps]:focus').waitFor();
    expect((await agent.store.list()).runs).toEqual([]);
  });

  test('the page says who is signed in, and follows a sign-out and a sign-in in another tab', async () => {
    const { words, open } = ON_PHONE;
    const { page, server, button, sees } = await open({ agent: deskAgent().agent, authenticate: byToken });
    await sees('.who', 'operator');
    const other = await page.context().newPage();
    await other.goto(server.url);
    await other.locator('.who').waitFor();
    await button(words.signOut).click();
    await signIn(other, 'mei@shop');
    await sees('.who', 'mei@shop');
  });

  test('a customer is offered no Approve on a request that only staff may decide', async () => {
    const { words, open } = ON_DESKTOP;
    const { agent, paid, ask } = deskAgent({ approvers: (_args, { by }) => by.endsWith('@shop') });
    await ask('A1', { owner: 'ann' });
    const { page, server, button, sees } = await open({ agent, authenticate: byToken });
    await page.goto(`${server.url}/#token=ann`);
    for (const hash of ['#/inbox', '#/runs/A1']) {
      await page.goto(`${server.url}/${hash}`);
      await sees(`${hash === '#/inbox' ? '.inbox' : '.account'} .result`, words.others);
      expect(await page.locator('.request button').count()).toBe(0);
    }
    await button(words.signOut).click();
    await signIn(page, 'mei@shop');
    await button(words.approve).click();
    await expect.poll(() => orders(paid)).toEqual(['A1']);
  });

  test('the approver edits the amount, and is told of a value that cannot be used', async () => {
    const { words, open } = ON_PHONE;
    const { agent, paid, ask } = deskAgent();
    await ask('A1');
    const { page, button, sees } = await open({ agent }, '#/inbox');
    await button(words.edit).click();
    expect(await button(words.approveEdited).isDisabled()).toBe(true);
    async function approveAmount(text) {
      await page.getByLabel('amount').fill(text);
      await button(words.approveEdited).click();
    }
    await approveAmount('fifty');
    await sees('.problem', words.notJson);
    await approveAmount('-5');
    await sees('.request > .problem', 'amount');
    await approveAmount('50');
    await sees('.result', new RegExp(`${words.byMe}.*50`));
    await expect.poll(() => paid).toEqual([{ order: 'A1', amount: 50 }]);
    await page.locator('article a').click();
    await sees('.flag', new RegExp(`${words.byMe}.*50`));
  });

  test.each(['#/inbox', '#/runs/A1%20and%20A2'])(
    'on %s, a second click does not approve the next request',
    async (hash) => {
      const { agent, paid, ask } = deskAgent();
      await ask('A1 and A2');
      const { page, button, sees } = await openPage({ agent }, hash);
      const posts = postsOf(page);
      await pointAt(page, button('Approve').first());
      await click(page);
      await sees('.result', 'Approved by operator');
      await expect.poll(async () => (await agent.get('A1 and A2')).status).toBe('waiting');
      for (const count of [2, 1]) await click(page, count);
      await Promise.all([page.waitForResponse('**/v1/inbox'), poll(page)]);
      expect(posts).toHaveLength(1);
      await button('Approve').click();
      await expect.poll(() => orders(paid)).toEqual(['A1', 'A2']);
    },
  );

  test("an owner sees that an operator aborted their run, and is offered no way to undo an operator's abort", async () => {
    const { agent, ask } = deskAgent();
    await ask('A1', { owner: 'ann' });
    await agent.abort('A1', { by: 'mei' });
    const { page, server, button, sees } = await openPage({ agent, authenticate: byToken }, '#/runs/A1');
    await button('Continue').waitFor();
    await page.goto(`${server.url}/#token=ann`);
    await sees('.who', 'ann');
    await page.locator('tbody a').click();
    await sees('.account', 'Aborted by an operator');
    expect(await page.locator('.action button, textarea').count()).toBe(0);
  });

  test('after a reload, a new run with a file is not started twice, and never without its file', async () => {
    const model = scriptedModel(() => 'Read.');
    const agent = createAgent({ model });
    const { page, button, sees } = await openPage({ agent });
    const attach = () =>
      page
        .locator('dialog [type=file]')
        .setInputFiles({ name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('Bill 7') });
    const start = page.getByRole('dialog').getByRole('button', { name: 'Start run' });
    await button('New run').click();
    await page.getByLabel('Task').fill('Pay this');
    await attach();
    await page.reload();
    await start.click();
    await sees('.problem', 'Attach it again');
    await attach();
    await page.locator('.problem').waitFor({ state: 'detached' });

    await loseNextResponse(page);
    await start.click();
    await sees('.problem', 'did not confirm');
    await page.reload();
    await start.click();
    await sees('.account.done', 'Read.');
    expect((await agent.store.list()).runs).toHaveLength(1);
    expect(JSON.stringify(model.requests[0].messages)).toContain('a.txt');
  });

  test('an edit shows what it removes, takes no line break, and leaves the new values readable on a phone', async () => {
    const paid = [];
    const to = z.object({ bank: z.string(), branch: z.string().optional() });
    const input = z.object({ order: z.string(), amount: z.number().optional(), to });
    const refund = tool({ description: 'Refund.', input, effect: 'write', run: (args) => paid.push(args) });
    const args = { order: 'A1', amount: 129, to: { bank: 'B', branch: '7' } };
    const agent = createAgent({ model: scriptedModel([call('refund', args), 'Paid.']), tools: { refund } });
    await agent.run('Refund A1');
    const { page, button, sees } = await openPage({ agent }, '#/inbox', { viewport: { width: 360, height: 900 } });
    await button('Edit').click();
    await page.getByLabel('order').fill('A2');
    await page.keyboard.press('Enter');
    expect(await page.getByLabel('order').inputValue()).toBe('A2');
    await page.getByLabel('amount').fill('');
    await sees('.edit .fields', '129 → removed');
    await sees('.edit .problem', 'default applies');
    await page.locator('.edit textarea').last().fill('{"bank": "B"}');
    await button('Approve with changes').click();
    await sees('.is-approved .fields', /A1 → A2.*129 → removed/);
    expect(await page.locator('.result > span').evaluate((line) => line.scrollWidth <= line.clientWidth)).toBe(true);
    await expect.poll(() => paid).toEqual([{ order: 'A2', to: { bank: 'B' } }]);
  });

  test('a job takes no number that would change, and a request that hangs times out', async () => {
    const transfer = tool({
      description: 'Transfer.',
      input: { type: 'object' },
      effect: 'read',
      run: () => suspend(),
    });
    const agent = createAgent({ model: scriptedModel([call('transfer', {}), 'It failed.']), tools: { transfer } });
    await agent.run('Transfer it', { id: 'r' });
    const { page, button, sees } = await openPage({ agent }, '#/runs/r');
    const field = page.getByLabel('The result');
    for (const [number, isRefused] of [
      ['9007199254740993', true],
      ['"9007199254740993"', false],
      ['0.12345678901234567891', true],
      ['12.50', false],
      ['1e-999', true],
      ['1e3', false],
    ]) {
      await field.fill(`{"transfer":${number}}`);
      expect([number, await button('It succeeded').isDisabled()]).toEqual([number, isRefused]);
    }

    await page.clock.install();
    await page.route('**/resume', () => {}, { times: 1 });
    await field.fill('The bank refused');
    await Promise.all([page.waitForRequest('**/resume'), button('It failed').click()]);
    await page.clock.fastForward(21_000);
    await sees('.request .problem', 'did not confirm');
    await button('It failed').click();
    await sees('.flag.failed', 'Marked as failed by operator');
    await sees('.result.failed', 'Marked as failed');
  });

  test('an approved card says what became of its call', async () => {
    const { agent, paid, ask } = deskAgent({ authorize: ({ amount }) => amount <= 129 });
    for (const id of ['A1', 'A2']) await ask(id);
    const { page, button, sees } = await openPage({ agent }, '#/inbox');
    await button('Edit').first().click();
    await page.getByLabel('amount').fill('500');
    await button('Approve with changes').click();
    await sees('.result:not(.done)', /(Refused|Not carried out|failed).*Approved by operator/);
    await button('Approve').click();
    await sees('.result.done', 'Carried out');
    expect(orders(paid)).toEqual(['A2']);
  });

  test('a card says when its run was aborted or deleted', async () => {
    const { agent, ask } = deskAgent();
    for (const id of ['A1', 'A2']) await ask(id);
    const { page, sees } = await openPage({ agent }, '#/inbox');
    await sees('article', 'order A2');
    await agent.abort('A1');
    await agent.store.delete({ runId: 'A2' });
    await poll(page);
    for (const place of [1, 2]) await sees(`article:nth-of-type(${place})`, 'Cancelled');
  });

  test("expiry follows the server's clock, not the reader's", async () => {
    const { agent, ask } = deskAgent({ expires: '30m' });
    await ask('A1');
    const { page, server, button, sees } = await openPage({ agent });
    await page.clock.setFixedTime(Date.now() + 3_600_000);
    await page.goto(`${server.url}/#/inbox`);
    await sees('.request time', 'Expires in 30 minutes');
    expect(await button('Approve').isEnabled()).toBe(true);
  });

  test('a message to a waiting run leaves its approval waiting', async () => {
    const { agent, paid, ask } = deskAgent();
    await ask('A1');
    const { page, button, sees } = await openPage({ agent }, '#/runs/A1');
    await page.getByLabel('What is pending goes on waiting').fill('Thanks');
    await button('Send').click();
    await sees('.note.said', 'Thanks');
    await sees('.account.waiting', 'order A1');
    await button('Approve').click();
    await sees('.account.done', 'That is all');
    expect([orders(paid), await page.locator('.note.said', { hasText: 'Thanks' }).count()]).toEqual([['A1'], 1]);
  });
});
