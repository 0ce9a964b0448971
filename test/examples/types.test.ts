import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test.each(['examples', 'examples/support/page'])('%s type-checks', (folder) => {
  const { stdout, status } = spawnSync(`npx --no -- tsc -p ${folder}`, { shell: true, encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});
