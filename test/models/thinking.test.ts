// Claude binds each thinking block to the instructions, the tools and the messages before it.
import { createHash } from 'node:crypto';
import { createAgent, memoryStore, tool } from 'haltwise';
import { expect, test } from 'vitest';
import { KEY, setEnv } from '../support/providers/index.js';
import { completion, plainServer, standIn, toolCall } from '../support/providers/plain.js';
import { prose } from '../support/runs.js';

const REFUSAL = 'messages.1.content.0: Invalid `signature` in `thinking` block.';
/** Cache points move, and are no part of what is signed. */
const unmarked = (key, value) =>
  key === 'cache_control' ? undefined : value?.length === 1 && value[0]?.type === 'text' ? value[0].text : value;
const sign = ({ system, tools, messages }, end) =>
  createHash('sha256')
    .update(JSON.stringify([system, tools, messages.slice(0, end)], unmarked))
    .digest('hex');

const ROUTES = {
  anthropic: {
    model: 'anthropic/claude-sonnet-5-5',
    signatureIn: ({ content }) => content.find(({ type }) => type === 'thinking')?.signature,
    refusal: { type: 'error', error: { type: 'invalid_request_error', message: REFUSAL } },
    reply: (signature, input) => ({
      content: [
        { type: 'thinking', thinking: 'Hm.', signature },
        input ? { type: 'tool_use', id: `toolu_${input.n}`, name: 'read', input } : { type: 'text', text: 'All read.' },
      ],
    }),
  },
  openrouter: {
    model: 'openrouter/anthropic/claude-sonnet-5.5',
    signatureIn: (message) => message.reasoning_details?.[0].signature,
    refusal: { error: { message: 'Provider returned error', metadata: { raw: JSON.stringify({ message: REFUSAL }) } } },
    reply: (signature, input) =>
      completion({
        reasoning: 'Hm.',
        reasoning_details: [{ type: 'reasoning.text', text: 'Hm.', signature }],
        ...(input ? toolCall('read', input) : { content: 'All read.' }),
      }),
  },
};

const read = tool({ description: 'Read.', input: { type: 'object' }, effect: 'read', run: ({ n }) => prose(n, 400) });

/** A server that calls `read` in every reply but those numbered in `answers`. It notes the signatures of each request. */
async function claude(route, answers) {
  const { model, signatureIn, refusal, reply } = ROUTES[route];
  const seen = [];
  let replies = 0;
  const url = await plainServer(({ body }) => {
    const signatures = body.messages.map(signatureIn);
    const isSound = signatures.every((signature, place) => !signature || signature === sign(body, place));
    seen.push(isSound ? signatures.filter(Boolean).length : 'refused');
    if (!isSound) return [400, refusal];
    return reply(sign(body), body.tools && !answers.includes(++replies) && { n: replies });
  });
  setEnv({ [`${route.toUpperCase()}_BASE_URL`]: url, [`${route.toUpperCase()}_API_KEY`]: KEY });
  return { model, seen };
}

test.each(Object.keys(ROUTES))('%s: after a new tool, older thinking is left out once and for all', async (route) => {
  const { model, seen } = await claude(route, [2, 5]);
  const store = memoryStore();
  const { runId } = await createAgent({ model, store, reader: false, tools: { read } }).run('Read a page.');
  const next = await createAgent({ model, store, reader: false, tools: { read, scan: read } }).resume(runId, {
    message: 'Read more.',
  });
  expect([next.status, seen]).toEqual(['done', [0, 1, 'refused', 0, 1, 2]]);
});

test.each(Object.keys(ROUTES))('%s: a run goes on after a compaction', async (route) => {
  const { model, seen } = await claude(route, [10]);
  const outcome = await createAgent({ model, tools: { read }, contextWindow: 8000, limits: { steps: 20 } }).run(
    'Read.',
  );
  expect(outcome.status).toBe('done');
  expect(seen).toContain('refused');
});

test('Bedrock: a run goes on after its instructions have changed', async () => {
  const model = standIn('amazon-bedrock', 'us.anthropic.claude-sonnet-5-5', ({ prompt }) => {
    if (JSON.stringify(prompt).includes('signed')) throw Object.assign(new Error(REFUSAL), { statusCode: 400 });
  });
  const agent = createAgent({ model, instructions: 'Be brief.' });
  const { runId } = await agent.run('Hi.');
  const next = await agent
    .with({ store: agent.store, instructions: 'Be kind.' })
    .resume(runId, { message: 'Hi again.' });
  expect([next.status, model.seen.length]).toEqual(['done', 3]);
});
