import { createAgent, type Store, ToolError, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { vi } from 'vitest';

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
/** A Monday. */
export const START = Date.UTC(2025, 2, 3);

const input = { type: 'object' } as const;
const call = (name: string, args = {}) => ({ calls: [{ tool: name, args }] });

/** A support desk whose model is scripted for each request. */
export function desk(store: Store, name = 'desk') {
  let script: unknown[] = [];
  const agent = createAgent({
    name,
    store,
    price: { input: 1, output: 2 },
    model: scriptedModel(() => (script.length > 1 ? script.shift() : script[0]) as string),
    checks: { always: () => true },
    tools: {
      look: tool({ description: 'Look.', input, effect: 'read', run: () => 'The parcel left the depot on Monday.' }),
      track: tool({
        description: 'Track.',
        input,
        effect: 'read',
        run() {
          throw new ToolError({ code: 'NOT_FOUND', message: 'No such parcel.' });
        },
      }),
      refund: tool({ description: 'Refund.', input, effect: 'write', approval: true, run: () => 'Refunded.' }),
      mail: tool({
        description: 'Mail.',
        input,
        effect: 'write',
        approval: false,
        run() {
          throw new Error('socket hang up');
        },
      }),
    },
  });
  const saying = (...replies: unknown[]) => {
    script = replies;
    return agent;
  };
  return { saying };
}

/** Nine turns in seven runs, over three days. */
export async function busyWeek(store: Store): Promise<void> {
  const clock = { now: START };
  const spies = [
    vi.spyOn(Date, 'now').mockImplementation(() => clock.now),
    vi.spyOn(performance, 'now').mockReturnValue(0),
  ];
  try {
    await work(store, clock);
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

async function work(store: Store, clock: { now: number }): Promise<void> {
  const { saying } = desk(store);
  const long = `${'Some words before it. '.repeat(40)}It is order A-10293, at 50% off.`;
  await saying(call('look')).run(long, { id: 'looped', owner: 'ann' });
  await saying('巧克力明天送达。').run('订单#88123的巧克力是哪个牌子（进退，款式）？', { id: 'chinese', owner: 'bo' });

  clock.now += DAY;
  await saying('You are welcome.').resume('looped', { message: 'ok thanks' });
  await saying(call('refund')).run('Refund a B-10293 order for Zoë', { id: 'approved', owner: 'ann' });
  clock.now += 90_000;
  await saying('Refunded.').resume('approved', { replies: [{ id: 'a1', approved: true }] });
  await saying(call('track'), call('mail'), 'I could not send it.').run('请退款并发邮件 user_id', {
    id: 'lost',
    owner: 'bo',
  });

  clock.now += DAY;
  await saying(call('refund')).run('Refund the lamp', { id: 'dropped', owner: 'ann' });
  clock.now += HOUR;
  await saying('As you wish.').resume('dropped', { message: 'Never mind, I like it' });
  await saying(call('refund')).run('Refund the "blue" vase', { id: 'waits', owner: 'bo' });
  const other = desk(store, 'other');
  clock.now += HOUR;
  await other.saying('Hello.').run('Say hello', { id: 'checked', goals: [{ text: 'Greet', check: 'always' }] });
}
