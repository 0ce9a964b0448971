// The dashboard is one file, with its script, styles and fonts inside, so it works at any address it is mounted on.
import { createHash } from 'node:crypto';

let page: { html: string; headers: Record<string, string> } | undefined;

export async function pageResponse(request: Request): Promise<Response> {
  page ??= await load();
  const { html, headers } = page;
  const isCached = request.headers.get('if-none-match')?.includes(headers.etag as string);
  return isCached ? new Response(null, { status: 304, headers }) : new Response(html, { headers });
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
