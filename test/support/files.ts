import { crc32, deflateSync } from 'node:zlib';

/** A valid PNG of one colour, or of `colourAt(x, y)`. */
export function png(width = 4, height = 3, colour = [200, 30, 30], colourAt = (_x, _y) => colour) {
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([word(data.length), body, word(crc32(body))]);
  };
  const rows = Buffer.alloc(height * (width * 3 + 1));
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) rows.set(colourAt(x, y), y * (width * 3 + 1) + 1 + x * 3);
  }
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.concat([word(width), word(height), Buffer.from([8, 2, 0, 0, 0])])),
    chunk('IDAT', deflateSync(rows)),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

function word(number) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(number);
  return bytes;
}

/** The outline of a PDF. With `packed`, its pages are in a compressed object stream. */
export function pdf(pages = 1, packed = false) {
  const objects = Buffer.from('<< /Type /Page /Parent 2 0 R >>\n'.repeat(pages));
  const body = packed
    ? ['3 0 obj << /Type /ObjStm /Filter /FlateDecode >>\nstream\n', deflateSync(objects), '\nendstream endobj\n']
    : [objects];
  const all = [`%PDF-1.5\n2 0 obj << /Type /Pages /Count ${pages} >> endobj\n`, ...body, '%%EOF\n'];
  return Buffer.concat(all.map((piece) => Buffer.from(piece)));
}

export const file = (data, mediaType = 'image/png', name?: string) => ({
  type: 'file',
  mediaType,
  data,
  ...(name && { name }),
});
export const text = (words) => ({ type: 'text', text: words });

/** The files in a request to a model, as base64. */
export const filesSent = ({ messages }) =>
  messages
    .flatMap((message) => (message.role === 'user' ? message.content : (message.files ?? [])))
    .flatMap((part) => part.data ?? []);
