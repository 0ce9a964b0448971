// The agent of every feature. Its scripted model takes a task such as "steps 8", and answers with what it was shown.
// As the command's agent file, it reads its seed and its number of further tools from the environment.
import { setImmediate as nextTick } from 'node:timers/promises';
import { createAgent, tool } from 'haltwise';
import { z } from 'zod';
import { makeOperations, makeProse, makeRecord } from './inputs.js';

const ROOMY = { steps: 100_000, toolCalls: 100_000, time: '1h' };

const call = (name, args) => ({ tool: name, args: JSON.stringify(args) });

/** Each gives the next reply from the task's number, the results that have succeeded and the request. */
const SCRIPTS = {
  steps: (count, results) => results.length < count && { calls: [call('tag', { id: results.length })] },
  batch: (count, results) =>
    results.length === 0 && { calls: Array.from({ length: count }, (_, id) => call('look_up', { id })) },
  delegate: (count, results) =>
    results.length < count && { calls: [call('helper', { task: `steps 2 from ${results.length * 2}` })] },
  /** Calls one of many tools, and searches for it first if it is not offered. */
  use(number, results, { tools }, seed) {
    const { name, description } = makeOperations(seed, number + 1)[number];
    if (results.at(-1)?.tool === name) return { text: `Used ${name} after ${results.length - 1} searches.` };
    if (tools.some((offered) => offered.name === name)) return { calls: [call(name, { id: 1 })] };
    if (results.length === 0) return { calls: [call('search_tools', { query: description.slice(0, 50) })] };
    if (!results[0].content.includes(name)) return { text: 'The search did not find it.' };
    return { calls: [call('call_tool', { name, arguments: { id: 1 } })] };
  },
  files(_count, _results, { messages }) {
    const files = messages[0].content.filter(({ type }) => type === 'file');
    const text = JSON.stringify(messages[0].content);
    return { text: `Saw ${files.length || text.split('notes-').length - 1} files in ${text.length} characters.` };
  },
};

/** Tokens of four characters, each in a tick of its own, as they come from a socket. */
async function writeOut(text, onDelta) {
  for (let at = 0; at < text.length; at += 4) {
    onDelta('text', text.slice(at, at + 4));
    await nextTick();
  }
  return { text };
}

function makeModel(seed) {
  async function generate(request) {
    // A real reply comes from a socket, so other work gets a turn first.
    await nextTick();
    if (request.purpose === 'read') return { text: 'done' };
    const { messages } = request;
    const from = messages.findLastIndex(({ role, notice }) => role === 'user' && !notice);
    const [, script, number, first = 0] = /(\w+) (\d+)(?: from (\d+))?/.exec(messages[from].content[0].text);
    if (script === 'write') return await writeOut(makeProse(seed, Number(number)), request.onDelta);
    const results = messages.slice(from).filter(({ role, ok }) => role === 'tool' && ok);
    if (first && results.length < number) return { calls: [call('tag', { id: Number(first) + results.length })] };
    return SCRIPTS[script](Number(number), results, request, seed) || { text: `Saw ${results.length} results.` };
  }
  return { name: 'scripted', contextWindow: 1e8, generate };
}

export function makeTools(seed, count) {
  const entries = makeOperations(seed, count).map(({ name, description, fields }) => {
    const input = { type: 'object', properties: { id: { type: 'integer' }, ...fields } };
    return [name, tool({ description, input, effect: 'read', run: ({ id }) => makeRecord(seed, id) })];
  });
  return Object.fromEntries(entries);
}

export function makeAgent(seed, { tools: more, store } = {}) {
  const record = { input: z.object({ id: z.number() }), run: ({ id }) => makeRecord(seed, id) };
  const tools = {
    look_up: tool({ ...record, description: 'Look up an order.', effect: 'read' }),
    tag: tool({ ...record, description: 'Tag an order.', effect: 'write', approval: false }),
  };
  const model = makeModel(seed);
  const helper = createAgent({ name: 'helper', model, tools }).asTool({ description: 'Tags orders.' });
  return createAgent({ name: 'desk', model, tools: { ...tools, helper, ...more }, limits: ROOMY, store });
}

const { BENCH_SEED = 0, BENCH_TOOLS = 0 } = process.env;

export default makeAgent(Number(BENCH_SEED), { tools: makeTools(Number(BENCH_SEED), Number(BENCH_TOOLS)) });
