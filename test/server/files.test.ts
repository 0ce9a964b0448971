import { expect, test } from 'vitest';
import { file, filesSent, pdf, png, text } from '../support/files.js';
import { mount, refusal, testAgent } from './support.js';

const MB = 2 ** 20;
const PAGE = Buffer.from('<!doctype html><script>alert(1)</script>');
const SVG = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>');
const upload = (bytes, mediaType?: string, name?: string) => file(bytes.toString('base64'), mediaType, name);

async function uploaded(server, part) {
  const { runId } = await server.alice.start('done', { task: [part] });
  const { digest } = (await server.alice.events(runId)).find(({ type }) => type === 'file_stored').file;
  return { runId, path: `/v1/runs/${runId}/files/${digest}` };
}

test("a task and a message may hold files, which only the run's owner and an operator can get", async () => {
  const server = mount(testAgent(['Red.', 'A bill.']));
  const { alice, bob, operator, agent } = server;
  const photo = Buffer.concat([png(), Buffer.alloc(2 * MB, 7)]);
  const { runId, path } = await uploaded(server, upload(photo));
  await alice.post(`/v1/runs/${runId}/resume`, { message: [text('And this?'), upload(pdf(), 'application/pdf')] });
  expect((await alice.until(runId, 'done')).text).toBe('A bill.');
  expect(filesSent(agent.options.model.requests[1])).toEqual([photo, pdf()].map((bytes) => bytes.toString('base64')));

  for (const caller of [alice, operator]) {
    expect(Buffer.from(await (await caller.raw(path)).arrayBuffer()).equals(photo)).toBe(true);
    expect(JSON.stringify(await caller.events(runId)).length).toBeLessThan(20_000);
  }
  expect(await bob.get(path)).toMatchObject(refusal(404, 'RUN_NOT_FOUND'));
  expect((await server.as(undefined).raw(path)).status).toBe(401);
  const own = await bob.start('done');
  expect(await bob.get(path.replace(runId, own.runId))).toMatchObject(refusal(404, 'NOT_FOUND'));
});

test.each([
  ['a picture', png(), 'image/png', 'image/png', 'inline'],
  ['a picture called HTML', png(), 'application/xhtml+xml', 'image/png', 'inline'],
  ['HTML called a picture', PAGE, 'image/png', 'application/octet-stream', 'attachment'],
  ['HTML', PAGE, 'text/html', 'application/octet-stream', 'attachment'],
  ['SVG', SVG, 'image/svg+xml', 'application/octet-stream', 'attachment'],
  ['a PDF', pdf(), 'application/pdf', 'application/pdf', 'attachment'],
])('%s is never served as a page', async (_, bytes, declared, type, disposition) => {
  const server = mount(testAgent(['Seen.']));
  const { path } = await uploaded(server, upload(bytes, declared, '图"\r\nx: 1.html'));
  expect(Object.fromEntries((await server.alice.raw(path)).headers)).toMatchObject({
    'content-type': type,
    'content-disposition': `${disposition}; filename="?\\" x: 1.html"; filename*=UTF-8''%E5%9B%BE%22%20x%3A%201.html`,
    'content-security-policy': "sandbox; default-src 'none'",
    'x-content-type-options': 'nosniff',
  });
});

test('a file that cannot be taken is refused with the reason, and starts no run', async () => {
  const { alice } = mount(testAgent([]));
  const start = (task) => alice.post('/v1/runs', { task });
  const saying = (status, code, words) => refusal(status, code, expect.stringContaining(words));
  expect(await start([file('https://example.com/a.png')])).toMatchObject(saying(400, 'BAD_REQUEST', 'never fetched'));
  expect(await start([{ type: 'file' }])).toMatchObject(saying(400, 'BAD_REQUEST', 'mediaType'));
  expect(await start([file('A'.repeat(16 * MB))])).toMatchObject(saying(413, 'TOO_LARGE', 'the limit is 10 MB'));
  expect(await start([text('x'.repeat(MB)), upload(png())])).toMatchObject(saying(413, 'TOO_LARGE', 'not counting'));
  expect((await alice.get('/v1/runs')).body.runs).toEqual([]);
});

test('bodyBytes, once set, counts files too', async () => {
  const { alice } = mount({ ...testAgent([]), bodyBytes: 1000 });
  expect(await alice.post('/v1/runs', { task: [file('A'.repeat(1000))] })).toMatchObject(refusal(413, 'TOO_LARGE'));
});
