import { expect, test } from 'vitest';
import { resolveGuards, startWatch } from '../../src/guards/watch.js';
import { order, play, prose } from './support.js';

const always = (name, hook, level) => ({
  name,
  start: () => ({ [hook]: ({ index }) => ({ guard: name, level, call: index, calls: [index], message: 'No.' }) }),
});

test('false turns the guards off and keeps the gain', () => {
  expect(play(() => order, { guards: false, steps: 3 })).toMatchObject({ ladder: [], gains: [1, 0, 0] });
});

test.each(['strict', true, null, 3, {}, [{ name: 'x' }], ['careful', false]])('guards: %j is refused', (option) => {
  expect(() => resolveGuards(option)).toThrow(
    expect.objectContaining({ code: 'CONFIG', message: expect.stringContaining("use 'careful', 'eager'") }),
  );
});

test('the gravest finding wins, and a call that has run is not refused', () => {
  const ladder = (...guards) => play(() => order, { guards, steps: 1 }).ladder;
  expect(ladder('careful', always('a', 'before', 'refuse'), always('b', 'before', 'stop'))).toEqual(['1 b stop']);
  expect(ladder(always('a', 'after', 'refuse'))).toEqual(['1 a warn']);
});

test.each([1, 2, 3, 4, 5, 6, 7, 8])(
  'random runs climb the ladder in order, and replay to the same state (%i)',
  (seed) => {
    let state = seed;
    const pick = (below) => {
      state = Math.imul(state, 1664525) + 1013904223;
      return (state >>> 16) % below;
    };
    let stops = 0;
    for (let run = 0; run < 40; run++) {
      const live = startWatch(resolveGuards());
      const replayed = startWatch(resolveGuards());
      const first = {};
      const variety = 2 + pick(12);
      for (let step = 1, index = 0; step < 40 && !first.stop; step++) {
        const batch = Array.from({ length: 1 + pick(3) }, () => {
          const n = pick(variety);
          const call = {
            index: ++index,
            step,
            tool: `t${n % 3}`,
            args: { n },
            effect: ['read', 'write', undefined][n % 3],
          };
          return { call, refusal: live.before(call), text: prose(pick(4) ? n % 4 : pick(9)) };
        });
        for (const { call, refusal, text } of batch) {
          const result = refusal ? { text: '', ok: false, skipped: true, refusedBy: refusal.guard } : { text };
          const seen = live.after(call, result);
          expect(replayed.after(call, result)).toEqual(seen);
          for (const finding of [refusal, seen.finding]) if (finding) first[finding.level] ??= step;
        }
      }
      if (first.refuse) expect(first.warn).toBeLessThan(first.refuse);
      if (first.stop) expect(first.refuse).toBeLessThan(first.stop);
      if (first.stop) stops++;
    }
    expect(stops).toBeGreaterThan(0);
  },
);

const reading = (index, text) => [
  { index, tool: 'read', args: { id: 'A1' }, effect: 'read' },
  {
    ok: true,
    reads: 0,
    get text() {
      this.reads++;
      return text;
    },
  },
];

test('a result is not read until there is another to compare it with', () => {
  const watch = startWatch(resolveGuards());
  const [first, second] = [reading(1, prose(1)), reading(2, prose(1))];
  expect([watch.after(...first), watch.before(second[0]), first[1].reads]).toEqual([{ gain: 1 }, undefined, 0]);
  expect(watch.after(...second)).toMatchObject({ gain: 0, finding: { guard: 'repeat', calls: [1, 2] } });
});

test('a long conversation is taken up as if it had been watched, without reading its old results', () => {
  const [live, resumed] = [startWatch(resolveGuards()), startWatch(resolveGuards())];
  const recalled = Array.from({ length: 600 }, (_, n) => reading(n + 1, prose(n, 10)));
  for (const [n, past] of recalled.entries()) {
    for (const watch of [live, resumed]) watch.note({ type: 'user' });
    live.after(...reading(n + 1, prose(n, 10)));
    resumed.recall(...past);
  }
  const goOn = (watch) => [599, 550, 3].map((seed, n) => watch.after(...reading(601 + n, prose(seed, 10))));
  const seen = goOn(live);
  expect(seen).toMatchObject([{ gain: 0, finding: { calls: [600, 601] } }, { gain: 0 }, { gain: 1 }]);
  expect(goOn(resumed)).toEqual(seen);
  expect(recalled.filter(([, result]) => result.reads > 0)).toHaveLength(600 - 512);
});
