import { toArray } from '../base/chain.js';
import { realArgs } from '../base/json.js';
import type { CallResult, RunEvent } from '../contracts/events.js';
import type { TraceCall, TraceNote, TraceResult } from '../contracts/guard.js';
import { isProven } from './goal-records.js';
import type { OpenCall } from './state.js';
import { localeOfRun, type State } from './state.js';

/**
 * A tool this close to its limit on failures is marked as `failing`. The limit will soon withdraw it, and the run can
 * then go on with its other goals.
 */
const NEAR_WITHDRAWAL = 3;

export type TraceItem = { call: TraceCall; result: TraceResult } | TraceNote;

/** What an event means to the guards. Live runs, resumed runs and audits of our logs all read this. */
export function toTrace(before: State, event: RunEvent): TraceItem[] {
  switch (event.type) {
    case 'call_finished': {
      const open = before.calls.open.find((open) => open.call.id === event.call);
      const call = open && traceCall(before, open);
      return call ? [{ call, result: traceResult(event, event.at) }] : [];
    }
    case 'user_message':
      return [{ type: 'user' }];
    case 'input_received':
      return event.answer === undefined ? [] : [{ type: 'user' }];
    case 'queued':
    case 'resumed':
      return event.fresh ? [{ type: 'user' }] : [];
    case 'goals_changed': {
      // A goal counts as progress only the first time that it is closed or blocked. Otherwise a model could avoid the
      // guards by closing it again and again.
      const unsettled = before.turn.goals.filter((goal) => !isProven(goal) && goal.state !== 'blocked');
      const settled = event.goals.filter((goal) => isProven(goal) || goal.state === 'blocked');
      return settled.some((goal) => unsettled.some(({ id }) => id === goal.id)) ? [{ type: 'progress' }] : [];
    }
    case 'compacted': {
      const stubbed = new Set(event.stubs.map((stub) => stub.call));
      const calls = toArray(before.transcript.entries).flatMap(({ message, index }, place) => {
        const gone = place < (event.summary?.drop ?? 0) || (message.role === 'tool' && stubbed.has(message.call));
        return gone && index !== undefined ? [index] : [];
      });
      return [{ type: 'forgotten', calls }];
    }
    default:
      return [];
  }
}

/** Undefined for the runtime's own tools. */
export function traceCall(state: State, { call, index, started }: OpenCall): TraceCall | undefined {
  if (index === undefined) return undefined;
  const reply = state.step?.reply;
  const spec = state.config.tools.find((tool) => tool.name === call.tool);
  const streak = state.allowance.streaks.get(call.tool) ?? 0;
  const failuresLeft = state.config.limits.failures - streak;
  return {
    index,
    tool: call.tool,
    args: realArgs(call),
    thought: reply?.text || reply?.reasoning,
    step: state.replies,
    effect: call.effect ? (started?.effect ?? call.effect) : (spec?.effect ?? 'read'),
    at: reply?.at,
    staleAfterMs: spec?.staleAfterMs,
    repeatable: spec?.repeatable === true || undefined,
    failing: streak > 0 && failuresLeft > 0 && failuresLeft <= NEAR_WITHDRAWAL,
    locale: localeOfRun(state),
  };
}

export function traceResult(
  { content, ok, retryable, pending, attempts, refusedBy, files }: CallResult,
  at: number,
): TraceResult {
  const result = { text: content, ok, retryable, pending, skipped: attempts === 0, refusedBy, at };
  return files ? { ...result, files: files.map(({ digest }) => digest) } : result;
}
