// Weeks of runs for the Overview. Each scene is played once, and its log is stored again at other times.
import { createAgent, handoff, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { summariseLog } from '../../src/core/log/summary.js';
import { call, SCENES, shopAgent } from './scenes.js';

export const DAY = 864e5;

async function logOf(agent, { task, goals }, options = {}, ...resumes) {
  await agent.run(task, { goals, id: 'r', ...options });
  for (const resume of resumes) await agent.resume('r', resume);
  return agent.store.read('r');
}

/** Its one change times out, so nobody knows whether it was made. */
function mailer() {
  const run = () => new Promise(() => {});
  const send_email = tool({
    description: 'Send an email.',
    input: { type: 'object' },
    effect: 'write',
    timeout: 1,
    run,
  });
  const model = scriptedModel(
    (step) => (step === 1 ? call('send_email', { to: 'li@example.com' }) : 'The email may not have been sent.'),
    {
      price: { input: 3, output: 15 },
    },
  );
  return createAgent({ name: 'mail', model, tools: { send_email } });
}

function helpdesk() {
  const run = () => handoff('The customer disputes a charge.');
  const ask_staff = tool({ description: 'Hand over.', input: { type: 'object' }, effect: 'read', run });
  const model = scriptedModel([call('ask_staff', {}), 'Our staff have settled it.'], {
    price: { input: 3, output: 15 },
  });
  return createAgent({ name: 'refunds', model, tools: { ask_staff } });
}

export async function playScenes() {
  const shop = (options = {}) => shopAgent(options).agent;
  const approve = { replies: [{ id: 'a1', approved: true, by: 'operator' }] };
  const checked = { ...SCENES.refund, goals: SCENES.refund.goals.map((text) => ({ text, check: 'paid' })) };
  return {
    claimed: await logOf(shop(), { task: 'Thank you for your help with my refund' }),
    supported: await logOf(shop(), SCENES.refund, {}, approve),
    verified: await logOf(shop({ checks: { paid: () => true } }), checked, {}, approve),
    circle: await logOf(shop(), SCENES.circle),
    thanked: await logOf(shop(), SCENES.circle, {}, { message: 'ok thanks' }),
    steps: await logOf(shop(), SCENES.refund, { limits: { steps: 3 } }),
    doubted: await logOf(shop(), SCENES.doubted, { autoApprove: true }),
    failed: await logOf(shop(), SCENES.failing),
    handed: await logOf(helpdesk(), { task: 'I was charged twice.' }, {}, { replies: [{ id: 'p1', handBack: true }] }),
    question: await logOf(shop(), SCENES.question),
    unknown: await logOf(mailer(), { task: 'Send the receipt to li@example.com' }, { autoApprove: true }),
  };
}

/** Stores a log as if its run had begun at `at`, and each approval had waited for `waitMs`. */
export async function storeAt(store, log, runId: string, at: number, waitMs = 0): Promise<void> {
  let shift = at - log[0].at;
  const events = log.map((event) => {
    if (event.type === 'resumed' || event.handBack) shift += waitMs;
    return { ...event, at: event.at + shift, ...(event.type === 'run_started' && { runId }) };
  });
  await store.append(runId, events, summariseLog(events));
}

/** About 25 runs a day, which go better in the last week. */
export async function storeWeeks(store, weeks: number): Promise<void> {
  const logs = await playScenes();
  const mix = {
    claimed: 14,
    supported: 22,
    verified: 12,
    circle: 3,
    thanked: 1,
    steps: 3,
    doubted: 3,
    failed: 2,
    unknown: 1,
    handed: 4,
  };
  const usual = Object.entries(mix).flatMap(([name, count]) => Array(count).fill(name));
  const worse = [...usual, ...Array(8).fill('circle'), ...Array(8).fill('doubted')];
  let seed = 7;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const now = Date.now();
  for (let at = now - weeks * 7 * DAY; at < now - 36e5; at += random() * (new Date(at).getDay() % 6 ? 6e6 : 12e6)) {
    const names = now - at < 7 * DAY ? usual : worse;
    const runId = `run_${Math.floor(random() * 36 ** 6).toString(36)}`;
    const log = logs[names[Math.floor(random() * names.length)]];
    const { seq, at: end } = log.at(-1);
    const rating = random() < 0.3 ? [{ type: 'feedback', turn: 1, good: random() < 0.85, seq: seq + 1, at: end }] : [];
    await storeAt(store, [...log, ...rating], runId, Math.round(at), Math.round(2e4 + random() ** 3 * 2e6));
  }
}
