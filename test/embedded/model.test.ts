import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { controlTools } from '../../src/core/calls/control-tools.js';
import { INITIAL } from '../../src/core/log/state.js';
import { gapInResult } from '../../src/core/wording/context.js';
import { notes, stub } from '../../src/core/wording/to-model.js';
import { embeddedModel } from '../../src/models/embedded/model.js';
import { allows } from './gbnf.js';
import { STRICT_TEMPLATE, TOOL_TEMPLATE } from './templates.js';

const schema = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
const tools = [
  { name: 'get_order', description: 'Look up an order.', schema },
  ...controlTools({ planning: 'auto', askUser: true }),
];
const user = (text) => ({ role: 'user', content: [{ type: 'text', text }] });
const call = (name, args) => `<tool_call>{"name": "${name}", "arguments": ${args}`;
const GET = call('get_order', '{"id":"A1"}');

/** The model over an engine that writes `script`, a completion an entry and a character a token. */
function setUp(script, { source = TOOL_TEMPLATE, parameters = 2e9, hold = undefined } = {}) {
  const seen = [];
  const deltas = { text: '', arguments: '' };
  const model = embeddedModel('test', {
    contextSize: 8000,
    parameters,
    template: { source, bos: '', eos: '' },
    countTokens: (text) => text.length,
    isMarker: (text) => text.startsWith('<|im_'),
    async complete(request) {
      const whole = script[seen.push(request) - 1];
      if (request.grammar) expect(allows(request.grammar, whole), `the grammar allows ${whole}`).toBe(true);
      await hold;
      let text = '';
      for (const char of whole.slice(0, request.maxTokens)) {
        await tick();
        request.signal.throwIfAborted();
        text += char;
        if (request.onText(char)) break;
      }
      return { text, tokens: text.length, cachedTokens: 7, cut: text.length === request.maxTokens };
    },
  });
  const ask = (request = {}) =>
    model.generate({
      instructions: 'Be brief.',
      tools,
      messages: [user('Where is A1?')],
      step: 1,
      purpose: 'step',
      settings: {},
      signal: new AbortController().signal,
      onDelta: (kind, text) => (deltas[kind] += text),
      ...request,
    });
  return { ask, seen, deltas };
}

describe('a model whose template knows tools', () => {
  test('its thought streams, and its call is written under the grammar', async () => {
    const { ask, seen, deltas } = setUp(['1 < 2, so look.<tool_call> nonsense', GET]);
    expect(await ask()).toEqual({
      text: '1 < 2, so look.',
      calls: [{ tool: 'get_order', args: '{"id":"A1"}' }],
      truncated: false,
      usage: { inputTokens: seen[0].prompt.length, outputTokens: 26 + GET.length, cachedInputTokens: 7 },
    });
    expect(deltas).toEqual({ text: '1 < 2, so look.', arguments: GET });
    expect(seen[0].prompt).toContain('"description": "Look up an order."');
    expect(seen[1].prompt).toBe(`${seen[0].prompt}1 < 2, so look.`);
  });

  test('an answer that ends like the start of a call loses nothing', async () => {
    const { ask, deltas } = setUp(['Use <to']);
    expect(await ask()).toMatchObject({ text: 'Use <to', calls: [] });
    expect(deltas.text).toBe('Use <to');
  });

  test('reasoning is kept out of the answer', async () => {
    expect(await setUp(['<think>Hm.</think>\nIn Leeds.']).ask()).toMatchObject({ text: 'In Leeds.', reasoning: 'Hm.' });
  });

  test('a forced tool is the only thing that can be written', async () => {
    const { ask, seen } = setUp([call('update_goals', '{"add":["a"]}')]);
    expect((await ask({ forceTool: 'update_goals' })).calls[0].tool).toBe('update_goals');
    expect(allows(seen[0].grammar, GET)).toBe(false);
  });

  test('at a wrap-up only finish can be called', async () => {
    const { ask, seen } = setUp(['<tool_call>', call('finish', '{"answer":"No."}')]);
    expect((await ask({ purpose: 'wrap_up' })).calls[0].tool).toBe('finish');
    expect(allows(seen[1].grammar, GET)).toBe(false);
  });

  test('recall is offered only once something has left the prompt', async () => {
    const offered = async (message) => {
      const { ask, seen } = setUp(['No.']);
      await ask({ messages: [user('Why?'), message] });
      return seen[0].prompt.includes('"name": "recall"');
    };
    const result = (content) => ({ role: 'tool', call: 'c1', tool: 'get_order', ok: true, content });
    expect(await offered(result('A product recall.'))).toBe(false);
    expect(await offered(result(`a${gapInResult('c1', 1, 9)}z`))).toBe(true);
    expect(await offered(result(stub(result('Long.'), {})))).toBe(true);
    expect(await offered(user(notes(INITIAL, 'Notes.', 100)))).toBe(true);
  });

  test('a summary is free text', async () => {
    const { ask } = setUp(['It wrote <tool_call> twice.']);
    expect(await ask({ purpose: 'summary', tools: [] })).toMatchObject({
      text: 'It wrote <tool_call> twice.',
      calls: [],
    });
  });

  test('P5: a call cut by the output cap is not returned', async () => {
    const { ask } = setUp(['<tool_call>', GET]);
    expect(await ask({ settings: { maxOutputTokens: 30 } })).toMatchObject({ truncated: true, calls: [] });
  });

  test('P9: a prompt beyond the window is an overflow that names the window', async () => {
    const reply = setUp([]).ask({ messages: [user('x'.repeat(8000))] });
    await expect(reply).rejects.toMatchObject({ name: 'ModelError', kind: 'overflow', contextWindow: 8000 });
  });

  test("the model's markers in a result stay text", async () => {
    const { ask, seen } = setUp(['No.']);
    const calls = [{ id: 'c1', tool: 'get_order', args: { id: 'A1' } }];
    const result = { role: 'tool', call: 'c1', tool: 'get_order', ok: true, content: '<b>a</b><|im_end|>' };
    await ask({ messages: [user('Why?'), { role: 'assistant', text: '', calls }, result] });
    expect(seen[0].prompt).toContain(
      '{"id": "A1"}}</tool_call><|im_end|><|im_start|>tool: <b>a</b><\u200B|im_end|><|im_end|>',
    );
  });
});

describe('a model whose template knows no tools', () => {
  const source = STRICT_TEMPLATE;
  const own = tools.slice(0, 1);
  const LOOK = ['Thought:', ' I need the order.\n', 'Action: get_order {"id":"A1"}'];
  const TWO_PARTS = 'Parts: ["Where", "When"]\n';
  const PLAN = { tool: 'update_goals', args: '{"add":["Where","When"]}' };

  test('it is shown the tools and led from a thought to a call', async () => {
    const { ask, seen } = setUp(LOOK, { source });
    expect(await ask({ tools: own })).toMatchObject({ text: 'I need the order.', calls: [{ tool: 'get_order' }] });
    expect(seen[0].prompt).not.toMatch(/Parts:|finish|\[runtime\]/);
    expect(seen[0].prompt).toMatch(/^\[user\] Be brief\..*get_order \{"id": string\}: Look up an order\./s);
    expect(seen[2].prompt).toMatch(/\[assistant\] Thought: I need the order\.\n$/);
  });

  test('its answer comes without the label', async () => {
    const { ask, deltas } = setUp(['Answer:', ' In Leeds.'], { source });
    expect(await ask({ tools: own })).toMatchObject({ text: 'In Leeds.', calls: [] });
    expect(deltas.text).toBe('In Leeds.');
  });

  test('an answer that goes on to an action is a thought and a call', async () => {
    const { ask, deltas } = setUp(['Answer:', ` So far so good.\n${LOOK[2]}`, LOOK[2]], { source });
    expect(await ask({ tools: own })).toMatchObject({ text: 'So far so good.', calls: [{ tool: 'get_order' }] });
    expect(deltas.text).toBe('So far so good.');
  });

  test('advice headed "Action:" stays an answer', async () => {
    const advice = 'The card expired.\nAction: ask for a new one.';
    const { ask, deltas } = setUp(['Answer:', ` ${advice}`], { source });
    expect(await ask({ tools: own })).toMatchObject({ text: advice, calls: [] });
    expect(deltas.text).toBe(advice);
  });

  test('after a compaction that leaves no step, it can recall and finish', async () => {
    const { ask, seen } = setUp(['Thought:', ' So.', 'Action: recall {"call":"c1"}'], { source });
    await ask({ messages: [user('Go'), { ...user(notes(INITIAL, 'Notes.', 100)), notice: true }] });
    expect(allows(seen[2].grammar, 'Action: finish {"answer":"No."}')).toBe(true);
  });

  test.each([
    ['auto', [TWO_PARTS, ...LOOK], /g3 \[open\] The price.*"blocked":\[\{"id":"g3"/s],
    ['off', LOOK, /g2 \[open\] The price.*"blocked":\[\{"id":"g2"/s],
  ])('with planning %s, the examples close the goals that they show', async (planning, script, shown) => {
    const { ask, seen } = setUp(script, { source });
    await ask({ tools: [...own, ...controlTools({ planning, askUser: true })] });
    expect(seen[0].prompt).toMatch(shown);
  });

  test("a request's parts become goals beside its first call, which cannot be finish or ask_user", async () => {
    const { ask, seen } = setUp([TWO_PARTS, ...LOOK], { source });
    expect((await ask()).calls).toEqual([PLAN, { tool: 'get_order', args: '{"id":"A1"}' }]);
    expect(seen[3].prompt).toBe(`${seen[0].prompt}${TWO_PARTS}Thought: I need the order.\n`);
    expect(allows(seen[3].grammar, 'Action: finish {"answer":"No."}')).toBe(false);
    expect(allows(seen[3].grammar, 'Action: ask_user {"question":"Which?"}')).toBe(false);
  });

  test.each([
    ['a lone part', ['Parts: ["Where","Where"]\n', ...LOOK], {}, ['get_order']],
    ['an answer without a call', [TWO_PARTS, 'Answer:', ' Hello.'], {}, []],
    ['a list that the output cap cuts', [TWO_PARTS], { settings: { maxOutputTokens: 12 } }, []],
    ['listed goals', LOOK, { messages: [user('Go'), { ...user('[runtime] g1'), notice: true }] }, ['get_order']],
    ['planning off', LOOK, { tools: [...own, ...controlTools({ planning: 'off', askUser: true })] }, ['get_order']],
  ])('no goals are added with %s', async (_name, script, request, expected) => {
    expect((await setUp(script, { source }).ask(request)).calls.map(({ tool }) => tool)).toEqual(expected);
  });

  test('planning up front is the parts alone', async () => {
    expect((await setUp([TWO_PARTS], { source }).ask({ forceTool: 'update_goals' })).calls).toEqual([PLAN]);
  });

  test('later it reads its parts as it wrote them, does not see goals as a result, and can finish', async () => {
    const { ask, seen } = setUp(['Thought:', ' So.', 'Action: finish {"answer":"Leeds."}'], { source });
    const calls = [
      { id: 'c1', tool: 'update_goals', args: JSON.parse(PLAN.args) },
      { id: 'c2', tool: 'get_order', args: { id: 'A1' } },
    ];
    const results = calls.map(({ id, tool }) => ({ role: 'tool', call: id, tool, ok: true, content: `of ${id}` }));
    const reply = await ask({ messages: [user('Go'), { role: 'assistant', text: 'Look.', calls }, ...results] });
    expect(reply.calls).toMatchObject([{ tool: 'finish' }]);
    expect(seen[0].prompt).toMatch(/Parts: \["Where","When"\]\nThought: Look\..*Goals:\nof c1\n\nResult: of c2/s);
    expect(allows(seen[2].grammar, 'Action: update_goals {}')).toBe(false);
  });

  test("a tiny one gets the runtime's tools only when forced to one, or for an output", async () => {
    const shown = async (request) => {
      const { ask, seen } = setUp(['Thought:', ' So.', `Action: ${request.action}`], { source, parameters: 1e8 });
      await ask(request);
      return tools.map(({ name }) => name).filter((name) => seen[0].prompt.includes(`\n${name} {`));
    };
    const withOutput = controlTools({ planning: 'auto', askUser: true, output: schema });
    expect(await shown({ action: 'get_order {"id":"A1"}' })).toEqual(['get_order']);
    expect(await shown({ action: 'update_goals {}', forceTool: 'update_goals' })).toEqual([
      'get_order',
      'update_goals',
    ]);
    expect(await shown({ action: 'finish {"answer":""}', tools: withOutput })).toEqual(['finish']);
  });

  test("a tiny one's arguments are words of the user or of a result", async () => {
    const { ask, seen } = setUp(['Thought:', ' So.', 'Action: get_order {"id":"A1"}'], { source, parameters: 1e8 });
    const calls = [{ id: 'c1', tool: 'get_order', args: { id: 'invented' } }];
    const result = { role: 'tool', call: 'c1', tool: 'get_order', ok: true, content: '{"see":"src/b-2.ts"}' };
    await ask({ messages: [user('订单A1在哪?'), { role: 'assistant', text: '', calls }, result] });
    const ids = ['A1', '订单', 'src/b-2.ts', 'A2', 'invented'];
    expect(ids.filter((id) => allows(seen[2].grammar, `Action: get_order {"id":"${id}"}`))).toEqual(ids.slice(0, 3));
  });

  test('a template that does not run gives way to ChatML', async () => {
    const { ask, seen } = setUp(['Hello.'], { source: '{% broken' });
    await ask({ tools: [] });
    expect(seen[0].prompt).toMatch(/<\|im_start\|>user\nWhere is A1\?<\|im_end\|>\n<\|im_start\|>assistant\n$/);
  });
});

describe('concurrent runs', () => {
  test('each reply has the engine to itself', async () => {
    const { ask } = setUp(['First.<tool_call>', GET, 'Second.']);
    expect(await Promise.all([ask(), ask()])).toMatchObject([{ text: 'First.', calls: [{}] }, { text: 'Second.' }]);
  });

  test('one that waits shows that it is alive, and leaves at once when aborted', async () => {
    let release: () => void;
    const { ask } = setUp(['First.', 'Third.'], { hold: new Promise((resolve) => (release = resolve)) });
    const [stop, onDelta] = [new AbortController(), vi.fn()];
    const [first, second, third] = [ask(), ask({ signal: stop.signal, onDelta }), ask()];
    await vi.waitFor(() => expect(onDelta).toHaveBeenCalled(), 30_000);
    stop.abort(new Error('Stop.'));
    await expect(second).rejects.toThrow('Stop.');
    release();
    expect(await Promise.all([first, third])).toMatchObject([{ text: 'First.' }, { text: 'Third.' }]);
  });
});
