// npx tsx test/browser/screenshots.ts FOLDER [PATTERN OF NAMES]
// Pictures every view, wide and narrow, in both themes and languages.
// FOLDER/readme.png is docs/dashboard.png, and FOLDER/overview.png is docs/overview.png.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { memoryStore } from 'haltwise';
import { serve } from 'haltwise/server';
import { reader } from '../../bench/server/long-run.js';
import { launch } from './chromium.js';
import { storeWeeks } from './history.js';
import { SCENES, shopAgent } from './scenes.js';

const [folder = '.haltwise/screenshots', only = ''] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });

const store = memoryStore();
const play = ({ task, goals }, id, options = {}) => shopAgent({ store }).agent.run(task, { goals, id, ...options });
await storeWeeks(store, 5);
await reader(only ? 20 : 2000, store).run('Read the whole archive', { id: 'long' });
await play(SCENES.failing, 'failed');
await play(SCENES.chinese, 'chinese', { autoApprove: true, owner: 'customer-88' });
await play(SCENES.question, 'question', { owner: 'customer-17' });
await play(SCENES.doubted, 'doubted', { autoApprove: true });
const circle = await play(SCENES.circle, undefined);
await play(SCENES.refund, 'approval', { owner: 'customer-42' });
const { agent } = shopAgent({ store });
await agent.run(SCENES.refund.task, { goals: SCENES.refund.goals, id: 'done' });
await agent.resume('done', { replies: [{ id: 'a1', approved: true, by: 'operator' }] });

await play(SCENES.circle, 'turns');
await agent.resume('turns', { message: 'ok thanks' });
await play(SCENES.refund, 'limit', { limits: { steps: 3 } });
const one = shopAgent().agent;
await one.run('Thank you');

const single = await serve({ agent: one, port: 0 });
const full = await serve({ agent, port: 0, token: single.token });
const empty = await serve({ agent: shopAgent().agent, port: 0, token: full.token });
const browser = await launch();

const VIEWS = {
  runs: ['#/runs'],
  found: ['#/runs?q=A002&status=stopped&since=7d&loopedTool=get_order'],
  between: [`#/runs?doubts=true&since=${Date.now() - 3 * 864e5}&until=${Date.now()}`],
  unfound: ['#/runs?q=ZX-90417'],
  overview: ['#/overview'],
  month: ['#/overview?period=30d'],
  hours: ['#/overview?period=24h'],
  'single-overview': ['#/overview'],
  'empty-overview': ['#/overview'],
  turns: ['#/runs/turns'],
  limit: ['#/runs/limit'],
  inbox: ['#/inbox'],
  edit: ['#/inbox', '[name=edit]'],
  approval: ['#/runs/approval'],
  circle: [`#/runs/${circle.runId}`],
  done: ['#/runs/done', '.quote >> nth=1'],
  chinese: ['#/runs/chinese'],
  doubted: ['#/runs/doubted'],
  failed: ['#/runs/failed'],
  long: ['#/runs/long'],
  state: ['#/runs/done', 'button.node >> nth=3'],
  prompt: ['#/runs/done', 'button.node >> nth=2', 'dialog .segments button >> nth=1'],
  start: ['#/runs', '.top .primary', 'dialog summary'],
  missing: ['#/runs/nothing'],
  'empty-runs': ['#/runs'],
  'empty-inbox': ['#/inbox'],
  'sign-in': ['#/runs', '.top .quiet >> nth=2'],
};

for (const [size, width, height] of [
  ['wide', 1280, 860],
  ['narrow', 390, 844],
]) {
  for (const colorScheme of ['light', 'dark']) {
    for (const locale of ['en', 'zh-CN']) {
      const page = await browser.newPage({
        viewport: { width, height },
        colorScheme,
        locale,
        isMobile: size === 'narrow',
      });
      for (const [view, [hash, ...clicks]] of Object.entries(VIEWS)) {
        const name = `${view}-${size}-${colorScheme}-${locale}`;
        if (!new RegExp(only).test(name)) continue;
        const server = view.startsWith('empty') ? empty : view.startsWith('single') ? single : full;
        await page.goto('about:blank');
        await page.goto(server.link);
        await page.goto(`${server.url}/${hash}`);
        await page.waitForSelector('main .card');
        for (const selector of clicks) await page.click(selector);
        await page.waitForTimeout(view === 'long' ? 1500 : 200);
        const fullPage = /circle|approval|chinese|doubted|overview|month|hours/.test(view);
        await page.screenshot({ path: join(folder, `${name}.png`), fullPage, animations: 'disabled' });
        if (await page.evaluate(`document.documentElement.scrollWidth > ${width}`)) console.log(`${name} is too wide`);
      }
      await page.close();
    }
  }
}

const page = await browser.newPage({ viewport: { width: 1240, height: 1620 }, deviceScaleFactor: 1.25 });
await page.goto(full.link);
await page.goto(`${full.url}/#/runs/${circle.runId}`);
await page.waitForSelector('.loop');
await page.screenshot({ path: join(folder, 'readme.png') });
await page.setViewportSize({ width: 1240, height: 884 });
await page.goto(`${full.url}/#/overview`);
await page.waitForSelector('.columns');
await page.screenshot({ path: join(folder, 'overview.png') });
await Promise.all([browser.close(), full.close(), empty.close(), single.close()]);
