import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { connect, unruly } from '../support/mcp/servers.js';
import { failure, workspace } from '../tools/support.js';

const env = { TOKEN: 'made-up-token' };

test('every page of a tool list is read, and one without end is an error', async () => {
  const names = Array.from({ length: 150 }, (_, n) => `tool_${n}`);
  expect(Object.keys((await connect({ s: unruly(names, { pageSize: 2 }) })).tools)).toEqual(names);
  await expect(connect({ s: unruly(['a'], { start: 'endless' }) })).rejects.toThrow(/did not connect.*pag/i);
});

test('isError is a failure of a read and an unknown outcome of a write, without secrets', async () => {
  const reads = await connect({ s: { ...unruly(['fail']), env, effect: 'read' } });
  await expect(reads.call('fail')).rejects.toMatchObject(failure('MCP_TOOL_ERROR', 'no order for [hidden]'));
  const { call } = await connect({ s: { ...unruly(['fail', 'refuse']), env } });
  await expect(call('fail')).rejects.toEqual(new Error('no order for [hidden]'));
  await expect(call('refuse')).rejects.toMatchObject(failure('MCP_ERROR', 'bad arguments'));
});

test('a read that hangs times out, and a server that dies is started again', async () => {
  const tools = { hang: { timeout: '100ms' } };
  const { call } = await connect({ s: { ...unruly(['hang', 'die', 'ping']), effect: 'read', tools } });
  await expect(call('hang')).rejects.toMatchObject({ ...failure('TIMEOUT'), retryable: true });
  await expect(call('die')).rejects.toMatchObject({ ...failure('MCP_UNAVAILABLE'), retryable: true });
  expect(await call('ping')).toContain('ping');
});

test.each(['hang', 'die', 'stumble'])(
  'a write that may have run (%s) never claims to have changed nothing',
  async (name) => {
    const { call } = await connect({ s: { ...unruly([name]), timeout: '300ms' } });
    await expect(call(name)).rejects.toMatchObject({
      name: 'Error',
      message: expect.stringContaining('MCP server s:'),
    });
  },
);

test('an abort ends a call, and a call after close starts no server', async () => {
  const { call, close } = await connect({ s: unruly(['hang']) });
  await expect(call('hang', {}, AbortSignal.timeout(50))).rejects.toThrow(/abort/i);
  await close();
  await expect(call('hang')).rejects.toMatchObject(failure('MCP_UNAVAILABLE', 'closed'));
});

test('a server that crashes at the start is reported in its own words, without secrets', async () => {
  await expect(connect({ s: { ...unruly([], { start: 'crash' }), env } })).rejects.toMatchObject({
    code: 'CONFIG',
    message: expect.stringContaining('Error: the token [hidden] was refused'),
  });
  await expect(connect({ s: { command: 'no-such-program -y x' } })).rejects.toThrow('command was not found');
});

test('a server that hangs at the start times out, and no server is left running', async () => {
  const { path, text } = workspace();
  const servers = {
    good: unruly(['a'], { pidFile: path('good') }),
    stuck: unruly([], { start: 'hang', pidFile: path('stuck') }),
  };
  await expect(connect(servers, { connectTimeout: '1500ms' })).rejects.toThrow('did not connect: no answer in 1.5s');
  for (const pid of [text('good'), text('stuck')]) expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH');
});

test('close also ends a server that lingers behind a launcher', async () => {
  const { cwd } = workspace();
  const { command, args } = unruly(['a'], { start: 'linger', pidFile: `${cwd}/pid` });
  const isAlive = () => execFileSync('ps', ['-Aww', '-o', 'args'], { encoding: 'utf8' }).includes(cwd);
  const { close } = await connect({ s: { command: 'sh', args: ['-c', '"$@"; exit', 'sh', command, ...args] } });
  expect(isAlive()).toBe(true);
  await close();
  await expect.poll(isAlive, { timeout: 20_000 }).toBe(false);
});

test('a result of megabytes arrives whole, for the runtime to cut', async () => {
  expect((await (await connect({ s: unruly(['huge']) })).call('huge')).length).toBe(12e6);
});

test('structured content behind a caption is kept, even if it misses its output schema', async () => {
  const outputSchema = { type: 'object', required: ['total'] };
  expect(await (await connect({ s: unruly([{ name: 'data', outputSchema }]) })).call('data')).toBe(
    'One order.\n{"id":"o-17"}',
  );
});

test('names that clash or are refused are changed, and calls reach the original', async () => {
  const odd = [
    'search',
    'finish',
    'read',
    'a.b',
    'a/b',
    'orders.list',
    '查询',
    '退款',
    '7up',
    'x'.repeat(100),
    '__proto__',
  ];
  const { tools, origins, call } = await connect(
    { one: unruly(odd), 'two!': unruly(['search']) },
    { reserved: ['read'] },
  );
  expect(origins).toMatchObject({
    one_search: { server: 'one', tool: 'search' },
    two__search: { server: 'two!', tool: 'search' },
    one_finish: { tool: 'finish' },
    one_read: { tool: 'read' },
    orders_list: { tool: 'orders.list' },
  });
  expect(Object.values(origins).map(({ tool }) => tool)).toEqual([...odd, 'search']);
  for (const name of Object.keys(tools)) {
    expect(name).toMatch(/^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/);
    expect(JSON.parse(await call(name)).name).toBe(origins[name].tool);
  }
});

test('an argument whose name is refused is renamed, and given back its name', async () => {
  const inputSchema = { type: 'object', properties: { 'filter[id]': { type: 'string' } }, required: ['filter[id]'] };
  const { tools, call } = await connect({ s: unruly([{ name: 'find', inputSchema }]) });
  const [name] = tools.find.input.required;
  expect(name).toMatch(/^filter_id_\w+$/);
  expect(JSON.parse(await call('find', { [name]: '7' })).args).toEqual({ 'filter[id]': '7' });
});

test('a list keeps only the tools that it names, and a misspelt override is an error', async () => {
  expect(Object.keys((await connect({ s: { ...unruly(['a', 'b']), tools: ['b'] } })).tools)).toEqual(['b']);
  await expect(connect({ s: { ...unruly(['a']), tools: { A: { approval: true } } } })).rejects.toThrow(
    'no tool "A". It has: a.',
  );
  await expect(connect({ s: unruly(['a']) }, { overrides: { z: {} } })).rejects.toThrow('overrides.z');
});

test('a write that is refused before it runs has failed, and is not unknown', async () => {
  const { call } = await connect({ s: unruly(['needy', 'gone']) });
  await expect(call('needy')).rejects.toMatchObject(failure('MCP_ERROR', 'capability'));
  await expect(call('gone')).rejects.toMatchObject(failure('MCP_TOOL_ERROR', 'not found'));
});

test('a server that ends when it is asked for its revision is started again', async () => {
  expect(await (await connect({ s: unruly(['ping'], { start: 'strict' }) })).call('ping')).toContain('ping');
});

test('a tool that a call switches on is listed when that call ends, unless the file excludes it', async () => {
  const { mcp, call } = await connect({ s: { ...unruly(['grow']), excludeTools: ['banned'] } });
  await call('grow');
  expect(Object.keys(mcp.tools)).toEqual(['grow', 'grown']);
});
