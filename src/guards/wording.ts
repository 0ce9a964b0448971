// The sentences of the built-in guards' findings. Both the model and people read them.
import type { Locale } from '../core/base/locale.js';
import type { Finding, TraceCall } from '../core/contracts/guard.js';

const MAX_LISTED = 6;

type Calls = readonly number[];
type Tools = readonly string[];

const isRange = (calls: Calls): boolean =>
  calls.length > 2 && (calls.at(-1) as number) - (calls[0] as number) === calls.length - 1;

/** All calls but the last. A long list loses its middle. */
function allButLast(calls: Calls): (number | string)[] {
  const head = calls.slice(0, -1);
  return head.length > MAX_LISTED ? [head[0] as number, '...', ...head.slice(2 - MAX_LISTED)] : head;
}

/** "call 3", "calls 3 and 5", "calls 3 to 9". */
function list(calls: Calls): string {
  if (calls.length === 1) return `call ${calls[0]}`;
  if (isRange(calls)) return `calls ${calls[0]} to ${calls.at(-1)}`;
  return `calls ${allButLast(calls).join(', ')} and ${calls.at(-1)}`;
}

function listZh(calls: Calls): string {
  return `第 ${isRange(calls) ? `${calls[0]} 至 ${calls.at(-1)}` : [...allButLast(calls), calls.at(-1)].join('、')} 次调用`;
}

const name = (call: TraceCall): string => `Call ${call.index} (${call.tool.slice(0, 64)})`;
const nameZh = (call: TraceCall): string => `第 ${call.index} 次调用（${call.tool.slice(0, 64)}）`;

const EN = {
  repeated: (call: TraceCall, earlier: Calls): string =>
    `${name(call)} repeated ${list(earlier)} and got the same answer: you already have this result.`,
  repeatsAgain: (call: TraceCall, earlier: Calls): string =>
    `${name(call)} repeats ${list(earlier)} after a warning and with no new reason: you already have this result.`,
  cycled: (calls: Calls, tools: Tools): string =>
    `The run is going in a circle: ${list(calls)} (${tools.join(', ')}) repeated earlier calls, and you already have these results.`,
  cyclesAgain: (call: TraceCall, calls: Calls, tools: Tools): string =>
    `${name(call)} goes round again after a warning: ${list(calls)} (${tools.join(', ')}) only repeated earlier calls and their results.`,
  barren: (calls: Calls, tools: Tools): string =>
    `Nothing new came of ${list(calls)} (${tools.join(', ')}): they failed, found nothing or returned what the run had already seen.`,
  barrenAgain: (call: TraceCall, calls: Calls): string =>
    `${name(call)} goes on after a warning, though nothing new came of ${list(calls)}.`,
  stalled: (from: number, to: number): string => `Calls ${from} to ${to} changed nothing and closed no goal.`,
  stallsAgain: (call: TraceCall, from: number): string =>
    `${name(call)} reads on after a warning, though calls ${from} to ${call.index - 1} changed nothing and closed no goal.`,
  reworded: (call: TraceCall, earlier: number): string =>
    `${name(call)} looks like call ${earlier} in other words, and both took effect: a change that was made needs no second version.`,
  idled: (replies: number): string => `The last ${replies} replies ran no tool, changed no goal and read nothing new.`,
};

const ZH: typeof EN = {
  repeated: (call, earlier) => `${nameZh(call)}重复了${listZh(earlier)}，结果相同：这个结果已经有了。`,
  repeatsAgain: (call, earlier) =>
    `${nameZh(call)}在警告之后仍重复${listZh(earlier)}，且没有新的理由：这个结果已经有了。`,
  cycled: (calls, tools) =>
    `运行陷入了循环：${listZh(calls)}（${tools.join('、')}）重复了之前的调用，这些结果已经有了。`,
  cyclesAgain: (call, calls, tools) =>
    `${nameZh(call)}在警告之后仍在循环：${listZh(calls)}（${tools.join('、')}）只是重复了之前的调用和结果。`,
  barren: (calls, tools) =>
    `${listZh(calls)}（${tools.join('、')}）没有带来新信息：它们或是失败，或是没有查到，或是返回了已经见过的内容。`,
  barrenAgain: (call, calls) => `${listZh(calls)}没有带来新信息，${nameZh(call)}却在警告之后仍在继续。`,
  stalled: (from, to) => `第 ${from} 至 ${to} 次调用没有做出改动，也没有完成目标。`,
  stallsAgain: (call, from) =>
    `第 ${from} 至 ${call.index - 1} 次调用没有做出改动，也没有完成目标，${nameZh(call)}却在警告之后仍在读取。`,
  reworded: (call, earlier) =>
    `${nameZh(call)}像是第 ${earlier} 次调用换了个说法，而且两次都已生效：已做的改动不需要再做一遍。`,
  idled: (replies) => `最近 ${replies} 次回复没有运行工具，没有更新目标，也没有读到新内容。`,
};

export const say = (locale: Locale | undefined): typeof EN => (locale === 'zh' ? ZH : EN);

const ADVICE: Record<Finding['level'], string> = {
  warn: 'Try a different approach, ask the user, or answer with what you have.',
  refuse: 'The call was not run. Try a different approach, ask the user, or answer with what you have.',
  stop: 'Call no more tools. Answer now: say what you found, what is still unknown and what to do next.',
};

/** What a model in someone else's loop is told. It is marked, since it may have to travel in the user's role. */
export const noticeOf = ({ level, message }: Finding): string => `[Automatic notice] ${message} ${ADVICE[level]}`;

/** Whether a tool's result is the notice of a guard that kept it from running. */
export const isRefusal = (text: string): boolean => /^(?:Error: )?\[Automatic notice\] /.test(text);

/** The answer of a run in someone else's loop whose model gave none when it was stopped. */
export const accountOf = ({ guard, message }: Finding): string =>
  `The run was stopped before the task was complete (${guard}). ${message}`;
