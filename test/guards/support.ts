import { resolveGuards, startWatch } from '../../src/guards/watch.js';
import { prose as proseOf } from '../support/runs.js';

/**
 * Drives a watch as the live loop does. `script(n)` gives step n: a call with its result, or a list of them.
 * Gives the findings as "call guard level", up to the first stop.
 */
export function play(script, { steps = 19, guards = 'careful', effects = true } = {}) {
  const watch = startWatch(resolveGuards(guards));
  const findings = [];
  const gains = [];
  let index = 0;
  for (let step = 1; step <= steps && findings.at(-1)?.level !== 'stop'; step++) {
    const batch = [script(step)]
      .flat()
      .map(({ tool, args = {}, effect = 'read', at, staleAfterMs, note, ...result }) => {
        if (note) watch.note(note);
        const call = { index: ++index, step, tool, args, effect: effects ? effect : undefined, at, staleAfterMs };
        return { call, result: { ok: effects ? true : undefined, at, ...result }, refusal: watch.before(call) };
      });
    for (const { call, result, refusal } of batch) {
      const refused = refusal && { text: 'Refused.', ok: false, skipped: true, refusedBy: refusal.guard };
      const { gain, finding } = watch.after(call, refused ?? result);
      gains.push(gain);
      findings.push(...[refusal, finding].filter(Boolean));
    }
  }
  return { findings, gains, ladder: findings.map(({ call, guard, level }) => `${call} ${guard} ${level}`) };
}

/** Text that shares nothing with that of another seed. */
export const prose = (seed, words = 60) => proseOf(seed, words);

export const lines = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => prose(from + n, 8)).join('\n');

export const order = { tool: 'get_order', args: { id: 'A001' }, text: '{"id":"A001","status":"paid","amount":120}' };
