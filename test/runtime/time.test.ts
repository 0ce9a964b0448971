import { expect, onTestFinished, test, vi } from 'vitest';
import { calling, ending, never, promptText, setUp, spy } from '../support/runs.js';

function fakeTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
}

async function after(ms, promise) {
  await vi.advanceTimersByTimeAsync(ms);
  return await promise;
}

test.each([-3_600_000, 3_600_000])('a step of %d ms in the wall clock changes no time-out or limit', async (step) => {
  fakeTimers();
  const stepAndHang = () => {
    vi.setSystemTime(Date.now() + step);
    return never();
  };
  const tools = { look: spy('write', stepAndHang, { timeout: 200, approval: false }) };
  const { agent, events } = setUp([calling('look'), 'It hung.'], { tools });
  await agent.enqueue('Look.', { id: 'r' });
  const outcome = await after(1000, agent.resume('r'));
  expect((await events(outcome, 'call_finished'))[0].ms).toBe(200);
  expect(outcome.usage.ms).toBe(200);
});

test('instructions that hang stop the run at its time limit, and its message is kept', async () => {
  fakeTimers();
  const instructions = vi.fn().mockReturnValueOnce(never()).mockReturnValue('Be brief.');
  const { agent, model } = setUp(['Hello.'], { instructions, limits: { time: 200 } });
  const stopped = await after(200, agent.run('Say hello'));
  expect([ending(stopped), model.requests]).toEqual(['stopped: time', []]);
  expect(stopped.reason.message).toMatch(/instructions/);
  await agent.resume(stopped.runId, { limits: {} });
  expect(model.requests[0].instructions).toContain('Be brief.');
  expect(promptText(model.requests[0])).toContain('Say hello');
});

test('the time that instructions take counts against the limit', async () => {
  fakeTimers();
  const instructions = () => new Promise((resolve) => setTimeout(resolve, 150, 'Be brief.'));
  const { agent } = setUp(['Hello.'], { instructions });
  expect((await after(150, agent.run('Say hello'))).usage.ms).toBe(150);
});

test.each(['signal', 'abort'])('instructions that hang are cut off by %s, and the run is free again', async (how) => {
  const instructions = vi
    .fn()
    .mockReturnValueOnce('Be brief.')
    .mockReturnValueOnce(never())
    .mockReturnValue('Be brief.');
  const { agent } = setUp(['Hello.', 'Hello again.'], { instructions });
  const { runId } = await agent.run('Say hello');
  const controller = new AbortController();
  const resuming = agent.resume(runId, { message: 'Again', signal: controller.signal });
  await vi.waitFor(() => expect(instructions).toHaveBeenCalledTimes(2));
  await (how === 'signal' ? controller.abort() : agent.abort(runId));
  expect(ending(await resuming)).toBe('stopped: aborted');
  expect((await agent.resume(runId)).answer).toBe('Hello again.');
});
