import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { createAgent, tool } from 'haltwise';
import { sqliteStore } from 'haltwise/sqlite';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { resolveGuards } from '../../src/guards/watch.js';
import { exportRuns } from '../../src/stores/transfer.js';
import { audit, auditPath, folderOf, jsonLines } from './support.js';

const input = { type: 'object' };
const tools = {
  get_order: tool({ description: 'Look up an order.', input, effect: 'read', run: ({ id }) => `${id} is on its way` }),
  search: tool({ description: 'Search the help pages.', input, effect: 'read', run: () => 'No results.' }),
  quote: tool({ description: 'Price an order.', input, effect: 'read', key: ({ id }) => id, run: () => '12 euros' }),
  down: tool({ description: 'Ask the bank.', input, effect: 'read', run: () => Promise.reject(new Error('Down')) }),
  note: tool({ description: 'Save a note.', input, effect: 'write', approval: false, run: () => 'Saved.' }),
};
const call = (tool, args) => ({ tool, args });
const order = (id) => call('get_order', { id });

const SCRIPTS = {
  repeat: () => ({ calls: [order('A1')] }),
  cycle: (step) => ({ calls: [order(step % 2 ? 'A1' : 'B2')] }),
  'parallel repeats': () => ({ calls: [order('A1'), order('B2'), order('A1')] }),
  'reads around a write': () => ({ calls: [order('A1'), call('note', {}), order('A1'), order('B2')] }),
  'fruitless searches': (step) => ({
    calls: [call('search', { q: `refund ${step}` }), call('search', { q: `return ${step}` })],
  }),
};

/** Runs a script live, in a store of its own. */
async function live(script, guards = 'careful') {
  const path = join(folderOf(), 'runs.db');
  const store = sqliteStore(path);
  const agent = createAgent({
    name: 'orders',
    model: scriptedModel(script),
    tools,
    store,
    guards,
    limits: { steps: 25 },
  });
  const outcome = await agent.run('Where is my order?');
  const events = await store.read(outcome.runId);
  let exported = '';
  for await (const line of exportRuns(store)) exported += `${line}\n`;
  await store.close();
  return { path, outcome, events, exported };
}

const essence = ({ guard, level, call, calls, message }) => ({ guard, level, call, calls, message });

test.each(
  Object.keys(SCRIPTS).flatMap((name) => [
    [name, 'careful'],
    [name, 'eager'],
  ]),
)('the audit of our own log agrees with the live loop: %s, %s', async (name, setting) => {
  const { outcome, events, exported } = await live(SCRIPTS[name], setting);
  const findings = events.filter(({ type }) => type === 'finding');
  const results = events.filter(({ type, index }) => type === 'call_finished' && index !== undefined);
  const halt = findings.find(({ level }) => level !== 'warn');
  const { runs, problems } = await audit(exported, resolveGuards(setting));

  expect(problems).toEqual([]);
  expect(runs[0].findings.map(essence)).toEqual(findings.map(essence));
  expect(runs[0]).toMatchObject({
    id: outcome.runId,
    format: 'haltwise',
    gains: results.map(({ gain }) => gain),
    stopAt: halt.call - (results[halt.call - 1].refusedBy ? 1 : 0),
    tokens: outcome.usage.inputTokens + outcome.usage.outputTokens,
  });
});

test('the audit agrees with the live loop on mixed batches, in which some reads run alone or keep failing', async () => {
  const calls = fc.constantFrom(
    order('A1'),
    order('B2'),
    call('quote', { id: 'A1' }),
    call('down', {}),
    call('note', {}),
  );
  const scripts = fc.array(fc.array(calls, { minLength: 1, maxLength: 4 }), { minLength: 12, maxLength: 12 });
  for (const script of fc.sample(scripts, { numRuns: 30, seed: 1 })) {
    const events = [];
    const model = scriptedModel((step) => (script[step - 1] ? { calls: script[step - 1] } : 'It is on its way.'));
    await createAgent({ name: 'orders', model, tools }).run('Where is it?', { onEvent: (event) => events.push(event) });
    const { runs } = await audit(events, resolveGuards());
    expect(runs[0].findings.map(essence)).toEqual(events.filter(({ type }) => type === 'finding').map(essence));
  }
});

test.each(['parallel repeats', 'reads around a write'])(
  'an older log, without batches, is stopped at the same call: %s',
  async (name) => {
    const { events } = await live(SCRIPTS[name]);
    const older = events.map(({ batch: _, ...event }) => event);
    const [{ stopAt, loopFrom, gains }] = (await audit(events, resolveGuards())).runs;
    expect((await audit(older, resolveGuards())).runs).toMatchObject([{ stopAt, loopFrom, gains }]);
  },
);

test('a store, its export, bare events and an array of them give the same run, and the store is left as it was', async () => {
  const { path, events, exported } = await live(SCRIPTS.repeat);
  const before = readFileSync(path);
  const guards = resolveGuards();
  const found = [await auditPath(path, guards), await audit(events, guards), await audit(jsonLines(events), guards)];
  const [{ file: _, ...expected }] = (await audit(exported, guards)).runs;
  for (const { runs } of found) expect(runs).toMatchObject([expected]);
  expect(readFileSync(path).equals(before)).toBe(true);
});

test('a run made without guards shows where they would have stopped it', async () => {
  const { runs } = await audit((await live(SCRIPTS.repeat, false)).exported, resolveGuards());
  expect(runs).toMatchObject([{ stopAt: 2, findings: [{ level: 'warn' }, { level: 'refuse' }] }]);
});

test('a guard that is new to a log meets a call after the results of the batches before it', async () => {
  const { exported } = await live((step) => (step > 1 ? 'Saved.' : { calls: [order('A1'), call('note', {})] }), false);
  const start = () => {
    let hasRead = false;
    const refusal = { guard: 'late', level: 'refuse', call: 2, calls: [2], message: 'Too late.' };
    return {
      before: () => (hasRead ? refusal : undefined),
      after() {
        hasRead = true;
      },
    };
  };
  expect((await audit(exported, [{ name: 'late', start }])).runs).toMatchObject([{ stopAt: 1 }]);
});

test('a run from a newer version is refused, and the next is read', async () => {
  const { events } = await live(SCRIPTS.repeat);
  const newer = [{ ...events[0], runId: 'newer' }, { type: 'dreamed', seq: 2, at: 0 }, ...events.slice(2)];
  const { runs, problems } = await audit(jsonLines([...newer, ...events]));
  expect(runs).toMatchObject([{ id: events[0].runId }]);
  expect(problems).toEqual([expect.stringMatching(/^2: run newer was skipped.*Upgrade/)]);
});

test('our own log gives the doubts that were logged', async () => {
  const { outcome, exported } = await live((step) =>
    step === 1 ? { calls: [call('down', {})] } : 'It is on its way.',
  );
  expect(outcome.doubts).toMatchObject([{ code: 'call_failed' }]);
  expect((await audit(exported)).runs[0].doubts).toEqual(outcome.doubts);
});

test('a run that was declined has its reading and no doubt', async () => {
  const events = [];
  const model = scriptedModel(['I may not do that.'], { reading: 'declined' });
  await createAgent({ name: 'orders', model, tools }).run('Refund A1', { onEvent: (event) => events.push(event) });
  expect((await audit(events)).runs).toMatchObject([{ doubts: [], reading: { ending: 'declined' } }]);
});
