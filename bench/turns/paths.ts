// The ways in which a message reaches a run. Each resolves with the outcome once the turn has ended.
import type { Agent, Outcome } from 'haltwise';
import { startWorker } from 'haltwise/postgres';
import { createHandler } from 'haltwise/server';

export interface Path {
  send(runId: string, request: { message: string; messageId: string }): Promise<Outcome>;
  close(): Promise<unknown>;
}

export function direct(agent: Agent): Path {
  return { send: (runId, request) => agent.resume(runId, request), close: async () => {} };
}

/** The copy of the store has an empty cache, as in a process that has not seen the run. */
export function cold(agent: Agent): Path {
  return {
    send: (runId, request) => agent.with({ store: { ...agent.store } }).resume(runId, request),
    close: async () => {},
  };
}

/** As a client does it: post the message, follow the new events to their end, and get the outcome. */
export async function server(agent: Agent): Promise<Path> {
  const token = crypto.randomUUID();
  const handler = createHandler({ agent, token });
  // The worker has its own copy of the store, and so its own cache, as it would in another process.
  const agents = [agent.with({ store: { ...agent.store } })];
  const worker = 'queues' in agent.store ? await startWorker({ agents }) : undefined;
  async function call(path: string, body?: object): Promise<string> {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const init = body ? { method: 'POST', headers, body: JSON.stringify(body) } : { headers };
    const response = await handler.fetch(new Request(`http://localhost/v1/runs/${path}`, init));
    if (!response.ok) throw new Error(await response.text());
    return await response.text();
  }
  return {
    async send(runId, request) {
      const after = (await agent.store.summary(runId))?.seq;
      await call(`${runId}/resume`, request);
      await call(`${runId}/events?after=${after}`);
      return JSON.parse(await call(runId)) as Outcome;
    },
    close: () => Promise.all([handler.close(), worker?.stop()]),
  };
}
