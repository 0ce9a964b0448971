// The web app: the customers' page, a sign-in, and Haltwise's handler under /agent.
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { createHandler } from 'haltwise/server';
import { Hono } from 'hono';
import { setCookie } from 'hono/cookie';
import { parse } from 'hono/utils/cookie';
import { CUSTOMERS } from './shop.mjs';

/** @param {string} name */
const inPage = (name) => fileURLToPath(new URL(`page/${name}`, import.meta.url));

/**
 * A stand-in for your own sessions: this cookie proves nothing, so anyone can be either customer.
 * @param {Request} request
 */
function customerOf(request) {
  const { customer } = parse(request.headers.get('cookie') ?? '');
  return customer !== undefined && CUSTOMERS.has(customer) ? customer : undefined;
}

/**
 * @param {ReturnType<typeof import('./agent.mjs').supportAgent>} agent
 * @param {string} token Signs staff in to the dashboard.
 */
export async function supportApp(agent, token) {
  const handler = createHandler({
    agent,
    token,
    basePath: '/agent',
    authenticate(request, bearer) {
      // The dashboard sends a token. If that is wrong, it must not become the customer who shares its browser.
      const customer = bearer === undefined ? customerOf(request) : undefined;
      // The page says whose it is, since another tab may have changed the cookie. Only a picture's address cannot.
      const expected = request.headers.get('x-customer') ?? (request.method === 'GET' ? customer : undefined);
      return customer && customer === expected ? { owner: customer, context: { customer } } : undefined;
    },
  });
  const [html, css, script] = await Promise.all([
    readFile(inPage('index.html'), 'utf8'),
    readFile(inPage('style.css'), 'utf8'),
    build({ entryPoints: [inPage('main.tsx')], bundle: true, format: 'esm', minify: true, write: false }),
  ]);

  const app = new Hono()
    .all('/agent/*', (c) => handler.fetch(c.req.raw))
    .get('/', (c) => (customerOf(c.req.raw) ? c.html(html) : c.redirect('/as/ann')))
    .get('/as/:customer', (c) => {
      setCookie(c, 'customer', c.req.param('customer'), { httpOnly: true, sameSite: 'Lax' });
      return c.redirect('/');
    })
    .get('/session', (c) => c.json({ customer: customerOf(c.req.raw), customers: [...CUSTOMERS] }))
    .get('/style.css', (c) => c.body(css, 200, { 'content-type': 'text/css' }))
    .get('/main.js', (c) => c.body(script.outputFiles[0]?.text ?? '', 200, { 'content-type': 'text/javascript' }));
  return { fetch: app.fetch, close: handler.close };
}
