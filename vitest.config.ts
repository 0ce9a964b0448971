import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { compiledSource } from './test/support/compiled.js';

const src = fileURLToPath(new URL('./src', import.meta.url));
/** Test files share their process and its modules, which halves their cost. These replace or reload modules. */
const ISOLATED = ['test/models/resolve.test.ts', 'test/manual/examples.test.ts', 'test/tools/terminal.test.ts'];
const BROWSER = 'test/browser/*.test.ts';

const shared = (name: string, include: string[], exclude: string[]) => ({
  extends: true as const,
  plugins: [compiledSource],
  test: { name, include, exclude, isolate: false, server: { deps: { external: [/\/dist\//] } } },
});

// Node reads these certificates at every start, and the tests start many processes that make no TLS connection.
delete process.env.NODE_EXTRA_CA_CERTS;

export default defineConfig({
  resolve: {
    alias: [
      { find: /^haltwise$/, replacement: `${src}/index.ts` },
      { find: /^haltwise\/sqlite$/, replacement: `${src}/stores/sqlite/index.ts` },
      { find: /^haltwise\/(ai-sdk|langchain)$/, replacement: `${src}/adapters/$1.ts` },
      { find: /^haltwise\/(.+)$/, replacement: `${src}/$1/index.ts` },
    ],
  },
  test: {
    projects: [
      shared('shared', ['test/**/*.test.ts'], [...ISOLATED, BROWSER]),
      shared('browser', [BROWSER], []),
      { extends: true, test: { name: 'isolated', include: ISOLATED } },
    ],
    // Many tests wait for a child process, a database or a browser.
    maxWorkers: Math.min(availableParallelism() + 2, 8),
    globalSetup: 'test/support/compiled.ts',
    setupFiles: ['test/support/clean-env.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
