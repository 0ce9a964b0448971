// Bundles a route with esbuild, and with webpack as Next.js does in an app that has none of the optional peers.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import webpack from 'webpack';
import { VERSION } from '../src/mcp/version.js';

const ROOT = join(import.meta.dirname, '..');
const { dependencies, peerDependencies, version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const isOf = (packages, request) =>
  Object.keys(packages).some((name) => request === name || request.startsWith(`${name}/`));

const ROUTE = `
import { createAgent } from 'haltwise';
import { fromAiSdk } from 'haltwise/ai-sdk';
import { postgresStore } from 'haltwise/postgres';
import { createHandler } from 'haltwise/server';
import { sqliteStore } from 'haltwise/sqlite';
import { scriptedModel } from 'haltwise/testing';

const model = scriptedModel((step, { messages }) => (step === 1 ? { calls: [{ tool: 'count', args: {} }] } : messages.at(-1).content));
const agent = createAgent({ model, tools: fromAiSdk({ count: { execute: () => 42 } }, { count: 'read' }) });
const attempt = (options) => agent.with(options).run('How many?').then(({ answer }) => answer, ({ message }) => message);
const handler = createHandler({ agent, token: 'a-token-for-this-test' });
console.log(JSON.stringify({
  sqlite: await attempt({ store: sqliteStore('runs.db') }),
  embedded: await attempt({ model: 'local' }),
  telemetry: await attempt({ telemetry: true }),
  postgres: await attempt({ store: postgresStore('postgres://127.0.0.1:1/none') }),
  page: (await (await handler.fetch(new Request('http://localhost/'))).text()).slice(0, 15),
}));
await handler.close();
`;

test('a route builds with no setting, and runs without the folder of the package', async () => {
  const app = mkdtempSync(join(tmpdir(), 'haltwise-bundle-'));
  onTestFinished(() => rmSync(app, { recursive: true, force: true }));
  const installed = (name) => join(app, 'node_modules', name);
  for (const file of ['dist', 'package.json'])
    cpSync(join(ROOT, file), join(installed('haltwise'), file), { recursive: true });
  for (const name of Object.keys(dependencies)) {
    mkdirSync(dirname(installed(name)), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), installed(name));
  }
  writeFileSync(join(app, 'route.mjs'), ROUTE);

  const stats = await promisify(webpack)({
    context: app,
    entry: './route.mjs',
    mode: 'none',
    target: 'node20',
    output: { path: join(app, 'out'), filename: 'route.cjs', chunkFilename: '[id].cjs' },
    // Next.js replaces a missing peer with an empty module. This does so for one, and leaves the others missing.
    resolve: { alias: { pg: false } },
    // Other packages are left out only to keep the test quick.
    externals: async ({ request }) => (isOf(dependencies, request) ? `import ${request}` : undefined),
  });
  const { errors, warnings } = stats.toJson({ all: false, errors: true, warnings: true });
  const isOfAPeer = ({ message }) => isOf(peerDependencies, /Can't resolve '(.*?)'/.exec(message)?.[1] ?? '');
  expect([...errors, ...warnings.filter((warning) => !isOfAPeer(warning))].map(({ message }) => message)).toEqual([]);

  rmSync(installed('haltwise'), { recursive: true });
  const { stdout } = await promisify(execFile)(process.execPath, ['out/route.cjs'], { cwd: app });
  expect(JSON.parse(stdout)).toEqual({
    sqlite: '42',
    embedded: expect.stringContaining('npm install node-llama-cpp'),
    telemetry: expect.stringContaining('npm install @opentelemetry/api'),
    postgres: expect.stringContaining('npm install pg'),
    page: '<!doctype html>',
  });
});

test.for([
  ['esm', 'route.mjs'],
  ['cjs', 'route.cjs'],
])('a bundle that esbuild writes as %s runs alone', async ([format, file]) => {
  const app = mkdtempSync(join(tmpdir(), 'haltwise-bundle-'));
  onTestFinished(() => rmSync(app, { recursive: true, force: true }));
  const contents = `
    import { createAgent } from './dist/index.js';
    import { connectMcp } from './dist/mcp/index.js';
    import { createHandler } from './dist/server/index.js';
    const agent = createAgent({ model: { name: 'own', generate: async () => ({ text: 'Hello.' }) } });
    agent.run('Hi').then(({ answer }) => console.log(answer, typeof connectMcp, typeof createHandler));`;
  await build({
    stdin: { contents, resolveDir: ROOT },
    outfile: join(app, file),
    bundle: true,
    platform: 'node',
    format,
    logLevel: 'error',
    // The app has none of the optional peers.
    external: Object.keys(peerDependencies),
  });
  const { stdout } = await promisify(execFile)(process.execPath, [file], { cwd: app });
  expect(stdout).toBe('Hello. function function\n');
});

test("the version that a bundle carries is the package's", () => {
  expect(VERSION).toBe(version);
});

test('an ES module that esbuild has bundled with pg reaches the socket, with no banner', async () => {
  const app = mkdtempSync(join(tmpdir(), 'haltwise-bundle-'));
  onTestFinished(() => rmSync(app, { recursive: true, force: true }));
  const server = createServer((socket) => socket.destroy());
  let connections = 0;
  server.on('connection', () => connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const contents = `
    import { postgresStore } from './dist/postgres/index.js';
    await postgresStore('postgres://u@127.0.0.1:${server.address().port}/db').list().catch(() => process.exit());`;
  const outfile = join(app, 'app.mjs');
  await build({ stdin: { contents, resolveDir: ROOT }, outfile, bundle: true, platform: 'node', format: 'esm' });
  await promisify(execFile)(process.execPath, [outfile]);
  expect(connections).toBeGreaterThan(0);
});

test('an app can keep its own copy of each dependency, and any AI SDK whose models are taken', () => {
  expect(Object.entries<string>(dependencies).filter(([, range]) => !range.startsWith('^'))).toEqual([]);
  expect(peerDependencies.ai).toBe('^5.0.0 || ^6.0.0 || ^7.0.0');
});
