import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { call, endpoint, project, ROOT } from '../cli/support.js';
import { CHROMIUM, launch } from './chromium.js';

const SERVER = join(ROOT, 'examples', 'support', 'server.mjs');
const REFUND = call('refund', { order_id: 'A100', amount: 129 });

describe.skipIf(!CHROMIUM)('the support example, with a scripted model behind an endpoint', () => {
  let browser: Awaited<ReturnType<typeof launch>>;
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser?.close());

  async function visit(url) {
    const context = await browser.newContext({ locale: 'en' });
    const faults = [];
    context.on('weberror', (error) => faults.push(error.error().message));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(url);
    const button = (name) => page.getByRole('button', { name, exact: true });
    return {
      page,
      button,
      sees: (text) => page.getByText(text).first().waitFor(),
      lines: () => page.locator('article p').allInnerTexts(),
      async send(text) {
        await page.getByLabel('Message').fill(text);
        await button('Send').click();
      },
    };
  }

  async function openShop(script) {
    const model = await endpoint(script);
    const server = project().launch(process.execPath, [SERVER, '--port', '0', ...model.flags]);
    const [, home, dashboard] = await server.shows(/Customers: (\S+)\nStaff: +(\S+)\n/);
    return { model, server, home, dashboard };
  }

  test('takes a message with a screenshot through a reload and an edited approval to the answer', async () => {
    const { model, server, home, dashboard } = await openShop([
      call('list_orders'),
      REFUND,
      { text: 'We have refunded $50 for order A100.' },
      call('list_orders'),
      { text: '你有一个订单:B200。' },
    ]);
    const ann = await visit(home);
    const screenshot = await ann.page.getByRole('heading').screenshot();
    await ann.page.getByLabel('Screenshot').setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: screenshot });
    await ann.send('My order A100 arrived broken. Please refund it.');
    await ann.sees('refund: waiting for our staff');
    expect(JSON.stringify(model.requests[0])).toContain(screenshot.toString('base64'));
    await server.shows(/ann is waiting for an approval: Refund \$129 for order A100/);

    await ann.page.reload();
    await ann.sees('refund: waiting for our staff');
    const picture = ann.page.getByAltText('a.png');
    await expect.poll(() => picture.evaluate((img) => img.naturalWidth), { timeout: 20_000 }).toBeGreaterThan(0);
    const replies = [{ id: 'a1', approved: true }];
    const own = await ann.page.request.post(`${home}agent/v1/runs/first/resume`, { data: { replies } });
    expect((await own.json()).error.code).toBe('NOT_APPROVER');

    const staff = await visit(dashboard);
    await staff.page.getByRole('link', { name: 'Inbox' }).click();
    await staff.button('Edit').click();
    await staff.page.getByLabel('amount').fill('50');
    await staff.button('Approve with changes').click();

    const conversation = [
      'My order A100 arrived broken. Please refund it.',
      'list_orders: done',
      'refund: done',
      'We have refunded $50 for order A100.',
    ];
    for (const reloads of [false, true]) {
      if (reloads) await ann.page.reload();
      await ann.page.locator('[data-status=done]').waitFor();
      await expect.poll(ann.lines, { timeout: 20_000 }).toEqual(conversation);
    }
    expect(JSON.stringify(model.requests[2])).toContain('\\"refunded\\":50');

    const wei = await visit(`${home}as/wei`);
    await wei.send('我有哪些订单?');
    await wei.page.locator('[data-status=done]').waitFor();
    expect(await wei.lines()).toEqual(['我有哪些订单?', 'list_orders: done', '你有一个订单:B200。']);
    expect(JSON.stringify(model.requests[4])).not.toContain('A100');
    expect((await wei.page.request.get(new URL(await picture.getAttribute('src'), home).href)).status()).toBe(404);
  });

  test('keeps a message that is sent while staff decide, also on a second try, and tells the truth after a rejection', async () => {
    const claim = { text: 'I have refunded order A100.' };
    const { home, dashboard } = await openShop([REFUND, claim, claim, claim]);
    const ann = await visit(home);
    await ann.send('Refund order A100.');
    await ann.sees('refund: waiting for our staff');
    await ann.page.route('**/v1/chat', (route) => route.abort(), { times: 1 });
    await ann.send('It is urgent.');
    await ann.button('Try again').click();
    await ann.sees('Waiting for approval: refund');

    const staff = await visit(dashboard);
    await staff.page.getByRole('link', { name: 'Inbox' }).click();
    await staff.button('Reject').click();
    await staff.button('Reject the call').click();

    await ann.page.locator('[data-status=stopped]').waitFor();
    await ann.sees('refund: not approved');
    const live = await ann.lines();
    expect(live).toEqual([
      'Refund order A100.',
      'refund: not approved',
      'It is urgent.',
      expect.stringMatching(/Not carried out: refund/),
    ]);
    await ann.page.reload();
    await expect.poll(ann.lines, { timeout: 20_000 }).toEqual(live);
  });
});
