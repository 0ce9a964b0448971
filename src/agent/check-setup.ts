import { memoryStore } from '../stores/memory.js';
import type { Agent } from './types.js';

/** Throws if the agent refuses even the plainest request, as it does without its key. Calls no model. */
export async function checkSetup<Context>(agent: Agent<unknown, Context>, context?: Context): Promise<void> {
  // Instructions and tools may need a context, and at start-up there is none.
  const tools = typeof agent.options.tools === 'function' ? undefined : agent.options.tools;
  const plain = context === undefined ? agent.with({ instructions: undefined, tools }) : agent;
  // This run is only a test, so nobody hears of it.
  await plain.with({ store: memoryStore(), onEvent: undefined, hooks: undefined }).enqueue('Hello', { context });
}
