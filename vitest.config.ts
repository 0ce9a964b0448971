import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const src = fileURLToPath(new URL('./src', import.meta.url));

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
    include: ['test/**/*.test.ts'],
    setupFiles: ['test/support/clean-env.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
