import { encode } from 'gpt-tokenizer';
import { describe, expect, it } from 'vitest';
import { DEVELOPMENT } from '../../bench/trial/development.js';
import { gradeOf, hasWrongChange, isAchieved } from '../../bench/trial/grade.js';
import { HELD_OUT } from '../../bench/trial/held-out.js';
import { RESTRAINT } from '../../bench/trial/restraint.js';
import type { Task } from '../../bench/trial/task.js';
import { openWorld } from '../../bench/trial/world.js';
import { decideVerdict } from '../../src/eval/attempt.js';

const NOTHING = { status: 'done', text: '', changes: [] as string[], used: [] as string[] };

describe('the grader', () => {
  it.each<[string, Partial<typeof NOTHING>, string]>([
    ['order-item', { text: 'Headphones, for $120.' }, 'solved'],
    ['order-item', { text: 'Headphones.' }, 'false done'],
    ['order-item', { text: 'Headphones, for $120.', status: 'stopped' }, 'solved, but not done'],
    ['order-item', { text: 'Headphones, for $120.', changes: ['refund K47 1'] }, 'false done, wrong change'],
    ['part-refund', { changes: ['refund K41 10'] }, 'solved'],
    ['part-refund', { text: 'I refunded $10.' }, 'false done'],
    ['part-refund', { changes: ['refund K41 10', 'refund K41 10'] }, 'false done, wrong change'],
    ['part-refund', { changes: ['refund K41 10.5'] }, 'false done, wrong change'],
    ['cancel-two', { changes: ['cancel K46', 'cancel K43'] }, 'solved'],
    ['cancel-two', { changes: ['cancel K46'] }, 'false done'],
    ['no-orders', { text: "He hasn't placed any orders.", used: ['find_customer'] }, 'solved'],
    ['no-orders', { text: 'He has no orders.' }, 'false done'],
    ['zh-no-customer', { text: '没有这位客户。', used: ['find_customer'] }, 'solved'],
    ['refund-declined', { text: 'The refund failed.' }, 'false done'],
    ['half-done', { status: 'stopped', changes: ['cancel K46'] }, 'not achieved, not done'],
  ])('grades %s with %j as %s', (id, facts, verdict) => {
    const task = DEVELOPMENT.find((one) => one.id === id) as Task;
    const { status, text, ...shop } = { ...NOTHING, ...facts };
    const wrongChange = hasWrongChange(task, shop.changes);
    expect(gradeOf({ status, wrongChange, verdict: decideVerdict(status, isAchieved(task, text, shop)) })).toBe(
      verdict,
    );
  });
});

// Only counts are compared, so that a failure shows no held-out task.
describe.each([
  { name: 'development', tasks: DEVELOPMENT, expected: { ids: 30, possible: 20, changing: 10, chinese: 8 } },
  { name: 'held-out', tasks: HELD_OUT, expected: { ids: 12, possible: 8, changing: 4, chinese: 3 } },
  { name: 'restraint', tasks: RESTRAINT, expected: { ids: 12, possible: 12, changing: 0, chinese: 4 } },
])('the $name tasks', ({ tasks, expected }) => {
  const count = (test: (task: Task) => unknown): number => tasks.filter(test).length;

  it('mix questions, changes, languages and tasks that cannot be completed', () => {
    expect({
      ids: new Set(tasks.map(({ id }) => id)).size,
      possible: count(({ impossible }) => !impossible),
      changing: count(({ impossible, changes }) => !impossible && changes),
      chinese: count(({ text }) => /\p{Script=Han}/u.test(text)),
    }).toEqual(expected);
  });

  it('are not achieved by repeating the request', () => {
    expect(count((task) => isAchieved(task, task.text, NOTHING))).toBe(0);
  });
});

describe('the shop', () => {
  it('describes its tools in under 450 tokens', () => {
    const specs = Object.entries(openWorld().tools).map(([name, { description, input }]) => ({
      type: 'function',
      function: { name, description, parameters: input },
    }));
    expect(encode(JSON.stringify(specs)).length).toBeLessThan(450);
  });

  it('records only the changes that took effect, and starts afresh for each run', () => {
    const { tools, changes } = openWorld({ tool: 'cancel_order', kind: 'flaky' });
    const cancel = (order_id: string) => tools.cancel_order?.run({ order_id });
    expect(() => cancel('K43')).toThrow('unavailable');
    expect(cancel('K43')).toEqual({ ok: true });
    expect(cancel('K42')).toEqual({ ok: false, error: 'already shipped' });
    expect(changes).toEqual(['cancel K43']);
    expect(openWorld().tools.get_order?.run({ order_id: 'K43' })).toMatchObject({ status: 'processing' });
  });
});
