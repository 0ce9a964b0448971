// The agent's `onEvent`, `tools` and `limits.total`, with each thing that can drive a run.
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkSetup } from '../../src/agent/check-setup.js';
import { printed, project, REFUND, shop } from '../cli/support.js';
import { mount, refusal } from '../server/support.js';
import { describePostgres, freshDatabase } from '../support/postgres.js';
import { calling, setUp, spy } from '../support/runs.js';
import { reaches, work } from '../worker/support.js';

const APPROVE = { replies: [{ id: 'a1', approved: true }] };

/** Its tools need a context. */
function listening(options = {}) {
  const heard = [];
  const tools = ({ plan }) => ({ pay: spy('write', () => 'Paid.', { description: plan.trim() }) });
  const onEvent = (event, run) => heard.push({ event, ...run });
  const script = (step) =>
    step === 1 ? calling('pay') : { text: 'I have paid it.', usage: { inputTokens: 5000, outputTokens: 1 } };
  const { agent } = setUp(script, { tools, onEvent, ...options });
  const expectAllHeard = async (runId, owner, context) => {
    const log = await agent.store.read(runId);
    await vi.waitUntil(() => heard.length >= log.length);
    expect(heard.toSorted((a, b) => a.event.seq - b.event.seq)).toEqual(
      log.map((event) => ({ event, runId, owner, context })),
    );
  };
  return { agent, heard, expectAllHeard };
}

test('onEvent hears each event once: from a queue, a stream, an abort and a resume', async () => {
  const { agent, expectAllHeard } = listening();
  const context = { plan: 'gold' };
  const { runId } = await agent.enqueue('Pay it.', { owner: 'ann', context });
  await agent.resumeStream(runId).outcome;
  await agent.abort(runId);
  await agent.with({}).resume(runId, { message: 'Thanks.' });
  await agent.resume(runId);
  await expectAllHeard(runId, 'ann', context);
});

test('a listener that throws, hangs or changes what it gets does not touch the run', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const onEvent = (event, { context }) => {
    context.plan = undefined;
    if (event.type === 'halted') throw new Error('The chat is down.');
    return new Promise(() => {});
  };
  const { agent } = listening({ onEvent });
  const { runId } = await agent.run('Pay it.', { context: { plan: 'gold' } });
  expect((await agent.resume(runId, APPROVE)).status).toBe('done');
  expect(warn).toHaveBeenCalledWith('onEvent threw: The chat is down.', 'HaltwiseWarning');
});

test('the check at start-up needs no context and is not heard', async () => {
  const { agent, heard } = listening();
  await checkSetup(agent);
  await checkSetup(agent, { plan: 'gold' });
  expect(heard).toEqual([]);
});

test("the server's runs are heard, and their owner cannot get past the total", async () => {
  const { agent, expectAllHeard } = listening({ limits: { total: { tokens: 5000 } } });
  const { alice } = mount({ agent });
  const { runId } = await alice.start('waiting');
  const resume = (body) => alice.post(`/v1/runs/${runId}/resume`, body);
  await resume(APPROVE);
  await alice.until(runId, 'done');
  await resume({ message: 'Again.' });
  expect((await alice.until(runId, 'stopped')).reason.code).toBe('tokens');
  expect(await resume({ limits: { total: { tokens: 9000 } } })).toMatchObject(refusal(400, 'BAD_REQUEST'));
  await expectAllHeard(runId, 'alice', { plan: 'alice-gold' });
});

describePostgres('a worker', () => {
  test("gets the run's tools, and its events are heard", async () => {
    const { agent, expectAllHeard } = listening({ store: freshDatabase().open() });
    await work(agent);
    await agent.enqueue('Pay it.', { id: 'r', owner: 'ann', context: { plan: 'gold' } });
    await reaches(agent, 'r', 'approval');
    await vi.waitFor(() => agent.enqueueResume('r', APPROVE));
    await reaches(agent, 'r', 'complete');
    await expectAllHeard('r', 'ann', { plan: 'gold' });
  });
});

test('the command calls the tools function, is heard, and says how to raise a total', async () => {
  const options = `tools: ({ plan }) => ({ refund: define('write', () => 'sent ' + plan) }),
    onEvent: (event) => event.type === 'call_finished' && appendFileSync('heard.txt', event.content),`;
  const app = project({ 'agent.mjs': shop([REFUND, 'It is refunded.'], options) });
  const first = await app.run([
    'run',
    'Refund it.',
    '--agent',
    'agent.mjs',
    '--yes',
    '--context',
    '{"plan":"gold"}',
    '--max-total-tokens',
    '1',
  ]);
  const command = printed(first.out, 'To go on with a higher total');
  expect(command).toContain('--max-total-tokens 2');
  const second = await app.shell(command.replace('--max-total-tokens 2', '--max-total-tokens 100000'));
  expect([second.code, second.err, app.read('heard.txt')]).toEqual([0, '', 'sent gold']);
});

test("a sub-agent's tools come from its parent's context, and its own listener hears its run and its abort", async () => {
  const { agent: child, heard, expectAllHeard } = listening({ name: 'child' });
  const script = (step) => (step === 1 ? calling('helper', { task: 'Pay it.' }) : 'I have paid it.');
  const tools = () => ({ helper: child.asTool({ description: 'Pays.' }) });
  const { agent } = setUp(script, { tools, store: child.store });
  const start = () => agent.run('Pay it.', { owner: 'ann', context: { plan: 'gold' } });
  const { runId, pending } = await start();
  expect((await agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] })).status).toBe('done');
  await expectAllHeard(heard[0].runId, 'ann', { plan: 'gold' });

  for (const stop of [(id) => agent.abort(id), (id) => agent.resume(id, { message: 'Forget it.' })]) {
    heard.length = 0;
    await stop((await start()).runId);
    await expectAllHeard(heard[0].runId, 'ann', { plan: 'gold' });
    expect(heard.at(-1).event).toMatchObject({ type: 'halted', reason: { code: 'aborted' } });
  }
});
