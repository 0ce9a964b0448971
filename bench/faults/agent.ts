import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Agent,
  createAgent,
  type Effect,
  type Model,
  type ModelReply,
  type ModelRequest,
  type Pending,
  type Reply,
  type Store,
  type Tool,
} from 'haltwise';
import { digest } from '../../src/stores/sql/encoding.js';

// The scripted agent of both fault benchmarks. What it does to the world, and every event that the store has
// acknowledged, goes into a ledger: a plain file, which outlives any kill and owes nothing to the store.

export type Entry = { runId: string; pid: number; at: number } & (
  | { kind: 'effect'; tool: string; key: string }
  | { kind: 'acknowledged'; seq: number; type: string; digest: string }
);

export const TASK = 'Refund the order and tell the customer.';
export const WRITES = ['open_ticket', 'refund', 'send_email'];

const PLAN = [['get_order', 'get_payment'], ['open_ticket', 'hold_stock'], ['ask_user'], ['refund', 'send_email']];

/** The first step of the plan that has calls left. A call that was held behind an unknown outcome is made again. */
function nextReply({ messages, purpose }: ModelRequest): ModelReply {
  if (purpose === 'read') return { text: 'done' };
  const isSettled = (tool: string): boolean =>
    messages.some(
      (message) => message.role === 'tool' && message.tool === tool && !message.content.includes('CHANGE_HELD'),
    );
  const left = PLAN.map((tools) => tools.filter((tool) => !isSettled(tool))).find((tools) => tools.length > 0);
  const calls = left?.map((tool) => ({ tool, args: tool === 'ask_user' ? { question: 'To which card?' } : {} }));
  return calls ? { calls } : { text: 'Refunded.' };
}

export function replyTo(request: Pending): Reply {
  return request.kind === 'approval'
    ? { id: request.id, approved: true, by: 'ops' }
    : { id: request.id, answer: 'Visa' };
}

/** The model, and each tool before and after its effect, take up to `slowMs`. */
export function refundAgent(store: Store, ledger: string, slowMs: number): Agent {
  const dawdle = (): Promise<void> => sleep(Math.random() * slowMs);
  const record = (entries: object[]): void => {
    const lines = entries.map((entry) => `${JSON.stringify({ ...entry, pid: process.pid, at: Date.now() })}\n`);
    // The first line break ends any line that a kill has torn.
    appendFileSync(ledger, `\n${lines.join('')}`);
  };
  const define = (tool: string, effect: Effect, approval = false): Tool => ({
    description: tool,
    input: { type: 'object' },
    effect,
    approval,
    async run(_args, { runId, idempotencyKey: key }) {
      await dawdle();
      if (effect !== 'read') record([{ kind: 'effect', runId, tool, key }]);
      await dawdle();
      return `${tool} went well.`;
    },
  });
  const model: Model = { name: 'scripted', generate: (request) => dawdle().then(() => nextReply(request)) };

  return createAgent({
    name: 'refunds',
    model,
    tools: {
      get_order: define('get_order', 'read'),
      get_payment: define('get_payment', 'read'),
      hold_stock: define('hold_stock', 'idempotent'),
      open_ticket: define('open_ticket', 'write'),
      refund: define('refund', 'write', true),
      send_email: define('send_email', 'write'),
    },
    store: {
      ...store,
      async append(runId, events, summary) {
        await store.append(runId, events, summary);
        const kind = 'acknowledged';
        record(events.map((e) => ({ kind, runId, seq: e.seq, type: e.type, digest: digest(JSON.stringify(e)) })));
      },
    },
  });
}
