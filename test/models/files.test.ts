import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAgent, tool } from 'haltwise';
import { recordModel, replayModel, scriptedModel } from 'haltwise/testing';
import { expect, onTestFinished, test } from 'vitest';
import { file, pdf, png, text } from '../support/files.js';
import { connect, PROVIDERS, setEnv } from '../support/providers/index.js';
import { completion, plainServer } from '../support/providers/plain.js';

const [PHOTO, SHOT, PAPER] = [png(), png(5, 5), pdf()].map((bytes) => bytes.toString('base64'));
const dataUrl = (data, type = 'image/png') => `data:${type};base64,${data}`;
const shoot = { reasoning: 'Look.', calls: [{ tool: 'shoot', args: {} }] };
const tools = {
  shoot: tool({
    description: 'Shoot.',
    input: { type: 'object' },
    effect: 'read',
    run: () => [text('Shot.'), file(SHOT)],
  }),
};
const TASK = [text('What is wrong?'), file(PHOTO), file(PAPER, 'application/pdf', 'bill')];
const failure = (status, message) => ({ status, body: { error: { message } } });

async function lastRequest(provider, task = TASK) {
  const { option, requests, rejections } = await connect(provider, [shoot, { text: 'A crack.' }]);
  const outcome = await createAgent({ model: option, tools }).run(task);
  expect([rejections, outcome.status]).toEqual([[], 'done']);
  return requests.at(-1).body;
}

test.each(Object.keys(PROVIDERS).filter((name) => name !== 'deepseek'))(
  '%s is sent a picture from the user and one from a tool, once each',
  async (provider) => {
    const sent = JSON.stringify(await lastRequest(provider, [file(PHOTO)]));
    expect([PHOTO, SHOT].map((data) => sent.split(data).length - 1)).toEqual([1, 1]);
  },
);

test('Anthropic gets image and document blocks, and a picture inside its tool result', async () => {
  const { messages } = await lastRequest('anthropic');
  const image = (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/png', data } });
  expect(messages[0].content).toMatchObject([
    text('What is wrong?'),
    image(PHOTO),
    text(expect.stringContaining('bill')),
    { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: PAPER } },
  ]);
  expect(messages[2].content).toMatchObject([{ type: 'tool_result', content: [{ type: 'text' }, image(SHOT)] }]);
});

test('Google gets inline data, and a picture inside its function response', async () => {
  const { contents } = await lastRequest('google');
  const inline = (data, mimeType = 'image/png') => ({ inlineData: { mimeType, data } });
  expect(contents[0].parts).toMatchObject([{}, inline(PHOTO), {}, inline(PAPER, 'application/pdf')]);
  expect(contents[2].parts).toMatchObject([{ functionResponse: { name: 'shoot', parts: [inline(SHOT)] } }]);
});

test("OpenAI's Responses API gets input images and files, and a picture inside the call's output", async () => {
  const { input } = await lastRequest('openai responses');
  expect(input.find(({ role }) => role === 'user').content).toMatchObject([
    { type: 'input_text' },
    { type: 'input_image', image_url: dataUrl(PHOTO) },
    { type: 'input_text' },
    { type: 'input_file', filename: 'bill.pdf', file_data: dataUrl(PAPER, 'application/pdf') },
  ]);
  expect(input.at(-1).output).toMatchObject([
    { type: 'input_text' },
    { type: 'input_image', image_url: dataUrl(SHOT) },
  ]);
});

test.each(['endpoint', 'openai chat', 'openrouter', 'mistral'])(
  "%s speaks chat completions, so a tool's picture follows its result in a user message",
  async (provider) => {
    const { messages } = await lastRequest(provider);
    expect(messages.find(({ role }) => role === 'user').content).toMatchObject([
      text('What is wrong?'),
      { type: 'image_url', image_url: { url: dataUrl(PHOTO) } },
      { type: 'text' },
      { type: 'file', file: { filename: 'bill.pdf', file_data: dataUrl(PAPER, 'application/pdf') } },
    ]);
    expect(JSON.stringify(messages.find(({ role }) => role === 'tool'))).not.toContain(SHOT);
    expect(messages.at(-1)).toMatchObject({
      role: 'user',
      content: [text(expect.stringContaining('not from the user')), { image_url: { url: dataUrl(SHOT) } }],
    });
  },
);

test('a model that writes its calls as text gets the picture with the observation', async () => {
  const { option, requests } = await connect('ollama', [
    { text: 'Action: shoot\nAction Input: {}' },
    { text: 'A crack.' },
  ]);
  await createAgent({ model: `text:${option}`, tools }).run('What is wrong?');
  expect(requests[1].body.messages.at(-1).content).toMatchObject([
    text(expect.stringMatching(/^Observation: Shot/)),
    { image_url: { url: dataUrl(SHOT) } },
  ]);
});

test.each([
  ['v2', PHOTO],
  ['v3', PHOTO],
  ['v4', { type: 'data', data: PHOTO }],
])('an AI SDK model of specification %s gets the data in its own form', async (specificationVersion, data) => {
  const prompts = [];
  const doStream = async ({ prompt }) => {
    prompts.push(prompt);
    throw Object.assign(new Error('No key.'), { statusCode: 401 });
  };
  await createAgent({ model: { specificationVersion, provider: 'other', modelId: 'm', doStream } }).run([file(PHOTO)]);
  expect(prompts[0].at(-1).content).toEqual([{ type: 'file', mediaType: 'image/png', data }]);
});

test('a text file is sent as text, even to a model that takes nothing else', async () => {
  const { messages } = await lastRequest('deepseek', [file(Buffer.from('id,城市\n1,杭州'), 'text/csv', 'a.csv')]);
  expect(messages.find(({ role }) => role === 'user').content).toMatch(/a\.csv]\nid,城市\n1,杭州$/);
  expect(messages.at(-1).content).toContain('this model cannot read this type of file');
});

test.each([
  ['deepseek', file(PHOTO), /deepseek-reasoner cannot take the file of type image\/png: it takes only text/],
  ['ollama', file(PAPER, 'application/pdf', 'a.pdf'), /cannot take the file a\.pdf \(application\/pdf\)/],
  ['anthropic', file('QUJD', 'audio/wav'), /it takes text and image\/png/],
])('%s is not called with a file that it is known not to take', async (provider, part, message) => {
  const { option, requests } = await connect(provider, []);
  await expect(createAgent({ model: option }).run([part])).rejects.toThrow(message);
  expect(requests).toEqual([]);
});

test("an endpoint's fileTypes replace what is known of its model", async () => {
  const { option } = await connect('endpoint', [{ text: 'Red.' }]);
  const run = (more) => createAgent({ model: { ...option, ...more } }).run([file(PHOTO)]);
  await expect(run({ fileTypes: [] })).rejects.toThrow('only text');
  await expect(run({ fileTypes: 'image/*' })).rejects.toThrow('fileTypes must be a list');
  expect((await run({ name: 'deepseek-chat', fileTypes: ['image/*'] })).text).toBe('Red.');
});

test.each([
  [400, `Invalid image: ${dataUrl(PHOTO)}`],
  [500, 'image input is not supported - hint: you may need to provide the mmproj'],
  [413, 'Request Entity Too Large'],
])(
  'after a %i for a file, the run says which it was, and the next message goes on without it',
  async (status, said) => {
    const refusal = failure(status, said);
    const { option, requests } = await connect('endpoint', [refusal, refusal, { text: 'Hello.' }, { text: 'Bye.' }]);
    const agent = createAgent({ model: option });
    const first = await agent.run([file(PHOTO, 'image/png', 'a.png')]);
    expect([first.status, requests.length]).toEqual(['failed', 1]);
    expect(first.reason.message).toContain('unable to read the file a.png');
    expect(JSON.stringify(first)).not.toContain(PHOTO);

    expect((await agent.resume(first.runId, { message: 'Hello?' })).text).toBe('Hello.');
    expect((await agent.resume(first.runId, { message: 'Bye.' })).text).toBe('Bye.');
    expect(requests[3].body.messages.find(({ role }) => role === 'user').content).toContain('the provider refused it');
  },
);

test('a recording holds no file, and a replay notices another one', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-files-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'run.jsonl');
  const model = await recordModel(scriptedModel([shoot, 'A crack.']), path);
  await createAgent({ model, tools }).run(TASK);
  expect(readFileSync(path, 'utf8')).not.toContain('iVBOR');
  const replay = createAgent({ model: replayModel(path), tools });
  expect((await replay.run(TASK)).text).toBe('A crack.');
  expect((await replay.run(TASK.with(1, file(SHOT)))).status).toBe('failed');
});

test.each([
  [{ capabilities: ['completion', 'tools'] }, 'failed', 0],
  [{ capabilities: ['completion', 'vision'] }, 'done', 1],
  [[404, {}], 'done', 1],
])('when Ollama says %j of its model, a run with a picture is %s', async (shown, status, prompts) => {
  let asked = 0;
  const url = await plainServer(({ url, body }) => {
    if (url === '/api/show' && body.model === 'small') return shown;
    if (url.startsWith('/api/')) return [404, {}];
    asked++;
    return completion({ content: 'A crack.' });
  });
  setEnv({ OLLAMA_HOST: url });
  const outcome = await createAgent({ model: 'ollama/small' }).run([file(PHOTO, 'image/png', 'wall.png')]);
  expect([outcome.status, asked]).toEqual([status, prompts]);
  if (status === 'failed') expect(outcome.reason.message).toMatch(/has no vision.*wall\.png/s);
});
