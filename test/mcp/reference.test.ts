import { afterEach, expect, test, vi } from 'vitest';
import { connect, everything, everythingOverHttp, filesystem } from '../support/mcp/servers.js';
import { failure, workspace } from '../tools/support.js';

afterEach(() => vi.unstubAllEnvs());

test('a stdio server gives its tools, and its media as files', async () => {
  const { call } = await connect({ everything: everything() });
  expect(await call('echo', { message: '你好' })).toBe('Echo: 你好');
  expect(await call('get-tiny-image')).toMatchObject([
    { type: 'text' },
    { type: 'file', mediaType: 'image/png', data: expect.stringMatching(/^iVBOR/) },
  ]);
  expect(await call('get-resource-links', { count: 1 })).toContain('[Link: ');
  expect(JSON.parse(await call('get-structured-content', { location: 'Chicago' }))).toHaveProperty('temperature');
});

test("a server gets its own env but no provider's key, and its credentials stay out of results", async () => {
  vi.stubEnv('OPENAI_API_KEY', 'made-up-provider-key');
  const { call } = await connect({
    e: { ...everything(), env: { REGION: 'north', API_TOKEN: 'made-up-server-token' } },
  });
  const env = JSON.parse(await call('get-env'));
  expect(env).toMatchObject({ REGION: 'north', API_TOKEN: '[hidden]' });
  expect(env).not.toHaveProperty('OPENAI_API_KEY');
});

test('only a tool that its server calls read-only is a read; the rest are writes that need approval', async () => {
  const { cwd, path, text } = workspace();
  const { tools, call } = await connect({ files: filesystem(cwd) });
  expect(tools.read_text_file).toMatchObject({ effect: 'read', approval: false });
  expect(tools.write_file.effect).toBe('write');
  expect(tools.write_file.approval.impact({ path: 'a', content: 'b' })).toBe(
    'files: write_file {"path":"a","content":"b"}',
  );

  await call('write_file', { path: path('a.txt'), content: 'hello' });
  expect([text('a.txt'), await call('read_text_file', { path: path('a.txt') })]).toEqual(['hello', 'hello']);
  await expect(call('read_text_file', { path: path('none') })).rejects.toMatchObject(
    failure('MCP_TOOL_ERROR', 'ENOENT'),
  );
});

test('effect and approval can be overridden either way, in the file and in code', async () => {
  const { cwd, put, path } = workspace();
  const inFile = {
    write_file: { approval: false },
    read_text_file: { approval: true },
    directory_tree: { effect: 'write' },
    create_directory: { effect: 'read' },
    edit_file: { approval: false },
    move_file: false,
  };
  put('mcp.json', JSON.stringify({ mcpServers: { files: { ...filesystem(cwd), tools: inFile } } }));
  const when = () => true;
  const inCode = { edit_file: { effect: 'idempotent', approval: { when } } };
  const { tools } = await connect(path('mcp.json'), { overrides: { files: { tools: inCode } } });
  const asks = { impact: expect.any(Function) };
  expect(tools).toMatchObject({
    write_file: { effect: 'write', approval: false },
    read_text_file: { effect: 'read', approval: asks },
    directory_tree: { effect: 'write', approval: asks },
    create_directory: { effect: 'read', approval: false },
    edit_file: { effect: 'idempotent', approval: { ...asks, when } },
  });
  expect(tools).not.toHaveProperty('move_file');
});

test('a streamable HTTP server gets its headers, a new session when it forgets one, and a goodbye', async () => {
  const { url, sessions } = await everythingOverHttp('right-token');
  const { call, close } = await connect({ web: { url, headers: { Authorization: 'Bearer right-token' } } });
  expect(await call('get-sum', { a: 2, b: 3 })).toContain('5');
  sessions.clear();
  const both = ['a', 'b'].map((message) => call('echo', { message }));
  expect(await Promise.all(both)).toEqual(['Echo: a', 'Echo: b']);
  expect(sessions.size).toBe(1);
  await close();
  expect(sessions.size).toBe(0);
});

test('a refused header is reported without its value', async () => {
  const { url } = await everythingOverHttp('right-token');
  const error = await connect({ web: { url, headers: { Authorization: 'Bearer wrong-token' } } }).catch((e) => e);
  expect(error).toMatchObject({ code: 'CONFIG', message: expect.stringMatching(/"web" did not connect: HTTP 401/) });
  expect([error.cause, error.stack.includes('wrong-token')]).toEqual([undefined, false]);
});

test('an HTTP server that goes away gives a structured failure', async () => {
  const { url, stop } = await everythingOverHttp('right-token');
  const { call } = await connect({ web: { url, headers: { Authorization: 'Bearer right-token' } } });
  stop();
  await expect(call('echo', { message: 'a' })).rejects.toMatchObject(failure('MCP_UNAVAILABLE'));
});
