import { signature } from '../../core/base/json.js';
import type { Step, Story } from './story.js';

/** Steps in a row that a guard's findings tie together. */
export interface Loop {
  guard: string;
  from: number;
  to: number;
  tools: string[];
}

const signaturesOf = ({ calls }: Step): string[] =>
  calls.flatMap(({ call, index }) => (index === undefined ? [] : signature(call)));

export function loopsOf({ steps, traced, findings }: Story): Loop[] {
  const guards = new Map<number, string>();
  for (const { guard, calls } of findings) {
    for (const index of calls) guards.set(traced[index - 1]?.step ?? 0, guard);
  }
  const spans: Loop[] = [];
  for (const step of steps) {
    const guard = guards.get(step.number);
    if (guard === undefined) continue;
    const last = spans.at(-1);
    if (last?.to === step.number - 1 && !opensTurn(step)) Object.assign(last, { guard, to: step.number });
    else spans.push({ guard, from: step.number, to: step.number, tools: [] });
  }
  const loops = spans.filter(({ from, to }) => to > from);
  for (const [place, loop] of loops.entries()) {
    // A finding names the laps that repeated. The first lap, which they repeat, belongs with them.
    const members = steps.slice(loop.from - 1, loop.to);
    const made = new Set(members.flatMap(signaturesOf));
    while (loop.from - 1 > (loops[place - 1]?.to ?? 0) && !opensTurn(steps[loop.from - 1] as Step)) {
      if (!signaturesOf(steps[loop.from - 2] as Step).some((call) => made.has(call))) break;
      loop.from--;
    }
    const calls = steps.slice(loop.from - 1, loop.to).flatMap((step) => step.calls);
    loop.tools = [...new Set(calls.flatMap(({ call, index }) => (index === undefined ? [] : call.tool)))];
  }
  return loops;
}

function opensTurn({ notes }: Step): boolean {
  return notes.some(({ type }) => type === 'user_message');
}
