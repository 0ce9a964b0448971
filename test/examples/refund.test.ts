import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sqliteStore } from 'haltwise/sqlite';
import { scriptedModel } from 'haltwise/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openShop } from '../../examples/refund/shop.mjs';
import { refundTools } from '../../examples/refund/tools.mjs';

vi.stubEnv('SHOP_DB', ':memory:');
const { default: example } = await import('../../examples/refund/agent.mjs');

const call = (tool, args) => ({ calls: [{ tool, args }] });
const reissue = (order_id) => call('reissue_refund', { order_id });
const statuses = (shop, order) => shop.refunds(order).map(({ status }) => status);
const approve = (agent, { runId, pending }, by = 'ops') =>
  agent.resume(runId, { replies: [{ id: pending[0].id, approved: true, by }] });

function setUp(script, { shop = openShop(), mayRefund = undefined, ...options } = {}) {
  const model = scriptedModel(script);
  const results = () =>
    model.requests
      .at(-1)
      .messages.filter(({ role }) => role === 'tool')
      .map(({ content }) => content);
  return { shop, results, agent: example.with({ model, tools: refundTools(shop, mayRefund), ...options }) };
}

test('the records of A001 support a cause and a remedy', async () => {
  const done = [
    { id: 'g1', evidence: ['REFUND_CHANNEL_TIMEOUT', 'Outage on 3 March', 'R1 was not paid'] },
    { id: 'g2', evidence: ['Re-issue the refund once the channel is up'] },
  ];
  const model = scriptedModel([
    call('get_order', { order_id: 'A001' }),
    call('get_refunds', { order_id: 'A001' }),
    call('explain_error', { code: 'REFUND_CHANNEL_TIMEOUT' }),
    call('get_channel', { name: 'swiftpay' }),
    call('get_log', { order_id: 'A001' }),
    call('finish', { answer: 'The channel was down. Send it again.', done }),
  ]);
  const outcome = await example
    .with({ model })
    .run('Why did the refund for order A001 fail?', { goals: ['Find the cause', 'Say what to do'] });
  expect(outcome).toMatchObject({ status: 'done', goals: [{ state: 'supported' }, { state: 'supported' }] });
  expect(outcome.goals[0].evidence).toHaveLength(3);
  expect(outcome.progress.failures).toBe(0);
});

test('going round the vague records of A002 is stopped as a cycle', async () => {
  const round = [
    call('get_order', { order_id: 'A002' }),
    call('get_refunds', { order_id: 'A002' }),
    call('get_channel', { name: 'bankwire' }),
  ];
  const { agent } = setUp((step) => round[(step - 1) % 3]);
  expect(await agent.run('Why did the refund for order A002 fail?')).toMatchObject({
    status: 'stopped',
    reason: { code: 'cycle' },
  });
});

test('an unknown order gets an error with a hint', async () => {
  const { agent, results } = setUp([call('get_log', { order_id: "' OR 1 --" }), 'No such order.']);
  await agent.run('Why?');
  expect(JSON.parse(results()[0])).toMatchObject({ error_code: 'NOT_FOUND', next_hint: expect.any(String) });
});

test('a refund waits with its impact, is approved after a restart, and is paid once', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const start = () =>
    setUp([reissue('A001'), reissue('A001'), 'It is paid.'], {
      shop: openShop(join(folder, 'shop.db')),
      store: sqliteStore(join(folder, 'runs.db')),
    });

  const before = start();
  const waiting = await before.agent.run('Re-issue the refund for A001.');
  expect(waiting.pending).toMatchObject([{ kind: 'approval', impact: expect.stringContaining('$129.00') }]);
  expect(statuses(before.shop, 'A001')).toEqual(['failed']);

  const after = start();
  expect((await approve(after.agent, waiting)).status).toBe('done');
  expect(statuses(before.shop, 'A001')).toEqual(['failed', 'paid']);
  for (const { shop, agent } of [before, after]) await Promise.all([shop.close(), agent.store.close()]);
});

test('an approver without permission pays nothing', async () => {
  const { agent, shop, results } = setUp([reissue('A001'), 'Refused.'], { mayRefund: (by) => by === 'ops' });
  await approve(agent, await agent.run('Re-issue the refund for A001.'), 'intern');
  expect(results()[0]).toContain('NOT_AUTHORIZED');
  expect(statuses(shop, 'A001')).toEqual(['failed']);
});

test('a refund that may have been paid is not sent again, even when approved', async () => {
  const { agent, shop, results } = setUp([reissue('A002'), 'A person must check.']);
  await approve(agent, await agent.run('Re-issue the refund for A002.'));
  expect(results()[0]).toContain('MAY_BE_PAID');
  expect(statuses(shop, 'A002')).toEqual(['unknown']);
});

test('the shop pays once, whether the key is the same or new', () => {
  const shop = openShop();
  const paid = shop.reissue('A001', 'one');
  expect(paid).toEqual({ id: 'R3', amount: '$129.00', status: 'paid', error_code: null });
  expect([shop.reissue('A001', 'one'), shop.reissue('A001', 'two')]).toEqual([paid, undefined]);
  expect(statuses(shop, 'A001')).toEqual(['failed', 'paid']);
});
