import { type Agent, createAgent, exportRuns, importRuns, type Model, memoryStore, type Store, tool } from 'haltwise';

/** About a kilobyte that is new for each order. */
function record(order: number): string {
  const words = Array.from({ length: 140 }, (_, place) => ((order * 7919 + place * 104_729) * 31).toString(36));
  return `Order ${order} has shipped. ${words.join(' ')}`;
}

export const messageOf = (turn: number): string => `Look up order ${turn} and tag it.`;

/** Scripted: each turn has a read, a write and an answer. The model reads its prompt, as a real one would. */
export function deskAgent(store: Store, contextWindow?: number): Agent {
  const model: Model = {
    name: 'scripted',
    contextWindow,
    async generate({ messages, purpose }) {
      if (purpose === 'read') return { text: 'done' };
      if (purpose === 'summary') return { text: 'Earlier orders were looked up and tagged.' };
      const from = messages.findLastIndex((message) => message.role === 'user' && !message.notice);
      const order = Number(/\d+/.exec(JSON.stringify(messages[from]))?.[0]);
      const next = ['look_up', 'tag'][messages.slice(from).filter(({ role }) => role === 'tool').length];
      return next ? { calls: [{ tool: next, args: { order } }] } : { text: `Order ${order} has shipped. I tagged it.` };
    },
  };
  const input = { type: 'object', properties: { order: { type: 'number' } } };
  const tools = {
    look_up: tool<{ order: number }>({
      description: 'Look up an order.',
      input,
      effect: 'read',
      run: ({ order }) => record(order),
    }),
    tag: tool({ description: 'Tag an order.', input, effect: 'write', approval: false, run: () => 'Tagged.' }),
  };
  return createAgent({ name: 'desk', model, tools, store });
}

/** Has a conversation once, and returns a function that stores a copy of it under any id. */
export async function conversation(
  turns: number,
  contextWindow?: number,
): Promise<(store: Store, id: string) => Promise<unknown>> {
  const agent = deskAgent(memoryStore(), contextWindow);
  const { runId } = await agent.run(messageOf(1));
  for (let turn = 2; turn <= turns; turn++)
    await agent.resume(runId, { message: messageOf(turn), messageId: `m${turn}` });
  const lines: string[] = [];
  for await (const line of exportRuns(agent.store)) lines.push(line);
  return (store, id) =>
    importRuns(
      store,
      lines.map((line) => line.replaceAll(runId, id)),
    );
}
