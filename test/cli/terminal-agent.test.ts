import { expect, test, vi } from 'vitest';
import { serveShop } from '../support/mcp/http.js';
import { filesystem, unruly } from '../support/mcp/servers.js';
import { call, endpoint, printed, project } from './support.js';

const toolsOf = (server) => server.requests[0].body.tools.map((tool) => tool.function.name);

test('it has five tools, limits for coding and the AGENTS.md of its folder', async () => {
  const app = project({ 'repo/AGENTS.md': 'Use tabs.', 'repo/a.txt': 'the answer is 42' });
  const server = await endpoint([call('read', { path: 'a.txt' }), { text: '42.' }]);
  const { code, out } = await app.run(['run', 'What is it?', ...server.flags, '--cwd', 'repo']);
  expect(code).toBe(0);
  expect(out).toMatch(/Step 1\/200 · 0\/400 calls .*\/1h\n[\s\S]*the answer is 42/);
  expect(toolsOf(server).slice(0, 5)).toEqual(['read', 'search', 'write', 'edit', 'terminal']);
  expect(server.requests[0].body.messages[0].content).toContain('Use tabs.');
  expect(app.list('repo/.haltwise')).toContain('runs.db');
});

test('an answer is sent back until the check passes, and the task stays a goal', async () => {
  const app = project({ 'a.txt': 'wrong\n' });
  const edit = call('edit', { path: 'a.txt', old: 'wrong', new: 'right' });
  const server = await endpoint([{ text: 'It is fine.' }, edit, { text: 'Fixed.' }]);
  const { code, out, err } = await app.run([
    'run',
    'Fix it',
    ...server.flags,
    '--check',
    'grep right a.txt',
    '-y',
    '--json',
  ]);
  expect(code).toBe(0);
  expect(err).toMatch(/Sent back[\s\S]*│ -wrong\n +│ \+right\n +a1 approved automatically/);
  expect(JSON.parse(out).goals).toMatchObject([{ text: 'Fix it', state: 'claimed' }, { state: 'verified' }]);
});

test('a check that never passes keeps the run from being done', async () => {
  const server = await endpoint(Array(3).fill({ text: 'It is fine.' }));
  expect((await project().run(['run', 'Fix it', ...server.flags, '--check', 'false'])).code).toBe(3);
});

test('--allow grants what it names and no more', async () => {
  const app = project();
  const server = await endpoint([call('terminal', { command: 'touch a' }), call('terminal', { command: 'touch b' })]);
  const outcome = await app.json(['run', 'Touch', ...server.flags, '--allow', 'touch a']);
  expect(outcome.pending).toMatchObject([{ args: { command: 'touch b' } }]);
  expect(app.list().sort()).toEqual(['.haltwise', 'a']);
});

test('without a sandbox the user is told, and no command runs unasked before --no-sandbox', async () => {
  const app = project();
  const server = await endpoint([call('terminal', { command: 'echo > a' })]);
  const run = (...flags) => app.start(['run', 'Hi', ...server.flags, ...flags], { env: { PATH: '' } }).ended;
  expect(await run('--allow', 'echo *')).toMatchObject({
    code: 4,
    err: expect.stringMatching(/^! Commands are not sandboxed: /),
  });
  expect(await run('--yes')).toMatchObject({ code: 2, err: expect.stringContaining('add --no-sandbox') });
  expect(app.list()).not.toContain('a');
});

test('commands and checks inherit only the variables that --env names', async () => {
  const app = project();
  const server = await endpoint([call('terminal', { command: 'echo "$A_TOKEN/$B_TOKEN" > a' }), { text: 'Made.' }]);
  const flags = ['--env', 'A_TOKEN', '--check', 'test -n "$A_TOKEN"', '--yes', '--no-sandbox'];
  const { code } = await app.run(['run', 'Hi', ...server.flags, ...flags], { env: { A_TOKEN: 'a', B_TOKEN: 'b' } });
  expect([code, app.read('a')]).toEqual([0, 'a/\n']);
});

test('--read-only takes tools away, also from a resume that omits it', async () => {
  const app = project();
  const server = await endpoint([{ text: 'One.' }, { text: 'Two.' }]);
  const flags = [...server.flags, '--store', 'runs.db'];
  await app.run(['run', 'Hi', ...flags, '--read-only', '--no-ask', '--id', 'r1']);
  await app.run(['resume', 'r1', ...flags, '--message', 'Again']);
  expect(toolsOf(server)).toEqual(['read', 'search']);
  expect(server.requests[1].body.tools).toEqual(server.requests[0].body.tools);
});

test("--mcp adds a server's tools, and its writes wait for approval", async () => {
  const app = project({ 'a.txt': 'from the server' });
  app.write('mcp.json', JSON.stringify({ mcpServers: { files: filesystem(app.dir) } }));
  const server = await endpoint([
    call('read_text_file', { path: `${app.dir}/a.txt` }),
    call('write_file', { path: `${app.dir}/b.txt`, content: 'new' }),
    { text: 'Copied.' },
  ]);
  const waiting = await app.run(['run', 'Copy it', ...server.flags, '--mcp', 'mcp.json', '--id', 'r1']);
  expect(waiting).toMatchObject({ code: 4, out: expect.stringContaining('from the server') });
  expect((await app.run(['resume', 'r1', '--approve', 'a1'])).code).toBe(0);
  expect(app.read('b.txt')).toBe('new');
});

test("--mcp adds a server's instructions to the agent's own", async () => {
  const app = project();
  const shop = unruly(['find'], { instructions: 'Amounts are in cents.' });
  app.write('mcp.json', JSON.stringify({ mcpServers: { shop } }));
  const server = await endpoint([{ text: 'Hello.' }]);
  await app.run(['run', 'Hi', ...server.flags, '--mcp', 'mcp.json']);
  expect(server.requests[0].body.messages[0].content).toMatch(/user's folder.*Amounts are in cents/s);
});

test('a command that Ctrl-C cuts short has an unknown outcome, and is not listed as a change made', async () => {
  const app = project();
  const server = await endpoint([call('terminal', { command: 'touch begun; sleep 60' })]);
  const { child, ended } = app.start(['run', 'Wait', ...server.flags, '--yes']);
  await vi.waitFor(() => expect(app.list()).toContain('begun'), { timeout: 40_000 });
  child.kill('SIGINT');
  const { code, out } = await ended;
  expect(code).toBe(3);
  expect(out).toContain('OUTCOME_UNKNOWN');
  expect(out).not.toContain('Changes made');
});

test('a store elsewhere in the folder is closed to the file tools', async () => {
  const app = project({ 'wayland/a.txt': 'a', 'wayland-shm/b.txt': 'b' });
  const server = await endpoint([
    call('read', { path: 'runs.db' }),
    call('write', { path: 'runs.db-journal', content: 'x' }),
    call('read', { path: 'wayland' }),
    { text: 'Closed.' },
  ]);
  const { out } = await app.run(['run', 'Look', ...server.flags, '--store', 'runs.db', '--yes']);
  expect(out.match(/[✓✗] \w+/g)).toEqual(['✗ PROTECTED', '✗ PROTECTED', '✓ ok']);
});

test("an endpoint's key is called by the name that the command reads it from", async () => {
  const app = project();
  const { flags } = await endpoint([], 'the-right-key');
  expect((await app.json(['run', 'Hi', ...flags])).reason.message).toContain('HALTWISE_API_KEY');
  const pasted = await app.run(['run', 'Hi', ...flags], { env: { HALTWISE_API_KEY: 'two\nlines' } });
  expect(pasted).toMatchObject({ code: 2, err: expect.stringContaining('HALTWISE_API_KEY must be one line') });
});

test("without a terminal, a server's form is printed with the command that fills it in", async () => {
  const shop = await serveShop();
  const app = project({ 'mcp.json': JSON.stringify({ mcpServers: { shop: { url: shop.url } } }) });
  const server = await endpoint([call('book'), { text: 'Booked.' }]);
  const { code, out } = await app.run(['run', 'Book', ...server.flags, '--mcp', 'mcp.json', '--yes']);
  expect([code, out]).toEqual([4, expect.stringMatching(/│ How many seats\?\n│ seats: /)]);
  expect((await app.paste(printed(out, 'To fill it in').replace('"VALUE"', '2').replace('VALUE', 'B'))).code).toBe(0);
  expect(shop.made).toEqual(['2 in row B, quote 7']);
});
