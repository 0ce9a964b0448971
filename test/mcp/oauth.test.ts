import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createCaller, statesOf } from '../support/mcp/agent.js';
import { consent, serveBank } from '../support/mcp/http.js';
import { connect } from '../support/mcp/servers.js';
import { workspace } from '../tools/support.js';

const redirectUrl = 'https://app.example/mcp/callback';

async function setUp({ bank, store = new Map(), entry = {}, options = {} } = {}) {
  bank ??= await serveBank();
  const { mcp } = await connect({ bank: { url: bank.url, ...entry } }, { oauth: { redirectUrl, store } });
  const caller = createCaller(mcp, options);
  const signIn = async (owner) =>
    mcp.finishSignIn(await consent(await mcp.startSignIn('bank', { owner }), owner), { owner });
  /** What the app's route does when the browser comes back. */
  const comeBack = async ({ pending }, owner) => {
    const { runId, id } = await mcp.finishSignIn(await consent(pending[0].info.url, owner), { owner });
    return caller.agent.resume(runId, { owner, replies: [{ id, result: 'Signed in.' }] });
  };
  return { bank, store, mcp, signIn, comeBack, ...caller };
}

test('a run waits for a sign-in, which another process finishes, and then has the tools', async () => {
  const first = await setUp();
  const waiting = await first.agent.run('sign_in_bank whoami', { owner: 'ada' });
  expect(waiting.pending[0].info).toMatchObject({ kind: 'link', server: 'bank' });
  const second = await setUp({ ...first, options: { store: first.agent.store } });
  expect((await second.comeBack(waiting, 'ada')).status).toBe('done');
  expect(second.lastResult()).toBe('ada with [hidden]');
});

test('each owner has their own token and tools, and the app is registered once', async () => {
  const { agent, bank, mcp, signIn, lastResult } = await setUp();
  for (const owner of ['ada', 'bob']) await signIn(owner);
  for (const owner of ['ada', 'bob']) {
    await agent.run('whoami', { owner });
    expect(lastResult()).toBe(`${owner} with [hidden]`);
    expect(Object.keys(await mcp.toolsFor(owner))).toEqual(['whoami', `account_of_${owner}`, 'pay']);
  }
  await mcp.signOut('bank', { owner: 'bob' });
  for (const owner of ['bob', 'eve', undefined])
    expect(Object.keys(await mcp.toolsFor(owner))).toEqual(['sign_in_bank']);
  expect(bank.clients.size).toBe(1);
});

test('a link works once, and only for the user whom it was made for', async () => {
  const { mcp } = await setUp();
  const back = await consent(await mcp.startSignIn('bank', { owner: 'ada' }), 'ada');
  const refused = { code: 'BAD_REPLY', message: expect.stringContaining('Sign in again') };
  await expect(mcp.finishSignIn(back, { owner: 'bob' })).rejects.toMatchObject(refused);
  await expect(mcp.finishSignIn(back)).rejects.toMatchObject(refused);
  await expect(mcp.finishSignIn(back.replace('code=', 'error='), { owner: 'ada' })).rejects.toThrow('not given');
  await mcp.finishSignIn(back, { owner: 'ada' });
  await expect(mcp.finishSignIn(back, { owner: 'ada' })).rejects.toMatchObject(refused);
});

test("an expired token is refreshed once for calls at the same time, without the entry's headers", async () => {
  const { agent, bank, signIn } = await setUp({ entry: { headers: { 'x-team': 'north' } } });
  await signIn('ada');
  for (const refreshes of [1, 2]) {
    bank.access.clear();
    const outcomes = await Promise.all([1, 2, 3].map(() => agent.run('whoami', { owner: 'ada' })));
    expect([outcomes.map(({ status }) => status), bank.refreshes]).toEqual([['done', 'done', 'done'], refreshes]);
  }
  expect(JSON.stringify(bank.headers)).not.toContain('north');
});

test('an approved write waits for a wider scope or a new sign-in, and is then made once', async () => {
  const { agent, bank, signIn, comeBack, approve } = await setUp();
  await signIn('ada');
  const narrow = await approve(await agent.run('pay', { owner: 'ada' }));
  expect(new URL(narrow.pending[0].info.url).searchParams.get('scope')).toBe('read write');
  expect(statesOf(await comeBack(narrow, 'ada'))).toEqual(['done', 'made']);

  const asked = await agent.run('pay', { owner: 'ada' });
  bank.access.clear();
  bank.refresh.clear();
  expect(statesOf(await comeBack(await approve(asked), 'ada'))).toEqual(['done', 'made']);
  expect(bank.paid).toEqual(['ada', 'ada']);
});

test('no token is in a log, an outcome or a prompt, though the servers quote them', async () => {
  const { agent, bank, model, signIn } = await setUp({ entry: { approval: false } });
  await signIn('ada');
  const outcomes = [await agent.run('whoami account_of_ada', { owner: 'ada' })];
  bank.access.clear();
  bank.isDown = true;
  outcomes.push(await agent.run('pay', { owner: 'ada' }));
  expect(statesOf(outcomes[1])).toEqual(['stopped', 'failed']);

  const logs = await Promise.all(outcomes.map(({ runId }) => agent.store.read(runId)));
  const seen = JSON.stringify([outcomes, logs, model.requests]);
  expect(JSON.stringify(logs)).toContain('[hidden] is frozen');
  expect(seen).toContain('cannot look up [hidden]');
  for (const token of bank.issued) expect(seen).not.toContain(token);
});

test('a client that was registered by hand signs in with its secret, which is not stored', async () => {
  const bank = await serveBank();
  const [clientId, clientSecret] = ['app', 'made-up-client-secret'];
  bank.clients.set(clientId, { client_id: clientId, client_secret: clientSecret, redirect_uris: [redirectUrl] });
  const { agent, store, signIn } = await setUp({ bank, entry: { oauth: { clientId, clientSecret } } });
  await signIn('ada');
  bank.access.clear();
  expect((await agent.run('whoami', { owner: 'ada' })).status).toBe('done');
  expect([bank.clients.size, bank.refreshes]).toEqual([1, 1]);
  expect([...store.values()].join()).not.toContain(clientSecret);
});

test('a local program signs in once, keeps its tokens in private files, and lends them to no owner', async () => {
  const { url, paid } = await serveBank();
  const store = workspace().path('tokens');
  const shown = [];
  const show = async (link) => shown.push(link) && fetch(await consent(link, 'me'));
  await connect({ bank: { url } }, { oauth: { store, show } });
  const { mcp, call } = await connect({ bank: { url, approval: false } }, { oauth: { store, show } });
  expect([await call('whoami'), shown.length]).toEqual(['me with [hidden]', 1]);
  expect(new Set(readdirSync(store).map((name) => statSync(join(store, name)).mode & 0o777))).toEqual(new Set([0o600]));

  expect([await call('pay'), shown.length]).toEqual(['Paid.', 2]);
  expect(Object.keys(await mcp.toolsFor('eve'))).toEqual(['sign_in_bank']);
  const { agent } = createCaller(mcp, { tools: mcp.tools });
  expect(statesOf(await agent.run('pay', { owner: 'eve' }))).toEqual(['stopped', 'failed']);
  expect(paid).toEqual(['me']);
});

test('a server that needs a sign-in, and options that are wrong, name the fix', async () => {
  const { url } = await serveBank();
  await expect(connect({ bank: { url } })).rejects.toThrow('oauth.redirectUrl or oauth.show');
  await expect(connect({ bank: { url } }, { oauth: {} })).rejects.toThrow('oauth.redirectUrl or oauth.show');
  await expect(connect({}, { oauth: { redirectUri: redirectUrl } })).rejects.toThrow('no option "redirectUri"');
  await expect(connect({}, { oauth: { store: {} } })).rejects.toThrow('get, set and delete');
});

test('a process that cannot list the tools of an owner keeps their approval for a later try', async () => {
  const first = await setUp({ entry: { oauth: { scopes: ['write'] } } });
  await first.signIn('ada');
  const asked = await first.agent.run('pay', { owner: 'ada' });
  const { bank, approve } = await setUp({ ...first, options: { store: first.agent.store } });
  bank.access.clear();
  bank.isDown = true;
  await expect(approve(asked)).rejects.toThrow('did not list its tools');
  bank.isDown = false;
  expect(statesOf(await approve(asked))).toEqual(['done', 'made']);
});

test('an approval outlives both its process and the sign-in', async () => {
  const first = await setUp({ entry: { oauth: { scopes: ['write'] } } });
  await first.signIn('ada');
  const asked = await first.agent.run('pay', { owner: 'ada' });
  const { bank, approve, comeBack } = await setUp({ ...first, options: { store: first.agent.store } });
  bank.access.clear();
  bank.refresh.clear();
  const waiting = await approve(asked);
  expect(waiting.pending[0]?.info).toMatchObject({ kind: 'link' });
  expect([statesOf(await comeBack(waiting, 'ada')), bank.paid]).toEqual([['done', 'made'], ['ada']]);
});
