import { signature } from '../base/json.js';
import { EMPTY_MAP, withEntry } from '../base/maps.js';
import { isControlCall } from '../contracts/control-names.js';
import type { EventOf, GoalRecord, RunEvent } from '../contracts/events.js';
import type { Usage } from '../contracts/outcome.js';
import { type Allowance, BUSY, type Idling, newAllowance, type OpenCall, openCall, type State } from './state.js';

/** `usage` already includes the event. */
export function allowanceAfter(state: State, event: RunEvent, usage: Usage): Allowance {
  const isResume = event.type === 'queued' || event.type === 'resumed';
  if (event.type === 'user_message' || (isResume && event.fresh)) return newAllowance(usage);
  const idling = idlingAfter(state, event);
  const changes = changesAfter(state, event);
  return changes || idling !== state.allowance.idling ? { ...state.allowance, idling, ...changes } : state.allowance;
}

function changesAfter(state: State, event: RunEvent): Partial<Allowance> | undefined {
  const { wrapUp, warnings, stop } = state.allowance;
  switch (event.type) {
    case 'notice':
      return afterNotice(state.allowance, event);
    case 'model_replied':
      return wrapUp && { wrapUp: { ...wrapUp, replied: true } };
    case 'call_finished': {
      if (event.code === 'TOOL_CALL_LIMIT') return { stop: stop ?? { code: 'tool_calls' } };
      const open = event.attempts > 0 ? openCall(state, event.call) : undefined;
      return open && { ...streaksAfter(state, open, event), polls: pollsAfter(state.allowance, open, event) };
    }
    case 'child_reported': {
      const more = (event.child.toolCalls ?? 0) - (openCall(state, event.call)?.child?.toolCalls ?? 0);
      return {
        childCalls: state.allowance.childCalls + more,
        stop: stop ?? (event.spent ? { code: event.spent } : undefined),
      };
    }
    case 'finding':
      if (event.level === 'warn') return { warnings: [...warnings, event] };
      return event.level === 'stop' && !stop ? { stop: { code: event.guard, detail: event.message } } : undefined;
    case 'input_received':
      return event.auto ? undefined : { polls: EMPTY_MAP };
    default:
      return undefined;
  }
}

function afterNotice(allowance: Allowance, { kind, cause, about }: EventOf<'notice'>): Partial<Allowance> | undefined {
  if (kind === 'budget') return { toldLow: true };
  if (kind === 'warning') return { warnings: [] };
  if (kind === 'withdrawn') return { announced: [...allowance.announced, ...(cause?.tools ?? [])] };
  if (kind === 'wrap_up' && cause) return { wrapUp: { cause, replied: false }, warnings: [] };
  if (kind === 'nudge') return { nudged: true };
  if (kind !== 'sent_back') return undefined;
  return {
    sentBack: allowance.sentBack + (about === 'guardrail' ? 0 : 1),
    told: about ? [...allowance.told, about] : allowance.told,
  };
}

function streaksAfter(
  { allowance: { streaks, failedIn }, config, replies }: State,
  { started }: OpenCall,
  { tool, ok, code }: EventOf<'call_finished'>,
): Partial<Allowance> | undefined {
  if (!ok) {
    const isCounted = failedIn.get(tool) === replies && streaks.has(tool);
    // A command that exits badly, such as a test run, does not show that its tool is broken.
    if (isCounted || code === 'ABORTED' || code === 'COMMAND_FAILED') return undefined;
    return {
      streaks: withEntry(streaks, tool, (streaks.get(tool) ?? 0) + 1),
      failedIn: withEntry(failedIn, tool, replies),
    };
  }
  if (streaks.size === 0) return undefined;
  // A change also resets the streaks of other tools: tests that fail after each of five edits are not a broken tool.
  const changed = started !== undefined && started.effect !== 'read';
  const stays = ([other, streak]: [string, number]): boolean =>
    other !== tool && (!changed || streak >= config.limits.failures);
  return { streaks: new Map([...streaks].filter(stays)) };
}

function pollsAfter(
  { polls }: Allowance,
  { call }: OpenCall,
  { pending, at }: EventOf<'call_finished'>,
): Allowance['polls'] {
  if (!pending && polls.size === 0) return polls;
  const before = polls.get(signature(call));
  const poll = pending ? { since: before?.since ?? at, last: at, count: (before?.count ?? 0) + 1 } : undefined;
  return withEntry(polls, signature(call), poll);
}

export function withdrawnTools({ allowance, config }: State): string[] {
  const tools: string[] = [];
  for (const [tool, streak] of allowance.streaks) if (streak >= config.limits.failures) tools.push(tool);
  return tools;
}

// The guards' trace holds only calls of the caller's tools. This counts the replies that call only the runtime's.

/** `state` is the one before the event. */
function idlingAfter({ allowance: { idling }, calls: { open }, turn }: State, event: RunEvent): Idling {
  if (event.type === 'model_replied') {
    const isIdle = event.calls.length > 0 && event.calls.every((call) => isControlCall(call) && call.tool !== 'finish');
    if (isIdle) return { ...idling, replies: idling.replies + 1 };
    return idling.replies > 0 ? { ...idling, replies: 0 } : idling;
  }
  if (event.type === 'goals_changed') {
    // That evidence was refused is no progress.
    const textOf = ({ refused: _, ...goal }: GoalRecord): string => JSON.stringify(goal);
    const before = new Set(turn.goals.map(textOf));
    return event.goals.every((goal) => before.has(textOf(goal))) ? idling : { ...idling, replies: 0 };
  }
  if (event.type !== 'call_finished') return idling;
  if (event.index !== undefined || event.source === 'user') return BUSY;
  if (event.found && event.gain) return { ...idling, replies: 0 };
  const call = event.tool === 'recall' && event.ok && open.find(({ call }) => call.id === event.call)?.call;
  if (!call || idling.recalled.includes(signature(call))) return idling;
  return { replies: 0, recalled: [...idling.recalled, signature(call)] };
}

/** The idle replies in a row, for the guards. It is 0 until the latest reply's calls all have their results. */
export function idleReplies({ allowance: { idling, wrapUp }, calls: { open } }: State): number {
  return wrapUp || open.length > 0 ? 0 : idling.replies;
}
