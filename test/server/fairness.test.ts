import { createAgent, memoryStore, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test, vi } from 'vitest';
import { call, mount, refusal } from './support.js';

/** The task "Pay" asks for an approval, "Quick" is answered at once, and any other takes three held steps. */
function busyAgent(options = {}) {
  const held = [];
  const input = { type: 'object' };
  const agent = createAgent({
    model: scriptedModel((step, { messages }) => {
      const task = messages[0].content[0].text;
      if (task === 'Pay' && step === 1) return call('pay');
      return task === 'Bulk' && step <= 3 ? call('hold', { step }) : 'Finished.';
    }),
    tools: {
      pay: tool({ description: 'Pay.', input, effect: 'write', run: () => 'paid' }),
      hold: tool({ description: 'Wait.', input, effect: 'read', run: () => new Promise((go) => held.push(go)) }),
    },
    guards: false,
    ...options,
  });
  function release() {
    for (const go of held.splice(0)) go('released');
  }
  return { agent, held, release };
}

async function flood(client, count) {
  const statuses = [];
  while (statuses.length < count) statuses.push((await client.post('/v1/runs', { task: 'Bulk' })).status);
  return statuses;
}

const approval = { replies: [{ id: 'a1', approved: true }] };
const countOf = async ({ agent }, query) => (await agent.store.list(query)).runs.length;

test.each([
  ['that drives runs itself', {}, { concurrency: 1, queue: 3 }],
  ['with workers', { store: { ...memoryStore(), queues: true } }, { queue: 4 }],
])(
  "on a server %s, a full queue takes any reply, and another owner's runs up to their share",
  async (_, store, room) => {
    const scene = busyAgent(store);
    for (const owner of ['alice', 'bob']) await scene.agent.run('Pay', { id: owner, owner });
    const { alice, bob } = mount({ ...scene, ...room });
    expect(await flood(alice, 5)).toEqual([202, 202, 202, 202, 429]);
    expect(await flood(bob, 3)).toEqual([202, 202, 429]);
    expect((await bob.post('/v1/runs/bob/resume', approval)).status).toBe(202);
    expect((await alice.post('/v1/runs/alice/resume', approval)).status).toBe(202);
    expect(await alice.post('/v1/runs', { task: 'Bulk' })).toMatchObject(refusal(429, 'QUEUE_FULL'));
    if (!store.store) await vi.waitUntil(() => scene.held.length === 1);
  },
);

test("one owner's long runs give way to another owner's at the end of a step, and lose nothing", async () => {
  const scene = busyAgent();
  const { alice, bob } = mount({ ...scene, concurrency: 2 });
  await flood(alice, 4);
  await vi.waitUntil(() => scene.held.length === 2);
  await bob.post('/v1/runs', { task: 'Quick', id: 'his' });
  expect(await countOf(scene, { status: 'running' })).toBe(2);
  scene.release();
  await bob.until('his', 'done');
  expect(await countOf(scene, { owner: 'alice', status: 'done' })).toBe(0);

  await vi.waitUntil(
    async () => {
      expect(scene.held.length).toBeLessThanOrEqual(2);
      scene.release();
      return (await countOf(scene, { status: 'done' })) === 5;
    },
    { timeout: 20_000, interval: 5 },
  );
  expect((await scene.agent.store.list({ owner: 'alice' })).runs.map(({ toolCalls }) => toolCalls)).toEqual([
    3, 3, 3, 3,
  ]);
});

test("after a restart the owners take turns, and a reply goes before its owner's backlog", async () => {
  const scene = busyAgent();
  const { agent } = scene;
  await agent.run('Pay', { id: 'reply', owner: 'alice' });
  await agent.enqueue('Bulk', { id: 'first', owner: 'alice' });
  for (const id of ['a1', 'a2', 'b1', 'b2']) await agent.enqueue('Quick', { id, owner: id < 'b' ? 'alice' : 'bob' });
  const resume = vi.fn(agent.resume);
  const { alice } = mount({ ...scene, agent: { ...agent, resume }, concurrency: 1 });
  await vi.waitUntil(() => scene.held.length === 1);
  await alice.post('/v1/runs/reply/resume', approval);
  await alice.post('/v1/runs/first/abort');
  await alice.until('a2', 'done');
  expect(resume.mock.calls.map(([runId]) => runId).slice(0, 6)).toEqual(['first', 'b1', 'reply', 'b2', 'a1', 'a2']);
});
