import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { file, filesSent, pdf, png, text } from '../support/files.js';
import { calling, setUp, spy } from '../support/runs.js';
import { CHROMIUM } from './chromium.js';
import { useBrowser } from './page.js';

describe.skipIf(!CHROMIUM)('files, in Chromium', () => {
  const open = useBrowser();

  test('pictures are shown, other files are saved, and a message can carry a file', async () => {
    const tools = { shoot: spy('read', () => [text('The checkout page.'), file(png(400, 240, [40, 90, 200]))]) };
    const { agent, model } = setUp([calling('shoot'), 'The button is hidden.', 'That one is green.'], { tools });
    const page = file(Buffer.from('<script>throw new Error("ran")</script>'), 'image/png', '<b>page</b>.png');
    const task = [
      text('What is wrong?'),
      file(png(640, 400), 'image/png', 'error.png'),
      file(pdf(), 'application/pdf', 'bill.pdf'),
      page,
    ];
    await agent.run(task, { id: 'r' });
    const tab = await open({ agent }, '#/runs/r', { viewport: { width: 1280, height: 1200 } });
    const widths = () => tab.page.locator('.files img').evaluateAll((all) => all.map((one) => one.naturalWidth));
    await expect.poll(widths, { timeout: 20_000 }).toEqual([640, 400]);
    await tab.sees('.said figcaption', '<b>page</b>.png');

    const saved = tab.page.waitForEvent('download');
    await tab.page.locator('figcaption button', { hasText: 'bill.pdf' }).click();
    expect([(await saved).suggestedFilename(), readFileSync(await (await saved).path())]).toEqual(['bill.pdf', pdf()]);

    const buffer = png(30, 30, [20, 160, 80]);
    await tab.page.locator('input[type=file]').setInputFiles({ name: 'new.png', mimeType: 'image/png', buffer });
    await tab.button('Send').click();
    await tab.sees('.account', 'That one is green.');
    expect(filesSent(model.requests.at(-1)).at(-1)).toBe(buffer.toString('base64'));
  });

  test("the prompt of a step shows a picture from the run's history", async () => {
    const { agent } = setUp(['It is red.']);
    const history = [
      { role: 'user', content: [file(png(50, 20))] },
      { role: 'assistant', content: 'I have it.' },
    ];
    await agent.run('Which colour is it?', { id: 'h', history });
    const tab = await open({ agent }, '#/runs/h?step=1', { viewport: { width: 1280, height: 1200 } });
    await tab.button('Prompt').click();
    const widths = () => tab.page.locator('.prompt img').evaluateAll((all) => all.map((one) => one.naturalWidth));
    await expect.poll(widths, { timeout: 20_000 }).toEqual([50]);
  });
});
