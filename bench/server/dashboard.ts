// npx tsx bench/server/dashboard.ts
// Times the dashboard in Chromium over a SQLite store of 10,000 runs, one of which has 2,000 steps.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { serve } from 'haltwise/server';
import { sqliteStore } from 'haltwise/sqlite';
import { summariseLog } from '../../src/core/log/summary.js';
import { launch } from '../../test/browser/chromium.js';
import { reader } from './long-run.js';

const RUNS = 10_000;
const STEPS = 2000;
const REPEATS = 5;

const folder = mkdtempSync(join(tmpdir(), 'haltwise-dashboard-'));
const store = sqliteStore(join(folder, 'runs.db'));

/** Stores copies of one run. */
async function fill(steps: number, ids: string[], limits = {}, task = 'Read the archive'): Promise<void> {
  const agent = reader(steps);
  const log = await agent.store.read((await agent.run(task, { limits })).runId);
  for (const runId of ids) {
    const events = log.map((event) => (event.type === 'run_started' ? { ...event, runId } : event));
    await store.append(runId, events, summariseLog(events));
  }
}

const shortIds = Array.from({ length: RUNS - 2 }, (_, place) => `run_${place}`);
await fill(5, ['oldest'], { steps: 2 }, 'Read the archive for order ZX-90417');
await fill(3, shortIds);
await fill(STEPS, ['long']);

const server = await serve({ store, port: 0 });
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, locale: 'en' });
await page.goto(server.link);
await page.waitForSelector('tbody tr');

/** Runs `action` in the page, and gives the milliseconds until the frame after `shown` first holds. */
const timed = (action: string, shown: string): Promise<number> =>
  page.evaluate(`(async () => {
    const $ = (selector) => document.querySelector(selector);
    const began = ${action ? 'performance.now()' : 0};
    ${action};
    do {
      await new Promise(requestAnimationFrame);
      if (performance.now() - began > 30000) throw new Error('The page never showed it.');
    } while (!(${shown}));
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - began;
  })()`);

const times = new Map<string, number[]>();
async function measure(label: string, action: string, shown: string): Promise<void> {
  times.set(label, [...(times.get(label) ?? []), await timed(action, shown)]);
}

const rows = (count: number): string => `document.querySelectorAll('tbody tr').length === ${count}`;
for (let repeat = 0; repeat < REPEATS; repeat++) {
  await page.goto('about:blank');
  await page.goto(`${server.url}/#/runs`, { waitUntil: 'commit' });
  await measure(`Load the page with ${RUNS} runs`, '', rows(50));
  await measure('Next page of runs', "$('.pages a').click()", `${rows(50)} && !$('a[href$=long]')`);
  await measure('Filter to the oldest run', "$('.segments a[href$=stopped]').click()", rows(1));
  await measure(
    'Search for the oldest run',
    "location.hash = '#/runs?q=ZX-90417'",
    `${rows(1)} && $('.search input').value`,
  );
  await measure(`Overview of ${RUNS} runs`, "location.hash = '#/overview'", "$('.columns a')");
  await measure(`Open a run of ${STEPS} steps`, "location.hash = '#/runs/long'", "$('.account.done')");
  await measure('Show 50 earlier steps', "$('.more').click()", `$('[aria-label="Step ${STEPS - 99}"]')`);
  await measure('Select its last step', `$('[aria-label="Step ${STEPS}"]').click()`, "$('dialog .gauges')");
  await measure("Show that step's prompt", "$('dialog [aria-pressed=false]').click()", "$('.prompt article')");
}

for (const [label, each] of times) {
  const [least, median, most] = [0, REPEATS >> 1, REPEATS - 1].map((at) => each.sort((a, b) => a - b)[at]?.toFixed(0));
  console.log(`${label.padEnd(32)}${median?.padStart(5)} ms  (${least} to ${most})`);
}
await Promise.all([browser.close(), server.close()]);
await store.close();
rmSync(folder, { recursive: true });
