import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test.each([
  ['the examples fit the declarations that users get', 'test/examples'],
  ['the page of the support example type-checks', 'examples/support/page'],
])('%s', (_, folder) => {
  const args = ['node_modules/typescript/bin/tsc', '--singleThreaded', '-p', folder];
  const { stdout, status } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});
