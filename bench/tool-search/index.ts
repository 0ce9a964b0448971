// Tool search beside the AI SDK, with and without its own: tokens, cost at cache prices, recall and time.
// The model is a script. It searches with recorded words, and then calls the tool that was used, if it was shown.
// Usage: npx tsx bench/tool-search/index.ts FOLDER [--result TOKENS] [--ten-steps]
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { LanguageModelV4, LanguageModelV4CallOptions, LanguageModelV4Content } from '@ai-sdk/provider';
import { generateText, jsonSchema, stepCountIs, type ToolSet, tool, toolSearch } from 'ai';
import { countTokens } from 'gpt-tokenizer';
import { createAgent } from 'haltwise';
import { createTools, loadCatalog, loadSearches, type Search } from './catalog.js';

/** Against a fresh input token. These are Anthropic's ratios. */
const PRICE = { read: 0.1, write: 1.25, output: 5 };
/** A task has three searches, two calls after each, and an answer: ten steps. */
const SEARCHES = 3;
const TASK = 'Gather what is needed for the report, and tell me what you found.';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { result: { type: 'string', default: '300' }, 'ten-steps': { type: 'boolean' } },
});
const [folder] = positionals;
const { result: resultTokens, 'ten-steps': isMissFree } = values;
if (!folder) {
  console.error('Give the folder with catalog.json and searches.jsonl: npx tsx bench/tool-search/index.ts FOLDER');
  process.exit(2);
}
const catalog = loadCatalog(folder);
const recorded = loadSearches(join(folder, 'searches.jsonl'), catalog);
const written = loadSearches(new URL('searches.jsonl', import.meta.url), catalog);

type Call = { tool: string; args: object };
type Sent = Pick<LanguageModelV4CallOptions, 'prompt' | 'tools'>;
/** Gives the calls of a task one by one. It is handed the request that follows each. */
type Script = Generator<Call, void, Sent>;

interface Arm {
  name: string;
  /** Makes what runs one task on this model. */
  prepare(model: LanguageModelV4): () => Promise<unknown>;
  /** The provider and model that the script poses as. */
  posesAs?: [string, string];
  search?(query: string): Call;
  isOurs?: true;
}

let results = 0;
const createResult = (): string => `Result ${++results}:${' data'.repeat(Number(resultTokens))}`;

// The script sends no arguments, so both sides show each schema and accept anything.
const ANY = { '~standard': { version: 1, vendor: 'bench', validate: (value: unknown) => ({ value }) } } as const;
const ours = Object.fromEntries(
  Object.entries(createTools(catalog, createResult)).map(([name, one]) => [
    name,
    { ...one, input: { ...ANY }, jsonSchema: one.input as Record<string, never> },
  ]),
);

function haltwise(name: string, posesAs?: Arm['posesAs']): Arm {
  return {
    name,
    posesAs,
    isOurs: true,
    search: (query) => ({ tool: 'search_tools', args: { query } }),
    prepare(model) {
      const agent = createAgent({ model, tools: ours, guards: false, contextWindow: 200_000 });
      return () => agent.run(TASK);
    },
  };
}

function aiSdk(name: string, maxResults?: number): Arm {
  const tools: ToolSet = maxResults ? { find_tools: toolSearch({ maxResults }) } : {};
  for (const { name, description, schema } of catalog)
    tools[name] = tool({
      description,
      inputSchema: jsonSchema(schema),
      execute: createResult,
      deferLoading: !!maxResults,
    });
  return {
    name,
    search: maxResults ? (query) => ({ tool: 'find_tools', args: { query } }) : undefined,
    prepare: (model) => () => generateText({ model, tools, prompt: TASK, stopWhen: stepCountIs(20) }),
  };
}

const ARMS = [
  aiSdk('AI SDK, all tools'),
  aiSdk('AI SDK, toolSearch', 5),
  aiSdk('AI SDK, toolSearch of 10', 10),
  haltwise('Haltwise, any provider'),
  haltwise("Haltwise, Claude's loading", ['anthropic.messages', 'claude-sonnet-4-5']),
];

const isDeferred = (one: NonNullable<Sent['tools']>[number]): boolean =>
  one.type === 'function' && one.providerOptions?.anthropic?.deferLoading === true;

/** A prompt's pieces in the order of a cache. A deferred tool stands where a result refers to it. */
function listPieces({ prompt, tools = [] }: Sent): string[] {
  const write = (value: unknown): string =>
    JSON.stringify(value, (key, item) => (key === 'providerOptions' ? undefined : item));
  const parts = prompt.flatMap(({ content }): unknown[] => [content].flat());
  const listLoaded = (part: unknown): unknown[] =>
    tools.filter(
      (one) => isDeferred(one) && JSON.stringify(part).includes(`"tool-reference","toolName":"${one.name}"`),
    );
  return [
    write(tools.filter((one) => !isDeferred(one))),
    ...parts.flatMap((part) => [part, ...listLoaded(part)]).map(write),
  ];
}

/** How the latest search, or any before it, has shown a tool: with its definition, in a line, or not at all. */
function findShown(sent: Sent, name: string): 'whole' | 'line' | undefined {
  const text = JSON.stringify(sent.prompt);
  const shows = (opening: string): boolean =>
    text.includes(`"${name}${opening}`) || text.includes(`\\n${name}${opening}`);
  if (sent.tools?.some((one) => one.name === name) || shows('({')) return 'whole';
  return shows('(') ? 'line' : undefined;
}

/** A tool that was not shown whole costs one more search, by its name, except with `--ten-steps`. */
function* playTask({ search, isOurs }: Arm, task: Search[]): Script {
  for (const { query, used } of task) {
    let sent = search && (yield search(query));
    if (search && sent && !isMissFree && findShown(sent, used.name) !== 'whole') sent = yield search(used.name);
    const isOffered = !isOurs || sent?.tools?.some(({ name }) => name === used.name);
    for (const page of [1, 2])
      yield isOffered
        ? { tool: used.name, args: { page } }
        : { tool: 'call_tool', args: { name: used.name, arguments: { page } } };
  }
}

function scriptModel([provider, modelId]: Arm['posesAs'] & {}, reply: (sent: Sent) => Call | string): LanguageModelV4 {
  let ids = 0;
  const usage = {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  };
  const answer = (sent: Sent) => {
    const given = reply(sent);
    const part =
      typeof given === 'string'
        ? ({ type: 'text', text: given } as const)
        : ({
            type: 'tool-call',
            toolCallId: `call${++ids}`,
            toolName: given.tool,
            input: JSON.stringify(given.args),
          } as const);
    const finishReason = { unified: part.type === 'text' ? 'stop' : 'tool-calls', raw: undefined } as const;
    return { part, finishReason };
  };
  return {
    specificationVersion: 'v4',
    provider,
    modelId,
    supportedUrls: {},
    async doGenerate(sent) {
      const { part, finishReason } = answer(sent);
      return { content: [part as LanguageModelV4Content], finishReason, usage, warnings: [] };
    },
    async doStream(sent) {
      const { part, finishReason } = answer(sent);
      const first = part.type === 'text' ? { type: 'text-delta', id: 't', delta: part.text } : part;
      return { stream: ReadableStream.from([first, { type: 'finish', finishReason, usage }]) as never };
    },
  };
}

interface Exchange {
  sent: Sent;
  reply: Call | string;
}

/** Gives a function that runs one script, and returns all that the model was sent and replied. */
function connect(arm: Arm): (script: Script) => Promise<Exchange[]> {
  let current: { script: Script; exchanges: Exchange[] };
  const run = arm.prepare(
    scriptModel(arm.posesAs ?? ['script', 'script'], (sent) => {
      // A request without tools is Haltwise's reading of the answer. Its tokens count.
      const reply = sent.tools?.length
        ? (current.script.next(sent).value ?? 'Here is what I found.')
        : '{"ending":"done"}';
      current.exchanges.push({ sent: { prompt: sent.prompt, tools: sent.tools }, reply });
      return reply;
    }),
  );
  return async (script) => {
    current = { script, exchanges: [] };
    await run();
    return current.exchanges;
  };
}

const sizes = new Map<string, number>();
function sizeOf(text: string): number {
  if (!sizes.has(text)) sizes.set(text, countTokens(text, { disallowedSpecial: new Set() }));
  return sizes.get(text) as number;
}
const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);

/** Each task starts with an empty cache. What a request shares with the start of the one before is read from it. */
function bill(exchanges: Exchange[]): { first: number; tokens: number; cost: number; steps: number } {
  const total = { first: 0, tokens: 0, cost: 0, steps: 0 };
  let before: string[] = [];
  for (const { sent, reply } of exchanges) {
    const pieces = listPieces(sent);
    const differs = pieces.findIndex((piece, place) => piece !== before[place]);
    const [all, cached] = [sum(pieces.map(sizeOf)), sum(pieces.slice(0, Math.max(0, differs)).map(sizeOf))];
    total.first ||= all;
    total.tokens += all;
    total.cost += cached * PRICE.read + (all - cached) * PRICE.write + sizeOf(JSON.stringify(reply)) * PRICE.output;
    if (sent.tools?.length) total.steps++;
    before = pieces;
  }
  return total;
}

async function measureRecall(play: ReturnType<typeof connect>, { search }: Arm, searches: Search[]): Promise<string> {
  if (!search) return 'all';
  let shown = 0;
  for (const { query, used } of searches) {
    await play(
      (function* (): Script {
        if (findShown(yield search(query), used.name)) shown++;
      })(),
    );
  }
  return `${shown}/${searches.length}`;
}

const tasks = Array.from({ length: Math.floor(recorded.length / SEARCHES) }, (_, n) =>
  recorded.slice(n * SEARCHES, (n + 1) * SEARCHES),
);
const rows: Record<string, object> = {};
for (const arm of ARMS) {
  const play = connect(arm);
  const times: number[] = [];
  const bills: ReturnType<typeof bill>[] = [];
  for (const task of tasks) {
    const began = process.cpuUsage();
    const exchanges = await play(playTask(arm, task));
    const { user, system } = process.cpuUsage(began);
    times.push((user + system) / 1000);
    bills.push(bill(exchanges));
  }
  const mean = (field: keyof (typeof bills)[number]): number => sum(bills.map((one) => one[field])) / bills.length;
  rows[arm.name] = {
    'first request': Math.round(mean('first')),
    steps: mean('steps'),
    tokens: Math.round(mean('tokens')),
    cost: Math.round(mean('cost')),
    'first task, ms': Math.round(times[0] ?? 0),
    'median task, ms': Math.round(times.toSorted((a, b) => a - b)[times.length >> 1] ?? 0),
    'odd lines': await measureRecall(
      play,
      arm,
      recorded.filter((_, n) => n % 2 === 0),
    ),
    'even lines': await measureRecall(
      play,
      arm,
      recorded.filter((_, n) => n % 2 === 1),
    ),
    'our searches': await measureRecall(play, arm, written),
  };
}
console.log(`A scripted model, ${catalog.length} tools, ${tasks.length} tasks, results of ${resultTokens} tokens.`);
console.log(
  'Cost is in fresh input tokens, and time is CPU time. The last three columns count searches that showed the tool.',
);
console.log('The ranking was tuned on the odd lines of searches.jsonl and on our searches, which a model wrote.');
console.table(rows);
