// biome-ignore-all lint/suspicious/noTemplateCurlyInString: `${NAME}` is the file's own syntax
import { connectMcp } from 'haltwise/mcp';
import iconv from 'iconv-lite';
import { afterEach, expect, test, vi } from 'vitest';
import { readServers } from '../../src/mcp/config.js';
import { readConfigFile } from '../../src/mcp/config-file.js';
import { workspace } from '../tools/support.js';

const FILE = '{\r\n// 文件服务\r\n"mcpServers": { "s": { "command": "serve", "args": ["订单数据", 80,], }, },\r\n}';
const fileOf = (content) => workspace({ 'mcp.json': content }).path('mcp.json');

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['utf8', ''],
  ['utf8', '\ufeff'],
  ['utf16le', '\ufeff'],
  ['gbk', ''],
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
  [{}, 'either a command or a url'],
  [{ command: 'x', args: '--key hunter2' }, 'args must be a list'],
  [{ command: 'x', env: { KEY: '${UNSET_HERE}' } }, 'env.KEY needs the environment variable UNSET_HERE'],
  [{ command: 'x', effect: 'readonly' }, 'effect must be'],
  [{ command: 'x', approval: 'false' }, 'approval must be true or false'],
  [{ command: 'x', timeout: 60 }, 'timeout 60 needs a unit'],
  [{ command: 'x', tools: { a: { aproval: true } } }, 'only effect, approval, repeatable and timeout'],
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
