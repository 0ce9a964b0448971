// biome-ignore-all lint/suspicious/noTemplateCurlyInString: `${NAME}` is the file's own syntax
import { connectMcp } from 'haltwise/mcp';
import iconv from 'iconv-lite';
import { afterEach, expect, test, vi } from 'vitest';
import { readConfigFile, readServers } from '../../src/mcp/config.js';
import { connect, unruly } from '../support/mcp/servers.js';
import { workspace } from '../tools/support.js';

const FILE = '{\r\n// 文件服务\r\n"mcpServers": { "s": { "command": "serve", "args": ["订单数据", 80,], }, },\r\n}';
const fileOf = (content) => workspace({ 'mcp.json': content }).path('mcp.json');

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['utf8', ''],
  ['utf8', '\ufeff'],
])('a file in %s (%j) with comments and trailing commas is read', async (encoding, bom) => {
  const [server] = readServers(await readConfigFile(fileOf(iconv.encode(bom + FILE, encoding))));
  expect(server.address).toEqual({ command: 'serve', args: ['订单数据', '80'], env: {} });
});

test("variables are expanded, disabled servers skipped, and other clients' keys ignored", () => {
  vi.stubEnv('SHOP', 'north');
  const servers = readServers({
    servers: {
      on: { command: 'serve', autoApprove: [], env: { A: '${SHOP}/${env:SHOP}', B: '${UNSET_HERE:-south}' } },
      off: { command: '${UNSET_HERE}', disabled: true },
    },
  });
  expect(servers.map(({ name, address }) => [name, address.env])).toEqual([['on', { A: 'north/north', B: 'south' }]]);
});

test.each([
  ['', 'must have the form'],
  ['{ "s": { "command": "x" } }', 'must have the form'],
  ['{ "mcpServers": {\n"s": { "env": { "KEY": hunter2 } } } }', 'not valid JSON: invalid symbol at line 2, column 24'],
  ['{ "mcpServers": { "s": { "command": "x" }, "s": { "command": "y" } } }', 'has "s" twice'],
  [{ command: 'x', disabledTools: 'a, b' }, 'disabledTools must be a list of names'],
  [{ command: 'x', toolFilters: { rejected: ['a'] } }, 'toolFilters may restrict its tools'],
  [{}, 'either a command or a url'],
  [{ command: 'x', args: '--key hunter2' }, 'args must be a list'],
  [{ command: 'x', env: { KEY: '${UNSET_HERE}' } }, 'env.KEY needs the environment variable UNSET_HERE'],
  [{ command: 'x', effect: 'readonly' }, 'effect must be'],
  [{ command: 'x', approval: 'false' }, 'approval must be true or false'],
  [{ command: 'x', timeout: 60 }, 'timeout 60 needs a unit'],
  [{ command: 'x', tools: { a: { aproval: true } } }, 'only effect, approval, repeatable, pinned and timeout'],
  [{ url: 'server.invalid/hunter2' }, 'url must start with http'],
  [{ url: 'http://me:hunter2@server.invalid' }, 'cannot hold a user or password'],
  [{ url: 'http://server.invalid', type: 'sse' }, 'SSE transport is not supported'],
  [{ url: 'http://server.invalid', headers: { Key: 'hunter2\nx' } }, 'headers.Key holds a character'],
])('%j is refused in one line that quotes no secret', async (content, message) => {
  const text = typeof content === 'string' ? content : JSON.stringify({ mcpServers: { s: content } });
  const error = await readConfigFile(fileOf(text))
    .then(readServers)
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'CONFIG', message: expect.stringContaining(message) });
  expect(error.message).not.toMatch(/hunter2|\n/);
});

test('a missing file is named', async () => {
  await expect(connectMcp('no-such.json')).rejects.toThrow('The MCP file no-such.json does not exist.');
});

test.each(['utf16', 'gbk'])('a file in %s is refused, with the fix', async (encoding) => {
  await expect(readConfigFile(fileOf(iconv.encode(FILE, encoding)))).rejects.toThrow('Save it as UTF-8');
});

test.each([
  [{ disabledTools: ['write', 'gone'] }, {}, 'read read/all 退款'],
  [{ excludeTools: ['read*', '退款'] }, {}, 'write'],
  [{ disabled_tools: ['s_write'], blockedTools: ['mcp__s__read'] }, {}, 'read/all 退款'],
  [{ includeTools: ['read', 'write(path)'] }, {}, 'read write'],
  [{ enabled_tools: ['read', 'write'], disabled_tools: ['write'] }, {}, 'read'],
  [{ allowedTools: [] }, {}, ''],
  [
    { disabledTools: [], alwaysAllow: ['read'], toolTimeout: 5 },
    { allowedTools: ['read'] },
    'read read/all write 退款',
  ],
  [{}, { excludeTools: ['write'], tools: { exclude: ['read'] } }, 'read/all 退款'],
  [{}, { permissions: { deny: ['Bash(rm *)', 'mcp__s__write'] } }, 'read read/all 退款'],
  [{}, { permissions: { deny: ['mcp__s'] } }, ''],
  [{}, { mcp: { excluded: ['s'] } }, undefined],
  [{}, { mcp: { allowed: ['other'] } }, undefined],
  [{}, { disabledMcpServers: ['s'] }, undefined],
])("another client's %j in the entry and %j at the top leave: %s", (entry, top, left) => {
  const [server] = readServers({ ...top, mcpServers: { s: { command: 'x', ...entry } } });
  expect(server && ['read', 'read/all', 'write', '退款'].filter(server.allows).join(' ')).toBe(left);
});

test('a tool that the file switches off is not offered, whatever the overrides say', async () => {
  const overrides = { s: { tools: { a: { approval: false } } } };
  const { tools } = await connect({ s: { ...unruly(['a', 'b']), disabledTools: ['a'] } }, { overrides });
  expect(Object.keys(tools)).toEqual(['b']);
});
