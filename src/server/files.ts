// A file comes from a user or a tool, so a browser must never run it as a page of this server.
import type { FilePart } from '../core/contracts/model.js';

/** Pictures that cannot hold a script. SVG can, so it is not one of them. */
const SHOWN_INLINE = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

/** The type is taken from the bytes. The one that the sender declared is never used. */
export async function fileResponse({ data, name, digest }: FilePart): Promise<Response> {
  const bytes = Buffer.from(data, 'base64');
  const { fileTypeFromBuffer } = await import('file-type');
  // Pictures and PDFs show in the first bytes. With more, the library would unpack an archive to look inside it.
  const found = await fileTypeFromBuffer(bytes.subarray(0, 4100)).catch(() => undefined);
  const type = found?.mime === 'image/apng' ? 'image/png' : (found?.mime ?? '');
  const isInline = SHOWN_INLINE.includes(type);
  const filename = name ?? `${digest.slice(0, 8)}.${found?.ext ?? 'bin'}`;
  const encoded = encodeURIComponent(filename).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  const plain = filename.replace(/[^\w. -]/g, '_');
  return new Response(bytes, {
    headers: {
      'content-type': isInline || type === 'application/pdf' ? type : 'application/octet-stream',
      'content-length': String(bytes.length),
      'content-disposition': `${isInline ? 'inline' : 'attachment'}; filename="${plain}"; filename*=UTF-8''${encoded}`,
      'content-security-policy': "sandbox; default-src 'none'",
      'cross-origin-resource-policy': 'same-origin',
    },
  });
}
