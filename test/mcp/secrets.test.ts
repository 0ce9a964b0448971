import { expect, test } from 'vitest';
import { readServers } from '../../src/mcp/config.js';
import { listen } from '../support/mcp/http.js';
import { connect } from '../support/mcp/servers.js';

const KEY = 'made-up-0123456789abcdef';
const secretsOf = (entry) => readServers({ mcpServers: { one: { command: 'server', ...entry } } })[0].secrets;

test("a key in a URL's path is not in an error", async () => {
  const origin = await listen(({ url }, response) => response.writeHead(404).end(`Cannot POST ${url}`));
  await expect(connect({ one: { url: `${origin}/s/${KEY}/mcp` } })).rejects.toThrow('Cannot POST /s/[hidden]/mcp');
});

test.each([
  { args: ['--api-key', KEY] },
  { args: [`--token=${KEY}`] },
  { args: ['-e', `SHOP_TOKEN=${KEY}`] },
  { args: ['--header', `Authorization: Bearer ${KEY}`] },
  { args: [`postgres://ada:${KEY}@localhost/shop`] },
  { env: { DATABASE_URL: `postgres://ada:${KEY}@localhost/shop` } },
  { env: { GITHUB_PAT: KEY } },
  { env: { SHOP_AUTH: KEY } },
])('a credential given as %j is hidden in errors and results', (entry) => {
  const { inError, inResult } = secretsOf(entry);
  expect([inError(KEY), inResult(KEY)]).toEqual(['[hidden]', '[hidden]']);
});

test('other arguments and variables stay readable in results', () => {
  const folder = '/srv/shop/invoices';
  const secrets = secretsOf({ args: ['--root', folder], env: { DATA_PATH: folder, AUTHOR: folder } });
  expect(secrets.inResult(folder)).toBe(folder);
});

test.each(['excludeTools', 'aproval'])('the override %s, which would do nothing, is refused', async (key) => {
  const overrides = { one: { [key]: ['delete'] } };
  await expect(connect({ one: { command: 'no-such-server' } }, { overrides })).rejects.toThrow(`no option "${key}"`);
});
