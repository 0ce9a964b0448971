import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

/** The headless shell comes first, since it opens a page with a third less work. */
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];
const folders = (process.env.PATH ?? '').split(delimiter);

export const CHROMIUM =
  process.env.HALTWISE_TEST_CHROMIUM ||
  NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));

/**
 * For each new context, Chromium would load its address bar's pop-ups, which cost more than a test does. This list
 * replaces Playwright's, so it repeats the features that would call other servers or disturb a test.
 */
const DISABLED_FEATURES = [
  'WebUIOmniboxPopup',
  'WebUIOmniboxAimPopup',
  'AimEnabled',
  'LensOverlay',
  'MediaRouter',
  'NetworkTimeServiceQuerying',
  'OptimizationHints',
  'PreconnectToSearch',
  'AvoidUnnecessaryBeforeUnloadCheckSync',
  'DestroyProfileOnBrowserClose',
  'HttpsFirstBalancedModeAutoEnable',
  'HttpsUpgrades',
  'PaintHolding',
];

/** With the page built from today's source, which a test run has seen to already. */
export function launch() {
  if (!CHROMIUM) throw new Error('Chromium is not on PATH. Install it, or name it in HALTWISE_TEST_CHROMIUM.');
  if (!process.env.VITEST)
    execFileSync(process.execPath, [join(import.meta.dirname, '../../scripts/build-dashboard.mjs')]);
  return chromium.launch({
    executablePath: CHROMIUM,
    args: ['--font-render-hinting=none', `--disable-features=${DISABLED_FEATURES}`],
  });
}
