// Replays the longest recorded runs through a small window, and counts what is sent against keeping everything.
// Usage: npx tsx bench/context/index.ts FOLDER [WINDOW] [RUNS]
import { countTokens } from 'gpt-tokenizer';
import { createAgent, type Message, type Model, ModelError, type Tool } from 'haltwise';
import { isObject } from '../../src/core/base/json.js';
import { messageText } from '../../src/core/log/transcript.js';
import { loadRuns, type Run } from '../guards/runs.js';

/** What a cached input token costs, against a fresh one. */
const CACHED = 0.1;

const [folder, window = '32000', count = '20'] = process.argv.slice(2);
if (!folder) {
  console.error('Give the folder of recorded runs: npx tsx bench/context/index.ts FOLDER [WINDOW] [RUNS]');
  process.exit(2);
}

interface Tally {
  sent: number;
  /** In fresh tokens: the part of each prompt that the one before began with costs `CACHED`. */
  billed: number;
  largest: number;
  overflows: number;
  taskLost: number;
  compactions: number;
  summaries: number;
  /** Runs that made every recorded call and ended `done`. */
  finished: number;
  /** Each run's reason and doubts. Compaction must not change them. */
  endings: string[];
}

const tokens = (text: string): number => countTokens(text, { disallowedSpecial: new Set() });
const sizes = new WeakMap<Message, number>();
function sizeOf(message: Message): number {
  if (!sizes.has(message)) sizes.set(message, tokens(messageText(message)) + 4);
  return sizes.get(message) as number;
}

/** A stand-in provider that replays the run's replies, counts with a real tokenizer and refuses what does not fit. */
function replaying(run: Run, contextWindow: number | undefined, tally: Tally): Model {
  let before: readonly Message[] = [];
  return {
    name: 'replay',
    contextWindow,
    async generate({ instructions, tools, messages, step, purpose }) {
      // A reading is outside the conversation, and the same with any window, so it is not counted.
      if (purpose === 'read') return { text: 'done' };
      const preamble = tokens(instructions + JSON.stringify(tools));
      const size = messages.reduce((sum, message) => sum + sizeOf(message), preamble);
      tally.sent += size;
      tally.largest = Math.max(tally.largest, size);
      if (contextWindow && size > contextWindow) {
        tally.overflows += 1;
        throw new ModelError('overflow', 'The prompt is too long.', { contextWindow });
      }
      if (purpose === 'summary') {
        tally.summaries += 1;
        tally.billed += size;
        // As long a summary as the runtime will take.
        return { text: messageText(messages[0] as Message).slice(0, 6000) };
      }
      if (messageText(messages[0] as Message) !== run.request) tally.taskLost += 1;
      const shared = messages.findIndex((message, place) => message !== before[place]);
      const cached =
        before.length > 0 ? messages.slice(0, shared).reduce((sum, message) => sum + sizeOf(message), preamble) : 0;
      tally.billed += size - cached * (1 - CACHED);
      before = messages;

      const { call } = run.turns[step - 1] ?? {};
      const usage = { inputTokens: size, outputTokens: 0 };
      if (!call) return { text: 'The recording ends here.', usage };
      return {
        text: call.thought,
        calls: [{ tool: 'act', args: isObject(call.args) ? call.args : { input: call.args } }],
        usage,
      };
    },
  };
}

async function replayAll(runs: Run[], contextWindow: number | undefined): Promise<Tally> {
  const tally: Tally = {
    sent: 0,
    billed: 0,
    largest: 0,
    overflows: 0,
    taskLost: 0,
    compactions: 0,
    summaries: 0,
    finished: 0,
    endings: [],
  };
  for (const run of runs) {
    let made = 0;
    const act: Tool = { description: 'Act.', input: {}, effect: 'read', run: () => run.turns[made++]?.result?.text };
    const agent = createAgent({
      model: replaying(run, contextWindow, tally),
      instructions: run.instructions,
      tools: { act },
      guards: false,
      limits: { steps: 10_000, toolCalls: 10_000 },
    });
    const { status, reason, doubts } = await agent.run(run.request, {
      onEvent({ type }) {
        if (type === 'compacted') tally.compactions += 1;
      },
    });
    if (status === 'done' && made === run.turns.length) tally.finished += 1;
    tally.endings.push([reason.code, ...doubts.map(({ code }) => code)].join(' '));
  }
  return tally;
}

const lengthOf = ({ turns }: Run): number =>
  turns.reduce((sum, { call, result }) => sum + JSON.stringify(call).length + (result?.text.length ?? 0), 0);
const all = loadRuns(folder).filter(({ request }) => request);
const longestBy = (measure: (run: Run) => number): Run[] =>
  all
    .map((run) => ({ run, length: measure(run) }))
    .sort((a, b) => b.length - a.length)
    .slice(0, Number(count))
    .map(({ run }) => run);
const runs = [...new Set([...longestBy(lengthOf), ...longestBy(({ turns }) => turns.length)])];
const calls = runs.map(({ turns }) => turns.length);
console.log(
  `${runs.length} runs (the ${count} longest by text and by calls) of ${Math.min(...calls)} to ${Math.max(...calls)} calls`,
);
console.log(`from ${[...new Set(runs.map(({ source }) => source))].join(', ')}`);

const [everything, compacted] = [await replayAll(runs, undefined), await replayAll(runs, Number(window))];
const row = ({ endings: _endings, ...tally }: Tally): object => ({
  ...tally,
  sent: `${(tally.sent / 1e6).toFixed(1)} M (${Math.round((100 * tally.sent) / everything.sent)}%)`,
  billed: `${(tally.billed / 1e6).toFixed(1)} M (${Math.round((100 * tally.billed) / everything.billed)}%)`,
});
console.table({ 'keep everything': row(everything), [`window of ${window}`]: row(compacted) });
const changed = compacted.endings.filter((ending, place) => ending !== everything.endings[place]).length;
console.log(`Compaction changed the ending of ${changed} runs.`);
if (compacted.overflows > 0 || compacted.taskLost > 0 || compacted.finished < runs.length || changed > 0)
  process.exitCode = 1;
