import type { Finding, TraceCall } from '../core/contracts/guard.js';

/** The sentences of the built-in guards' findings. Both the model and people read them. */

const MAX_LISTED = 6;

/** "call 3", "calls 3 and 5", "calls 3 to 9". */
function list(calls: readonly number[]): string {
  const first = calls[0] as number;
  const last = calls.at(-1) as number;
  if (calls.length === 1) return `call ${first}`;
  if (calls.length > 2 && last - first === calls.length - 1) return `calls ${first} to ${last}`;
  const head = calls.slice(0, -1);
  const shown = head.length > MAX_LISTED ? [first, '...', ...head.slice(2 - MAX_LISTED)] : head;
  return `calls ${shown.join(', ')} and ${last}`;
}

const name = (call: TraceCall): string => `Call ${call.index} (${call.tool.slice(0, 64)})`;

export const say = {
  repeated: (call: TraceCall, earlier: readonly number[]): string =>
    `${name(call)} repeated ${list(earlier)} and got the same answer: you already have this result.`,
  repeatsAgain: (call: TraceCall, earlier: readonly number[]): string =>
    `${name(call)} repeats ${list(earlier)} after a warning and with no new reason: you already have this result.`,
  cycled: (calls: readonly number[], tools: readonly string[]): string =>
    `The run is going in a circle: ${list(calls)} (${tools.join(', ')}) repeated earlier calls, and you already have these results.`,
  cyclesAgain: (call: TraceCall, calls: readonly number[], tools: readonly string[]): string =>
    `${name(call)} goes round again after a warning: ${list(calls)} (${tools.join(', ')}) only repeated earlier calls and their results.`,
  barren: (calls: readonly number[], tools: readonly string[]): string =>
    `Nothing new came of ${list(calls)} (${tools.join(', ')}): they failed, found nothing or returned what the run had already seen.`,
  barrenAgain: (call: TraceCall, calls: readonly number[]): string =>
    `${name(call)} goes on after a warning, though nothing new came of ${list(calls)}.`,
  stalled: (from: number, to: number): string => `Calls ${from} to ${to} changed nothing and closed no goal.`,
  stallsAgain: (call: TraceCall, from: number): string =>
    `${name(call)} reads on after a warning, though calls ${from} to ${call.index - 1} changed nothing and closed no goal.`,
};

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
