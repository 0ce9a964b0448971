import { serve } from 'haltwise/server';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launch } from './chromium.js';

/** Starts Chromium for a suite, and gives the function that opens a new server's dashboard in it, signed in. */
export function useBrowser() {
  let browser: Awaited<ReturnType<typeof launch>>;
  beforeAll(async () => {
    browser = await launch();
  }, 60_000);
  afterAll(() => browser?.close());

  // Any script error, breach of the page's policy or request to another server fails the test.
  return async function open(options, hash = '', settings = {}) {
    const server = await serve({ port: 0, ...options });
    const context = await browser.newContext({ locale: 'en', ...settings });
    const faults = [];
    context.on('weberror', (error) => faults.push(error.error().message));
    context.on('console', (line) => /Content.Security|Trusted/i.test(line.text()) && faults.push(line.text()));
    context.on('request', (request) => request.url().startsWith(server.url) || faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      await server.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(server.link);
    if (hash) await page.goto(`${server.url}/${hash}`);
    const button = (name) => page.getByRole('button', { name, exact: true });
    const sees = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
    return { page, server, button, sees };
  };
}
