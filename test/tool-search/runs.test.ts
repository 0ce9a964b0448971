import { createAgent } from 'haltwise';
import { expect, test } from 'vitest';
import { fold } from '../../src/core/log/apply.js';
import { buildPrompt } from '../../src/core/log/state.js';
import { connect, everything } from '../support/mcp/servers.js';
import { calling, promptText, prose, reads, setUp, spy, told, transcript } from '../support/runs.js';
import { filler, offered, search, shop, through } from './support.js';

const SEARCHING = ['search_tools', 'call_tool'];

test.each([
  ['a few small tools', { tools: filler(30) }, false],
  ['a few large ones', { tools: filler(3, 1500) }, false],
  ['large definitions', { tools: filler(40, 100) }, true],
  ['more than a provider takes', { tools: filler(129, 1) }, true],
  ['a third of a small window', { tools: filler(20, 80), contextWindow: 8000 }, true],
  ['the same in a large window', { tools: filler(20, 80), contextWindow: 80_000 }, false],
  ['toolSearch: true', { tools: filler(2), toolSearch: true }, true],
  ['toolSearch: false', { tools: filler(200), toolSearch: false }, false],
  ['toolSearch: true without tools', { tools: {}, toolSearch: true }, false],
])('whether search is on for %s', async (_name, options, isOn) => {
  const { agent, model } = setUp(['Hello.'], options);
  await agent.run('Hi.');
  expect(offered(model.requests[0])).toEqual(isOn ? SEARCHING : Object.keys(options.tools));
});

test('a pinned tool is always offered, and no search shows it', async () => {
  const tools = shop();
  tools.get_order = { ...tools.get_order, pinned: true };
  const { agent, model } = setUp([search('order'), 'Done.'], { tools });
  await agent.run('Go.');
  expect(offered(model.requests[0])).toEqual(['get_order', ...SEARCHING]);
  expect(told(model, 2)).toMatch(/^refund_order/);
  expect(told(model, 2)).not.toContain('get_order');
});

test('each prompt extends the one before, and the log rebuilds it', async () => {
  const script = [search('look up order'), through('get_order', { id: 'A1' }), search('weather'), 'Shipped.'];
  const { agent, model, events } = setUp(script, { tools: shop() });
  const outcome = await agent.run('Where is A1?');
  expect(outcome).toMatchObject({ status: 'done', usage: { toolCalls: 1 } });
  const log = JSON.parse(JSON.stringify(await events(outcome)));
  const replies = log.filter(({ type }) => type === 'model_replied');
  for (const [step, { instructions, tools, messages }] of model.requests.entries()) {
    expect(tools).toEqual(model.requests[0].tools);
    expect(model.requests.at(-1).messages.slice(0, messages.length)).toEqual(messages);
    expect(buildPrompt(fold(log.slice(0, replies[step].seq - 1)))).toEqual({ instructions, tools, messages });
  }
  expect(replies[1].calls).toMatchObject([{ tool: 'get_order', args: { id: 'A1' } }]);
  expect(model.requests[2].messages[3].calls).toEqual([{ id: 'c2', ...script[1].calls[0] }]);
  expect(JSON.stringify(log)).not.toContain(prose(7));
});

test.each([
  ['by its own name', calling('get_order', { id: 'A1' })],
  ['with its arguments as text', through('get_order', '{"id":"A1"}')],
  ['with its arguments beside the name', calling('call_tool', { name: 'get_order', id: 'A1' })],
  [
    'with the marks of a chat format',
    calling('functions.call_tool', '{"name":"functions.get_order","arguments":{"id":"A1"}}'),
  ],
  ['in the text of the reply', '<tool_call>{"name":"get_order","arguments":{"id":"A1"}}</tool_call>'],
])('a found tool can be called %s', async (_name, reply) => {
  const tools = shop();
  await setUp([search('order'), reply, 'Shipped.'], { tools }).agent.run('Where is A1?');
  expect(tools.get_order.seen).toMatchObject([{ args: { id: 'A1' } }]);
});

test.each([
  ['list_containers', 'a found read', {}, 'list-containers: ok'],
  ['listContainers', 'a found read', {}, 'list-containers: ok'],
  ['list_container', 'a found read', {}],
  ['list_containers', 'a read that was not shown', { query: 'zebra' }],
  ['list_containers', 'a write', { effect: 'write' }],
  ['list_containers', 'an idempotent change', { effect: 'idempotent' }],
  ['list_containers', 'a tool that only sometimes reads', { effect: () => 'read' }],
  ['list_containers', 'one of two that are as close', { more: { listContainers: spy('write', () => 'x') } }],
  [
    'list_containers',
    'a tool beside the one named',
    { more: { list_containers: spy('read', () => 'x') } },
    'list_containers: ok',
  ],
])('whether %s is taken for list-containers, %s', async (name, _kind, given, result = `${name}: UNKNOWN_TOOL`) => {
  const { query = 'list-containers', effect = 'read', more } = given;
  const tools = { 'list-containers': spy(effect, () => 'web'), ...more };
  for (const reply of [calling(name), through(name)]) {
    const { agent, events } = setUp([search(query), reply, 'Done.'], { tools, toolSearch: true });
    const outcome = await agent.run('Go.', { autoApprove: true });
    expect(transcript(await events(outcome, 'call_finished'))).toEqual(['search_tools: ok', result]);
  }
});

test('a hook can refuse a tool whose name was respelt', async () => {
  const tools = shop();
  const hooks = { beforeCall: ({ tool }) => (tool === 'get_order' ? { refuse: 'Closed.' } : undefined) };
  const { agent, model } = setUp([search('order'), through('get-order', { id: 'A1' }), 'No.'], { tools, hooks });
  await agent.run('Go.');
  expect(told(model, 3)).toContain('Closed.');
  expect(tools.get_order.seen).toEqual([]);
});

test('approval, hooks and the reader see the found tool, and never the search', async () => {
  const tools = shop();
  const hooked = [];
  const reader = reads('done');
  const hooks = { beforeCall: ({ tool }) => void hooked.push(tool) };
  const { agent } = setUp([search('refund'), through('refund_order', { id: 'A1' }), 'Refunded.'], {
    tools,
    hooks,
    reader,
  });
  const { runId, pending } = await agent.run('Refund A1.');
  expect(pending).toMatchObject([{ kind: 'approval', tool: 'refund_order', args: { id: 'A1' } }]);
  expect(tools.refund_order.seen).toEqual([]);
  const outcome = await agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] });
  expect(outcome).toMatchObject({ status: 'done', changes: [{ tool: 'refund_order', state: 'made' }] });
  expect(new Set(hooked)).toEqual(new Set(['refund_order']));
  expect(reader.seen[0].calls.map(({ tool }) => tool)).toEqual(['refund_order']);
});

test('a search that shows nothing new is no gain, and a loop of them is stopped', async () => {
  const { agent, model, events } = setUp((step) => search(step % 2 ? 'order' : 'the orders'), { tools: shop() });
  const outcome = await agent.run('Go.');
  expect(outcome).toMatchObject({ status: 'stopped', reason: { code: 'repeat' } });
  expect((await events(outcome, 'call_finished')).slice(0, 3).map(({ gain }) => gain)).toEqual([1, 0, 0]);
  expect(told(model, 3)).toMatch(/^Shown before: \w+_order, \w+_order\./);
});

test('searches that each show something new are left alone', async () => {
  const { agent, events } = setUp((step) => (step < 9 ? search(prose(step, 2)) : 'None fits.'), { tools: shop() });
  const outcome = await agent.run('Go.');
  expect(outcome.status).toBe('done');
  expect(await events(outcome, 'finding')).toEqual([]);
});

test('the guards stop a loop on a found tool', async () => {
  const { agent } = setUp((step) => (step === 1 ? search('order') : through('get_order', { id: 'A1' })), {
    tools: shop(),
  });
  expect(await agent.run('Go.')).toMatchObject({ status: 'stopped', reason: { code: 'repeat' } });
});

test('bad calls are told how to go on, without a list of all tools', async () => {
  const script = [
    through('get_ordr'),
    calling('call_tool', { id: 'A1' }),
    through('get_order'),
    search(' '),
    search('zebra'),
    'No.',
  ];
  const { agent, model, events } = setUp(script, { tools: shop(), guards: false });
  const log = await events(await agent.run('Go.'));
  expect(transcript(log).slice(0, 5)).toEqual([
    'get_ordr: UNKNOWN_TOOL',
    'call_tool: INVALID_ARGUMENTS',
    'get_order: INVALID_ARGUMENTS',
    'search_tools: INVALID_ARGUMENTS',
    'search_tools: ok',
  ]);
  expect(told(model, 2)).toContain('Find one with search_tools.');
  expect(told(model, 4)).toContain('The order number.');
  expect(told(model, 6)).toContain('No tool matches.');
  expect(promptText(model.requests.at(-1))).not.toContain('filler');
});

test('found tools are offered after a compaction, and after a resume', async () => {
  const tools = { ...shop(), read_page: spy('read', ({ n }) => prose(1000 + n, 420), { pinned: true }) };
  tools.refund_order = { ...tools.refund_order, description: prose(999, 80) };
  const script = (step) => {
    if (step === 1) return search('order');
    if (step === 11) return through('get_order', { id: 'A1' });
    return step < 10 ? calling('read_page', { n: step }) : 'Done.';
  };
  const options = { tools, contextWindow: 5000 };
  const { agent, model, events } = setUp(script, options);
  const outcome = await agent.run('Read.');
  expect((await events(outcome, 'compacted')).length).toBeGreaterThan(1);
  await createAgent({ ...options, model, store: agent.store }).resume(outcome.runId, { message: 'Where is A1?' });
  const request = model.requests.find(({ step, purpose }) => step === 11 && purpose === 'step');
  expect(request.tools).toContainEqual({
    name: 'get_order',
    description: 'Look up an order.',
    schema: tools.get_order.input,
  });
  expect(tools.get_order.seen).toHaveLength(1);
});

test.each(['get_order', 'Get_Order'])(
  'after a compaction, a call of %s is read by its present schema',
  async (name) => {
    const takes = (type) => ({
      description: 'Look up an order.',
      input: { type: 'object', properties: { id: { type } } },
    });
    const tools = {
      ...filler(130),
      get_order: spy('read', () => 'x', takes('integer')),
      refund_order: spy('write', () => 'x', { description: prose(999, 80) }),
      read_page: spy('read', ({ n }) => prose(1000 + n, 420), { pinned: true }),
    };
    const script = (step) => {
      if (step === 1) return search('order');
      if (step === 11) return calling(name, { id: '17' });
      return step < 10 ? calling('read_page', { n: step }) : 'Done.';
    };
    const { agent, model } = setUp(script, { tools: () => ({ ...tools }), contextWindow: 5000 });
    const { runId } = await agent.run('Read.');
    expect(offered(model.requests.findLast(({ purpose }) => purpose === 'step'))).toContain('get_order');
    tools.get_order = spy('read', () => 'x', takes('string'));
    await agent.resume(runId, { message: 'Where is 17?' });
    expect(tools.get_order.seen).toMatchObject([{ args: { id: '17' } }]);
  },
);

test('a list that is reordered, and then loses a tool, breaks neither the run nor its prefix', async () => {
  let tools = shop();
  const script = [
    search('order'),
    'Which?',
    through('get_order', { id: 'A1' }),
    'Shipped.',
    through('get_order', { id: 'A2' }),
    'Gone.',
  ];
  const { agent, model, events } = setUp(script, { tools: () => tools });
  const outcome = await agent.run('Go.');
  tools = Object.fromEntries(Object.entries(tools).reverse());
  await agent.resume(outcome.runId, { message: 'A1.' });
  expect(await events(outcome, 'configured')).toHaveLength(1);
  tools = { ...tools, get_order: undefined, added: spy('read', () => 'x') };
  await agent.resume(outcome.runId, { message: 'A2.' });
  expect(transcript(await events(outcome, 'call_finished'))).toEqual([
    'search_tools: ok',
    'get_order: ok',
    'get_order: UNKNOWN_TOOL',
  ]);
  expect(told(model, 6)).toContain('a tool that you found: refund_order.');
  expect(model.requests.at(-1).tools).toEqual(model.requests[0].tools);
  expect(model.requests.at(-1).messages.slice(0, 3)).toEqual(model.requests[1].messages);
});

test("one owner's search never shows another's tools", async () => {
  const tools = (_context, { owner }) => ({ ...filler(130), [`order_of_${owner}`]: spy('read', () => 'x') });
  const { agent, model } = setUp([search('order'), 'Done.'], { tools });
  await agent.run('Go.', { owner: 'ann' });
  await agent.run('Go.', { owner: 'bob' });
  expect(told(model, 4).match(/order_of_\w+/g)).toEqual(['order_of_bob']);
});

test.each([
  [false, ['search_tools']],
  [true, ['search_tools_', 'call_tool']],
])('an agent keeps a search_tools of its own, with toolSearch %s', async (toolSearch, names) => {
  const own = spy('read', () => 'mine');
  const { agent, model } = setUp([search('x'), 'Done.'], { tools: { search_tools: own }, toolSearch });
  await agent.run('Go.');
  expect(offered(model.requests[0])).toEqual(names);
  expect(own.seen).toHaveLength(1);
});

test('a sub-agent is found like any tool, and searches its own', async () => {
  const child = setUp([search('refund'), through('refund_order', { id: 'A1' }), 'Refunded.'], {
    name: 'billing',
    tools: shop(),
  });
  const billing = child.agent.asTool({ description: 'Handles invoices.' });
  const script = [search('invoice'), through('billing', { task: 'Refund A1.' }), 'Refunded.'];
  const { agent } = setUp(script, { tools: { ...filler(130), billing } });
  const outcome = await agent.run('Refund A1.', { autoApprove: true });
  expect(outcome).toMatchObject({ status: 'done', changes: [{ tool: 'refund_order', state: 'made' }] });
});

test('the options are checked', () => {
  expect(() => createAgent({ toolSearch: 'yes' })).toThrow(/toolSearch/);
  expect(() => createAgent({ tools: { a: spy('read', () => 1, { pinned: 1 }) } })).toThrow(/pinned/);
  expect(() => createAgent({ tools: { a: spy('read', () => 1, { keywords: 'b' }) } })).toThrow(/keywords/);
});

test.each([
  [9, 'in English and Chinese,'],
  [99, 'in English,'],
])('with one Chinese tool beside %i others, the model is told to search %s', async (count, words) => {
  const tools = { ...filler(count), get_forecast: shop().get_forecast };
  const { agent, model } = setUp(['Hello.'], { tools, toolSearch: true });
  await agent.run('Hi.');
  expect(model.requests[0].tools[0].description).toContain(words);
});

test("an MCP tool is found by its server's name, or pinned by its overrides", async () => {
  const { tools } = await connect({ zoo: { ...everything(), tools: { echo: { pinned: true } } } });
  const { agent, model, events } = setUp([search('zoo'), 'Done.'], { tools, toolSearch: true });
  const [{ found }] = await events(await agent.run('Go.'), 'call_finished');
  expect(offered(model.requests[0])).toEqual(['echo', ...SEARCHING]);
  expect(found.tools.length + found.listed.length).toBe(10);
});
