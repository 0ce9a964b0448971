import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, ROOT, shop } from './support.js';

const FILES = {
  'agent.mjs': shop(['Yes.']),
  'broken.mjs': 'export default {{',
  'named.mjs': 'export const agent = 1;',
  'other.mjs': 'export default { name: "x" };',
  'throws.mjs': 'throw new Error("no database\\nat all");',
  'needs.mjs': 'import "not-a-package-here";',
  'wrong.mjs': shop([], 'limit: 3'),
};
const RUN = 'run task --agent agent.mjs';

test.each([
  ['rnu', "Unknown command 'rnu'. Did you mean run?"],
  [`${RUN} --max-step 3`, 'Did you mean --max-steps?'],
  [`${RUN} --api-key=secret`, "Unknown option '--api-key'."],
  [`${RUN} --store --json`, '--store needs a value'],
  [`${RUN} --max-steps 0`, '--max-steps cannot be "0". Use a whole number of at least 1'],
  [`${RUN} --max-tool-calls 1.5`, '--max-tool-calls cannot be'],
  [`${RUN} --timeout 30`, '--timeout must be a positive duration'],
  [`${RUN} --max-cost free`, 'Use a positive number of dollars'],
  [`${RUN} --max-cost 1`, 'that option is --price IN,OUT'],
  [`${RUN} --context {secret`, '--context must be a JSON object'],
  [`${RUN} --cwd nowhere`, '--cwd "nowhere" is not a folder'],
  [`${RUN} --store mysql://me:secret@127.0.0.1/db`, 'A store is the path of a file'],
  [`${RUN} --allow ls`, '--allow is for the terminal agent'],
  [`${RUN} --mcp none.json`, 'none.json'],
  ['run fix the tests', 'Put quotes'],
  ['run --agent agent.mjs', 'There is no task'],
  ['run task --model deepseek/deepseek-chat', 'DEEPSEEK_API_KEY'],
  ['run task --base-url http://127.0.0.1:1/v1', '--base-url needs --model'],
  ['run task --agent none.mjs', 'There is no agent file none.mjs'],
  ['run task --agent broken.mjs', 'Cannot load broken.mjs'],
  ['run task --agent named.mjs', 'has no default export'],
  ['run task --agent other.mjs', 'is not an agent'],
  ['run task --agent throws.mjs', 'no database at all'],
  ['run task --agent needs.mjs', 'npm install not-a-package-here'],
  ['run task --agent wrong.mjs', 'no option "limit"'],
  ['resume r1', 'There is no run "r1"'],
  ['resume r1 --approve a1 --reject a1', 'both approved and rejected'],
  ['resume r1 --approve a1 --message hi', '--message cancels'],
  ['show', "Missing required argument 'id'"],
  ['show r1', 'There is no run "r1"'],
  ['runs --status finished', '--status cannot be "finished"'],
  ['runs --status done --status stopped', '--status takes one value'],
  ['stats --owner a --owner b', '--owner takes one value'],
  ['delete --owner a --owner b', '--owner takes one value'],
  [`${RUN} --mcp a.json --mcp b.json`, '--mcp takes one value'],
  [`${RUN} --price 1`, 'such as 0.3,1.2'],
  ['export r1', 'There is no run "r1"'],
  ['import none.jsonl', 'There is no file none.jsonl'],
  ['import agent.mjs', 'Line 2'],
  ['delete', 'Say which runs'],
  ['audit x --fail-on never', '--fail-on cannot be'],
  ['serve --port 70000', 'Use a whole number from 0 to 65535'],
  ['serve --port 0 --agent agent.mjs --model deepseek/deepseek-chat', 'DEEPSEEK_API_KEY'],
  ['worker', 'needs --agent'],
  ['worker --agent agent.mjs', 'needs PostgreSQL'],
])('haltwise %s: one line, exit code 2 and nothing left behind', async (line, message) => {
  const app = project(FILES);
  const { code, out, err } = await app.run(line.split(' '));
  expect(err).toMatch(/^haltwise: .*\n$/);
  expect(err).toContain(message);
  expect(err).not.toContain('secret');
  expect({ code, out }).toEqual({ code: 2, out: '' });
  expect(app.list().sort()).toEqual(Object.keys(FILES).sort());
});

test('a store that cannot be used is one line and exit code 1, and stays as it was', async () => {
  const app = project({ ...FILES, 'runs.db': 'not a database, but long enough to be taken for one' });
  for (const line of [RUN, 'runs', 'serve --port 0']) {
    const { code, err } = await app.run([...line.split(' '), '--store', 'runs.db']);
    expect(code).toBe(1);
    expect(err).toMatch(/^haltwise: .*runs\.db.*\n$/);
  }
  expect(app.read('runs.db')).toMatch(/^not a database/);
});

test('help names every command, and every flag in the manual exists', async () => {
  const app = project();
  const manual = readFileSync(join(ROOT, 'docs', 'command-line.md'), 'utf8');
  const help = await app.run(['--help']);
  expect(help.code).toBe(0);
  const flags = [];
  for (const name of ['run', 'resume', 'runs', 'show', 'audit', 'serve', 'worker', 'export', 'import', 'delete']) {
    expect(help.out).toContain(`\n  ${name} `);
    flags.push(...(await app.run([name, '--help'])).out.match(/--[a-z-]+/g));
  }
  expect(manual.match(/--[a-z][a-z-]*/g).filter((flag) => !flags.includes(flag))).toEqual([]);
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(await app.run(['--version'])).toEqual({ code: 0, out: `${version}\n`, err: '' });
});
