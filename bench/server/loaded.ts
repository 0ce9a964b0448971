// The server under load, in a process of its own so that its memory can be measured.
import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent, type Model, tool } from 'haltwise';
import { serve } from 'haltwise/server';
import { openStore } from '../../src/stores/open.js';

export interface Plan {
  path: string;
  runs: number;
  steps: number;
}

export interface Use {
  /** Heap and buffers, after a collection. */
  live: number;
  rss: number;
  peakRss: number;
  cpuMs: number;
}

export type Message = { url: string; token: string } | Use | 'all running';

/** Each result of the run whose stream is never read: together, more than a socket's buffers take. */
const BULKY_BYTES = 3e6;

const plan: Plan = JSON.parse(process.argv[2] as string);
const tell = (message: Message): unknown => process.send?.(message);

// No run gets its first reply before all have asked for one, so all are running at once.
let asking = 0;
let openGate = (): void => {};
const gate = new Promise<void>((resolve) => {
  openGate = resolve;
});

// Scripted, but not `scriptedModel`, which keeps every request.
const model: Model = {
  name: 'scripted',
  stallMs: 600_000,
  async generate({ step, purpose }) {
    if (purpose === 'read') return { text: 'done' };
    if (step === 1 && ++asking === plan.runs) tell('all running');
    await gate;
    await sleep(50 + Math.random() * 100);
    return step < plan.steps ? { calls: [{ tool: 'look', args: { step } }] } : { text: 'Finished.' };
  },
};

const agent = createAgent<unknown, { bytes: number }>({
  model,
  store: await openStore(plan.path),
  limits: { steps: plan.steps + 10, time: '1h' },
  guards: false,
  tools: {
    look: tool<{ step: number }, { bytes: number }>({
      description: 'Look.',
      input: { type: 'object' },
      effect: 'read',
      run: ({ step }, { context }) => `Result ${step} `.padEnd(context.bytes, 'lorem ipsum '),
    }),
  },
});

const { url, token } = await serve({
  agent,
  port: 0,
  concurrency: plan.runs,
  authenticate: (_request, owner = '') => ({ owner, context: { bytes: owner === 'bulky' ? BULKY_BYTES : 500 } }),
});
process.on('message', async (message) => {
  if (message === 'go') return openGate();
  for (let pass = 0; pass < 2; pass++) await sleep(50).then(() => globalThis.gc?.());
  const { heapUsed, arrayBuffers, rss } = process.memoryUsage();
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  tell({ live: heapUsed + arrayBuffers, rss, peakRss: maxRSS * 1024, cpuMs: (userCPUTime + systemCPUTime) / 1000 });
});
process.on('disconnect', () => process.exit());
tell({ url, token });
