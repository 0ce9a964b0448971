// npx tsx bench/server/chat.ts [--rounds 40]
// One model behind Haltwise's chat routes and behind the AI SDK's own route, called in this process with no socket.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import type { LanguageModelV4, LanguageModelV4StreamPart } from '@ai-sdk/provider';
import { convertToModelMessages, streamText, type UIMessage } from 'ai';
import { createAgent, type Store } from 'haltwise';
import { createHandler } from 'haltwise/server';
import { sqliteStore } from 'haltwise/sqlite';

const rounds = Number(parseArgs({ options: { rounds: { type: 'string', default: '40' } } }).values.rounds);
const moments = { asked: 0, cpuWhenAsked: 0, firstToken: 0 };
let answer = '';

function readCpu(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Words that never repeat, from a fixed seed. */
function makeProse(length: number): string {
  let text = '';
  for (let seed = 1; text.length < length; text += `${(seed % 1e8).toString(36)} `) seed = (seed * 48271) % 2147483647;
  return text.trim();
}

/** Tokens of four characters, each in a tick of its own, as they come from a socket. */
async function* writeAnswer(): AsyncGenerator<LanguageModelV4StreamPart> {
  yield { type: 'stream-start', warnings: [] };
  yield { type: 'text-start', id: 't' };
  await new Promise((resolve) => setTimeout(resolve, 10));
  moments.firstToken = performance.now();
  for (let at = 0; at < answer.length; at += 4) {
    yield { type: 'text-delta', id: 't', delta: answer.slice(at, at + 4) };
    await nextTick();
  }
  yield { type: 'text-end', id: 't' };
  const inputTokens = { total: 10, noCache: 10, cacheRead: 0, cacheWrite: 0 };
  const usage = { inputTokens, outputTokens: { total: 10, text: 10, reasoning: 0 } };
  yield { type: 'finish', finishReason: { unified: 'stop', raw: 'stop' }, usage };
}

const model: LanguageModelV4 = {
  specificationVersion: 'v4',
  provider: 'bench',
  modelId: 'bench',
  supportedUrls: {},
  doGenerate: () => Promise.reject(new Error('This model only streams.')),
  async doStream() {
    moments.asked = performance.now();
    moments.cpuWhenAsked = readCpu();
    return { stream: ReadableStream.from(writeAnswer()) };
  },
};

const folder = mkdtempSync(join(tmpdir(), 'haltwise-chat-'));
const store = sqliteStore(join(folder, 'runs.db'));
const commits: number[] = [];
const append = store.append.bind(store);
store.append = async (...given: Parameters<Store['append']>) => {
  const began = performance.now();
  await append(...given);
  commits.push(performance.now() - began);
};
const agent = createAgent({ model, store, contextWindow: 1e6 });
const handler = createHandler({ agent, authenticate: () => ({ owner: 'ada' }) });

const post = (path: string, body: object): Request =>
  new Request(`http://localhost${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });
const chatRequest = (id: string, turn: number): Request =>
  post('/v1/chat', { id, messages: [{ id: `u${turn}`, role: 'user', parts: [{ type: 'text', text: 'Hello' }] }] });

type Route = (id: string, turn: number) => Promise<Response>;
const ROUTES: Record<string, Route> = {
  async 'AI SDK, no store'(id, turn) {
    const { messages } = (await chatRequest(id, turn).json()) as { messages: UIMessage[] };
    return streamText({ model, messages: await convertToModelMessages(messages) }).toUIMessageStreamResponse();
  },
  'Haltwise, useChat': (id, turn) => handler.fetch(chatRequest(id, turn)),
  'Haltwise, AG-UI': (id, turn) =>
    handler.fetch(
      post('/v1/ag-ui', { threadId: id, runId: 'r', messages: [{ id: `u${turn}`, role: 'user', content: 'Hello' }] }),
    ),
};

async function measure(
  route: Route,
  id: string,
  turn = 1,
): Promise<Record<'cpu' | 'toModel' | 'cpuToModel' | 'toPage', number>> {
  const [before, began] = [readCpu(), performance.now()];
  let shown = 0;
  let bytes = 0;
  for await (const chunk of (await route(id, turn)).body ?? []) {
    if (!shown && Buffer.from(chunk).includes('"delta":')) shown = performance.now();
    bytes += chunk.length;
  }
  if (!shown || bytes < answer.length) throw new Error('The answer did not reach the page.');
  return {
    cpu: readCpu() - before,
    cpuToModel: moments.cpuWhenAsked - before,
    toModel: moments.asked - began,
    toPage: shown - moments.firstToken,
  };
}

const median = (values: number[]): number => Number(values.toSorted((a, b) => a - b)[values.length >> 1]?.toFixed(2));
const table: Record<string, Record<string, number[]>> = {};
function record(name: string, column: string, value: number): void {
  table[name] ??= {};
  table[name][column] = [...(table[name][column] ?? []), value];
}

// The routes take turns, so that a change in the machine's load falls on all of them.
answer = makeProse(100);
for (let round = -rounds; round < rounds; round++) {
  for (const [name, route] of Object.entries(ROUTES)) {
    const id = crypto.randomUUID();
    const first = await measure(route, id);
    // A person does not write in the instant that an answer ends.
    await new Promise((resolve) => setTimeout(resolve, 5));
    const later = await measure(route, id, 2);
    if (round < 0) continue;
    record(name, 'to model, new chat', first.toModel);
    record(name, 'to model, later', later.toModel);
    record(name, 'its CPU', later.cpuToModel);
    record(name, 'token to page', later.toPage);
  }
}
const commit = median(commits);
for (const [size, times] of [
  [20, 3],
  [200, 1],
] as const) {
  answer = makeProse(size * 1000);
  for (let round = 0; round < times; round++) {
    for (const [name, route] of Object.entries(ROUTES))
      record(name, `CPU, ${size} KB`, (await measure(route, crypto.randomUUID())).cpu);
  }
}

const medians = (row: Record<string, number[]>) =>
  Object.fromEntries(Object.entries(row).map(([column, values]) => [column, median(values)]));
console.table(Object.fromEntries(Object.entries(table).map(([name, row]) => [name, medians(row)])));
console.log(`Medians, in ms. Haltwise is on SQLite, where one commit took ${commit} ms.`);
await handler.close();
await store.close();
rmSync(folder, { recursive: true });
