import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { createCaller, statesOf } from '../support/mcp/agent.js';
import { listen, serveOlderShop, serveShop } from '../support/mcp/http.js';
import { connect, everything } from '../support/mcp/servers.js';
import { SEATS } from '../support/mcp/shop.mjs';

afterEach(() => vi.useRealTimers());

/** With the store of another agent, it stands for a second process. */
async function callerOf({ url }, entry = {}, options = {}) {
  const { mcp } = await connect({ shop: { url, approval: false, ...entry } });
  return { mcp, ...createCaller(mcp, options) };
}

function later(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
}

describe('a server of the current revision', () => {
  test('a form is answered by the owner in another process, with one approval', async () => {
    const shop = await serveShop();
    const first = await callerOf(shop, { approval: true });
    const asked = await first.approve(await first.agent.run('book', { owner: 'ada' }));
    expect(asked.pending[0].info).toMatchObject({
      kind: 'form',
      message: SEATS.message,
      schema: SEATS.requestedSchema,
    });
    await first.mcp.close();

    const second = await callerOf(shop, { approval: true }, { store: first.agent.store });
    expect(statesOf(await second.reply(asked, { seats: 2 }, { owner: 'ada' }))).toEqual(['done', 'made']);
    expect(shop.made).toEqual(['2 in row A, quote 7']);
  });

  test('values that miss the form are asked for again, and JSON may come as text', async () => {
    const shop = await serveShop();
    const { agent, reply } = await callerOf(shop);
    let outcome = await agent.run('book');
    for (const [wrong, problem] of [
      [{ seats: 0 }, 'seats'],
      [{ seats: 1, rwo: 'B' }, 'no field "rwo"'],
      ['two', 'an object'],
    ]) {
      outcome = await reply(outcome, wrong);
      expect(outcome.pending[0].info.problem).toContain(problem);
    }
    await reply(outcome, '{ "seats": 3, "row": "前排" }');
    expect(shop.made).toEqual(['3 in row 前排, quote 7']);
  });

  test('a link and a form are asked in turn, and a user who declines has changed nothing', async () => {
    const shop = await serveShop();
    const { agent, reply } = await callerOf(shop);
    const link = await agent.run('buy');
    expect(link.pending[0].info).toMatchObject({ kind: 'link', url: shop.link });
    expect(statesOf(await reply(await reply(link, true), { seats: 1 }))).toEqual(['done', 'made']);
    expect(statesOf(await reply(await agent.run('buy'), false))).toEqual(['stopped', 'failed']);
    expect(shop.made).toEqual(['bought 1']);
  });

  test('a link that is no web address is not passed on', async () => {
    const shop = Object.assign(await serveShop(), { link: 'javascript:void(0)' });
    const outcome = await (await callerOf(shop)).agent.run('buy');
    expect(statesOf(outcome)).toEqual(['stopped', 'failed']);
  });

  test('a task is a job, which another process follows through a question to its result', async () => {
    const shop = await serveShop();
    const first = await callerOf(shop);
    const waiting = await first.agent.run('print');
    expect([statesOf(waiting), waiting.pending[0].info.kind]).toEqual([['waiting', 'pending'], 'task']);

    const { agent, reply, lastResult } = await callerOf(shop, {}, { store: first.agent.store });
    const [handle] = shop.handles;
    await handle.status('Half-way.');
    later(7000);
    expect((await agent.resume(waiting.runId)).pending[0].info.message).toBe('Half-way.');

    const answered = handle.requireInput({ form: { method: 'elicitation/create', params: SEATS } });
    later(7000);
    const working = await reply(await agent.resume(waiting.runId), { seats: 4 });
    expect((await answered).form).toEqual({ action: 'accept', content: { seats: 4, row: 'A' } });

    await handle.complete({ content: [{ type: 'text', text: 'Printed.' }] });
    later(7000);
    expect(statesOf(await agent.resume(working.runId))).toEqual(['done', 'made']);
    expect([lastResult(), shop.handles.length]).toEqual(['Printed.', 1]);
  });

  test.each([
    ['fails', (shop) => shop.handles[0].fail({ code: -32603, message: 'Out of paper.' })],
    ['is forgotten', (shop) => shop.store.close()],
  ])('a change whose task %s is unknown', async (_what, end) => {
    const shop = await serveShop();
    const { agent } = await callerOf(shop);
    const { runId } = await agent.run('print');
    await end(shop);
    later(7000);
    expect(statesOf(await agent.resume(runId))).toEqual(['stopped', 'unknown']);
  });

  test('a task that outlasts its time is cancelled', async () => {
    const shop = await serveShop();
    const { agent } = await callerOf(shop);
    const { runId, pending } = await agent.run('print');
    later(pending[0].info.progress.task.expiresAt + 1000 - Date.now());
    expect(statesOf(await agent.resume(runId))).toEqual(['stopped', 'unknown']);
    expect(shop.handles[0].signal.aborted).toBe(true);
  });

  test('a task is cancelled if its run is stopped before it is stored', async () => {
    const shop = await serveShop();
    const { mcp } = await callerOf(shop);
    const stop = new AbortController();
    const get = shop.store.get.bind(shop.store);
    shop.store.get = (...args) => stop.abort() ?? get(...args);
    await mcp.tools.print.run({}, { runId: 'r', callId: 'c1', signal: stop.signal }).catch(() => {});
    expect(shop.handles[0].signal.aborted).toBe(true);
  });

  test('a new tool is offered when the server announces it, or a minute later if it does not', async () => {
    const shop = await serveShop();
    const { agent, mcp } = await callerOf(shop);
    shop.extra.push('wrap');
    shop.notify.toolsChanged();
    await expect.poll(() => Object.keys(mcp.tools), { timeout: 10_000 }).toContain('wrap');
    shop.extra.push('ship');
    later(61_000);
    await agent.run('wrap ship');
    expect(shop.made).toEqual(['wrap', 'ship']);
  });

  test('it is reached over stdio too', async () => {
    const args = [join(import.meta.dirname, '../support/mcp/shop.mjs'), 'stdio', 'reject'];
    const { mcp } = await connect({ shop: { command: process.execPath, args, approval: false } });
    const { agent, reply, lastResult } = createCaller(mcp);
    await reply(await agent.run('book'), { seats: 2 });
    expect(lastResult()).toBe('2 in row A, quote 7');
  });
});

describe('a server of an older revision', () => {
  test("each question goes to its own call's run, and the tool begins once", async () => {
    const shop = await serveOlderShop();
    const { agent, reply } = await callerOf(shop);
    const waiting = await Promise.all(['ada', 'bob'].map((owner) => agent.run('book', { owner })));
    for (const outcome of waiting) {
      const seats = Number(/\d/.exec(outcome.pending[0].info.message)) * 10;
      expect(statesOf(await reply(outcome, { seats }))).toEqual(['done', 'made']);
    }
    expect([shop.begun, shop.made.sort()]).toEqual([2, ['booking 1: 10', 'booking 2: 20']]);
  });

  test('a write whose open request is lost, or whose question is declined, is unknown', async () => {
    const shop = await serveOlderShop();
    const first = await callerOf(shop);
    const second = await callerOf(shop, {}, { store: first.agent.store });
    expect(statesOf(await second.reply(await first.agent.run('book'), { seats: 1 }))).toEqual(['stopped', 'unknown']);
    expect(statesOf(await first.reply(await first.agent.run('book'), false))).toEqual(['stopped', 'unknown']);
    expect([shop.begun, shop.made]).toEqual([2, []]);
  });

  test('a read whose open request is lost is sent again, and its question is not asked twice', async () => {
    const entry = { ...everything(), effect: 'read' };
    const [first, second] = await Promise.all([connect({ e: entry }), connect({ e: entry })]);
    const { agent } = createCaller(first.mcp);
    const asked = await agent.run('trigger-elicitation-request');
    const { reply, lastResult } = createCaller(second.mcp, { store: agent.store });
    expect((await reply(asked, { name: 'Ada' })).status).toBe('done');
    expect(lastResult()).toContain('Name: Ada');
  });

  test('a call that is refused with a link waits for its owner, or else gives the model the link', async () => {
    const shop = await serveOlderShop();
    const { agent, reply, lastResult } = await callerOf(shop);
    expect(statesOf(await agent.run('post'))).toEqual(['stopped', 'failed']);
    expect(lastResult()).toContain('https://shop.example/link');

    const waiting = await agent.run('post', { owner: 'ada' });
    expect(waiting.pending[0].info).toMatchObject({ kind: 'link', url: 'https://shop.example/link' });
    shop.isLinked = true;
    expect(statesOf(await reply(waiting, true, { owner: 'ada' }))).toEqual(['done', 'made']);
  });

  test('a write whose result the server itself rejects may have been made', async () => {
    const shop = await serveOlderShop();
    const outcome = await (await callerOf(shop)).agent.run('garble');
    expect([statesOf(outcome), shop.made]).toEqual([['stopped', 'unknown'], ['garble']]);
  });

  test('an approval outlives the session in which it was asked', async () => {
    const shop = Object.assign(await serveOlderShop(), { isLinked: true });
    const { agent, approve } = await callerOf(shop, { approval: true });
    const waiting = await agent.run('post');
    shop.sessions.clear();
    expect([statesOf(await approve(waiting)), shop.made]).toEqual([['done', 'made'], ['post']]);
  });

  test('a tool that must run as a task is followed to its result', async () => {
    const { mcp } = await connect({ e: { ...everything(), approval: false, timeout: '900ms' } });
    const tool = mcp.tools['simulate-research-query'];
    const info = { runId: 'r', callId: 'c1', signal: new AbortController().signal };
    let ending = await tool.run({ topic: 'tides' }, info);
    expect(ending).toMatchObject({ info: { kind: 'task' }, begun: true });
    const look = async () => {
      ending = await tool.run({ topic: 'tides' }, { ...info, reply: { info: ending.info, result: null } });
      return ending;
    };
    await expect.poll(look, { timeout: 20_000, interval: 250 }).toMatch(/Research Report: tides/);
  });

  test('a write that lacks a scope has failed', async () => {
    const shop = await serveShop();
    const url = await listen(async (request, response) => {
      if (request.headers['mcp-method'] === 'tools/call') {
        return response.writeHead(403, { 'www-authenticate': 'Bearer error="insufficient_scope", scope="w"' }).end();
      }
      const { host: _host, connection: _connection, ...headers } = request.headers;
      if (headers['mcp-method'] === 'subscriptions/listen') return response.writeHead(405).end();
      const answer = await fetch(shop.url, { method: 'POST', headers, body: request, duplex: 'half' });
      response
        .writeHead(answer.status, { 'content-type': answer.headers.get('content-type') })
        .end(await answer.text());
    });
    expect(statesOf(await (await callerOf({ url })).agent.run('book'))).toEqual(['stopped', 'failed']);
  });
});
