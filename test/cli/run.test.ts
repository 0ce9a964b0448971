import { cpSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { KEY } from '../support/providers/index.js';
import { call, endpoint, GET, MAIN, printed, project, REFUND, ROOT, shop } from './support.js';

const RUN = ['run', 'Why did it fail?', '--agent', 'agent.mjs'];

test('a run shows each step, then the account, in plain text', async () => {
  const finish = call('finish', { answer: 'The card expired.', done: [{ id: 'g1', evidence: ['card expired'] }] });
  const app = project({ 'agent.mjs': shop([{ text: 'I will look.', ...GET }, finish]) });
  const { code, out, err } = await app.run([...RUN, '--goal', 'Find the cause', '--id', 'r1']);
  expect({ code, err }).toEqual({ code: 0, err: '' });
  expect(out.replace(/[\d.]+k? tokens · [\d.]+m?s/g, 'N tokens · T')).toBe(`r1 · shop · scripted
  ○ g1 open: Find the cause

Step 1/20 · 0/100 calls · N tokens · T/10m
  I will look.
  → get_order(id: "A1")
    ✓ ok · gain 100%
      {"id":"A1","status":"card expired"}

Step 2/20 · 1/100 calls · N tokens · T/10m
  ⚖ Read as done.
  ● g1 supported: Find the cause
    "card expired" (get_order)

The card expired.

■ done · 2 steps · 1 call · ~N tokens · T
  reading: done · proof: supported
  goal complete: yes · loop terminated: yes · run completed: yes
`);
  expect(app.read('.haltwise/.gitignore')).toBe('*\n');
});

test('--json leaves stdout to the outcome, even if the agent logs and holds a timer', async () => {
  const app = project({
    'agent.mjs': shop([GET, 'Expired.'], '', "console.log('loaded'); setInterval(() => {}, 1000);"),
  });
  const { code, out, err } = await app.start([...RUN, '--json', '--context', '{"customer":"c42"}']).ended;
  expect(code).toBe(0);
  expect(JSON.parse(out)).toMatchObject({ status: 'done', answer: 'Expired.' });
  expect(err).toMatch(/loaded[\s\S]*Step 1[\s\S]*"customer":"c42"/);
});

test('a stuck run shows its findings and exits with 3; a failed one shows its retries and exits with 1', async () => {
  const app = project({
    'agent.mjs': shop(`() => (${JSON.stringify(GET)})`),
    'down.mjs': shop("() => { throw new Error('no route'); }"),
  });
  const stuck = await app.run(RUN);
  expect(stuck.code).toBe(3);
  expect(stuck.out).toMatch(
    /repeat \(warn\)[\s\S]*repeat \(refuse\)[\s\S]*Wrapping up[\s\S]*stopped \(repeat\)[\s\S]*Not done/,
  );
  const failed = await app.run(['run', 'Why?', '--agent', 'down.mjs']);
  expect(failed.code).toBe(1);
  expect(failed.out).toMatch(
    /↻ scripted failed \(transient\): no route[\s\S]*failed \(model_error\)[\s\S]*To carry on/,
  );
});

test('a compaction is shown', async () => {
  const text = "Array.from({ length: 300 }, (_, n) => 'w' + step + 'x' + n).join(' ')";
  const tools = `tools: { page: define('read', ({ step }) => ${text}) }, contextWindow: 6000`;
  const app = project({
    'agent.mjs': shop("(step) => step < 12 ? { calls: [{ tool: 'page', args: { step } }] } : 'Read.'", tools),
  });
  expect((await app.run(RUN)).out).toMatch(/≡ Compacted the prompt: [\d.]+k → [\d.]+k tokens/);
});

test.each([
  ['UTF-8 with a mark', Buffer.from('\ufeff退款\r\n为什么失败\r\n')],
  ['UTF-16', Buffer.from('\ufeff退款\r\n为什么失败\r\n', 'utf16le')],
])('a task may be piped in, in %s', async (_name, input) => {
  const app = project({ 'agent.mjs': shop(['好']) });
  expect((await app.json(['run', '--agent', 'agent.mjs'], { input })).goals[0].text).toBe('退款\n为什么失败');
});

test('an id that exists starts no second run', async () => {
  const app = project({ 'agent.mjs': shop([REFUND, 'Sent.']) });
  await app.run([...RUN, '--id', 'r1', '--yes']);
  const again = await app.run([...RUN, '--id', 'r1', '--yes']);
  expect(again.code).toBe(0);
  expect(again.out).toContain('none was started');
  expect(app.read('refunds.txt')).toBe('A1\n');
});

test("the store is --store, else the agent's own, else HALTWISE_STORE", async () => {
  const own = shop(['Yes.'], "store: sqliteStore('own.db')", "import { sqliteStore } from 'haltwise/sqlite';");
  const app = project({ 'agent.mjs': shop(['Yes.']), 'own.mjs': own });
  const env = { HALTWISE_STORE: 'env.db' };
  await app.run([...RUN, '--id', 'a'], { env });
  await app.run(['run', 'Why?', '--agent', 'own.mjs', '--id', 'b'], { env });
  await app.run(['run', 'Why?', '--agent', 'own.mjs', '--id', 'c', '--store', 'flag.db'], { env });
  const ids = async (...flags) => (await app.json(['runs', ...flags], { env })).map(({ runId }) => runId);
  expect([await ids(), await ids('--agent', 'own.mjs'), await ids('--store', 'flag.db')]).toEqual([
    ['a'],
    ['b'],
    ['c'],
  ]);
  expect(app.list()).not.toContain('.haltwise');
});

test('an endpoint gets HALTWISE_API_KEY and no other key, and no key is shown or stored', async () => {
  const app = project();
  const open = await endpoint([{ text: 'Hello.' }]);
  await app.run(['run', 'Hi', ...open.flags], { env: { OPENAI_API_KEY: KEY } });
  expect(open.requests[0].headers.authorization).toBeUndefined();

  const locked = await endpoint([call('terminal', { command: 'ls' })], KEY);
  const { code, out, err } = await app.run(['run', 'Hi', ...locked.flags], { env: { HALTWISE_API_KEY: KEY } });
  expect(code).toBe(4);
  const notes = app.list('.haltwise/flags').map((name) => app.read(`.haltwise/flags/${name}`));
  expect([out, err, (await app.run(['export'])).out, ...notes].join()).not.toContain(KEY);
});

test("--model replaces an agent file's model, and --price makes a cost limit possible", async () => {
  const app = project({ 'agent.mjs': shop(['From the script.']) });
  const server = await endpoint([{ text: 'From the endpoint.' }]);
  const outcome = await app.json([...RUN, ...server.flags, '--max-cost', '1', '--price', '1,2']);
  expect(outcome.answer).toBe('From the endpoint.');
  expect(outcome.usage.costUsd).toBeGreaterThan(0);
});

test('an agent file may be TypeScript', async () => {
  const app = project({ 'agent.ts': shop(['Typed.'], '', 'enum Kind { Refund }; const kind: Kind = Kind.Refund;') });
  expect((await app.start(['run', 'Why?', '--agent', 'agent.ts']).ended).out).toContain('Typed.');
});

test('an agent file may load another copy of the package', async () => {
  const app = project({ 'agent.mjs': shop([REFUND, 'Sent.']) });
  const copy = join(app.dir, 'node_modules', 'haltwise');
  rmSync(copy);
  mkdirSync(copy);
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  expect((await app.run([...RUN, '--id', 'r1'])).code).toBe(4);
  expect(await app.run(['resume', 'r1', '--approve', 'a9'])).toMatchObject({
    code: 2,
    err: expect.stringContaining('a9'),
  });
  expect((await app.run(['resume', 'r1', '--approve', 'a1'])).code).toBe(0);
});

test('Ctrl-C ends the run in order, and the printed command carries it on', async () => {
  const app = project({ 'agent.mjs': shop([call('hang'), call('echo', { text: 'again' }), 'Back.']) });
  const running = app.start(RUN);
  await running.shows(/hanging/);
  running.child.kill('SIGINT');
  const { code, out } = await running.ended;
  expect(code).toBe(3);
  expect(out).toContain('stopped (aborted)');
  expect(await app.paste(printed(out, 'To carry on'))).toMatchObject({
    code: 0,
    out: expect.stringContaining('Back.'),
  });
});

test('a second Ctrl-C exits at once', async () => {
  const prelude = `import { memoryStore } from 'haltwise';
    const store = { ...memoryStore(), close: () => new Promise(() => setInterval(() => console.error('stuck'), 200)) };`;
  const app = project({ 'agent.mjs': shop([call('hang')], 'store', prelude) });
  const running = app.start(RUN);
  await running.shows(/hanging/);
  running.child.kill('SIGINT');
  await running.shows(/stuck/);
  running.child.kill('SIGINT');
  expect((await running.ended).code).toBe(130);
});

test('a reader that leaves costs neither the run nor an error', async () => {
  const app = project({ 'agent.mjs': shop([GET, 'Expired.']) });
  const running = app.start(RUN);
  running.child.stdout.destroy();
  expect(await running.ended).toMatchObject({ code: 0, err: '' });
  expect(await app.json(['runs'])).toMatchObject([{ status: 'done' }]);
});

test.runIf(process.platform === 'linux')('output that cannot be written is a failure', async () => {
  const app = project({ 'agent.mjs': shop(['Yes.']) });
  await app.run(RUN);
  const { code, err } = await app.shell(`node '${MAIN}' export > /dev/full`);
  expect(code).toBe(1);
  expect(err).toMatch(/^haltwise: Cannot write the output: .*ENOSPC.*\n$/);
});

test('nothing that a model, a tool or a user wrote can drive the terminal', async () => {
  const text = 'a\x1b[2J\x1b]0;title\x07b\rc\u202ed\x9b2J\be';
  const script = [
    {
      text,
      reasoning: text,
      calls: [
        { tool: 'echo', args: { text, [text]: 1 } },
        { tool: text, args: {} },
      ],
    },
    call('ask_user', { question: text }),
    call('refund', { id: text }),
    text,
  ];
  const app = project({ 'agent.mjs': shop(script) });
  const outputs = [
    await app.run(['run', text, '--agent', 'agent.mjs', '--id', 'r1', '--owner', text]),
    await app.run(['resume', 'r1', '--answer', text, '--by', text, '--json']),
    await app.run(['resume', 'r1', '--reject', 'a2', '--reason', text]),
    await app.run(['show', 'r1', '--full']),
    await app.run(['show', text]),
    await app.run(['runs']),
    await app.run(['export']),
  ];
  expect(outputs.map(({ code }) => code)).toEqual([4, 4, 3, 0, 2, 0, 0]);
  for (const { out, err } of outputs) {
    expect(out + err).toContain('\\u001b[2J');
    expect(out + err).not.toMatch(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u);
  }
});
