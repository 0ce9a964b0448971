// The features. Each has a `usual` size, and a function for each way in. That function prepares, untimed, and returns
// the work to time. The work throws unless its result is right.
import assert from 'node:assert/strict';
import { exportRuns, importRuns, memoryStore } from 'haltwise';
import { openApiTools } from 'haltwise/openapi';
import { makeAgent, makeTools } from './agent.js';
import { AGENT_FILE } from './bench.js';
import { makeFiles, makeOpenApi, makeProse, makeTraces } from './inputs.js';

const linesIn = (text) => text.split('\n').filter(Boolean);
const eventsIn = (stream) =>
  linesIn(stream)
    .filter((line) => line.startsWith('data: {'))
    .map((line) => JSON.parse(line.slice('data: '.length)));

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

function checkRun({ status, text, reading, account }, expected) {
  assert.equal(status, 'done', account);
  assert.equal(reading?.ending, 'done');
  assert.match(text, expected);
}

async function runByCommand(bench, args, env) {
  return JSON.parse(await bench.command(['run', ...args, '--agent', AGENT_FILE, '--json'], env));
}

/** As a client does it: start the run, follow its events to their end, and get the outcome. */
async function runByHttp(request, task) {
  const { runId } = JSON.parse(await request('runs', { task }));
  await request(`runs/${runId}/events`);
  return JSON.parse(await request(`runs/${runId}`));
}

/** A feature that is one run of a script, whose answer counts the results that the model saw. */
function runOf(script) {
  const check = (outcome, size) => checkRun(outcome, new RegExp(`^Saw ${size} results`));
  return {
    library: (bench, size) => async () => check(await makeAgent(bench.seed).run(`${script} ${size}`), size),
    command: (bench, size) => async () => check(await runByCommand(bench, [`${script} ${size}`]), size),
    async http(bench, size) {
      const request = await bench.serve();
      return async () => check(await runByHttp(request, `${script} ${size}`), size);
    },
  };
}

function runAtOnce(count, run) {
  const tasks = Array.from({ length: count }, (_, at) => `steps 2 from ${at * 2}`);
  return () => Promise.all(tasks.map(async (task) => checkRun(await run(task), /^Saw 2 results/)));
}

const PROTOCOLS = {
  useChat: {
    path: 'chat',
    delta: 'text-delta',
    body: (id, text) => ({ id: 'chat', messages: [{ id, role: 'user', parts: [{ type: 'text', text }] }] }),
  },
  agUi: {
    path: 'ag-ui',
    delta: 'TEXT_MESSAGE_CONTENT',
    body: (id, content) => ({ threadId: 'chat', runId: id, messages: [{ id, role: 'user', content }] }),
  },
};

async function chat(bench, { path, delta, body }, turns, length) {
  const request = await bench.serve();
  const answer = makeProse(bench.seed, length);
  return async () => {
    for (let turn = 1; turn <= turns; turn++) {
      const events = eventsIn(await request(path, body(`m${turn}`, `write ${length}`)));
      assert.equal(events.flatMap((event) => (event.type === delta ? event.delta : [])).join(''), answer);
    }
  };
}

/** Fills the bench's store with runs of two calls, of which one in ten is about a parcel. */
async function fillStore(bench, runs) {
  const agent = makeAgent(bench.seed);
  for (let at = 0; at < runs; at++)
    await agent.run(`steps 2 from ${at * 2}, ${at % 10 ? 'invoice' : 'parcel'} ${makeProse(bench.seed + at, 60)}`);
  const store = await bench.openStore();
  await importRuns(store, exportRuns(agent.store));
  return store;
}

async function storedLines(bench, runs) {
  return await collect(exportRuns(await fillStore(bench, runs)));
}

const withFiles = (files) => [{ type: 'text', text: `files ${files.length}` }, ...files];
function checkFiles(outcome, count) {
  checkRun(outcome, new RegExp(`^Saw ${count} files`));
  assert(Number(/(\d+) characters/.exec(outcome.text)[1]) > count * 50_000);
}

const checkSearched = (outcome) => checkRun(outcome, /^Used get_item_42 after 1 searches/);
const checkUsed = (outcome) => checkRun(outcome, /^Used get_item_4 /);

function audit(bench, runs, calls) {
  const file = bench.write('traces.jsonl', makeTraces(bench.seed, runs, calls));
  return async () => {
    const counts = linesIn(await bench.command(['audit', file, '--json'])).map((line) => JSON.parse(line).toolCalls);
    assert.deepEqual(counts, Array(runs).fill(calls));
  };
}

export const FEATURES = {
  run: { usual: 20, unit: 'steps', ...runOf('steps') },
  'runs-at-once': {
    usual: 20,
    unit: 'runs of 2 steps',
    library: (bench, size) => runAtOnce(size, makeAgent(bench.seed).run),
    async http(bench, size) {
      const request = await bench.serve();
      return runAtOnce(size, (task) => runByHttp(request, task));
    },
  },
  stream: {
    usual: 4000,
    unit: 'characters',
    library: (bench, size) => async () => {
      const items = await collect(makeAgent(bench.seed).stream(`write ${size}`));
      assert.equal(items.map((item) => (item.type === 'delta' ? item.text : '')).join(''), makeProse(bench.seed, size));
    },
    command: (bench, size) => async () => {
      const shown = await bench.command(['run', `write ${size}`, '--agent', AGENT_FILE]);
      assert(shown.replace(/\s/g, '').includes(makeProse(bench.seed, size).replace(/\s/g, '')));
    },
  },
  'use-chat': { usual: 4000, unit: 'characters', http: (bench, size) => chat(bench, PROTOCOLS.useChat, 1, size) },
  'use-chat-turns': { usual: 8, unit: 'turns', http: (bench, size) => chat(bench, PROTOCOLS.useChat, size, 100) },
  'ag-ui': { usual: 4000, unit: 'characters', http: (bench, size) => chat(bench, PROTOCOLS.agUi, 1, size) },
  'ag-ui-turns': { usual: 8, unit: 'turns', http: (bench, size) => chat(bench, PROTOCOLS.agUi, size, 100) },
  reading: { usual: 8, unit: 'calls in one reply', ...runOf('batch') },
  files: {
    usual: 4,
    unit: 'files of 50 KB',
    library(bench, size) {
      const task = withFiles(makeFiles(bench.seed, size));
      return async () => checkFiles(await makeAgent(bench.seed).run(task), size);
    },
    command(bench, size) {
      const flags = makeFiles(bench.seed, size).flatMap(({ name, data }) => ['--file', bench.write(name, data)]);
      return async () => checkFiles(await runByCommand(bench, [`files ${size}`, ...flags]), size);
    },
    async http(bench, size) {
      const task = withFiles(
        makeFiles(bench.seed, size).map((file) => ({ ...file, data: file.data.toString('base64') })),
      );
      const request = await bench.serve();
      return async () => checkFiles(await runByHttp(request, task), size);
    },
  },
  'sub-agents': { usual: 4, unit: 'children', ...runOf('delegate') },
  'tool-search': {
    usual: 200,
    unit: 'tools',
    library(bench, size) {
      const tools = makeTools(bench.seed, size);
      return async () => checkSearched(await makeAgent(bench.seed, { tools }).run('use 42'));
    },
    command: (bench, size) => async () => checkSearched(await runByCommand(bench, ['use 42'], { BENCH_TOOLS: size })),
    async http(bench, size) {
      const request = await bench.serve({ tools: makeTools(bench.seed, size) });
      return async () => checkSearched(await runByHttp(request, 'use 42'));
    },
  },
  openapi: {
    usual: 100,
    unit: 'operations',
    async library(bench, size) {
      const [document, baseUrl] = [makeOpenApi(bench.seed, size), await bench.serveApi()];
      return async () => {
        const tools = await openApiTools(document, { baseUrl });
        assert.equal(Object.keys(tools).length, size);
        checkUsed(await makeAgent(bench.seed, { tools }).run('use 4'));
      };
    },
    async command(bench, size) {
      const file = bench.write('api.json', JSON.stringify(makeOpenApi(bench.seed, size)));
      const args = ['use 4', '--openapi', file, '--openapi-url', await bench.serveApi()];
      return async () => checkUsed(await runByCommand(bench, args));
    },
  },
  search: {
    usual: 50,
    unit: 'stored runs',
    async library(bench, size) {
      const store = await fillStore(bench, size);
      return async () => assert.equal((await store.list({ search: 'parcel', count: true })).total, size / 10);
    },
    async command(bench, size) {
      await fillStore(bench, size);
      const args = ['runs', '--search', 'parcel', '--limit', String(size), '--json'];
      return async () => assert.equal(JSON.parse(await bench.command(args)).length, size / 10);
    },
    async http(bench, size) {
      const request = await bench.serve({ store: await fillStore(bench, size) });
      return async () => assert.equal(JSON.parse(await request('runs?q=parcel&count=true')).total, size / 10);
    },
  },
  evals: {
    usual: 10,
    unit: 'cases',
    command(bench, size) {
      const expect = { status: 'done', text: 'Saw 2 results' };
      const cases = Array.from({ length: size }, (_, at) => ({ task: `steps 2 from ${at * 2}`, expect }));
      const args = ['eval', bench.write('cases.json', JSON.stringify(cases)), '--agent', AGENT_FILE, '--repeat', '1'];
      return async () => assert.equal(JSON.parse(await bench.command([...args, '--json'])).cases.length, size);
    },
  },
  export: {
    usual: 50,
    unit: 'stored runs',
    async library(bench, size) {
      const store = await fillStore(bench, size);
      return async () => assert.equal((await importRuns(memoryStore(), exportRuns(store))).imported, size);
    },
    async command(bench, size) {
      const lines = await storedLines(bench, size);
      return async () => assert.equal(linesIn(await bench.command(['export'])).length, lines.length);
    },
  },
  import: {
    usual: 50,
    unit: 'stored runs',
    async command(bench, size) {
      const file = bench.write('runs.jsonl', linesIn((await storedLines(bench, size)).join('\n')).join('\n'));
      const args = ['import', file, '--store', 'copy.db', '--json'];
      return async () => assert.equal(JSON.parse(await bench.command(args)).imported, size);
    },
  },
  audit: { usual: 50, unit: 'runs of 20 calls', command: (bench, size) => audit(bench, size, 20) },
  'audit-one-run': { usual: 200, unit: 'calls', command: (bench, size) => audit(bench, 1, size) },
};
