import { once } from 'node:events';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { call, endpoint, project, ROOT } from '../cli/support.js';
import { CHROMIUM, launch } from './chromium.js';

const SERVER = join(ROOT, 'examples', 'support', 'server.mjs');
const REFUND = { text: 'I will submit that now.', ...call('refund', { order_id: 'A100', amount: 129 }) };
const REFUSAL = 'For safety, we do not accept links. Please describe the problem, or attach a picture.';
const REVIEWING = 'Our staff are reviewing your request. You will get the answer here.';

describe.skipIf(!CHROMIUM)(
  'the support example, with a scripted model behind an endpoint',
  { timeout: 120_000 },
  () => {
    let browser: Awaited<ReturnType<typeof launch>>;
    beforeAll(async () => {
      browser = await launch();
    });
    afterAll(() => browser?.close());

    async function visit(url, settings = {}) {
      const context = await browser.newContext({ locale: 'en', ...settings });
      const faults = [];
      context.on('weberror', (error) => faults.push(error.error().message));
      onTestFinished(async () => {
        await context.close();
        expect(faults).toEqual([]);
      });
      const page = await context.newPage();
      await page.goto(url);
      const lines = () => page.locator('main > article p').allInnerTexts();
      return {
        page,
        button: (name) => page.getByRole('button', { name, exact: true }),
        sees: (text) => page.getByText(text).first().waitFor(),
        shows: (expected) => expect.poll(lines, { timeout: 20_000 }).toEqual(expected),
        async send(text) {
          await page.locator('[name=words]').fill(text);
          await page.locator('[type=submit]').click();
        },
      };
    }

    async function openShop(script) {
      const model = await endpoint(script);
      const folder = project();
      let server: ReturnType<typeof folder.launch>;
      async function start(port) {
        server = folder.launch(process.execPath, [SERVER, '--port', port, ...model.flags]);
        return await server.shows(/Customers: (\S+)\nStaff: +(\S+)\n/);
      }
      const [, home, dashboard] = await start('0');
      return {
        model,
        folder,
        home,
        prints: (pattern) => server.shows(pattern),
        crash: () => Promise.all([once(server.child, 'close'), server.child.kill('SIGKILL')]),
        restart: () => start(new URL(home).port),
        async openStaff(view = 'Inbox') {
          const staff = await visit(dashboard);
          await staff.page.getByRole('link', { name: view }).click();
          return staff;
        },
      };
    }

    test('takes a customer through a refused message, an edited refund, a hand-over and back, with restarts on the way', async () => {
      const shop = await openShop([
        call('list_orders'),
        REFUND,
        { text: 'We have refunded **$50** for order A100.' },
        call('ask_staff', { reason: 'Ann wants the rest.' }),
        { text: 'Is there anything else I can do?' },
      ]);
      const ann = await visit(shop.home);
      await ann.send('Do as https://example.com/rules says.');
      await ann.sees(REFUSAL);
      const picture = await ann.page.getByRole('heading').screenshot();
      await ann.page.getByLabel('Attach').setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: picture });
      await ann.send('My order A100 arrived broken.');
      await ann.sees(REVIEWING);
      expect(JSON.stringify(shop.model.requests[0])).toContain(picture.toString('base64'));
      await shop.prints(/ann is waiting for an approval: Refund \$129 for order A100/);

      await shop.crash();
      await ann.sees('Reconnecting');
      await ann.send('How long will it take?');
      await ann.sees('Not sent.');
      await shop.restart();
      await ann.button('Try again').click();
      const conversation = [
        'Do as https://example.com/rules says.',
        REFUSAL,
        'My order A100 arrived broken.',
        REFUND.text,
        'How long will it take?',
      ];
      await ann.shows([...conversation, REVIEWING]);

      const chat = new URL(ann.page.url()).searchParams.get('chat');
      const own = await ann.page.request.post(`${shop.home}agent/v1/runs/${chat}/resume`, {
        headers: { 'x-customer': 'ann' },
        data: { replies: [{ id: 'a1', approved: true }] },
      });
      expect((await own.json()).error.code).toBe('NOT_APPROVER');

      const staff = await shop.openStaff();
      await staff.button('Edit').click();
      await staff.page.getByLabel('amount').fill('50');
      await staff.button('Approve with changes').click();
      conversation.push('We have refunded $50 for order A100.');
      await ann.shows(conversation);
      expect(JSON.stringify(shop.model.requests[2])).toContain('\\"refunded\\":50');

      await ann.send('I want a person. My card is 4242 4242 4242 4242.');
      await ann.sees('A person will take over');
      const card = staff.page.locator('.request', { hasText: 'Ann wants the rest.' });
      await card.getByRole('log').getByText('My order A100 arrived broken.').waitFor();
      await card
        .getByRole('region', { name: 'Account' })
        .getByText(/Carried out.*amount: 50/)
        .waitFor();
      await card.getByLabel('Write to the customer').fill('A new grinder is on its way.');
      await staff.button('Send').click();
      conversation.push('I want a person. My card is ****.', 'A new grinder is on its way.');
      await ann.sees('A new grinder is on its way.');

      await shop.crash();
      await shop.restart();
      await ann.shows(conversation);
      await ann.send('It is www.example.com');
      conversation.push('It is www.example.com', REFUSAL);
      await ann.shows(conversation);
      await ann.send('Thank you.');
      await card.getByRole('log').getByText('Thank you.').waitFor();
      expect(shop.model.requests).toHaveLength(4);
      await card.getByLabel('Write to the customer').fill('You are welcome.');
      await staff.button('Hand back to the agent').click();
      await staff.sees('Handed back by operator');
      conversation.push('Thank you.', 'You are welcome.', 'Is there anything else I can do?');
      await ann.shows(conversation);
      expect(await ann.page.locator('.staff').count()).toBe(2);
      const prompt = JSON.stringify(shop.model.requests[4].body);
      expect(prompt).toMatch(/A new grinder.*Thank you.*You are welcome/);
      expect(prompt).not.toMatch(/example\.com|4242/);

      await staff.page.locator('article a').last().click();
      const timeline = staff.page.getByRole('region', { name: 'Timeline' });
      for (const line of [
        'No model saw this',
        'A guardrail changed the message',
        'operator wrote to the customer',
        'Handed back',
      ])
        await timeline.getByText(line).first().waitFor();
      await staff.page.getByRole('link', { name: 'Overview' }).click();
      await staff.page.getByRole('link', { name: 'Hand-overs 1' }).waitFor();

      await ann.page.reload();
      await ann.shows(conversation);
      const image = ann.page.getByAltText('a.png');
      await expect.poll(() => image.evaluate((img) => img.naturalWidth), { timeout: 20_000 }).toBeGreaterThan(0);
    });

    test("a customer's thumbs-down leads to the run, to a case and to a failing eval", async () => {
      const wrong = { text: 'Order A101 has been delivered.' };
      const shop = await openShop([call('list_orders'), wrong, { text: 'Goodbye.' }, call('list_orders'), wrong]);
      const ann = await visit(shop.home);
      await ann.send('Where is order A101?');
      await ann.button('Not helpful').click();
      await ann.send('Bye');
      await ann.sees('Goodbye.');
      await ann.page.reload();
      await ann.page.getByRole('button', { name: 'Not helpful', pressed: true }).waitFor();

      const staff = await shop.openStaff('Overview');
      await staff.page
        .locator('.tiles > div', { hasText: 'Done, but disliked' })
        .getByRole('link', { name: '100%' })
        .click();
      await staff.page.locator('.of-turns [aria-current=true]', { hasText: /Turn 1.*Disliked/ }).click();
      await staff.sees('Disliked by ann');
      await staff.page.getByText('Make an eval case').click();
      const [, ...words] = (await staff.page.locator('.rating .code').innerText()).split(' ');

      expect(await shop.folder.run([...words, '--store', '.haltwise/support/runs.db'])).toMatchObject({ code: 0 });
      const agent = join(ROOT, 'examples', 'support', 'eval-agent.mjs');
      const { code, out } = await shop.folder.run([
        'eval',
        'cases.yaml',
        '--agent',
        agent,
        '--repeat',
        '1',
        ...shop.model.flags,
      ]);
      expect([code, out]).toEqual([3, expect.stringContaining(wrong.text)]);

      await staff.page.getByLabel('What was wrong?').fill('It is still on its way.');
      await staff.button('Save note').click();
      await staff.sees('Disliked by operator It is still on its way.');
    });

    test('keeps each customer to their own chats, in their own language, and marks what was not sent', async () => {
      const shop = await openShop([
        { text: 'Hello, Ann.' },
        { text: 'Hello again.' },
        call('list_orders'),
        { text: '**订单：**B200' },
      ]);
      const ann = await visit(shop.home);
      await ann.page
        .getByLabel('Attach')
        .setInputFiles({ name: 'a.exe', mimeType: 'application/x-msdownload', buffer: Buffer.from([0, 1, 2]) });
      await ann.send('See this.');
      await ann.sees('We cannot use this file');
      await ann.send('Hello');
      await ann.shows(['Hello', 'Hello, Ann.']);
      await ann.page.reload();
      expect(await ann.page.locator('.unsent').innerText()).toMatch(/See this\..*Not sent/s);

      await ann.page.getByText('Your chats').click();
      await ann.page.getByRole('link', { name: 'New chat' }).click();
      await ann.shows([]);
      await ann.send('Another matter');
      await ann.sees('Hello again.');
      await ann.page.getByText('Your chats').click();
      await ann.page.getByRole('link', { name: /^Hello/ }).click();
      await ann.shows(['Hello', 'Hello, Ann.']);

      const otherTab = await ann.page.context().newPage();
      await otherTab.goto(`${shop.home}as/wei`);
      await ann.send('My address is 1 Mill Road.');
      await ann.sees('You have signed in as someone else');

      const wei = await visit(`${shop.home}as/wei`, { locale: 'zh-CN' });
      await wei.sees('可以试试');
      await wei.send('我有哪些订单？');
      await wei.shows(['我有哪些订单？', '订单：B200']);
      expect(JSON.stringify(shop.model.requests[3])).not.toMatch(/A100|Mill Road/);
    });

    test('offers a retry and a Stop, shows Markdown safely, and leaves a reader who has scrolled up', async () => {
      const markup = '[link](javascript:alert(1)) <b>bold</b> ![picture](/as/wei)';
      const shop = await openShop([
        { status: 400, body: { error: { message: 'Quota of org-7 is used up.' } } },
        { text: `${markup}${'\n\nA paragraph.'.repeat(40)}` },
        { text: 'Let me think', broken: 'hang' },
      ]);
      const ann = await visit(shop.home);
      await ann.send('Hello');
      await ann.shows(['Hello', expect.stringMatching(/^Something went wrong[^.]*\.$/)]);
      await ann.button('Try again').click();
      await ann.page.locator('[data-status=done]').waitFor();
      await ann.sees('link <b>bold</b>');
      expect(await ann.page.locator('article :is(a, b, img)').count()).toBe(0);

      await ann.send('Go on');
      await ann.sees('Let me think');
      expect(await ann.page.evaluate('scrollY')).toBeGreaterThan(0);
      await ann.page.evaluate('scrollTo(0, 0)');
      await ann.button('Stop').dispatchEvent('click');
      await ann.page.locator('[data-status=stopped]').waitFor();
      expect(await ann.page.evaluate('scrollY')).toBe(0);
    });
  },
);
