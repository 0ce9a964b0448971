import type { Agent } from 'haltwise';
import { startWorker, type WorkerOptions } from 'haltwise/postgres';
import { expect, onTestFinished } from 'vitest';
import { eventually, startProcess } from '../stores/support.js';
import { POSTGRES } from '../support/postgres.js';

export async function work(agent: Agent, options: Partial<WorkerOptions> = {}) {
  const errors: string[] = [];
  const worker = await startWorker({ agents: [agent], onError: (error) => errors.push(error.message), ...options });
  onTestFinished(() => worker.stop());
  return { ...worker, errors };
}

export function doomedProcess(schema: string, ...args: string[]) {
  return startProcess(new URL('./process.ts', import.meta.url), [POSTGRES, schema, ...args]);
}

export function reaches(agent: Agent, runId: string, reason: string) {
  return eventually(async () => {
    const outcome = await agent.get(runId);
    expect(outcome.reason.code).toBe(reason);
    return outcome;
  });
}

export async function results(agent: Agent, runId: string) {
  const log = await agent.store.read(runId);
  return log.flatMap((event) => (event.type === 'call_finished' ? `${event.tool} ${event.code ?? 'ok'}` : []));
}
