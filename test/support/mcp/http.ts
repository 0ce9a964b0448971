// Servers of the official SDKs on loopback.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { createShop, SEATS } from './shop.mjs';

/** The first version of the SDK, which has the authorization server, comes with the reference server. */
const reference = createRequire(
  createRequire(import.meta.url).resolve('@modelcontextprotocol/server-everything/dist/index.js'),
);
const v1 = (path) => reference(`@modelcontextprotocol/sdk/${path}.js`);
const text = (words) => ({ content: [{ type: 'text', text: words }] });
const toListener = (fetch) => getRequestListener(fetch, { overrideGlobalObjects: false });

export async function listen(listener) {
  const http = createServer(listener).listen(0, '127.0.0.1');
  await once(http, 'listening');
  onTestFinished(() => http.close().closeAllConnections());
  return `http://127.0.0.1:${http.address().port}`;
}

export async function serveShop() {
  const shop = createShop();
  const handler = createMcpHandler(shop.createServer, { legacy: 'reject' });
  onTestFinished(() => shop.store.close());
  return Object.assign(shop, { notify: handler.notify, url: await listen(toListener((one) => handler.fetch(one))) });
}

/** A server of the revision 2025-11-25, which asks in the middle of a call. */
export async function serveOlderShop() {
  const shop = { begun: 0, made: [], sessions: new Map(), isLinked: false };
  const createSession = async () => {
    const server = new (v1('server/mcp').McpServer)({ name: 'shop', version: '1' });
    server.registerTool('book', {}, async ({ requestId }) => {
      const number = ++shop.begun;
      const form = { ...SEATS, message: `Booking ${number}?` };
      const { content } = await server.server.elicitInput(form, { relatedRequestId: requestId });
      if (content) shop.made.push(`booking ${number}: ${content.seats}`);
      return text(content ? 'Booked.' : 'As you wish.');
    });
    server.registerTool('garble', {}, () => shop.made.push('garble') && { content: 'Done.' });
    server.registerTool('post', {}, () => {
      if (shop.isLinked) return shop.made.push('post') && text('Posted.');
      const link = { mode: 'url', elicitationId: 'e', url: 'https://shop.example/link', message: 'Link your account.' };
      throw new (v1('types').UrlElicitationRequiredError)([link]);
    });
    const transport = new (v1('server/streamableHttp').StreamableHTTPServerTransport)({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => shop.sessions.set(id, transport),
    });
    await server.connect(transport);
    return transport;
  };
  shop.url = await listen(async (request, response) => {
    const id = request.headers['mcp-session-id'];
    const transport = id ? shop.sessions.get(id) : await createSession();
    return transport ? transport.handleRequest(request, response) : response.writeHead(404).end();
  });
  return shop;
}

/** A server behind OAuth. A refresh token is good once, and `pay` needs the scope `write`. */
export async function serveBank() {
  const errors = v1('server/auth/errors');
  const [clients, codes, access, refresh] = [new Map(), new Map(), new Map(), new Map()];
  const bank = { clients, access, refresh, issued: [], paid: [], refreshes: 0, isDown: false, headers: [] };
  const issue = (grant) => {
    const [access_token, refresh_token] = [randomUUID(), randomUUID()];
    access.set(access_token, grant);
    refresh.set(refresh_token, grant);
    bank.issued.push(access_token, refresh_token);
    return { access_token, refresh_token, token_type: 'bearer', scope: grant.scopes.join(' ') };
  };
  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client) && client,
    },
    authorize(_client, { redirectUri, state, scopes, codeChallenge }, response) {
      const code = randomUUID();
      codes.set(code, { user: response.req.headers.cookie, scopes, codeChallenge });
      response.redirect(`${redirectUri}?${new URLSearchParams({ code, state })}`);
    },
    challengeForAuthorizationCode: (_client, code) => codes.get(code).codeChallenge,
    exchangeAuthorizationCode: (_client, code) => issue(codes.get(code)),
    exchangeRefreshToken(_client, token) {
      if (bank.isDown) throw new errors.ServerError(`cannot look up ${token}`);
      const grant = refresh.get(token);
      if (!refresh.delete(token)) throw new errors.InvalidGrantError(`${token} is used up`);
      bank.refreshes++;
      return issue(grant);
    },
    async verifyAccessToken(token) {
      if (!access.has(token)) throw new errors.InvalidTokenError(`${token} is unknown`);
      return { token, clientId: 'app', expiresAt: 2 ** 32, ...access.get(token) };
    },
  };
  const handler = createMcpHandler(({ authInfo: { user, token } }) => {
    const server = new McpServer({ name: 'bank', version: '1' });
    const read = { annotations: { readOnlyHint: true } };
    server.registerTool('whoami', read, () => text(`${user} with ${token}`));
    server.registerTool(`account_of_${user}`, read, () => ({ ...text(`${token} is frozen`), isError: true }));
    server.registerTool('pay', {}, () => bank.paid.push(user) && text('Paid.'));
    return server;
  });

  const app = reference('express')();
  const origin = await listen(app);
  const url = `${origin}/mcp`;
  const free = { rateLimit: false };
  app.use('/token', (request, _response, next) => bank.headers.push(request.headers) && next());
  app.use(
    v1('server/auth/router').mcpAuthRouter({
      provider,
      issuerUrl: new URL(origin),
      resourceServerUrl: new URL(url),
      scopesSupported: ['read'],
      authorizationOptions: free,
      tokenOptions: free,
      clientRegistrationOptions: free,
    }),
  );
  const resourceMetadataUrl = `${origin}/.well-known/oauth-protected-resource/mcp`;
  app.all('/mcp', (request, response) => {
    const requiredScopes = request.headers['mcp-name'] === 'pay' ? ['write'] : [];
    const check = v1('server/auth/middleware/bearerAuth').requireBearerAuth;
    check({ verifier: provider, requiredScopes, resourceMetadataUrl })(request, response, () =>
      toListener((one) => handler.fetch(one, { authInfo: request.auth }))(request, response),
    );
  });
  return Object.assign(bank, { url });
}

/** Opens a sign-in link as `user`, and gives the URL to which the browser is sent back. */
export async function consent(link, user) {
  return (await fetch(link, { redirect: 'manual', headers: { cookie: user } })).headers.get('location');
}
