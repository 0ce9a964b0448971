// The work that every framework is given, and the contract that each file in frameworks/ keeps.
//
// `build({ reply, tools, steps?, folder?, reader? })` gives an agent; without `steps` it has the framework's own limits.
//   reply(prompt)  The model. Resolves with { text } or { tool, args }, and may add the prompt's `tokens`, or throw an Overflow.
//                  `prompt` is { task, messages, resultOf(message), tools? }, the messages being the framework's own.
//   tools          { name: { effect, approval?, run(args) } }. Each takes { id: string } and returns a string.
//   folder         Where to keep what a later process needs to resume.
//   reader         Haltwise's option of that name. The others have none.
// The agent has `run(task, goals?)`, and with a folder `runApproving(task)` and `recover()`. Each resolves with
// { text, ending? }, where `ending` is whatever the framework reports other than success.
import { setTimeout as sleep } from 'node:timers/promises';

export const INSTRUCTIONS = 'Use the tools, then answer.';
export const DESCRIPTION = 'Works on the record with this id.';
export const JSON_SCHEMA = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };

export class Overflow extends Error {
  name = 'Overflow';
  message = "This model's maximum context length was exceeded.";
}

const PAGE_CHARS = 2048;
const ANSWER = 'I have read every page.';

const bytes = Buffer.alloc(PAGE_CHARS);

/** 2 KB of text that starts with its id, `BOOK-PAGE`. Its words are 6 to 9 random letters, so all of them are new. */
export function pageText(id) {
  const [book, page] = id.split('-').map(Number);
  let state = Math.imul(book * 100_003 + page + 1, 0x9e3779b1) || 1;
  for (let at = bytes.write(id), left = 0; at < PAGE_CHARS; at++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    bytes[at] = left === 0 ? 32 : 97 + ((state >>> 2) % 26);
    left = left === 0 ? 6 + (state & 3) : left - 1;
  }
  return bytes.toString('latin1');
}

export const resultsIn = ({ messages, resultOf }) => messages.flatMap((message) => resultOf(message) ?? []);

/** The number of the page that the model was shown last, so that a lost result cannot go unnoticed. */
export function lastPage({ messages, resultOf }) {
  const last = messages.findLast((message) => resultOf(message) !== undefined);
  if (!last) return 0;
  const page = /^\d+-(\d+) /.exec(resultOf(last))?.[1];
  if (!page) throw new Error(`The model was shown this instead of a page: ${resultOf(last).slice(0, 200)}`);
  return Number(page);
}

/** Runs of `steps` replies each: a tool call in all but the last. `check` throws unless all of it was really done. */
export function reading({ runs, steps, latencyMs, effect }) {
  const counts = { replies: 0, calls: 0, wholeResults: 0 };
  let firstReplyAt;
  async function reply(prompt) {
    firstReplyAt ??= performance.now();
    counts.replies++;
    if (latencyMs) await sleep(latencyMs);
    const page = lastPage(prompt) + 1;
    if (page < steps) return { tool: 'page', args: { id: `${/\d+/.exec(prompt.task)[0]}-${page}` } };
    counts.wholeResults += resultsIn(prompt).filter((text) => text.length >= PAGE_CHARS).length;
    return { text: ANSWER };
  }
  function run({ id }) {
    counts.calls++;
    return pageText(id);
  }
  function check(results) {
    const wrong = results.find(({ text, ending }) => ending || text !== ANSWER);
    if (wrong) throw new Error(`A run did not finish: ${JSON.stringify(wrong)}`);
    const due = { replies: runs * steps, calls: runs * (steps - 1), wholeResults: runs * (steps - 1) };
    if (JSON.stringify(counts) !== JSON.stringify(due)) {
      throw new Error(`Counted ${JSON.stringify(counts)}, not ${JSON.stringify(due)}.`);
    }
  }
  const tasks = Array.from({ length: runs }, (_, book) => `Read book ${book}.`);
  // Twice the room needed, so that no framework nears its limit.
  const setup = { reply, tools: { page: { effect, run } }, steps: steps * 2 };
  return { setup, tasks, check, firstReplyAt: () => firstReplyAt };
}

let calls = 0;
export const callId = () => `call_${process.pid}_${++calls}`;

/** What a provider would report. Unless the model counted, it is near enough for whole pages, and costs nothing. */
export const tokensOf = (messages, counted) => ({ input: counted ?? 50 + messages.length * 270, output: 20 });

export const withGoals = (task, goals) => (goals ? `${task}\n${goals.join('\n')}` : task);
