// The outside world of both fault benchmarks: a customer who writes at any moment, staff who approve, and a courier who
// reports on a job. Each request goes to any server, and is sent again until one acknowledges it.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Outcome, Pending, Reply } from 'haltwise';
import { type Fact, record, taskFor } from './agent.js';
import { type Child, starterOf } from './processes.js';

export interface Server extends Child {
  url: string;
  token: string;
}

export interface World {
  servers: Set<Server>;
  ledger: string;
  /** The customer's messages come at random within this time of each other. */
  pauseMs: number;
  giveUp: AbortSignal;
}

const MESSAGES = 3;
const REQUEST_MS = 5000;
const start = starterOf(new URL('./server.ts', import.meta.url));

export function startServer(args: string[], onAppend: () => void = () => {}): Promise<Server> {
  const child = start(...args);
  return new Promise((resolve, reject) => {
    void child.ended.then((end) => reject(new Error(`A server did not start. It ended with ${end}.`)));
    createInterface(child.output).on('line', (line) => {
      const [url = '', token] = line.split(' ');
      if (token) resolve({ ...child, url, token });
      else onAppend();
    });
  });
}

export function pickAny<Item>(items: Set<Item>): Item | undefined {
  return [...items][Math.floor(Math.random() * items.size)];
}

/** The run's outcome so far, or undefined if the request was refused for good or time is up. */
async function ask({ servers, giveUp }: World, path: string, body?: object): Promise<Outcome | undefined> {
  for (; !giveUp.aborted; await sleep(100)) {
    const server = pickAny(servers);
    if (!server) continue;
    try {
      const response = await fetch(`${server.url}/v1/runs${path}`, {
        method: body ? 'POST' : 'GET',
        headers: { authorization: `Bearer ${server.token}`, 'content-type': 'application/json' },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(REQUEST_MS),
      });
      const text = await response.text();
      if (response.ok) return JSON.parse(text) as Outcome;
      if (response.status < 500 && !text.includes('RUN_BUSY')) return undefined;
    } catch {
      // The server was killed or is frozen.
    }
  }
  return undefined;
}

/** Any approval but the refund's asks whether a change may be repeated. */
function replyTo(request: Pending): Reply {
  const { id, kind } = request;
  if (kind === 'approval') return { id, approved: request.tool === 'refund' };
  return kind === 'job' ? { id, result: 'Collected.' } : { id, answer: 'Visa' };
}

/** Takes one order from its start until the run has ended, with all of the customer's messages sent. */
export async function placeOrder(world: World, order: string): Promise<void> {
  async function tell(body: object, fact: Fact): Promise<void> {
    if (await ask(world, `/${order}/resume`, body)) record(world.ledger, order, [fact]);
  }

  async function write(): Promise<void> {
    for (let number = 1; number <= MESSAGES; number++) {
      await sleep(Math.random() * world.pauseMs);
      const text = `Any news? (${number})`;
      await tell({ message: text, messageId: `m${number}`, keepPending: true }, { kind: 'message', text });
    }
    isWriting = false;
  }

  async function answer(): Promise<void> {
    for (; !world.giveUp.aborted; await sleep(world.pauseMs / 4)) {
      const isLast = !isWriting;
      const { status, reason, pending = [] } = (await ask(world, `/${order}`)) ?? {};
      if (isLast && (status === 'done' || status === 'stopped')) return;
      // Five kills in a row with no progress end a run as crashed, which a further resume takes up.
      if (reason?.code === 'crashed') await ask(world, `/${order}/resume`, {});
      for (const request of pending) await tell({ replies: [replyTo(request)] }, { kind: 'reply', id: request.id });
    }
  }

  let isWriting = true;
  await ask(world, '', { task: taskFor(order), id: order });
  await Promise.all([write(), answer()]);
}
