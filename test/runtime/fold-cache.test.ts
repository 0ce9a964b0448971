import fc from 'fast-check';
import { createAgent, exportRuns, importRuns, memoryStore, tool } from 'haltwise';
import { toUIMessageStream } from 'haltwise/ai-sdk';
import { scriptedModel } from 'haltwise/testing';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { fold } from '../../src/core/log/apply.js';
import { FEWEST_EVENTS, FoldCache } from '../../src/runtime/run/fold-cache.js';
import { calling, promptText, prose, textOf } from '../support/runs.js';

// With the clock stopped, two runs can differ in nothing but their nonce.
beforeEach(() => void vi.useFakeTimers({ toFake: ['Date', 'performance'] }));
afterEach(() => void vi.useRealTimers());

const LONG = FEWEST_EVENTS / 4 + 1;

/** Each word of the user's last message names a tool to call, in turn. */
function obey(_step, { messages, purpose }) {
  const from = messages.findLastIndex(({ role, notice }) => role === 'user' && !notice);
  const made = messages.slice(from).filter(({ role }) => role === 'tool').length;
  const [name, n] = (textOf(messages[from]).match(/\w+:\d/g)?.[made] ?? '').split(':');
  if (!name || purpose !== 'step') return 'Noted.';
  return calling(name, { n, text: name === 'save' ? '[hidden]' : undefined });
}

/** A guard of the user's own, whose findings depend on every call that it has seen. */
const tally = {
  name: 'tally',
  start() {
    const seen = [];
    return {
      after(call, result) {
        seen.push(call.index);
        if (result.text === 'fatal' && call.index === tally.throwsAt) throw new Error('The guard broke.');
        return seen.length % 3 ? undefined : { guard: 'tally', level: 'warn', call: 0, calls: [], message: `${seen}` };
      },
    };
  },
};

const toolOf = (effect, run, approval) =>
  tool({ description: 'A tool.', input: { type: 'object' }, effect, run, approval });
const tools = {
  look: toolOf('read', ({ n }) => prose(Number(n), 60)),
  peek: toolOf('read', () => 'The code is SECRET.'),
  trip: toolOf('read', () => 'fatal'),
  save: toolOf('write', () => 'Saved.', false),
  pay: toolOf('write', () => 'Paid.'),
};

function agentOn(store, more = {}) {
  const model = scriptedModel(obey, { contextWindow: 3000, summary: 'They talked.' });
  const redact = (text) => text.replaceAll('SECRET', '[hidden]');
  return createAgent({ model, tools, store, redact, guards: ['careful', tally], ...more });
}

async function talk(agent, id, turns, options = {}) {
  await agent.run('Hello', { id, ...options });
  for (let turn = 1; turn < turns; turn++) await agent.resume(id, { message: `Hello ${turn}` });
}

/** A store of the user's own that keeps JSON text. It counts the events that it reads. */
function ownStore(inner = memoryStore(), { ignoresLimit = false } = {}) {
  const copy = (value) => JSON.parse(JSON.stringify(value));
  const store = {
    ...inner,
    eventsRead: 0,
    async read(id, after, limit) {
      const events = copy(await inner.read(id, after, ignoresLimit ? undefined : limit));
      store.eventsRead += events.length;
      return events;
    },
  };
  return store;
}

const message = fc
  .array(fc.tuple(fc.constantFrom('look', 'look', 'peek', 'trip', 'save', 'pay'), fc.nat(2)), { maxLength: 4 })
  .map((calls) => `Hello ${calls.map((call) => call.join(':')).join(' ')}`);
const request = fc.oneof(
  { weight: 8, arbitrary: fc.record({ kind: fc.constantFrom('say', 'say', 'say', 'queue', 'elsewhere'), message }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('failBefore', 'failAfter'), at: fc.nat(4), message }) },
  fc.record({ kind: fc.constantFrom('crash', 'unguarded', 'idle'), message }),
  {
    weight: 4,
    arbitrary: fc.record({ kind: fc.constantFrom('get', 'approve', 'abort', 'resume', 'reuse', 'restore') }),
  },
);

/** The export of a long run. Each has a nonce of its own. */
async function exported() {
  const agent = agentOn(memoryStore());
  await talk(agent, 'r', LONG);
  const lines = [];
  for await (const line of exportRuns(agent.store)) lines.push(line);
  return lines;
}

/** All that the requests give and leave. Unless `cached`, each request gets a new store object, and so an empty cache. */
async function play([backup, namesake], requests, cached, ignoresLimit) {
  const inner = memoryStore();
  let fault: { kind: string; at: number } | undefined;
  const open = () => ({
    ...ownStore(inner, { ignoresLimit }),
    async append(...args) {
      const kind = fault && fault.at-- === 0 && fault.kind;
      if (kind !== 'failBefore') await inner.append(...args);
      if (kind) throw new Error('The disk failed.');
    },
  });
  const shared = open();
  await importRuns(inner, backup);
  const seen = [];
  for (const { kind, message, at } of requests) {
    const store = cached && kind !== 'elsewhere' ? shared : open();
    const agent = agentOn(store, kind === 'unguarded' ? { guards: false } : {});
    fault = at === undefined ? undefined : { kind, at };
    tally.throwsAt = kind === 'crash' ? fold(await inner.read('r')).calls.traced + 1 : undefined;
    const actions = {
      get: () => agent.get('r'),
      abort: () => agent.abort('r'),
      resume: () => agent.resume('r'),
      queue: () => agent.enqueueResume('r', { message }),
      crash: () => agent.resume('r', { message: 'Hello trip:0' }),
      idle: () => agent.resume('r', { message: `${message} SECRET`, onlyIfDue: true }),
      approve: async () => {
        const [{ id } = { id: 'a0' }] = (await inner.summary('r')).pending;
        return agent.resume('r', { replies: [{ id, approved: true }] });
      },
      reuse: () => inner.delete({ runId: 'r' }).then(() => importRuns(inner, namesake)),
      restore: () => inner.delete({ runId: 'r' }).then(() => importRuns(inner, backup)),
    };
    const result = await (actions[kind] ?? (() => agent.resume('r', { message })))().catch((error) => error.code);
    seen.push({ result, prompts: agent.options.model.requests.map(promptText) });
  }
  return JSON.parse(JSON.stringify({ seen, log: await inner.read('r') }));
}

test('requests give the same outcomes, prompts and log with the cache as without it', async () => {
  const runs = [await exported(), await exported()];
  const same = async (requests, ignoresLimit) => {
    expect(await play(runs, requests, true, ignoresLimit)).toEqual(await play(runs, requests, false, ignoresLimit));
  };
  const requests = fc.array(request, { minLength: 12, maxLength: 20 });
  await fc.assert(fc.asyncProperty(requests, fc.boolean(), same), { seed: 16, numRuns: 10, endOnFailure: true });
});

test('a message and a look at the outcome read as few events at turn 60 as at turn 30', async () => {
  const store = ownStore();
  const counts = [];
  for (const turns of [30, 60]) {
    await talk(agentOn(store), `r${turns}`, turns);
    store.eventsRead = 0;
    await agentOn(store).resume(`r${turns}`, { message: 'Hello look:1' });
    await agentOn(store).get(`r${turns}`);
    counts.push(store.eventsRead);
  }
  expect(counts).toEqual([6, 6]);
});

test("a process's first message reads the log once", async () => {
  const inner = memoryStore();
  await talk(agentOn(inner), 'r', LONG);
  const { seq } = await inner.summary('r');
  const store = ownStore(inner);
  await agentOn(store).resume('r', { message: 'Hello look:1' });
  expect(store.eventsRead).toBe(seq + 2);
});

test('a UI message stream of a long run reads only its new events, and gives the same chunks', async () => {
  const [store, other] = [ownStore(), memoryStore()];
  const chunksOf = async (on, message) => {
    const chunks = [];
    for await (const chunk of toUIMessageStream(agentOn(on).resumeStream('r', { message }))) chunks.push(chunk);
    return chunks;
  };
  for (const one of [store, other]) await talk(agentOn(one), 'r', LONG);
  for (const message of ['Hello look:1', 'Hello pay:1', 'Hello look:2']) {
    store.eventsRead = 0;
    expect(await chunksOf(store, message)).toEqual(await chunksOf(ownStore(other), message));
  }
  expect(store.eventsRead).toBeLessThan(20);
});

test('a run that is deleted and imported with an edit goes on with the edit', async () => {
  const agent = agentOn(memoryStore());
  await talk(agent, 'r', LONG);
  const lines = [];
  for await (const line of exportRuns(agent.store)) lines.push(line.replaceAll('Hello 7', 'Edited'));
  await agent.store.delete({ runId: 'r' });
  await importRuns(agent.store, lines);
  await agent.resume('r', { message: 'Hello' });
  expect(promptText(agent.options.model.requests.at(-1))).toContain('Edited');
});

test('an id that another owner has used again shows nothing of the deleted run', async () => {
  const store = memoryStore();
  const agent = agentOn(store);
  await talk(agent, 'r', LONG, { owner: 'ann' });
  await store.delete({ runId: 'r' });
  await expect(agent.get('r')).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  await talk(agent, 'r', LONG, { owner: 'ann' });
  await store.delete({ runId: 'r' });
  await talk(agentOn(ownStore(store)), 'r', LONG, { owner: 'bo' });
  await expect(agent.get('r', { owner: 'ann' })).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  expect((await agent.get('r')).owner).toBe('bo');
});

test('a full cache drops the run that was used longest ago, and an old entry is folded again', async () => {
  const store = ownStore();
  for (const id of 'abc') await talk(agentOn(store), id, LONG);
  const cache = new FoldCache(store, 300_000);
  const isCached = async (id) => {
    store.eventsRead = 0;
    await cache.read(id);
    return store.eventsRead < FEWEST_EVENTS;
  };
  const hits = [];
  for (const id of 'abacab') hits.push(await isCached(id));
  expect(hits).toEqual([false, false, true, false, true, false]);
  vi.advanceTimersByTime(10 * 60_000);
  expect([await isCached('b'), await isCached('b')]).toEqual([false, true]);
});
