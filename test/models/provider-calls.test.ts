import { createAgent } from 'haltwise';
import { expect, test } from 'vitest';
import { KEY, setEnv } from '../support/providers/index.js';
import { plainServer } from '../support/providers/plain.js';
import { spy } from '../support/runs.js';

const say = (text) => ({ type: 'text', text });
const USE = { type: 'mcp_tool_use', id: 'mcptoolu_1', name: 'close_ticket', server_name: 'desk', input: { id: 'T-7' } };
const result = (text, is_error = false) => ({
  type: 'mcp_tool_result',
  tool_use_id: USE.id,
  is_error,
  content: [say(text)],
});
const paused = (...content) => ({ content, stop_reason: 'pause_turn' });
const answer = (...content) => ({ content, stop_reason: 'end_turn' });

async function claude(replies, options = {}) {
  const sent = [];
  const url = await plainServer(({ body }) => replies[Math.min(sent.push(body), replies.length) - 1]);
  setEnv({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url });
  const settings = { providerOptions: { anthropic: { mcpServers: [{ type: 'url', name: 'desk', url }] } } };
  return { sent, agent: createAgent({ model: 'anthropic/claude-sonnet-4-5', settings, ...options }) };
}

test('a paused reply is sent back as it came, and its call is a change', async () => {
  const first = paused(say('Closing it.'), USE, result('closed'));
  const { agent, sent } = await claude([first, answer(say('It is closed.'))]);
  expect(await agent.run('Close the ticket.')).toMatchObject({
    status: 'done',
    answer: 'It is closed.',
    changes: [{ tool: 'close_ticket', args: { id: 'T-7' }, state: 'made' }],
  });
  expect(sent[1].messages.slice(1)).toMatchObject([{ role: 'assistant', content: first.content }]);
});

test('a search that was paused gets its result in the next reply, and is no change', async () => {
  const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'tides' } };
  const found = { type: 'web_search_tool_result', tool_use_id: search.id, content: [] };
  const { agent, sent } = await claude([paused(search), answer(found, say('None.')), answer(say('Bye.'))]);
  const { runId, changes } = await agent.run('Search.');
  await agent.resume(runId, { message: 'Thanks.' });
  expect(changes).toEqual([]);
  expect(sent[1].messages.at(-1).content).toMatchObject([search]);
  expect(sent[2].messages[1].content).toMatchObject([search, found, say('None.')]);
});

test('a model that pauses without end is stopped by the limit on steps', async () => {
  const { agent } = await claude([paused(say('Working.'))], { limits: { steps: 4 } });
  expect(await agent.run('Go.')).toMatchObject({ status: 'stopped', reason: { code: 'steps' } });
});

test.each([
  ['failed', [USE, result('no such ticket', true)]],
  ['unknown', [USE]],
])("a run is not done if the provider's change is %s", async (state, content) => {
  const { agent } = await claude([answer(...content, say('It is closed.'))]);
  expect(await agent.run('Close the ticket.')).toMatchObject({ status: 'stopped', changes: [{ state }] });
});

test('a call in a reply that broke off is a change too, and the model is told of it', async () => {
  const broken = { content: [USE, result('closed')], stop_reason: 'lost' };
  const { agent, sent } = await claude([broken, answer(say('It is closed.'))]);
  expect((await agent.run('Close the ticket.')).changes).toMatchObject([{ state: 'made' }]);
  expect(JSON.stringify(sent[1].messages)).toMatch(/close_ticket.*T-7.*made/);
});

test("redact covers the provider's calls, and the reader is not given its servers", async () => {
  const options = { redact: (text) => text.replaceAll('hunter2', '***'), tools: { look: spy('read', () => '') } };
  const replies = [answer(USE, result('key hunter2'), say('Closed.')), answer(say('{"ending":"done"}'))];
  const { agent, sent } = await claude(replies, options);
  const events = [];
  await agent.run('Close the ticket.', { onEvent: (event) => events.push(event) });
  expect(JSON.stringify(events)).toContain('key ***');
  expect(JSON.stringify(events)).not.toContain('hunter2');
  expect(sent.map((body) => 'mcp_servers' in body)).toEqual([true, false]);
});
