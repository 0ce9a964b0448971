import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';

const EXAMPLE = join('examples', 'refund', 'agent.mjs');
let clone: string;

// A clone that is set up already, whose command prints its arguments and exits as it is told to.
beforeAll(() => {
  clone = realpathSync(mkdtempSync(join(tmpdir(), 'haltwise-')));
  cpSync('scripts', join(clone, 'scripts'), { recursive: true });
  writeFileSync(join(clone, 'scripts/setup.mjs'), '');
  for (const folder of ['dist/cli', 'node_modules/node-llama-cpp']) mkdirSync(join(clone, folder), { recursive: true });
  writeFileSync(
    join(clone, 'dist/cli/main.js'),
    'console.log(JSON.stringify(process.argv.slice(2))); process.exitCode = process.env.EXIT',
  );
  return () => rmSync(clone, { recursive: true });
});

function start(args, exit = 0) {
  const env = { ...process.env, INIT_CWD: clone, EXIT: String(exit) };
  const { stdout, stderr, status } = spawnSync(process.execPath, [join(clone, 'scripts/start.mjs'), ...args], {
    env,
    encoding: 'utf8',
  });
  return { args: JSON.parse(stdout), stderr, status };
}

test('without a task it runs the example, and passes flags on', () => {
  const { args } = start(['--max-steps', '3', '--json']);
  expect(args.slice(0, 4)).toEqual(['run', expect.stringContaining('A001'), '--agent', EXAMPLE]);
  expect(args.slice(-3)).toEqual(['--max-steps', '3', '--json']);
  expect(existsSync(join(clone, '.haltwise'))).toBe(false);
});

test.each([[['Is $HOME "quoted"?']], [['--json', 'Why?']], [['--model=a/b', 'Why?']]])(
  "the user's own task is run as typed, and changes nothing: %j",
  (args) => expect(start(args).args).toEqual(['run', '--read-only', ...args]),
);

test.each([[['Fix it.', '--yes']], [['Why?', '--agent', 'mine.mjs']]])('nothing is added to %j', (args) => {
  expect(start(args).args).toEqual(['run', ...args]);
});

test('a run that ends in order exits with 0, and any other keeps its code', () => {
  const runs = [0, 1, 2, 3, 4].map((exit) => start([], exit));
  expect(runs.map(({ status }) => status)).toEqual([0, 1, 2, 0, 0]);
  expect(runs[3].stderr).toContain('exited with 3: the run stopped in order');
});
