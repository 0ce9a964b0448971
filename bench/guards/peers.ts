import { canonical } from '../../src/core/base/json.js';
import type { Turn } from './runs.js';
import type { Rule } from './score.js';

/** Other agents' stopping rules, rewritten from descriptions of them. Each forgets its history when the user speaks. */

interface Seen {
  tool: string;
  call: string;
  result: string;
  thought: string;
}

/** A rule fires on seeing a call's result. */
function rule(start: () => (history: Seen[]) => boolean): Rule {
  return (run) => {
    let history: Seen[] = [];
    let fires = start();
    for (const turn of run.turns) {
      if (turn.afterUser) [history, fires] = [[], start()];
      history.push(seen(turn));
      if (fires(history)) return { run, stopAt: turn.call.index, warned: false };
    }
    return { run, stopAt: undefined, warned: false };
  };
}

function seen({ call, result }: Turn): Seen {
  const { tool, args, thought = '' } = call;
  return { tool, call: `${tool} ${canonical(args)}`, result: result?.text ?? '', thought };
}

type Same = (a: Seen, b: Seen) => boolean;
const sameCall: Same = (a, b) => a.call === b.call;
const sameResult: Same = (a, b) => sameCall(a, b) && a.result === b.result;
const sameThought: Same = (a, b) => sameResult(a, b) && a.thought === b.thought;

/** Whether the history ends in a block of `length` calls, `times` over. */
function laps(history: Seen[], length: number, times: number, same: Same): boolean {
  const tail = history.slice(-length * times);
  return tail.length === length * times && tail.every((item, at) => same(item, tail[at % length] as Seen));
}

/** How many of the last `window` calls are the same as the last. */
function within(history: Seen[], window: number, same: Same): number {
  return history.slice(-window).filter((item) => same(item, history.at(-1) as Seen)).length;
}

function gemini(): (history: Seen[]) => boolean {
  let detections = 0;
  return (history) => [1, 2, 3, 4, 5].some((length) => laps(history, length, 5, sameCall)) && ++detections === 2;
}

function hermes(history: Seen[]): boolean {
  const failed = (item: Seen): boolean => /^\W*(error|traceback|invalid)/i.test(item.result);
  const words = (item: Seen): Set<string> => new Set(item.call.toLowerCase().split(/\W+/));
  const reworded: Same = (a, b) => {
    if (a.tool !== b.tool || a.result !== b.result) return false;
    const [ours, theirs] = [words(a), words(b)];
    return [...ours].filter((word) => theirs.has(word)).length >= 0.8 * new Set([...ours, ...theirs]).size;
  };
  return (
    [1, 2, 3, 4].some((length) => laps(history, length, 5, sameResult)) ||
    within(history, Infinity, (a, b) => sameCall(a, b) && failed(a) && failed(b)) >= 5 ||
    within(history, 12, reworded) >= 8
  );
}

const cap =
  (calls: number): Rule =>
  (run) => ({ run, stopAt: run.turns.length > calls ? calls : undefined, warned: false });

export const PEERS: Record<string, Rule> = {
  Crush: rule(() => (history) => history.length >= 10 && within(history, 10, sameResult) >= 6),
  'Gemini CLI': rule(gemini),
  OpenHands: rule(() => (history) => laps(history, 1, 4, sameThought) || laps(history, 2, 3, sameThought)),
  'Roo Code': rule(() => (history) => laps(history, 1, 4, sameCall)),
  'Hermes Agent (approximated)': rule(() => hermes),
  OpenCode: rule(() => (history) => laps(history, 1, 3, sameCall)),
  DeerFlow: rule(() => (history) => within(history, 20, sameCall) >= 5),
  'A cap of 100 calls': cap(100),
  'A cap of 20 calls': cap(20),
};
