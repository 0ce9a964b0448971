import type { Finding, Guard, GuardRun, TraceCall } from '../core/contracts/guard.js';
import { stepOf } from './digest.js';
import { say } from './wording.js';
import { createWorthMeter } from './worth.js';

export interface NoGainSettings {
  /** The debt at which a call is refused. The warning comes two calls sooner. */
  limit: number;
  /** How many barren calls one wholly new result pays for. */
  payback: number;
  /** Where effects are unknown, a new call whose arguments are this long is taken for an edit. */
  editChars: number;
}

const WARNING_AHEAD = 2;
/** The calls of one step were all chosen before any result was seen, so a wide batch is not many mistakes. */
const MAX_PER_STEP = 2;
const LISTED = 24;

/** Finds a run whose calls differ but have stopped bringing anything: barren calls run up a debt, and gain pays it off. */
export function noGainGuard(settings: NoGainSettings): Guard {
  return { name: 'no_gain', start: () => start(settings) };
}

function start({ limit, payback, editChars }: NoGainSettings): GuardRun {
  const meter = createWorthMeter(editChars);
  /** The barren calls that the debt is made of. */
  let barren: { index: number; tool: string }[] = [];
  let debt = 0;
  let step = Number.NaN;
  let debtBeforeStep = 0;
  let addedInStep = 0;
  let warnedIn = Infinity;
  let refusedIn = Infinity;

  function pay(amount: number): void {
    debt = Math.max(0, debt - amount);
    if (debt < limit - WARNING_AHEAD) refusedIn = Infinity;
    if (debt > 0) return;
    warnedIn = Infinity;
    if (barren.length > 0) barren = [];
  }

  function finding(level: Finding['level'], call: TraceCall): Finding {
    const calls = barren.map(({ index }) => index).sort((a, b) => a - b);
    const tools = [...new Set(barren.map(({ tool }) => tool.slice(0, 64)))];
    const message =
      level === 'warn' ? say(call.locale).barren(calls, tools) : say(call.locale).barrenAgain(call, calls);
    return { guard: 'no_gain', level, call: call.index, calls: [...new Set([...calls, call.index])], message };
  }

  return {
    // Nobody can know that a new call will be barren, so one step is refused, and the next may try another way.
    before(call) {
      if (call.failing) return undefined;
      const now = stepOf(call);
      if ((now === step ? debtBeforeStep : debt) < limit || now <= warnedIn || now > refusedIn) return undefined;
      return barren.some(({ tool }) => tool === call.tool) ? finding('refuse', call) : undefined;
    },
    after(call, result, gain) {
      if (stepOf(call) !== step) {
        step = stepOf(call);
        debtBeforeStep = debt;
        addedInStep = 0;
      }
      if (result.refusedBy === 'no_gain') refusedIn = Math.min(refusedIn, step);
      if (result.refusedBy !== undefined) return undefined;
      const worth = meter.worth(call, result, gain);
      if (worth !== 'barren') {
        pay(worth * payback);
        return undefined;
      }
      if (barren.push({ index: call.index, tool: call.tool }) > LISTED) barren.shift();
      if (addedInStep++ < MAX_PER_STEP) debt = Math.min(debt + 1, limit + 1);
      if (step > refusedIn && debtBeforeStep >= limit && addedInStep === 1) return finding('stop', call);
      if (debt < limit - WARNING_AHEAD || warnedIn !== Infinity) return undefined;
      warnedIn = step;
      return finding('warn', call);
    },
    note(note) {
      meter.note(note);
      if (note.type === 'forgotten') return;
      pay(Infinity);
      debtBeforeStep = 0;
    },
  };
}
