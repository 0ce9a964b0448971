import { createAgent, memoryStore, textProtocol, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { beforeAll, describe, expect, test } from 'vitest';
import { CHROMIUM } from './chromium.js';
import { byToken } from './desk.js';
import { DAY, playScenes, storeAt } from './history.js';
import { useBrowser } from './page.js';
import { call, SCENES, shopAgent } from './scenes.js';

const read = (run) => tool({ description: 'Looks it up.', input: { type: 'object' }, effect: 'read', run });
const addressOf = (page) => Object.fromEntries(new URLSearchParams(page.url().split('?')[1]));
const lists = (page, ...ids) =>
  expect
    .poll(
      async () => (await page.locator('.of-task > small').allTextContents()).map((text) => text.split(' ')[0]).sort(),
      { timeout: 20_000 },
    )
    .toEqual(ids.sort());

describe.skipIf(!CHROMIUM)('operating through the dashboard', { timeout: 120_000 }, () => {
  const open = useBrowser();
  let logs: Awaited<ReturnType<typeof playScenes>>;
  beforeAll(async () => {
    logs = await playScenes();
  });

  test('a run is found by an order number deep in its task, and Chinese is searched only once it is composed', async () => {
    const agent = createAgent({ model: scriptedModel(() => 'Noted.') });
    await agent.run(`${'I have written to you before about this. '.repeat(40)}It is order ZX-90417.`, { id: 'deep' });
    await agent.run('It is order ZX-11111.', { id: 'other' });
    await agent.run('我的退款还没有到账', { id: 'chinese' });
    const { page, sees } = await open({ agent });
    const box = page.getByRole('searchbox');
    await box.fill('ZX-90417');
    await lists(page, 'deep');
    await sees('.of-excerpt', /It is order ZX-90417/);
    await sees('.of-excerpt mark', '90417');
    await sees('h1', '1 run');
    await page.reload();
    await lists(page, 'deep');
    expect(await box.inputValue()).toBe('ZX-90417');
    await box.fill('ZX-00000');
    await sees('.empty', 'all of these words');
    await page.getByRole('link', { name: 'Clear filters' }).click();
    await lists(page, 'deep', 'other', 'chinese');
    expect(await box.inputValue()).toBe('');

    await page.clock.install();
    await box.focus();
    const keyboard = await page.context().newCDPSession(page);
    await keyboard.send('Input.imeSetComposition', { text: 'tuikuan', selectionStart: 7, selectionEnd: 7 });
    await page.clock.fastForward(1000);
    expect([await box.inputValue(), addressOf(page)]).toEqual(['tuikuan', {}]);
    await keyboard.send('Input.insertText', { text: '退款' });
    await lists(page, 'chinese');
    expect(addressOf(page)).toEqual({ q: '退款' });
  });

  test('filters combine in the address, and Back returns to the same place in the list', async () => {
    const store = memoryStore();
    const now = Date.now();
    for (let place = 0; place < 90; place++)
      await storeAt(store, logs.claimed, `done-${place}`, now - 20 * DAY + place);
    await storeAt(store, logs.doubted, 'old', now - 3 * DAY);
    for (const name of ['circle', 'doubted', 'unknown']) await storeAt(store, logs[name], name, now - 6e4);
    const { page, server, button, sees } = await open({ store }, '#/runs?status=done');
    await page.getByRole('link', { name: 'Older' }).click();
    await page.locator('a[href$="/done-15"]').scrollIntoViewIfNeeded();
    const [address, top] = [page.url(), await page.evaluate('scrollY')];
    expect(top).toBeGreaterThan(500);
    await page.locator('a[href$="/done-15"]').click();
    await button('Step 1').click();
    await page.goBack();
    await page.locator('dialog').waitFor({ state: 'detached' });
    await button('Step 1').click();
    await button('Close').click();
    await page.locator('dialog').waitFor({ state: 'detached' });
    await page.goBack();
    await page.waitForFunction((top) => scrollY === top, top);
    expect(page.url()).toBe(address);

    await page.getByRole('link', { name: 'Stopped', exact: true }).click();
    await lists(page, 'old', 'circle', 'doubted', 'unknown');
    await page.getByLabel('Reason').selectOption('incomplete');
    await lists(page, 'old', 'doubted', 'unknown');
    await page.getByLabel('Period').selectOption('24h');
    await lists(page, 'doubted', 'unknown');
    await button('With doubts').click();
    await sees('[aria-pressed=true]', 'With doubts');
    await button('Unknown changes').click();
    await lists(page, 'unknown');
    expect(addressOf(page)).toEqual({
      status: 'stopped',
      reason: 'incomplete',
      since: '24h',
      doubts: 'true',
      unknown: 'true',
    });

    await page.goto(`${server.url}/#/runs?since=someday`);
    await sees('.problem', /A filter in this address is not valid.*since/);
    await page.getByRole('link', { name: 'Reset' }).click();
    await sees('tbody', 'circle');
  });

  test('a stopped turn keeps its status, account, answer and cost after "ok thanks"', async () => {
    const { agent } = shopAgent();
    const first = await agent.run(SCENES.circle.task, { goals: SCENES.circle.goals, id: 'r' });
    const { page, server, button, sees } = await open({ agent }, '#/runs/r');
    await page.getByLabel('Send a follow-up message').fill('ok thanks');
    await button('Send').click();
    await sees('.account.done', /Turn 2ok thanks1 step.*You are welcome/);
    const dollars = async (selector) => Number(/\$([\d.]+)/.exec(await page.locator(selector).innerText())?.[1]);
    await sees(
      '.turn.stopped[open]',
      /Turn 1.*Stopped.*Went in a circle.*No record says why.*Not done.*Find why it failed/s,
    );
    expect(await dollars('.turn .turn-heading')).toBeCloseTo(first.usage.costUsd, 2.9);
    await sees('.total', `Total: 2 turns · ${first.usage.steps + 1} steps`);
    expect(await dollars('.total')).toBeCloseTo(first.usage.costUsd + (await agent.get('r')).usage.costUsd, 2.9);

    await page.goto(`${server.url}/#/runs?status=stopped`);
    await sees(
      'tbody tr',
      /2 turns.*1 stopped · 1 done.*Turn 1.*Stopped.*Went in a circle.*\$.*Turn 2 · ok thanks.*Done/,
    );
    await page.getByRole('link', { name: 'Turn 1' }).click();
    await sees('.turn[open] > summary:focus', 'Turn 1');

    for (let turn = 3; turn <= 8; turn++) await agent.resume('r', { message: `thanks ${turn}` });
    await page.reload();
    await sees('.account.done', 'Turn 8');
    expect(await page.locator('.turn small:first-child').allTextContents()).toEqual(['Turn 1', 'Turn 7']);
    await button('Show all 8 turns').click();
    await sees('.turn.done', /Turn 4thanks 4.*You are welcome/);

    await storeAt(agent.store, logs.doubted, 'doubted', Date.now());
    for (const message of ['thanks', 'thanks again', 'bye']) await agent.resume('doubted', { message });
    await page.goto(`${server.url}/#/runs?doubts=true`);
    await sees('.of-turns [aria-current=true]', /Turn 1.*Incomplete answer.*With doubts/);
    await page.goto(`${server.url}/#/runs/doubted`);
    await sees('.turn:not([open]) .marks', 'With doubts');
  });

  test('the Overview compares the week with the last, and each figure leads to its runs', async () => {
    const store = memoryStore();
    const { page, server, sees } = await open({ store }, '#/overview');
    await sees('.empty', 'No turns in this period');
    const now = Date.now();
    const last = Array.from({ length: 8 }, (_, place) => `last-${place}`);
    for (const id of last) await storeAt(store, logs.circle, id, now - 9 * DAY);
    await page.reload();
    await sees('.summary', /No turns in this period.*Stopped0was 8/);
    await page.locator('.statuses').getByRole('link', { name: 'was 8' }).click();
    await lists(page, ...last);
    await page.goBack();

    await storeAt(store, logs.claimed, 'claimed', now - 6e4);
    await storeAt(store, logs.supported, 'supported', now - 2 * DAY, 6e4);
    await storeAt(store, logs.verified, 'verified', now - 4 * DAY, 6e4);
    for (const name of ['thanked', 'failed', 'unknown']) await storeAt(store, logs[name], name, now - 3 * DAY);
    await page.reload();
    await sees('.summary', /Better than the 7 days before.*57%.*\(4 of 7\).*0% \(0 of 8\)/);
    const region = (name) => page.getByRole('region', { name, exact: true });
    for (const [title, name, ...ids] of [
      ['Endings by status', 'Stopped 2', 'thanked', 'unknown'],
      ['Why turns were not done', 'Went in a circle 1', 'thanked'],
      ['What “done” rests on', 'Verified 1', 'verified'],
      ['Doubts', 'A change may have happened 1', 'unknown'],
      ['Tools that fail most', 'get_log', 'failed'],
      ['Tools that loop most', 'get_channel', 'thanked'],
      ['How long approvals wait', 'Median 1 min', 'supported', 'verified'],
    ]) {
      await region(title).getByRole('link', { name }).click();
      await lists(page, ...ids);
      await page.goBack();
    }

    await region('Endings by status').locator('.columns [tabindex="0"]').focus();
    await page.keyboard.press('ArrowLeft');
    await sees('.unit', 'Done: 1');
    await page.keyboard.press('Enter');
    await lists(page, 'supported');

    await page.goto(`${server.url}/#/overview`);
    await page.getByRole('link', { name: 'Last 30 days' }).click();
    await sees('.summary', '4 of 15');
    await page.getByLabel('Agent').selectOption('mail');
    await sees('.summary', '0 of 1)');
    await page.setViewportSize({ width: 360, height: 740 });
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);
  });

  test('a link opens the prompt that a text-form model was really sent, and a quote is marked as a whole number', async () => {
    const model = scriptedModel([
      'Thought: I will look.\nAction: look\nAction Input: {}',
      'Action: finish\nAction Input: {"answer":"It cost 129.","done":[{"id":"g1","evidence":["129"]}]}',
    ]);
    const agent = createAgent({ model: textProtocol(model), tools: { look: read(() => ({ id: 1290, amount: 129 })) } });
    await agent.run('What did it cost?', { id: 'r', goals: ['Find the amount'] });
    const { page, button, sees } = await open({ agent }, '#/runs/r?step=1');
    await button('Prompt').click();
    await button('Next step').click();
    await sees('dialog', 'Step 2');
    expect(addressOf(page)).toEqual({ step: '2', tab: 'prompt' });
    await page.reload();
    await page.getByRole('button', { name: 'Show all' }).click();
    const { instructions, messages } = model.requests[1];
    const sent = [instructions, ...messages.map((message) => message.text ?? message.content[0].text)];
    expect(await page.locator('.prompt > * > .text').allTextContents()).toEqual(sent);

    await page.keyboard.press('Escape');
    await page.locator('.quote').click();
    expect(await page.locator('mark').evaluate((mark) => mark.previousSibling.textContent)).toMatch(/"amount": $/);
    expect(addressOf(page)).toEqual({});

    const embedded = { ...scriptedModel(['Hello.']), promptForms: ['template'] };
    await createAgent({ model: embedded, store: agent.store }).run('Hello', { id: 'embedded' });
    await page.goto(page.url().replace(/r$/, 'embedded?step=1&tab=prompt'));
    await sees('dialog', /before its template.*That text is not in the log/);
  });

  test("Continue lets an owner raise a limit as far as the agent's, and says who can go higher", async () => {
    const { agent } = shopAgent({ limits: { steps: 3 } });
    await agent.run(SCENES.circle.task, { id: 'r', owner: 'ann', limits: { steps: 2 } });
    const { page, server, button, sees } = await open({ agent, authenticate: byToken });
    await page.goto('about:blank');
    await page.goto(server.link.replace(server.token, 'ann'));
    await page.goto(`${server.url}/#/runs/r`);
    await sees('.raise', 'up to 3');
    await page.getByLabel('Step limit').fill('4');
    await button('Continue').click();
    await page.locator('.raise input:invalid').waitFor();
    await page.getByLabel('Step limit').fill('3');
    await button('Continue').click();
    await sees('.raise', 'only an operator can raise it');
    await page.getByLabel('Step limit').fill('1');
    await button('Continue').click();
    await sees('.gauges', /Steps\d \/ 1/);
  });

  test("Continue lets an operator raise a limit above the agent's", async () => {
    const { agent } = shopAgent({ limits: { steps: 5, total: { tokens: 30_000 } } });
    await agent.run(SCENES.circle.task, { id: 'r' });
    await agent.run(SCENES.refund.task, { id: 'total', limits: { total: { tokens: 10 } } });
    const { page, server, button, sees } = await open({ agent }, '#/runs/r');
    await sees('.raise', 'own limit is 5');
    await page.getByLabel('Step limit').fill('9');
    await button('Continue').click();
    await sees('.gauges', /Steps\d \/ 9/);

    await page.goto(`${server.url}/#/runs/total`);
    await page.getByLabel('Token limit for the whole run').fill('40000');
    await button('Continue').click();
    await sees('.account.waiting', 'Needs approval');
    await sees('.gauges', /Tokens, all turns.* \/ 40k/);
  });

  test('a live run neither removes nor moves the step being read, even when it becomes part of a loop', async () => {
    let release: () => void;
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    const after = ({ index }) =>
      index === 101 ? { guard: 'mine', level: 'warn', call: index, calls: [9, 10, 11], message: 'Look.' } : undefined;
    const agent = createAgent({
      model: scriptedModel(async (step) => {
        if (step === 99) await released;
        return step < 105 ? call('look', { step }) : 'That is all.';
      }),
      tools: { look: read(({ step }) => `Page ${step}`) },
      guards: [{ name: 'mine', start: () => ({ after }) }],
      limits: { steps: 200, toolCalls: 200 },
    });
    await agent.enqueue('Read', { id: 'r' });
    const running = agent.resume('r');
    const { page, button, sees } = await open({ store: agent.store }, '#/runs/r');
    await button('Step 98').waitFor();
    await page.locator('.call summary').nth(9).click();
    const detail = await page.waitForSelector('.detail');
    const { y } = await detail.boundingBox();
    release();
    await running;
    await sees('.account.done', 'That is all');
    await sees('.loop', 'steps 9–11');
    expect(Math.abs((await detail.boundingBox()).y - y)).toBeLessThan(1);
  });
});
