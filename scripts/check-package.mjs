// Installs the package as users do, from a tarball and from a git URL, in empty folders, and uses every part of it.
// The git URL is this clone's HEAD, so commit first.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const scratch = mkdtempSync(join(tmpdir(), 'haltwise-package-'));
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(HALTWISE_|npm_(package|lifecycle)|npm_config_local_prefix)/.test(name),
  ),
);
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

function run(cwd, [command, ...args], exitCode = 0) {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: 'utf8' });
  assert.equal(status, exitCode, `${command} ${args.join(' ')}\n${stdout}${stderr}`);
  return { stdout, stderr };
}

const AGENT = `
import { createAgent, tool } from 'haltwise';
import { sqliteStore } from 'haltwise/sqlite';
import { scriptedModel } from 'haltwise/testing';
import { workspaceTools } from 'haltwise/tools';
import { z } from 'zod';

const add = tool({ description: 'Add.', input: z.object({ a: z.number() }), effect: 'read', run: ({ a }) => a + 456 });
const calls = [{ tool: 'add', args: { a: 123 } }, { tool: 'search', args: { pattern: 'needle-[0-9]+' } }];
const model = scriptedModel((step, { messages }) => (step === 1 ? { calls } : JSON.stringify(messages.slice(-2))));
export default createAgent({ model, tools: { add, search: workspaceTools({ cwd: '.' }).search }, store: sqliteStore('runs.db') });
`;
const NEED_A_PEER = ['./ai-sdk', './langchain'];
const subpaths = Object.keys(manifest.exports).filter((path) => !path.endsWith('.json') && !NEED_A_PEER.includes(path));
const imports = subpaths.map((path, place) => `export * as m${place} from 'haltwise${path.slice(1)}';`).join('\n');

/** These declare Node 22 and work on Node 20. The README tells users of the warnings, so change it with this list. */
const WARNED_ON_NODE_20 = [
  '@ai-sdk/anthropic',
  '@ai-sdk/google',
  '@ai-sdk/openai',
  '@ai-sdk/openai-compatible',
  '@ai-sdk/provider',
  '@ai-sdk/provider-utils',
  'ansi-styles',
  'cli-truncate',
  'commander',
  'hono',
  'slice-ansi',
  'string-width',
];

function checkEngines(warnings, source) {
  const warned = new Set([...warnings.matchAll(/EBADENGINE +package: '(.+)@/g)].map(([, name]) => name));
  const expected = process.versions.node.startsWith('20.') ? WARNED_ON_NODE_20 : [];
  // An install from git also builds, and npm may then warn of the tools that it builds with.
  const found = [...warned].filter((name) => source === 'tarball' || expected.includes(name));
  assert.deepEqual(found.sort(), expected, `The EBADENGINE warnings have changed:\n${warnings}`);
}

/** Every page and picture that the READMEs link to, directly or through the manual, is installed with them. */
function checkManual(installed) {
  const pages = new Set(['README.md', 'README.zh.md'].map((name) => join(installed, name)));
  for (const page of pages) {
    assert.ok(existsSync(page), `The package lacks ${relative(installed, page)}, which its manual links to.`);
    if (!page.endsWith('.md')) continue;
    for (const [, link] of readFileSync(page, 'utf8').matchAll(/\]\(([\w./-]+\.(?:md|png|svg))[#)]/g)) {
      pages.add(join(dirname(page), link));
    }
  }
}

async function useInstalled(name, spec) {
  const app = join(scratch, name);
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), '{ "type": "module", "private": true }');
  const pinned = ['zod', '@types/node'].map(
    (of) => `${of}@${manifest.dependencies[of] ?? manifest.devDependencies[of]}`,
  );
  const flags = ['--no-audit', '--no-fund', '--prefer-offline', '--loglevel=warn'];
  checkEngines(run(app, ['npm', 'install', ...flags, spec, ...pinned]).stderr, name);
  checkManual(join(app, 'node_modules/haltwise'));
  const haltwise = join(app, 'node_modules/.bin/haltwise');

  for (const ending of ['js', 'ts']) {
    writeFileSync(join(app, `agent.${ending}`), AGENT);
    writeFileSync(join(app, `all.${ending}`), imports);
  }
  writeFileSync(join(app, 'haystack.txt'), 'needle-42\n');
  run(app, ['node', 'all.js']);
  run(app, [
    join(root, 'node_modules/.bin/tsc'),
    '--strict',
    '--noEmit',
    '--module',
    'nodenext',
    '--types',
    'node',
    'agent.ts',
    'all.ts',
  ]);

  const outcome = JSON.parse(run(app, [haltwise, 'run', 'Add and search.', '--agent', 'agent.js', '--json']).stdout);
  assert.match(outcome.answer, /579.*needle-42/);
  assert.equal(JSON.parse(run(app, [haltwise, 'audit', 'runs.db', '--json']).stdout).toolCalls, 2);
  // Nothing is connected to or downloaded: the missing package is noticed first.
  assert.match(run(app, [haltwise, 'run', 'Hello'], 2).stderr, /npm install node-llama-cpp/);
  assert.match(run(app, [haltwise, 'runs', '--store', 'postgres://127.0.0.1:1/none'], 2).stderr, /npm install pg/);

  const server = spawn(haltwise, ['serve', '--agent', 'agent.js', '--port', '0'], {
    cwd: app,
    env: { ...env, HALTWISE_TOKEN: 'a-token-for-this-check' },
  });
  try {
    const url = await new Promise((resolve, reject) => {
      const look = (chunk) => /http:\/\/[\w.]+:\d+/.test(chunk) && resolve(/http:\/\/[\w.]+:\d+/.exec(chunk)[0]);
      for (const output of [server.stdout, server.stderr]) output.setEncoding('utf8').on('data', look);
      server.on('exit', (code) => reject(new Error(`haltwise serve exited with ${code}`)));
    });
    // The dashboard is one page, with its script inside.
    assert.match(await (await fetch(url)).text(), /<title>Haltwise[\s\S]*<script[\s\S]*v1\/runs/);
    const stored = await fetch(`${url}/v1/runs/${outcome.runId}`, {
      headers: { authorization: 'Bearer a-token-for-this-check' },
    });
    assert.equal((await stored.json()).status, 'done');
  } finally {
    if (server.kill()) await once(server, 'exit');
  }
  console.log(
    `ok: from ${name} on Node ${process.versions.node}: the library, its types, the command and the dashboard`,
  );
}

run(root, ['npm', 'pack', '--pack-destination', scratch]);
const tarball = join(scratch, readdirSync(scratch)[0]);
run(root, ['npx', 'publint', '--strict', tarball]);
run(root, ['npx', 'attw', '--profile', 'esm-only', tarball]);
console.log('ok: publint and attw');
await useInstalled('tarball', tarball);
await useInstalled('git', `git+${pathToFileURL(root).href.replace(/\/$/, '')}`);
