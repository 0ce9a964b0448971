import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Agent, createAgent, type Effect, type Model, type Store, suspend, type Tool } from 'haltwise';
import { digest } from '../../src/stores/sql/encoding.js';

// The scripted agent of both fault benchmarks. What it does to the world, and all that the store and the servers have
// acknowledged, goes into a ledger: a plain file, which outlives any kill and owes nothing to the store.

export type Fact =
  | { kind: 'effect'; tool: string; key: string }
  | { kind: 'event'; seq: number; type: string; isMail: boolean; digest: string }
  | { kind: 'message'; text: string }
  | { kind: 'reply'; id: string };
/** An effect is entered under the run at the top, also if a sub-agent had it. */
export type Entry = Fact & { runId: string; pid: number; at: number };

export const WRITES = ['open_ticket', 'collect_parcel', 'refund', 'send_email'];

const DESK = [
  ['get_order', 'get_payment'],
  ['hold_stock'],
  ['ask_user'],
  ['collect_parcel'],
  ['open_ticket', 'billing'],
  ['send_email'],
];
/** The sub-agent asks for the ticket too. Only a message in between makes that a new change. */
const BILLING = [['open_ticket'], ['refund']];

export const taskFor = (order: string): string => `Refund order ${order}.`;

export function record(ledger: string, runId: string, facts: Fact[]): void {
  const lines = facts.map((fact) => `${JSON.stringify({ ...fact, runId, pid: process.pid, at: Date.now() })}\n`);
  // The first line break ends any line that a kill has torn.
  appendFileSync(ledger, `\n${lines.join('')}`);
}

/** Makes the calls that are left of the plan's first unfinished step. One that was held or cancelled is made again. */
function follow(plan: string[][], dawdle: () => Promise<void>): Model {
  return {
    name: 'scripted',
    async generate({ messages, purpose }) {
      await dawdle();
      if (purpose === 'read') return { text: 'done' };
      const order = /Refund order (\d+)/.exec(JSON.stringify(messages))?.[1] ?? '';
      const isSettled = (tool: string): boolean =>
        messages.some((one) => one.role === 'tool' && one.tool === tool && !/CHANGE_HELD|CANCELLED/.test(one.content));
      const argsFor = (tool: string): Record<string, string> =>
        ({ ask_user: { question: 'To which card?' }, billing: { task: taskFor(order) } })[tool] ?? { order };
      const left = plan.map((tools) => tools.filter((tool) => !isSettled(tool))).find((tools) => tools.length > 0);
      return left ? { calls: left.map((tool) => ({ tool, args: argsFor(tool) })) } : { text: 'Refunded.' };
    },
  };
}

/** The model, and each tool before and after its effect, take up to `slowMs`. */
export function refundAgent(store: Store, ledger: string, slowMs: number): Agent {
  const dawdle = (): Promise<void> => sleep(Math.random() * slowMs);
  const define = (tool: string, effect: Effect, approval = false): Tool => ({
    description: tool,
    input: { type: 'object' },
    effect,
    approval,
    async run(args, { idempotencyKey: key }) {
      await dawdle();
      if (effect !== 'read') record(ledger, (args as { order: string }).order, [{ kind: 'effect', tool, key }]);
      await dawdle();
      return tool === 'collect_parcel' ? suspend({}) : `${tool} went well.`;
    },
  });
  const open_ticket = define('open_ticket', 'write');
  const billing = createAgent({
    name: 'billing',
    model: follow(BILLING, dawdle),
    tools: { open_ticket, refund: define('refund', 'write', true) },
  });

  return createAgent({
    name: 'refunds',
    model: follow(DESK, dawdle),
    tools: {
      get_order: define('get_order', 'read'),
      get_payment: define('get_payment', 'read'),
      hold_stock: define('hold_stock', 'idempotent'),
      open_ticket,
      collect_parcel: define('collect_parcel', 'write'),
      billing: billing.asTool({ description: 'Refunds an order.' }),
      send_email: define('send_email', 'write'),
    },
    store: {
      ...store,
      async append(runId, events, summary) {
        await store.append(runId, events, summary);
        const facts = events.map(
          (e): Fact => ({
            kind: 'event',
            seq: e.seq,
            type: e.type,
            isMail: e.mail === true,
            digest: digest(JSON.stringify(e)),
          }),
        );
        record(ledger, runId, facts);
      },
    },
  });
}
