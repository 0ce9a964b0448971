import { memoryStore, suspend } from 'haltwise';
import { expect, test } from 'vitest';
import { call, calls, expectWellFormed, setUp, spy } from '../support/runs.js';

const REFUSALS = ['STORE', 'BAD_REPLY', 'RUN_BUSY'];
const usage = { inputTokens: 9, outputTokens: 1 };

/** Three levels of agents that start jobs and each other, with a user who does anything and a store that sometimes dies. */
async function play(seed) {
  let state = Math.imul(seed + 1, 2654435761) >>> 0;
  const below = (most) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 16) % most;
  };
  const memory = memoryStore();
  let isFlaky = true;
  const append = async (...args) => {
    // A second server writes to the busy run, just before its writer does.
    if (isFlaky && !args[1][0].mail && below(8) === 0) await writeFromOutside();
    const fate = isFlaky ? below(40) : 2;
    if (fate !== 0) await memory.append(...args);
    if (fate <= 1) throw new Error('the disk is gone');
  };
  const acknowledged = [];
  const jobs = [];
  const deploy = spy('write', (_args, { job }) => jobs.push(job) && suspend(), { approval: false });
  async function writeFromOutside() {
    const { status, pending } = await agent.get('r').catch(() => ({}));
    if (status !== 'running') return;
    const mark = `mail ${++made};`;
    const approval = pending.find(({ kind }) => kind === 'approval');
    const [job] = below(2) ? jobs.splice(0, 1) : [];
    const reply = job ? { id: job.id, result: mark } : approval && { id: approval.id, approved: true, by: mark };
    await (reply ? agent.enqueueResume('r', { replies: [reply] }) : agent.send('r', mark)).then(
      () => acknowledged.push(mark),
      (error) => error.message === 'the disk is gone' || expect(REFUSALS, error.message).toContain(error.code),
    );
  }
  const writes = { deploy, pay: spy('write', () => 'paid') };
  let made = 0;
  const level = (child) => {
    const tools = { ...writes, ...(child && { helper: child.agent.asTool({ description: 'Helps.' }) }) };
    const names = [...Object.keys(tools), ...(child ? ['helper'] : [])];
    const some = () => call(names[below(names.length)], { task: `part ${++made}` });
    const script = (step) => ({ ...(step === 1 ? calls(some(), some()) : { text: 'All done.' }), usage });
    return setUp(script, { tools, guards: false, store: { ...memory, append } });
  };
  const levels = [level()];
  for (const place of [0, 1]) levels.push(level(levels[place]));
  const { agent } = levels[2];

  const answer = ({ id, kind }) =>
    kind === 'job' ? { id, ...(below(6) ? { result: 'ok' } : { error: 'no' }) } : { id, approved: below(6) > 0 };
  let mustAbort = false;
  const act = async () => {
    if (!(await memory.summary('r'))) return agent.run('Go', { id: 'r' });
    const { pending } = await agent.get('r');
    const replies = pending.length > 0 ? [answer(pending[below(pending.length)])] : [];
    // An abort or a message that reached a child and not its parent must be sent again, as the error says.
    const choice = isFlaky ? below(14) : mustAbort ? 0 : 13;
    mustAbort = false;
    if (choice === 0) return agent.abort('r');
    if (choice === 1) return agent.resume('r', { message: `Note ${++made}`, keepPending: below(2) === 0 });
    if (choice === 2) return agent.resume('r', { replies, drain: AbortSignal.abort() });
    return choice < 6 ? agent.enqueueResume('r', { replies }) : agent.resume('r', { replies });
  };
  let outcome: Awaited<ReturnType<typeof act>> | undefined;
  for (let round = 0; round < 60 && !(outcome?.runCompleted && outcome.reason.code !== 'aborted'); round++) {
    isFlaky = round < 10;
    outcome = await act().catch((error) => {
      mustAbort = error.message.includes('or abort the run');
      if (error.message !== 'the disk is gone') expect(REFUSALS, error.message).toContain(error.code);
    });
  }
  return { outcome, writes, levels, store: memory, acknowledged };
}

test('whatever happens while calls are parked, no acknowledged input is lost, no write runs twice and the books agree', async () => {
  const endings = new Set();
  let mails = 0;
  for (let seed = 0; seed < 40; seed++) {
    const { outcome, writes, levels, store, acknowledged } = await play(seed);
    const where = `seed ${seed}`;
    expect(outcome.runCompleted, where).toBe(true);
    endings.add(outcome.status);
    const ran = Object.values(writes).flatMap(({ seen }) => seen.map(({ args }) => args.task));
    expect(new Set(ran).size, where).toBe(ran.length);
    for (const { args, state } of outcome.changes.filter(({ tool }) => tool !== 'helper')) {
      if (state !== 'unknown') expect(ran.includes(args.task), where).toBe(state === 'made' || state === 'failed');
    }

    const { runs } = await store.list({ limit: 200 });
    expect(
      runs.filter(({ status }) => status !== 'done' && status !== 'stopped'),
      where,
    ).toEqual([]);
    const logs = await Promise.all(runs.map(({ runId }) => store.read(runId)));
    const log = await store.read('r');
    for (const mark of acknowledged) expect(JSON.stringify(log), where).toContain(mark);
    const heard = log.filter(({ type, joins, wasQueued }) => type === 'user_message' && (joins || wasQueued));
    expect(heard.length, where).toBe(log.filter(({ type }) => type === 'message_queued').length);
    mails += acknowledged.length;
    const replies = logs.flat().filter(({ type }) => type === 'model_replied');
    expect((await store.summary('r')).tokens, where).toBe(replies.length * 10);
    const wasSpokenTo = (await store.read('r')).filter(({ type }) => type === 'user_message').length > 1;
    if (outcome.status === 'done' && !wasSpokenTo)
      expect(
        outcome.changes.filter(({ state }) => state === 'unknown' || state === 'pending'),
        where,
      ).toEqual([]);
    for (const { messages } of levels.flatMap(({ model }) => model.requests)) expectWellFormed(messages);
  }
  expect(mails).toBeGreaterThan(40);
  expect([...endings].sort()).toEqual(['done', 'stopped']);
});
