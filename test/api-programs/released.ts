// This compiles against the types of release 868a251, and must go on compiling as it is written.

import {
  type Agent,
  type AgentOptions,
  createAgent,
  type Guard,
  type Message,
  type Model,
  memoryStore,
  type Outcome,
  type ResumeOptions,
  type RunEvent,
  type RunOptions,
  type RunStream,
  type Store,
  type Tool,
  type ToolCallInfo,
  tool,
} from 'haltwise';
import { connectMcp, type McpConnection } from 'haltwise/mcp';
import { startWorker } from 'haltwise/postgres';
import { createHandler } from 'haltwise/server';
import { z } from 'zod';

type Tenant = { tenant: string };
declare const outcome: Outcome;
declare const stream: RunStream;

// Tools and options are read back.
const look = tool({
  description: 'Look up an order.',
  input: z.object({ id: z.string() }),
  effect: 'read',
  run: ({ id }) => id,
});
const options: AgentOptions = { tools: { look } };
export const description: string | undefined = options.tools?.look.description;
export const effects: unknown[] = Object.values(options.tools ?? {}).map(({ effect }) => effect);
if (options.tools) options.tools.again = look;

const agent = createAgent(options);
export const own: AgentOptions = agent.options;
export const ownDescription: string | undefined = agent.options.tools?.look.description;
export const ownEffects: unknown[] = Object.values(agent.options.tools ?? {}).map(({ effect }) => effect);
export const copy = createAgent({ ...agent.options, tools: { ...agent.options.tools, look } });

// The types of an agent are inferred from what it is assigned to.
declare const anyContext: Tool;
export const plain: Agent = createAgent({ tools: { anyContext } });
export const forTenant: Agent<unknown, Tenant> = createAgent({ instructions: ({ tenant }) => tenant.trim() });
export const typed: Agent<{ total: number }> = createAgent({ output: z.object({ total: z.number() }) });
export const agents: Agent[] = [agent, typed, agent.with({ name: 'other' }), createAgent<unknown, unknown>()];

declare function contextOf<Output, Context>(given: Agent<Output, Context>): Context;
export const tenant: string = contextOf(createAgent<unknown, Tenant>()).tenant;
export const firstTask: string = ([''] as Parameters<typeof agent.run>)[0];

// An agent is mocked, and wrapped.
export const mock: Agent = {
  name: 'mock',
  store: memoryStore(),
  limits: agent.limits,
  options: {},
  run: async (task) => ({ ...outcome, answer: task.trim() }),
  resume: async (_runId, given) => ({ ...outcome, answer: given?.message ?? '' }),
  stream: () => stream,
  resumeStream: () => stream,
  enqueue: async () => outcome,
  enqueueResume: async () => outcome,
  get: async () => outcome,
  abort: async () => outcome,
  with: (changes) => ({ ...mock, options: changes }),
};
export const wrapped: Agent = { ...agent, run: (task, given) => agent.run(task.trim(), given) };

export class Recorder implements Pick<Agent, 'run' | 'resume'> {
  readonly messages: string[] = [];
  run(task: string, given?: RunOptions): Promise<Outcome> {
    this.messages.push(task);
    return agent.run(task, given);
  }
  resume(runId: string, given: ResumeOptions = {}): Promise<Outcome> {
    this.messages.push(given.message ?? '');
    return agent.resume(runId, given);
  }
}

createHandler({ agent: mock });
createHandler({ agent: createAgent<unknown, Tenant>(), authenticate: () => ({ owner: 'a', context: { tenant } }) });
await startWorker({ agents: [mock, agent, typed] });

// The extension points are implemented, and called.
function textOf(message: Message): string {
  if (message.role === 'user') return message.content.map(({ text }) => text).join('\n');
  return message.role === 'tool' ? message.content : message.text;
}
export const model: Model = { name: 'echo', generate: async ({ messages }) => ({ text: messages.map(textOf).join() }) };
export const guard: Guard = { name: 'quiet', start: () => ({ before: () => undefined }) };

const inner = memoryStore();
export const store: Store = {
  append: (runId, events, summary) => inner.append(runId, events, summary),
  read: (runId, afterSeq) => inner.read(runId, afterSeq),
  summary: (runId) => inner.summary(runId),
  list: async (query) => ({ runs: (await inner.list(query)).runs }),
  delete: (filter) => inner.delete(filter),
  lock: async () => ({ release: async () => {} }),
  interrupt: (runId) => inner.interrupt(runId),
  watch: (runId, onAppend) => inner.watch(runId, onAppend),
  close: () => inner.close(),
};

const info: ToolCallInfo = {
  context: {},
  runId: 'r',
  owner: undefined,
  signal: AbortSignal.abort(),
  idempotencyKey: 'k',
};
tool(look).run({ id: 'A1' }, info);

export const connections: McpConnection[] = [
  { tools: {}, origins: {}, close: async () => {} },
  await connectMcp('mcp.json'),
];

// Text parts are given, and the messages of a log become history.
declare const parts: { type: 'text'; text: string }[];
declare const events: RunEvent[];
export const message: Message = { role: 'user', content: parts };
export const continued: RunOptions = {
  history: events.flatMap((event) => (event.type === 'user_message' ? [{ role: 'user', content: event.content }] : [])),
};
