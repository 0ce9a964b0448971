import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { MemorySaver } from '@langchain/langgraph';
import { guardMiddleware, whyStopped } from 'haltwise/langchain';
import { AIMessage, createAgent, tool, toolRetryMiddleware } from 'langchain';
import { expect, test } from 'vitest';
import { z } from 'zod';

/** `script(step, prompt)` gives an answer, or the arguments of calls to get_order. */
class Scripted extends BaseChatModel {
  prompts = [];
  constructor(script) {
    super({});
    this.script = script;
  }
  _llmType() {
    return 'scripted';
  }
  bindTools() {
    return this;
  }
  async _generate(messages) {
    this.prompts.push(messages.map(({ type, content }) => ({ type, content })));
    const step = messages.filter(({ type }) => type === 'ai').length + 1;
    const next = this.script(step, messages.map(({ text }) => text).join('\n'));
    const tool_calls = [next].flat().map((args, n) => ({ id: `c${step}_${n}`, name: 'get_order', args }));
    return {
      generations: [
        { text: '', message: new AIMessage(typeof next === 'string' ? next : { content: '', tool_calls }) },
      ],
    };
  }
}

function shop(script, { options, run = (id) => `Order ${id} is paid in full.`, more = [], ...rest } = {}) {
  const ran = [];
  const getOrder = tool(({ id }) => ran.push(id) && run(id), {
    name: 'get_order',
    schema: z.object({ id: z.string() }),
  });
  const model = new Scripted(script);
  const agent = createAgent({ model, tools: [getOrder], middleware: [guardMiddleware(options), ...more], ...rest });
  return { agent, model, ran };
}

const stuck = () => ({ id: 'A001' });
const ask = (content = 'Why?') => ({ messages: [{ role: 'user', content }] });

test('a repeat is warned, refused and stopped, and the model gets to answer', async () => {
  const levels = [];
  const { agent, model, ran } = shop((_, prompt) => (prompt.includes('Answer now') ? 'It is paid.' : stuck()), {
    options: { onFinding: ({ level }) => levels.push(level) },
  });
  const result = await agent.invoke(ask());
  expect(ran).toHaveLength(2);
  expect(levels).toEqual(['warn', 'refuse', 'stop']);
  expect(result.messages.at(-1).text).toBe('It is paid.');
  expect(whyStopped(result)).toMatchObject({ guard: 'repeat', level: 'stop' });
  expect(result.messages.filter(({ type }) => type === 'human')).toHaveLength(1);

  const { prompts } = model;
  expect(prompts[2].map(({ type }) => type)).toEqual(['human', 'ai', 'tool', 'ai', 'tool', 'human']);
  expect(prompts[2].at(-1).content).toContain('already have this result');
  for (let n = 1; n < prompts.length; n++) expect(prompts[n].slice(0, prompts[n - 1].length)).toEqual(prompts[n - 1]);
});

test("a model that never answers ends with an account, within LangChain's own recursion limit", async () => {
  const result = await shop((step) => ({ id: `A${step % 3}` })).agent.invoke(ask());
  expect(whyStopped(result).guard).toBe('cycle');
  expect(result.messages.at(-1).text).toContain('stopped before the task was complete (cycle)');
  expect(result.messages.at(-1).tool_calls).toEqual([]);
});

test('one agent serves many runs at once, each judged alone', async () => {
  const { agent, ran } = shop((step, prompt) => (prompt.includes('stuck') || step < 2 ? [stuck(), stuck()] : 'Paid.'));
  const results = await Promise.all(Array.from({ length: 10 }, (_, n) => agent.invoke(ask(n % 2 ? 'fine' : 'stuck'))));
  expect(results.map((result) => whyStopped(result)?.guard)).toEqual(
    results.map((_, n) => (n % 2 ? undefined : 'repeat')),
  );
  expect(ran).toHaveLength(20);
});

test('a run that another agent resumes from a checkpoint is still stopped, and the next turn starts afresh', async () => {
  const checkpointer = new MemorySaver();
  const config = { configurable: { thread_id: 't' } };
  const first = shop(stuck, { checkpointer });
  await expect(first.agent.invoke(ask(), { ...config, recursionLimit: 4 })).rejects.toThrow('Recursion limit');
  const second = shop((_, prompt) => (prompt.includes('Thanks') ? 'Welcome.' : stuck()), { checkpointer });
  await second.agent.invoke(null, config);
  expect(first.ran.length + second.ran.length).toBe(2);
  expect(whyStopped((await second.agent.getState(config)).values).guard).toBe('repeat');
  expect(whyStopped(await second.agent.invoke(ask('Thanks'), config))).toBeUndefined();
});

test("a tool's errors still reach the model, and the same one again is stopped", async () => {
  const run = () => Promise.reject(new Error('The database is down'));
  const result = await shop((step) => ({ id: `A${step}` }), { run }).agent.invoke(ask());
  expect(result.messages[2]).toMatchObject({ status: 'error', content: 'Error: The database is down' });
  expect(whyStopped(result).guard).toBe('no_gain');
});

test('the same bad arguments again and again are stopped', async () => {
  expect(whyStopped(await shop(() => ({ id: 1 })).agent.invoke(ask())).guard).toBe('repeat');
});

test("later middleware still sees a tool's error", async () => {
  let tries = 0;
  const run = () => (++tries < 2 ? Promise.reject(new Error('Busy')) : 'Paid.');
  const more = [toolRetryMiddleware({ initialDelayMs: 0 })];
  const result = await shop((step) => (step < 2 ? stuck() : 'Done.'), { run, more }).agent.invoke(ask());
  expect([result.messages[2].content, whyStopped(result)]).toEqual(['Paid.', undefined]);
});
