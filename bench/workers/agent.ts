import { setTimeout as sleep } from 'node:timers/promises';
import { type Agent, createAgent, type Model, type Store, tool } from 'haltwise';

export const STEPS = 5;

const PAGE = 'The parcel left the depot and is on its way. '.repeat(22);

/** Scripted: four reads of a kilobyte each and an answer, from a model that takes `modelMs`. */
export function readingAgent(store: Store, modelMs: number): Agent {
  const model: Model = {
    name: 'scripted',
    async generate({ step, purpose }) {
      // A reading is no step, so it takes none of the time by which the ideal rate is worked out.
      if (purpose === 'read') return { text: 'done' };
      if (modelMs > 0) await sleep(modelMs * (0.5 + Math.random()));
      return step < STEPS ? { calls: [{ tool: 'read', args: { page: step } }] } : { text: 'It is on its way.' };
    },
  };
  const read = tool({ description: 'Read a page.', input: { type: 'object' }, effect: 'read', run: () => PAGE });
  return createAgent({ name: 'reader', model, tools: { read }, guards: false, store });
}
