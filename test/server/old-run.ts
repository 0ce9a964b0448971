import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { summariseLog } from '../../src/core/log/summary.js';

export const OLD = { text: 'It costs 40.', doubt: 'No result holds the number 40.' };

/** Stores a stopped run as format 2 had it: with a doubt that is no longer raised, and its account in its answer. */
export async function storeOldRun(store, id: string, owner?: string): Promise<void> {
  const agent = createAgent({ model: scriptedModel([OLD.text]) });
  await agent.run('What does it cost?', { id, ...(owner && { owner }) });
  const [started, ...rest] = (await agent.store.read(id)).filter(({ type }) => !/halted|goals_changed/.test(type));
  const reason = { code: 'incomplete', message: 'The task is not complete.', recoverable: true };
  const answer = `${OLD.text}\n\nStopped: ${reason.message}\nDoubts:\n- ${OLD.doubt}`;
  const events = [
    { ...started, format: 2 },
    ...rest,
    { type: 'doubted', doubts: [{ code: 'no_source', message: OLD.doubt, calls: [] }] },
    { type: 'halted', status: 'stopped', reason, text: OLD.text, answer },
  ].map((event, place) => ({ ...event, seq: place + 1, at: started.at }));
  await store.append(id, events, summariseLog(events));
}
