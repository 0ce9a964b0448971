import { join } from 'node:path';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { readFiles } from '../../src/cli/files.js';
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
