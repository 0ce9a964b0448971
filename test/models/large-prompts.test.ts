import { createAgent, ModelError } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { file, filesSent, pdf, png, text } from '../support/files.js';
import { calling, prose, setUp, spy } from '../support/runs.js';

/** A model whose window is a guess of 8,000 tokens. */
function guessed(script, options = {}) {
  const model = scriptedModel(script);
  const compactions = [];
  const onEvent = (event) => event.type === 'compacted' && compactions.push(event);
  return { model, compactions, agent: createAgent({ model: { ...model, assumedWindow: 8000 }, onEvent, ...options }) };
}
const manual = file(pdf(20), 'application/pdf');

test('a message larger than an assumed window is sent, and stays whole in the next turn', async () => {
  const { agent, model, compactions } = guessed(() => 'Read.');
  const { runId, status } = await agent.run([text(prose(1, 9000)), manual]);
  await agent.resume(runId, { message: 'And page 7?' });
  expect([status, filesSent(model.requests[1]).length, compactions]).toEqual(['done', 1, []]);
});

test("so is a tool's file", async () => {
  const { agent, model } = guessed([calling('get'), 'Read.'], { tools: { get: spy('read', () => manual) } });
  await agent.run('Read the manual.');
  expect(filesSent(model.requests[1])).toHaveLength(1);
});

test('old steps are still compacted to keep under an assumed window', async () => {
  const tools = { get: spy('read', ({ page }) => prose(page, 400)) };
  const { agent, compactions } = guessed((page) => (page < 15 ? calling('get', { page }) : 'Read.'), { tools });
  expect((await agent.run('Read it all.')).status).toBe('done');
  expect(compactions.length).toBeGreaterThan(0);
  expect(Math.max(...compactions.map(({ tokensBefore }) => tokensBefore))).toBeLessThan(8000);
});

test('the provider can refuse what an assumed window let through, and names the real one', async () => {
  const { agent, model } = guessed(() => {
    throw new ModelError('overflow', 'Too long.', { contextWindow: 200_000 });
  });
  const { reason, account } = await agent.run([manual]);
  expect({ reason, account }).toMatchObject({
    reason: { code: 'context' },
    account: expect.stringContaining('200000'),
  });
  expect(model.requests).toHaveLength(1);
});

test("the provider's count of a PDF replaces the guess, so a compaction knows what it frees", async () => {
  const tools = { get: spy('read', ({ page }) => (page === 1 ? file(pdf(), 'application/pdf') : prose(page, 2000))) };
  const script = (page, request) => ({
    ...(page < 4 ? calling('get', { page }) : { text: 'Read.' }),
    usage: { inputTokens: 500 + 78_000 * filesSent(request).length, outputTokens: 9 },
  });
  const { agent, model } = setUp(script, { tools }, { contextWindow: 100_000 });
  await agent.run('Read it all.');
  expect(model.requests.map((request) => filesSent(request).length)).toEqual([0, 1, 0, 0]);
});

test.each([
  [20, 'HTTP 400: image dimensions exceed max allowed size for many-image requests: 2000 pixels'],
  [5, 'HTTP 400: Too many images provided.'],
  [1, 'HTTP 400: At most 1 image(s) may be provided in one request.'],
  [3, 'HTTP 413: Request exceeds the maximum size'],
])('if a provider takes %i pictures, the oldest go and each new one is seen', async (most, refusal) => {
  const shots = Array.from({ length: 24 }, (_, page) => png(page + 1));
  const seen = [];
  const script = (_, request) => {
    const pictures = filesSent(request);
    if (pictures.length > most) throw new ModelError('refused', refusal);
    const page = seen.push(pictures.at(-1)) - 1;
    return page < shots.length ? calling('shoot', { page }) : 'All is well.';
  };
  const tools = { shoot: spy('read', ({ page }) => file(shots[page])) };
  expect((await setUp(script, { tools, limits: { steps: 60 } }).agent.run('Look.')).status).toBe('done');
  expect(seen.slice(1)).toEqual(shots.map((shot) => shot.toString('base64')));
});

const chart = Buffer.concat([png(), Buffer.alloc(9_000_000)]).toString('base64');
const url = `data:image/png;base64,${chart}`;

test.each([
  ['a field', { charts: [{ image: url }], peak: 'March' }],
  ['Markdown', `![Sales](${url}) peaked in March.`],
  ['a text part', [text(`March: ${url}`), file(png(2, 2))]],
])('a data URL in %s reaches the model as a file', async (_, value) => {
  const { agent, model } = setUp([calling('draw'), 'Seen.'], { tools: { draw: spy('read', () => value) } });
  await agent.run('Draw it.');
  const { content, files } = model.requests[1].messages.at(-1);
  expect([files[0].data === chart, content.includes('March'), content.length < 200]).toEqual([true, true, true]);
});
