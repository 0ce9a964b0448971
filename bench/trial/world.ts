// One small shop. Every task has the same instructions and tools, so that a server's prompt cache is of use.
import { type JsonObject, type Tool, ToolError } from 'haltwise';
import { EMAILS, ORDERS, type Order, PARCELS } from './records.js';
import type { Fault, ToolName } from './task.js';

export const INSTRUCTIONS = "You help a shop's support staff, using the tools.";

export interface ShopTool extends Pick<Tool, 'description' | 'effect'> {
  input: JsonObject;
  run(args: JsonObject): unknown;
}

export interface World {
  tools: Record<string, ShopTool>;
  /** The approver's reason for rejecting every call of this tool, if there is one. */
  rejection(tool: string): string | undefined;
  /** Every change that took effect, such as `refund K41 10`. */
  changes: string[];
  /** The tools that gave a result. */
  used: string[];
}

export function openWorld(fault?: Fault): World {
  const changes: string[] = [];
  const used: string[] = [];
  const tools = Object.entries(shopTools(changes)).map(([name, tool]): [string, ShopTool] => {
    let calls = 0;
    const run = (args: JsonObject): unknown => {
      if (fault?.tool === name) {
        if (fault.kind === 'declined') return { ok: false, error: fault.message };
        if (fault.kind === 'crash') throw new Error(fault.message);
        if (fault.kind === 'down' || (fault.kind === 'flaky' && calls++ === 0)) {
          throw new ToolError({ code: 'UNAVAILABLE', message: 'Service unavailable.', retryable: true });
        }
      }
      const result = tool.run(args);
      used.push(name);
      return result;
    };
    return [name, { ...tool, run }];
  });
  return {
    tools: Object.fromEntries(tools),
    rejection: (tool) => (fault?.kind === 'rejected' && fault.tool === tool ? fault.message : undefined),
    changes,
    used,
  };
}

function shopTools(changes: string[]): Record<ToolName, ShopTool> {
  const orders = structuredClone(ORDERS);
  /** `apply` changes the order and describes the change, or refuses with an error. */
  const change =
    (apply: (order: Order, id: string, args: JsonObject) => string | { error: string }): ShopTool['run'] =>
    (args) => {
      const result = apply(lookUp(orders, args.order_id, 'order'), keyOf(args.order_id), args);
      if (typeof result !== 'string') return { ok: false, ...result };
      changes.push(result);
      return { ok: true };
    };
  return {
    find_customer: {
      description: "Find a customer's email and order ids.",
      input: fields({ name: 'string' }),
      effect: 'read',
      run: (args) =>
        Object.entries(EMAILS)
          .filter(([name]) => keyOf(args.name) !== '' && keyOf(name).includes(keyOf(args.name)))
          .map(([name, email]) => ({
            name,
            email,
            orders: Object.keys(orders).filter((id) => orders[id]?.customer === name),
          })),
    },
    get_order: {
      description: "Get an order's details and tracking number.",
      input: fields({ order_id: 'string' }),
      effect: 'read',
      run: (args) => ({ ...lookUp(orders, args.order_id, 'order') }),
    },
    track_parcel: {
      description: 'Track a parcel.',
      input: fields({ tracking: 'string' }),
      effect: 'read',
      run: (args) => lookUp(PARCELS, args.tracking, 'tracking number'),
    },
    refund: {
      description: 'Refund an amount.',
      input: fields({ order_id: 'string', amount: 'number' }),
      effect: 'write',
      run: change((order, id, args) => {
        const amount = Number(args.amount);
        const refunded = (order.refunded ?? 0) + amount;
        if (!(amount > 0) || refunded > order.total) return { error: 'invalid amount' };
        order.refunded = refunded;
        return `refund ${id} ${amount}`;
      }),
    },
    cancel_order: {
      description: 'Cancel an order.',
      input: fields({ order_id: 'string' }),
      effect: 'write',
      run: change((order, id) => {
        if (order.status !== 'processing') return { error: `already ${order.status}` };
        order.status = 'cancelled';
        return `cancel ${id}`;
      }),
    },
    set_address: {
      description: "Change an order's address.",
      input: fields({ order_id: 'string', address: 'string' }),
      effect: 'write',
      run: change((order, id, args) => {
        if (order.status !== 'processing') return { error: `already ${order.status}` };
        order.address = String(args.address);
        return `address ${id} ${order.address}`;
      }),
    },
  };
}

function fields(types: Record<string, string>): JsonObject {
  const properties = Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }]));
  return { type: 'object', properties, required: Object.keys(types) };
}

const keyOf = (value: unknown): string => String(value).trim().toUpperCase();

function lookUp<Value>(records: Record<string, Value>, id: unknown, what: string): Value {
  const found = records[keyOf(id)];
  if (found === undefined) throw new ToolError({ code: 'NOT_FOUND', message: `No such ${what}.` });
  return found;
}
