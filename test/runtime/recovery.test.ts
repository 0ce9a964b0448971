import { handoff, memoryStore, suspend } from 'haltwise';
import { expect, test } from 'vitest';
import { call, calling, calls, ending, expectWellFormed, setUp, spy, told } from '../support/runs.js';

/** A store whose nth append fails, before or after it is committed: to the log, the same as a process that dies there. */
function dyingAt(nth, when) {
  const store = memoryStore();
  const seen = { appends: 0 };
  const append = async (...args) => {
    const dies = ++seen.appends === nth;
    if (!dies || when === 'after') await store.append(...args);
    if (dies) throw new Error('the disk is gone');
  };
  return { seen, store: { ...store, append } };
}

const SCRIPT = [
  calls(call('look', { n: 1 }), call('look', { n: 2 })),
  calls(call('mail'), call('look', { n: 3 })),
  calling('ask_user', { question: 'Which card?' }),
  calls(call('refund'), call('pay')),
  'All done.',
];

async function playThrough(nth, when) {
  const { store, seen } = dyingAt(nth, when);
  const tools = {
    look: spy('read', ({ n }) => `record ${n}`),
    mail: spy('write', () => 'sent', { approval: false }),
    refund: spy('idempotent', () => 'refunded'),
    pay: spy('write', () => 'paid'),
  };
  const { agent, model } = setUp((step) => SCRIPT[step - 1] ?? 'All done.', { tools, store });
  let outcome: Awaited<ReturnType<typeof agent.run>> | undefined;
  for (let round = 0; round < 8 && !outcome?.runCompleted; round++) {
    const replies =
      outcome?.status === 'waiting' &&
      outcome.pending.map(({ id, kind }) => (kind === 'question' ? { id, answer: 'Visa' } : { id, approved: true }));
    outcome = await (replies ? agent.resume('r', { replies }) : agent.run('Go', { id: 'r' })).catch((error) => {
      expect(error.code).toBe('STORE');
      return undefined;
    });
  }
  return { outcome, tools, model, log: await store.read('r'), appends: seen.appends };
}

test('interrupted before and after every append, a run still ends properly and no write happens twice', async () => {
  const { appends } = await playThrough(0);
  expect(appends).toBeGreaterThan(20);
  let unknown = 0;
  for (let nth = 1; nth <= appends; nth++) {
    for (const when of ['before', 'after']) {
      const { outcome, tools, model, log } = await playThrough(nth, when);
      const results = log.filter(({ type }) => type === 'call_finished');
      const isKnown = results.every(({ code }) => code !== 'OUTCOME_UNKNOWN');
      expect(ending(outcome), `${when} append ${nth}`).toBe(isKnown ? 'done: complete' : 'stopped: incomplete');
      expect(results.map(({ call }) => call)).toEqual(['c1', 'c2', 'c3', 'c4', 'c5', 'c6', 'c7']);
      for (const name of ['mail', 'pay']) {
        const { code } = results.find(({ tool }) => tool === name);
        expect(code === 'OUTCOME_UNKNOWN' ? [0, 1] : [1]).toContain(tools[name].seen.length);
        if (code) unknown += 1;
      }
      expect(new Set(tools.refund.seen.map(({ key }) => key)).size).toBe(1);
      expect(log.filter(({ type }) => type === 'input_requested')).toHaveLength(3);
      expect(model.requests.length).toBeLessThanOrEqual(
        (isKnown ? 0 : 1) + SCRIPT.length + (when === 'before' ? 1 : 0),
      );
      expectWellFormed(model.requests.at(-1).messages);
    }
  }
  // For each of the two writes: after its start was stored, and before its result was.
  expect(unknown).toBe(4);
});

/** A job, and then a sub-agent that makes one write on its own and one with approval. */
async function playWithJobAndChild(nth, when) {
  const { store, seen } = dyingAt(nth, when);
  const writes = {
    deploy: spy('write', () => suspend(), { approval: false }),
    mail: spy('write', () => 'sent', { approval: false }),
    pay: spy('write', () => 'paid'),
  };
  const { deploy, ...below } = writes;
  const child = setUp((step) => (step === 1 ? calls(call('mail'), call('pay')) : 'All done.'), { tools: below });
  const tools = { deploy, billing: child.agent.asTool({ description: 'Bills.' }) };
  const script = [calling('deploy'), calling('billing', { task: 'Go on' })];
  const { agent, model } = setUp((step) => script[step - 1] ?? 'All done.', { tools, store });
  let outcome: Awaited<ReturnType<typeof agent.run>> | undefined;
  for (let round = 0; round < 8 && !outcome?.runCompleted; round++) {
    const replies =
      outcome?.status === 'waiting' &&
      outcome.pending.map(({ id, kind }) => (kind === 'job' ? { id, result: 'live' } : { id, approved: true }));
    outcome = await (replies ? agent.resume('r', { replies }) : agent.run('Go', { id: 'r' })).catch((error) => {
      expect(error.code).toBe('STORE');
      return undefined;
    });
  }
  const logs = await Promise.all((await store.list()).runs.map(({ runId }) => store.read(runId)));
  return { outcome, writes, model, logs, appends: seen.appends };
}

test("interrupted before and after every append, neither a job nor a sub-agent's write happens twice", async () => {
  const { appends } = await playWithJobAndChild(0);
  expect(appends).toBeGreaterThan(20);
  let unknown = 0;
  for (let nth = 1; nth <= appends; nth++) {
    for (const when of ['before', 'after']) {
      const { outcome, writes, model, logs } = await playWithJobAndChild(nth, when);
      const where = `${when} append ${nth}`;
      const isKnown = outcome.changes.every(({ state }) => state === 'made');
      expect(ending(outcome), where).toBe(isKnown ? 'done: complete' : 'stopped: incomplete');
      expect(outcome.changes.map(({ call }) => call)).toEqual(['c1', 'c2.c1', 'c2.c2']);
      for (const { tool, state } of outcome.changes) {
        expect({ made: [1], unknown: [0, 1], not_run: [0] }[state], where).toContain(writes[tool].seen.length);
        if (state === 'unknown') unknown += 1;
      }
      expect(logs).toHaveLength(2);
      const replies = logs.flat().filter(({ type }) => type === 'model_replied');
      expect(outcome.usage.inputTokens, where).toBe(replies.reduce((sum, { usage }) => sum + usage.inputTokens, 0));
      expectWellFormed(model.requests.at(-1).messages);
    }
  }
  // For each of the three writes: after its start was stored, and before its result or its job was.
  expect(unknown).toBe(6);
});

/** Plays requests that are each safe to send again, and sends each until it has been stored and driven. */
async function playRequests(store, requests) {
  let outcome: import('haltwise').Outcome | undefined;
  for (const request of requests) {
    do {
      outcome = await request().catch((error) => void expect(error.message).toContain('the disk is gone'));
    } while (!outcome || outcome.status === 'failed');
  }
  return { outcome, log: await store.read('r') };
}

test('interrupted before and after every append, guardrails, a form and a hand-over lose and repeat nothing', async () => {
  for (let nth = 1, appends = 1; nth <= appends; nth++) {
    for (const when of ['before', 'after']) {
      const { store, seen } = dyingAt(nth, when);
      const tools = {
        form: spy('read', (_args, { reply }) => reply?.result ?? suspend('Which?', { again: true })),
        escalate: spy('read', () => handoff('Angry.')),
      };
      const refuse = ({ text }) => (text.includes('rude') ? { refuse: 'No.' } : undefined);
      const script = [calling('form'), calling('escalate'), 'A rude answer.', 'Goodbye.'];
      const { agent, model } = setUp(script, { tools, store, hooks: { beforeMessage: refuse, beforeAnswer: refuse } });
      const resume = (options) => () => agent.resume('r', options);
      const { outcome, log } = await playRequests(store, [
        () => agent.run('A rude word', { id: 'r' }),
        resume({ message: 'Help', messageId: 'm1' }),
        resume({ replies: [{ id: 'j1', result: 'This one.' }] }),
        resume({ message: 'Hello?', messageId: 'm2' }),
        resume({ replies: [{ id: 'p2', say: 'I am here.' }], messageId: 's1' }),
        resume({ replies: [{ id: 'p2', handBack: true }] }),
      ]);
      const where = `${when} append ${nth}`;
      expect([ending(outcome), outcome.answer], where).toEqual(['done: complete', 'Goodbye.']);
      expect(told(model, model.requests.findIndex(({ step }) => step === 3) + 1), where).toMatch(
        /^A person.*\nHello\?\nStaff wrote.*\nStaff have handed.*$/,
      );
      expect(
        log.filter(({ type }) => type === 'guardrail_decided'),
        where,
      ).toHaveLength(5);
      appends = Math.max(appends, seen.appends);
    }
  }
});

test('interrupted before and after every append, a direct call runs at most once', async () => {
  const endings = new Set();
  for (let nth = 1, appends = 1; nth <= appends; nth++) {
    for (const when of ['before', 'after']) {
      const { store, seen } = dyingAt(nth, when);
      const pay = spy('write', () => 'paid');
      const { agent } = setUp([], { tools: { pay }, store });
      const { outcome } = await playRequests(store, [
        () => agent.call('pay', {}, { id: 'r' }),
        () => agent.resume('r', { replies: [{ id: 'a1', approved: true }] }),
      ]);
      endings.add(`${outcome.status}, ${outcome.changes[0].state}, ran ${pay.seen.length}`);
      appends = Math.max(appends, seen.appends);
    }
  }
  expect([...endings].sort()).toEqual(['done, made, ran 1', 'stopped, unknown, ran 0', 'stopped, unknown, ran 1']);
});

test('a store that fails in mid-run gives a failed outcome, and one that fails at the start throws', async () => {
  const outcome = await setUp(['Hello.'], { store: dyingAt(2, 'before').store }).agent.run('Hi');
  expect(outcome).toMatchObject({
    status: 'failed',
    reason: { code: 'store_error', message: expect.stringContaining('the disk is gone') },
  });
  await expect(setUp(['Hello.'], { store: dyingAt(1, 'before').store }).agent.run('Hi')).rejects.toMatchObject({
    code: 'STORE',
  });
});

test('a write that was begun is not run again, even if a new release calls it idempotent', async () => {
  const { agent, model } = setUp([calling('pay'), 'Unsure.'], {
    store: dyingAt(4, 'before').store,
    tools: { pay: spy('write', () => 'paid', { approval: false }) },
  });
  const { runId } = await agent.run('Pay');
  const pay = spy('idempotent', () => 'paid', { approval: false });
  await agent.with({ tools: { pay } }).resume(runId);
  expect(told(model, 2)).toContain('OUTCOME_UNKNOWN');
  expect(pay.seen).toEqual([]);
});

test('the guards remember across a resume', async () => {
  const look = spy('read', () => 'same');
  const { agent } = setUp(() => calling('look'), { tools: { look }, store: dyingAt(7, 'before').store });
  expect(ending(await agent.resume((await agent.run('Go')).runId))).toBe('stopped: repeat');
  expect(look.seen).toHaveLength(2);
});

test('a run that dies each time it is taken up ends as crashed', async () => {
  const store = memoryStore();
  const append = (id, events, summary) =>
    events[0].type === 'call_finished' ? Promise.reject(new Error('killed')) : store.append(id, events, summary);
  const look = spy('read', () => 'x');
  const { agent } = setUp([calling('look')], { tools: { look }, store: { ...store, append } });
  const { runId } = await agent.run('Go');
  for (let tries = 0; tries < 10; tries++) await agent.resume(runId, { onlyIfDue: true });
  expect(ending(await agent.get(runId))).toBe('failed: crashed');
  expect(look.seen).toHaveLength(5);
});

test('a run that fails before it can record a write says that the write may have happened', async () => {
  const tools = { pay: spy('write', () => 'paid', { approval: false }) };
  const { account } = await setUp([calling('pay', { to: 'A' })], {
    store: dyingAt(4, 'before').store,
    tools,
  }).agent.run('Pay');
  expect(account).toMatch(/May or may not have taken effect.*\n- pay\(to: "A"\)/);
});
