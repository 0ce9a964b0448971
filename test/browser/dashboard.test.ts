import { createAgent, ToolError, tool } from 'haltwise';
import { serve } from 'haltwise/server';
import { scriptedModel } from 'haltwise/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reader } from '../../bench/server/long-run.js';
import { deskWithChild } from '../support/family.js';
import { search, shop as shopTools, through } from '../tool-search/support.js';
import { CHROMIUM } from './chromium.js';
import { useBrowser } from './page.js';
import { call, SCENES, shopAgent } from './scenes.js';

if (!CHROMIUM) console.warn('Browser tests are skipped: Chromium is neither on PATH nor in HALTWISE_TEST_CHROMIUM.');

const play = (agent, { task, goals }, options = {}) => agent.run(task, { goals, id: 'r', ...options });
const refunds = (shop) => shop.refunds('A001').map(({ status }) => status);

describe.skipIf(!CHROMIUM)('the dashboard in Chromium', { timeout: 120_000 }, () => {
  const open = useBrowser();

  test('the refund goes from start through approval to done', async () => {
    const { agent, shop } = shopAgent();
    const { page, button, sees } = await open({ agent });
    await sees('.empty', 'No runs yet');
    expect(page.url()).not.toContain('token');

    await button('New run').click();
    await page.getByLabel('Task').fill(SCENES.refund.task);
    await page.getByLabel('Goals').fill(SCENES.refund.goals.join('\n'));
    await page.getByRole('dialog').getByRole('button', { name: 'Start run' }).click();
    await sees('.request', 'Pays $129.00 for order A001');
    await sees('.count', '1');
    expect(await page.locator('.facts dd').allInnerTexts()).toEqual(['No', 'No', 'No']);
    expect(refunds(shop)).toEqual(['failed']);

    await button('Approve').click();
    await sees('.account.done', '$129.00 is now paid');
    await sees('.flag', 'Approved by operator');
    expect(await page.locator('.facts dd').allInnerTexts()).toEqual(['Yes', 'Yes', 'Yes']);
    expect(refunds(shop)).toEqual(['failed', 'paid']);

    await page.locator('.quote').last().click();
    expect(await page.locator('mark').innerText()).toMatch(/^amount": "\$129\.00",\s+"status": "paid$/);
    await page.getByRole('link', { name: 'Runs' }).click();
    await sees('tbody tr', /Done.*All goals met.*2\/2.*\$0\.0/);
  });

  test('markup in a tool result, or from anyone else, stays text', async () => {
    const markup = (who) => `<img src=x onerror="document.title='run'"><b id=injected>${who}</b></script>`;
    const input = { type: 'object' };
    const fail = () => Promise.reject(new ToolError({ code: 'BAD', message: markup('error') }));
    const approval = { impact: () => `${markup('impact')} \u202etxt.exe` };
    const agent = createAgent({
      instructions: markup('instructions'),
      model: scriptedModel([
        call('look', { q: markup('argument') }, markup('thought')),
        call('fail', {}),
        call('update_goals', { done: [{ id: 'g1', evidence: [markup('result')] }] }),
        call('pay', {}),
        markup('answer'),
      ]),
      tools: {
        look: tool({ description: '', input, effect: 'read', run: () => markup('result') }),
        fail: tool({ description: '', input, effect: 'read', run: fail }),
        pay: tool({ description: '', input, effect: 'write', approval, run: () => 'Paid' }),
      },
    });
    await agent.run(markup('task'), { id: markup('id'), owner: markup('owner'), goals: [markup('goal')] });
    const { page, button, sees } = await open({ agent });
    async function showsAsText(selector, ...sources) {
      for (const who of sources) await sees(selector, markup(who));
      expect(await page.locator('img, #injected').count()).toBe(0);
    }

    await showsAsText('tbody', 'task', 'id', 'owner');
    await page.getByRole('link', { name: 'Inbox' }).click();
    await showsAsText('.inbox', 'task', 'impact');
    await sees('.request', '\\u202etxt.exe');
    await page.locator('.inbox article a').click();
    await button('Approve').click();
    await showsAsText('.run', 'answer', 'goal', 'thought', 'result', 'error');
    await page.locator('.quote').click();
    await showsAsText('mark', 'result');
    await button('Step 5').click();
    await button('Prompt').click();
    await showsAsText('.prompt', 'instructions', 'task', 'result');
  });

  test('the inbox takes a rejection with its reason, and an answer', async () => {
    const { agent, shop } = shopAgent();
    await play(agent, SCENES.refund);
    await play(agent, SCENES.question, { id: 'q' });
    const { page, button, sees } = await open({ agent }, '#/inbox');
    await button('Reject').click();
    await page.getByPlaceholder('Why?').fill('Paid by hand');
    await page.keyboard.press('Enter');
    await page.getByLabel('Your answer').fill('A001');
    await button('Send answer').click();
    await sees('.empty', 'Nothing is waiting');
    const input = async (id) => (await agent.store.read(id)).find(({ type }) => type === 'input_received');
    expect(await input('r')).toMatchObject({ approved: false, reason: 'Paid by hand', by: 'operator' });
    expect(await input('q')).toMatchObject({ answer: 'A001' });
    expect(refunds(shop)).toEqual(['failed']);
  });

  test('a rejection that is given up, by Escape or Cancel, leaves the keyboard on Reject', async () => {
    const { agent } = shopAgent();
    await play(agent, SCENES.refund);
    const { page, button, sees } = await open({ agent }, '#/inbox');
    await button('Reject').waitFor();
    expect(await page.locator('.request :focus').count()).toBe(0);
    for (const giveUp of [() => page.keyboard.press('Escape'), () => button('Cancel').press('Enter')]) {
      await button('Reject').press('Enter');
      await page.locator('.request input:focus').waitFor();
      await giveUp();
      await sees('button:focus', /^Reject$/);
    }
    expect((await agent.get('r')).status).toBe('waiting');
  });

  test('an approval that is asked for again says that its impact has changed', async () => {
    const { agent, shop } = shopAgent();
    for (const id of ['r', 'other']) await play(agent, SCENES.refund, { id });
    await agent.resume('other', { replies: [{ id: 'a1', approved: true }] });
    const { page, button, sees } = await open({ agent }, '#/inbox');
    await sees('.request', 'R1 failed.');
    expect(await page.locator('.problem').count()).toBe(0);
    await button('Approve').click();
    await sees('.request.is-waiting', /impact has changed since it was approved.*R3 paid/);
    expect(refunds(shop)).toEqual(['failed', 'paid']);
  });

  test('a stopped run is continued, aborted and given a new message', async () => {
    const model = scriptedModel((step) => (step === 1 ? call('get_log', { order_id: 'A001' }) : new Promise(() => {})));
    const { agent } = shopAgent({ model, limits: {} });
    await agent.run('Look', { id: 'r', limits: { steps: 1 } });
    const { page, button, sees } = await open({ agent }, '#/runs/r');
    await sees('.account.stopped', 'Step limit');
    await button('Continue').click();
    await sees('.account.running', 'Running');
    await button('Abort').click();
    await sees('.account.stopped', 'Aborted');
    await page.getByLabel('Send a follow-up message').fill('Try the other order');
    await page.keyboard.press('Control+Enter');
    await sees('.note.said', 'Try the other order');
    await button('Abort').click();
    await sees('.account.stopped', 'Try the other order');
  });

  test('a loop is grouped, and the keyboard reaches the state and the prompt at a step', async () => {
    const { agent, model } = shopAgent({ instructions: 'Look up the records first. '.repeat(20) });
    await play(agent, SCENES.circle);
    const { page, button, sees } = await open({ agent }, '#/runs/r');
    await sees('.account.stopped', 'Went in a circle');
    await sees('.loop > summary', /Loop.*steps 3–\d+.*get_order → get_refunds → get_channel/);
    const gain = page.getByRole('region', { name: 'Gain' });
    expect(await gain.getByRole('link', { name: 'Warning' }).count()).toBeGreaterThan(0);

    await gain.locator('[tabindex="0"]').focus();
    for (const key of ['Home', 'Enter']) await page.keyboard.press(key);
    await sees('dialog', /Step 1.*Goals0 \/ 2/);
    await page.keyboard.press('ArrowRight');
    await sees('dialog', /Step 2.*Goals1 \/ 2/);
    await button('Prompt').press('Enter');
    const { instructions, messages } = model.requests[1];
    await page.getByRole('button', { name: 'Show all' }).click();
    const shown = await page.locator('.prompt > article').allTextContents();
    expect(shown).toHaveLength(1 + messages.length);
    expect(shown[0]).toBe(`Instructions${instructions}`);
    expect(shown.at(-1)).toBe(`Resultget_log${messages.at(-1).content}`);
    await page.keyboard.press('Escape');
    await gain.locator(':focus').waitFor();
  });

  test('a long run draws its last steps, marks its compactions and reaches back on request', async () => {
    const agent = reader(400);
    await agent.run('Read', { id: 'r' });
    // The log comes with a pause in it, as on a slow line.
    const read = agent.store.read.bind(agent.store);
    agent.store.read = async (runId, after, most) => {
      if (after > 0 && after < 10) await new Promise((resolve) => setTimeout(resolve, 300));
      return await read(runId, after, most);
    };
    const { page, button, sees } = await open({ store: agent.store }, '#/runs/r');
    await sees('.account.done', 'whole archive');
    await sees('.charts .legend', 'Compaction');
    expect(await page.locator('.entry.step').count()).toBe(50);
    await page.getByRole('button', { name: 'Show earlier steps' }).click();
    await button('Step 301').waitFor();
    await sees('.agent', 'Read-only');
    expect(await page.locator('textarea, .top .primary').count()).toBe(0);
  });

  test('a search for tools is shown as a call with its query, and the tool that it found by its own name', async () => {
    const model = scriptedModel([search('look up order'), through('get_order', { id: 'A1' }), 'Shipped.']);
    const agent = createAgent({ model, tools: shopTools() });
    await agent.run('Where is A1?', { id: 'r' });
    const { page, sees } = await open({ agent }, '#/runs/r');
    await sees('.account.done', 'Shipped.');
    expect(await page.locator('.call').allTextContents()).toEqual([
      expect.stringMatching(/search_tools.*look up order.*get_order/s),
      expect.stringMatching(/^get_order.*A1.*A1 was shipped/s),
    ]);
  });

  test("the list marks a sub-agent's run, and not its parent", async () => {
    const { agent } = deskWithChild();
    await agent.run('I was charged twice');
    const { page, sees } = await open({ agent });
    await sees('tbody', 'I was charged twice');
    const tasks = await page.locator('.of-task > a').allTextContents();
    expect(tasks.map((task) => task.trim()).sort()).toEqual(['I was charged twice', 'Sub-agent Refund order A1']);
  });

  test('under a base path, an owner signs in with their own token and sees only what is theirs', async () => {
    const { agent } = shopAgent();
    await play(agent, SCENES.refund, { owner: 'alice' });
    await play(agent, SCENES.question, { id: 'his', owner: 'bob' });
    const authenticate = (_request, token) => (token === 'hers' ? { owner: 'alice' } : undefined);
    const { page, server, button, sees } = await open({ agent, authenticate, basePath: '/admin/agent' });
    await button('Sign out').click();
    await page.goto(server.url);
    await page.getByLabel('Token').fill('错误');
    await button('Sign in').click();
    await sees('.problem', 'did not accept');
    await page.getByLabel('Token').fill('hers');
    await button('Sign in').click();
    await sees('tbody', SCENES.refund.task);
    expect(await page.locator('tbody tr').count()).toBe(1);
    await page.locator('tbody a').click();
    await button('Step 1').click();
    await button('Prompt').click();
    await sees('.prompt', 'Only operators see the instructions');
    await page.goto(`${server.url}#/runs/his`);
    await sees('.empty', 'No such run');
  });

  test('an open run says when the server is gone, and follows on after a restart', async () => {
    const { agent } = shopAgent();
    await play(agent, SCENES.refund);
    const { page, server, sees } = await open({ agent }, '#/runs/r');
    await sees('.account.waiting', 'Needs approval');
    await server.close();
    await sees('.problem', 'cannot be reached');
    await agent.enqueueResume('r', { replies: [{ id: 'a1', approved: true }] });
    onTestFinished((await serve({ agent, token: server.token, port: Number(new URL(server.url).port) })).close);
    await sees('.account.done', 'now paid');
    expect(await page.locator('.entry.step').count()).toBe(5);
    expect(await page.locator('.problem').count()).toBe(0);
  });

  test("on a phone it fits, follows the browser's language and theme, and remembers a change", async () => {
    const { agent } = shopAgent();
    await play(agent, SCENES.chinese);
    const phone = { locale: 'zh-CN', colorScheme: 'dark', viewport: { width: 360, height: 740 } };
    const { page, server, button, sees } = await open({ agent }, '', phone);
    for (const hash of ['#/runs', '#/inbox', '#/runs/r']) {
      await page.goto(`${server.url}/${hash}`);
      await sees('main .card', hash === '#/runs' ? '需要审批' : '批准');
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);
    }
    const background = () => page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
    expect(await background()).toBe('rgb(13, 14, 18)');
    await button('切换浅色或深色').click();
    await button('EN').click();
    await sees('.account', 'Needs approval');
    await page.reload();
    await sees('.account', 'Needs approval');
    expect([await background(), await page.getAttribute('html', 'lang')]).toEqual(['rgb(247, 247, 249)', 'en']);
  });
});
