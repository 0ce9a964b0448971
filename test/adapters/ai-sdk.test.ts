import { generateText, isStepCount, simulateReadableStream, streamText, ToolLoopAgent, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { whyStopped, withGuards } from 'haltwise/ai-sdk';
import { expect, test } from 'vitest';
import { z } from 'zod';

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

/** `script(step, prompt)` gives an answer, or the inputs of calls to get_order. */
function scripted(script) {
  const reply = ({ prompt }) => {
    const step = prompt.filter(({ role }) => role === 'assistant').length + 1;
    const next = script(step, JSON.stringify(prompt));
    if (typeof next === 'string') return { content: [{ type: 'text', text: next }], finishReason: { unified: 'stop' } };
    const content = [next].flat().map((input, n) => ({
      type: 'tool-call',
      toolCallId: `c${n}`,
      toolName: 'get_order',
      input: JSON.stringify(input),
    }));
    return { content, finishReason: { unified: 'tool-calls' } };
  };
  return new MockLanguageModelV4({
    doGenerate: async (request) => ({ ...reply(request), usage, warnings: [] }),
    doStream: async (request) => {
      const { content, finishReason } = reply(request);
      return { stream: simulateReadableStream({ chunks: [...content, { type: 'finish', finishReason, usage }] }) };
    },
  });
}

function shop() {
  const ran = [];
  const execute = async ({ id }) => {
    ran.push(id);
    return { id, status: 'paid', amount: 120 };
  };
  return { ran, tools: { get_order: tool({ inputSchema: z.object({ id: z.string() }), execute }) } };
}

const stuck = () => ({ id: 'A001' });

test('a repeat is warned, refused and stopped, and the model gets to answer', async () => {
  const { tools, ran } = shop();
  const model = scripted((_, prompt) => (prompt.includes('Answer now') ? 'It is paid.' : stuck()));
  const levels = [];
  const onFinding = ({ level }) => levels.push(level);
  const result = await generateText(withGuards({ model, tools, prompt: 'Why?' }, { onFinding }));
  expect(ran).toHaveLength(2);
  expect(levels).toEqual(['warn', 'refuse', 'stop']);
  expect(result.text).toBe('It is paid.');
  expect(whyStopped(result)).toMatchObject({ guard: 'repeat', level: 'stop' });

  const prompts = model.doGenerateCalls.map(({ prompt }) => prompt);
  expect(prompts[2].map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant', 'tool', 'user']);
  expect(prompts[2].at(-1).content[0].text).toContain('already have this result');
  expect(JSON.stringify(prompts[3].at(-1))).toContain('The call was not run');
  for (let n = 1; n < prompts.length; n++) expect(prompts[n].slice(0, prompts[n - 1].length)).toEqual(prompts[n - 1]);
});

test('a stream is stopped too, even if the model never answers', async () => {
  const { tools, ran } = shop();
  const steps = await streamText(withGuards({ model: scripted(stuck), tools, prompt: 'Why?' })).steps;
  expect([steps.length, ran.length, whyStopped({ steps }).guard]).toEqual([5, 2, 'repeat']);
});

test('one agent serves many runs at once, each judged alone', async () => {
  const { tools, ran } = shop();
  const model = scripted((step, prompt) => (prompt.includes('stuck') || step < 2 ? stuck() : 'Paid.'));
  const agent = new ToolLoopAgent(withGuards({ model, tools }));
  const asks = [[{ role: 'user', content: 'stuck' }], [{ role: 'user', content: 'fine' }]];
  const results = await Promise.all(Array.from({ length: 20 }, (_, n) => agent.generate({ messages: asks[n % 2] })));
  expect(results.map((result) => whyStopped(result)?.guard)).toEqual(
    results.map((_, n) => (n % 2 ? undefined : 'repeat')),
  );
  expect(ran).toHaveLength(10 * 2 + 10);
});

test('a cycle in parallel calls is stopped as one', async () => {
  const model = scripted(() => [{ id: 'A' }, { id: 'B' }]);
  const { tools, ran } = shop();
  const result = await generateText(withGuards({ model, tools, prompt: 'Why?' }, { tools: { get_order: 'read' } }));
  expect([whyStopped(result).guard, ran.length]).toEqual(['cycle', 4]);
});

test('the same bad arguments again and again are stopped, though no tool runs', async () => {
  const result = await generateText(withGuards({ model: scripted(() => ({ id: 1 })), ...shop(), prompt: 'Why?' }));
  expect([whyStopped(result).guard, result.steps.length]).toEqual(['repeat', 5]);
});

test('your own stopWhen and prepareStep still apply, and a good run is left alone', async () => {
  const model = scripted((step) => ({ id: `A${step}` }));
  const { tools } = shop();
  const own = { stopWhen: isStepCount(25), prepareStep: () => ({ instructions: 'Be brief.' }) };
  const result = await generateText(withGuards({ model, tools, prompt: 'Why?', ...own }));
  expect([result.steps.length, whyStopped(result)]).toEqual([25, undefined]);
  expect(model.doGenerateCalls.at(-1).prompt[0].content).toBe('Be brief.');
  expect((await generateText(withGuards({ model, tools, prompt: 'Why?' }))).steps).toHaveLength(20);
});

test('a result that your prepareStep pruned may be fetched again', async () => {
  let step = 0;
  const model = scripted(() => (++step < 4 ? { id: step === 2 ? 'B' : 'A' } : 'Done.'));
  const prepareStep = ({ messages }) => ({ messages: [messages[0], ...messages.slice(1).slice(-2)] });
  const findings = [];
  const options = { tools: { get_order: 'read' }, onFinding: (finding) => findings.push(finding) };
  await generateText(withGuards({ model, tools: shop().tools, prompt: 'Why?', prepareStep }, options));
  expect([step, findings]).toEqual([4, []]);
});

test('a tool that streams its result still does', async () => {
  async function* execute() {
    yield 'looking';
    yield 'paid';
  }
  const tools = { get_order: tool({ inputSchema: z.object({ id: z.string() }), execute }) };
  const steps = await streamText(withGuards({ model: scripted(stuck), tools, prompt: 'Why?' })).steps;
  expect(steps[0].toolResults.map(({ output }) => output)).toEqual(['paid']);
  expect(whyStopped({ steps }).guard).toBe('repeat');
});

test('misuse gets a clear error', () => {
  expect(() => withGuards(new ToolLoopAgent({ model: scripted(stuck) }))).toThrow('withGuards takes settings');
  expect(() => whyStopped({ steps: Promise.resolve([]) })).toThrow('await result.steps');
});
