// What a browser opens directly: the dashboard, and the files of runs.

import { createHash } from 'node:crypto';
import { create as contentDisposition } from 'content-disposition';
import type { FilePart } from '../core/contracts/model.js';

let page: { html: string; headers: Record<string, string> } | undefined;

/** The dashboard is one file, with its script, styles and fonts inside, so it works at any address. */
export async function pageResponse(): Promise<Response> {
  page ??= await load();
  return new Response(page.html, { headers: page.headers });
}

async function load(): Promise<typeof page & object> {
  // The page is a module, so that a bundler takes it along. The path reaches it from src/ and from dist/.
  // biome-ignore lint/suspicious/noTsIgnore: Whether this line has an error depends on whether the build has run.
  // @ts-ignore The build makes this file, which has no types.
  const { default: html }: { default: string } = await import('../../dist/dashboard/page.js');
  const inline = (tag: string): string => {
    const start = html.indexOf('>', html.indexOf(`<${tag}`)) + 1;
    return `'sha256-${digest(html.slice(start, html.indexOf(`</${tag}>`, start)))}'`;
  };
  const policy = [
    "default-src 'none'",
    `script-src ${inline('script')}`,
    `style-src ${inline('style')}`,
    "connect-src 'self'",
    'font-src data:',
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ];
  const headers = {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': policy.join('; '),
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-cache',
    etag: `"${digest(html)}"`,
  };
  return { html, headers };
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('base64');
}

// A file comes from a user or a tool, so a browser must never run it as a page of this server.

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
  return new Response(bytes, {
    headers: {
      'content-type': isInline || type === 'application/pdf' ? type : 'application/octet-stream',
      'content-length': String(bytes.length),
      'content-disposition': contentDisposition(filename, { type: isInline ? 'inline' : 'attachment' }),
      'content-security-policy': "sandbox; default-src 'none'",
      'cross-origin-resource-policy': 'same-origin',
    },
  });
}
