import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAgent } from 'haltwise';
import { sqliteStore } from 'haltwise/sqlite';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { call, GET, project, REFUND, shop } from './support.js';

const CASES = '- { name: why, task: Why did it fail?, expect: { status: done, text: expired } }\n';
const EVAL = ['eval', 'cases.yaml', '--agent', 'agent.mjs'];
const PRODUCTION = [
  "store: sqliteStore('production.db'), onEvent: () => appendFileSync('heard.txt', '.')",
  "import { sqliteStore } from 'haltwise/sqlite';",
];

test('a baseline is saved, and a regression fails with its cause and a command that opens the run', async () => {
  const { run, write, dir } = project({
    'cases.yaml': CASES,
    'agent.mjs': shop([GET, 'The card expired.'], ...PRODUCTION),
  });
  const first = await run([...EVAL, '--save', 'base.json'], { env: { HALTWISE_STORE: 'other.db' } });
  expect([first.code, first.err]).toEqual([0, expect.stringContaining('[3/3] why: solved')]);
  expect(first.out).toContain('Solved      3 of 3 runs, 100% (95% interval 21% to 100%)');
  expect(['heard.txt', 'other.db'].filter((file) => existsSync(join(dir, file)))).toEqual([]);
  expect(JSON.parse((await run(['runs', '--agent', 'agent.mjs', '--json'])).out)).toEqual([]);

  const saved = readFileSync(join(dir, 'base.json'), 'utf8');
  write('agent.mjs', shop([GET, 'The bank was closed.'], ...PRODUCTION));
  const second = await run([...EVAL, '--baseline', 'base.json', '--save', 'base.json', '--notify']);
  expect(second.code).toBe(3);
  expect(second.out).toContain('3 runs false done:\n    - The answer lacks "expired".');
  expect(second.out).toContain('Regression: why: a new false done');
  expect(readFileSync(join(dir, 'base.json'), 'utf8')).toBe(saved);
  expect(existsSync(join(dir, 'heard.txt'))).toBe(true);
  const [show] = /show run_\w+ --store \S+/.exec(second.out);
  expect((await run(show.split(' '))).out).toContain('The bank was closed.');
});

test('a stored run becomes a case that makes no change', async () => {
  const { run, dir } = project({ 'agent.mjs': shop([GET, REFUND, 'I refunded it.']) });
  await run(['run', 'Refund A1', '--agent', 'agent.mjs', '--yes', '--id', 'r1']);
  expect((await run(['case', 'r1', 'cases.yaml'])).code).toBe(0);
  const { code, out } = await run([...EVAL, '--json']);
  expect([code, JSON.parse(out)]).toMatchObject([0, { result: 'passed', runs: 3, solved: 3, cases: [{ name: 'r1' }] }]);
  expect(readFileSync(join(dir, 'refunds.txt'), 'utf8')).toBe('A1\n');
});

test('an outage is neither a pass nor a regression, and saves no baseline', async () => {
  const down = "() => { throw Object.assign(new Error('No credit.'), { kind: 'quota' }); }";
  const { run, dir } = project({ 'cases.yaml': CASES, 'agent.mjs': shop(down) });
  const { code, out } = await run([...EVAL, '--save', 'base.json']);
  expect([code, existsSync(join(dir, 'base.json'))]).toEqual([1, false]);
  expect(out).toMatch(/3 runs not measured.*No credit.*Incomplete, with 0 of 3 runs measured/s);
});

test('Ctrl-C keeps what was measured', async () => {
  const script = `(step, { messages }) => messages[0].content[0].text === 'Hang' ? ${JSON.stringify(call('hang'))} : 'It expired.'`;
  const cases = `${CASES}- { task: Hang, expect: { changes: [] } }`;
  const { start, dir } = project({ 'cases.yaml': cases, 'agent.mjs': shop(script) });
  const { child, shows, ended } = start([...EVAL, '--concurrency', '1', '--save', 'base.json', '--json']);
  await shows(/hanging/);
  child.kill('SIGINT');
  const { code, out } = await ended;
  expect([code, JSON.parse(out)]).toMatchObject([130, { result: 'interrupted', planned: 6, runs: 1, unmeasured: 1 }]);
  expect(JSON.parse(readFileSync(join(dir, 'base.partial.json'), 'utf8')).cases[0].runs).toBe(1);
});

test('--save never replaces a file that is not a baseline', async () => {
  const { code, err } = await project({ 'cases.yaml': CASES }).run([...EVAL, '--save', 'cases.yaml']);
  expect([code, err]).toEqual([2, expect.stringContaining('which is not a baseline')]);
});

test("the report gives the judge's reasons and cost", async () => {
  const script = `(step, { instructions, messages }) => {
    if (!instructions.includes('criterion')) return 'It expired.';
    const met = messages[0].content[0].text.includes('Names the cause');
    return { text: JSON.stringify({ reason: met ? 'It does.' : 'No apology.', met }), usage: { inputTokens: 500, outputTokens: 10 } };
  }`;
  const cases = '- { name: why, task: Why?, expect: { judge: [Names the cause, Apologises] } }';
  const { run } = project({ 'cases.yaml': cases, 'agent.mjs': shop(script) });
  const { code, out } = await run([...EVAL, '--repeat', '1', '--price', '10,0']);
  expect(code).toBe(3);
  expect(out).toContain('The judge found "Apologises" not met: No apology.');
  expect(out).toContain('Judged met: "Names the cause": It does.');
  expect(out).toMatch(/Judge +scripted · 2 verdicts · 1k tokens in, 20 out · \$0.01 more/);
});

test('disliked runs become cases, each once, and they fail', async () => {
  const { run, dir } = project({ 'agent.mjs': shop([GET, 'The bank was closed.']) });
  for (const id of ['r1', 'r2', 'r3'])
    await run(['run', 'Why?', '--agent', 'agent.mjs', '--store', 'a.db', '--id', id]);
  const store = sqliteStore(join(dir, 'a.db'));
  for (const id of ['r1', 'r2', 'r3'])
    await createAgent({ name: 'shop', model: scriptedModel([]), store }).feedback(id, { good: id === 'r2' });
  await store.close();
  const add = ['case', '--disliked', 'cases.yaml', '--store', 'a.db'];
  expect((await run(add)).out).toContain('Added 2 cases to cases.yaml.');
  expect((await run(add)).out).toMatch(/No run has a disliked turn that cases.yaml lacks\..* from .*a\.db/);
  const { code, out } = await run([...EVAL, '--repeat', '1', '--json']);
  expect([code, JSON.parse(out)]).toMatchObject([3, { falseDone: 2, cases: [{ name: 'r3' }, { name: 'r1' }] }]);
});
