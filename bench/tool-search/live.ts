// A live model with a whole catalog, on tasks whose results are made up. With all tools offered, no prompt would fit.
// Usage: npx tsx bench/tool-search/live.ts FOLDER --base-url URL [--model NAME] [--window TOKENS] [--task NAME] [--no-search]
import { parseArgs } from 'node:util';
import { createAgent } from 'haltwise';
import { oneLine } from '../../src/core/base/text.js';
import { createTools, loadCatalog } from './catalog.js';

interface Task {
  name: string;
  request: string;
  /** A call gets the result if its tool's name and its arguments match. Any other call fails. */
  results: { tool: RegExp; args: RegExp; result: string }[];
  /** It holds what only those results can tell. */
  answer: RegExp;
}

const TASKS: Task[] = [
  {
    name: 'whois',
    request: 'Look up the whois record of the domain haltwise.example. Who is its registrar?',
    results: [{ tool: /whois_domain/, args: /haltwise\.example/, result: 'Registrar: Quillfeather Names Ltd' }],
    answer: /Quillfeather/,
  },
  {
    name: 'stock',
    request: 'What is the current stock price of NVDA?',
    results: [{ tool: /stock_price|ticker_(?:info|data)|price_history/, args: /NVDA/i, result: 'NVDA: 731.42 USD' }],
    answer: /731\.42/,
  },
  {
    name: 'chinese',
    request: '知乎热榜现在的第一名是什么？',
    results: [{ tool: /zhihu/, args: /^/, result: '1. 为什么海獭睡觉时要手拉手？' }],
    answer: /海獭|otter/i,
  },
  {
    name: 'two-tools',
    request: 'List the Docker containers, then get the logs of the one that has exited. Which error do they show?',
    results: [
      { tool: /list-containers/, args: /^/, result: 'web-1: running\nledger-7: exited' },
      { tool: /get-logs/, args: /ledger-7/, result: 'Stopped with error E4417: the disk is full.' },
    ],
    answer: /E4417|disk is full/,
  },
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'base-url': { type: 'string' },
    model: { type: 'string', default: 'live' },
    window: { type: 'string', default: '8192' },
    task: { type: 'string' },
    'no-search': { type: 'boolean' },
  },
});
const tasks = TASKS.filter(({ name }) => name === (values.task ?? name));
const [folder] = positionals;
if (!folder || !values['base-url'] || tasks.length === 0) {
  console.error(
    `Give the catalog's folder and --base-url. --task is one of ${TASKS.map(({ name }) => name).join(', ')}.`,
  );
  process.exit(2);
}

const catalog = loadCatalog(folder);
let solved = 0;
for (const task of tasks) {
  let largest = 0;
  const agent = createAgent({
    model: { name: values.model, baseUrl: values['base-url'] },
    contextWindow: Number(values.window),
    settings: { temperature: 0, maxOutputTokens: 200 },
    limits: { steps: 7, time: '20m' },
    // The answer is graded here, and a reading would push the conversation out of a small server's cache.
    reader: false,
    toolSearch: values['no-search'] ? false : undefined,
    tools: createTools(catalog, ({ name }, args) => {
      const known = task.results.find((one) => one.tool.test(name) && one.args.test(JSON.stringify(args)));
      return known?.result ?? { ok: false, error: 'Nothing was found.' };
    }),
    onEvent(event) {
      if (event.type === 'call_finished') console.log(`    ${event.code ?? 'ok'}: ${oneLine(event.content, 140)}`);
      if (event.type !== 'model_replied') return;
      largest = Math.max(largest, event.usage.inputTokens);
      for (const { tool, args, via } of event.calls)
        console.log(`  ${via ? `${via} > ` : ''}${tool} ${JSON.stringify(args)}`);
    },
  });
  console.log(`${task.name}: ${task.request}`);
  const { status, reason, text, usage } = await agent.run(task.request);
  const isSolved = status === 'done' && task.answer.test(text);
  if (isSolved) solved++;
  console.log(`  ${oneLine(text || reason.message, 300)}`);
  console.log(
    `  ${isSolved ? 'solved' : 'NOT solved'} (${status}, ${reason.code}): ${usage.steps} steps, largest prompt ${largest} tokens, ${Math.round(usage.ms / 1000)} s\n`,
  );
}
console.log(
  `${solved} of ${tasks.length} solved, with ${catalog.length} tools and a window of ${values.window} tokens.`,
);
