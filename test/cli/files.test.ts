import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import iconv from 'iconv-lite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readFiles } from '../../src/cli/input.js';
import { pdf, png } from '../support/files.js';
import { project, shop } from './support.js';

test('--file sends files with a task or a message, and show names them without their bytes', async () => {
  const script = `(_, { messages }) => 'I see ' + messages.at(-1).content.map((part) => part.mediaType ?? part.text).join(' + ')`;
  const app = project({ 'agent.mjs': shop(script), 'a.png': png(), 'b.pdf': pdf() });
  const files = ['--file', 'a.png', '--file', 'b.pdf'];
  const first = await app.json(['run', 'Compare', '--agent', 'agent.mjs', '--id', 'r1', ...files]);
  expect(first.text).toBe('I see Compare + image/png + application/pdf');
  expect((await app.json(['resume', 'r1', '--file', 'a.png'])).text).toBe('I see image/png');
  const { out } = await app.run(['show', 'r1', '--full']);
  expect(out).toMatch(/Compare\n.*a\.png]\n.*b\.pdf]/);
  expect(out).not.toContain('iVBOR');
});

const TABLE = '订单,金额,备注\nA1,50,客户要求退款，因为包裹已经损坏\n';
test.each([
  ['a picture named as a PDF', 'a.pdf', png(), 'image/png', png()],
  ['a PDF with no extension', 'a', pdf(), 'application/pdf', pdf()],
  ['a web page saved as a picture', 'a.png', '<html>Not found</html>', 'text/plain', '<html>Not found</html>'],
  ['text that begins like a bitmap', 'a.csv', 'BMI,age\n22,30\n', 'text/plain', 'BMI,age\n22,30\n'],
  ['a table in GBK', 'a.csv', iconv.encode(TABLE, 'gbk'), 'text/plain', TABLE],
  ['a table in UTF-16', 'a.csv', iconv.encode(TABLE.replaceAll('\n', '\r\n'), 'utf16'), 'text/plain', TABLE],
])('%s gets its type from its bytes', async (_, name, bytes, mediaType, data) => {
  const { dir } = project({ [name]: bytes });
  expect(await readFiles([join(dir, name)])).toEqual([{ type: 'file', name, mediaType, data: Buffer.from(data) }]);
});

test.each([
  ['missing.png', 'does not exist'],
  ['.', 'is not a file'],
  ['empty.png', 'is empty'],
  ['huge.png', 'the limit is 10 MB'],
  ['odd.bin', 'is not a picture, a PDF, text'],
])('--file %s is refused: %s', async (name, message) => {
  const odd = Buffer.from(Array.from({ length: 256 }, (_, place) => (place * 7 + 3) % 29));
  const { dir } = project({ 'empty.png': '', 'huge.png': Buffer.alloc(11 * 2 ** 20), 'odd.bin': odd });
  await expect(readFiles([join(dir, name)])).rejects.toThrow(message);
});

const ECHO = {
  'agent.mjs': shop(
    `(_, { messages }) => messages.at(-1).content.map((part) => part.mediaType === 'text/plain' ? atob(part.data) : part.mediaType ?? part.text).join(' + ')`,
  ),
};
const REVIEW = ['run', 'Review', '--agent', 'agent.mjs'];

test('what is piped in goes with the task or the message, which stays the goal', async () => {
  const app = project(ECHO);
  expect(await app.json([...REVIEW, '--id', 'r1'], { input: '-a\r\n+b' })).toMatchObject({
    text: 'Review + -a\n+b',
    goals: [{ text: expect.stringMatching(/^Review/) }],
  });
  expect((await app.json(['resume', 'r1', '--message', 'And'], { input: png() })).text).toBe('And + image/png');
  expect((await app.json(['resume', 'r1', '--message', '-'], { input: 'More' })).text).toBe('More');
  expect((await app.json([...REVIEW, '--no-stdin'], { input: 'unread' })).text).toBe('Review');
  expect((await app.json(REVIEW, { input: ' \n' })).text).toBe('Review');
});

test('piped input without an end is refused at the limit of a file', async () => {
  const input = new Readable({ read: () => input.push(Buffer.alloc(2 ** 20, 'y\n')) });
  expect(await project(ECHO).run(REVIEW, { input })).toMatchObject({ code: 2, err: expect.stringContaining('10 MB') });
});

test.each([
  ['a silent one is given up', '', 'Review', /--no-stdin.*goes on without it/s],
  ['one that has begun is waited for', 'slow ', 'Review + slow end', /Waiting for standard input/],
])('of inputs that stay open, %s, and the user is told', async (_name, start, text, said) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const input = new PassThrough();
  input.write(start);
  const ended = project(ECHO).run([...REVIEW, '--json'], { input });
  while (input.listenerCount('readable') === 0 || input.readableLength > 0) await new Promise(setImmediate);
  await vi.advanceTimersByTimeAsync(60_000);
  vi.useRealTimers();
  if (start) input.end('end');
  const { out, err } = await ended;
  expect([JSON.parse(out).text, err]).toEqual([text, expect.stringMatching(said)]);
});
