// The guards' trace holds only calls of the caller's tools. This counts the replies that call only the runtime's.

import { signature } from '../base/json.js';
import { isControlTool } from '../contracts/control-names.js';
import type { GoalRecord, RunEvent } from '../contracts/events.js';
import type { State } from './state.js';

export interface Idling {
  /** Replies in a row that called only the runtime's tools, and changed no goal and read nothing new. */
  replies: number;
  /** By `signature`: what has been recalled since a tool last ran or the user spoke. */
  recalled: readonly string[];
}

export const BUSY: Idling = { replies: 0, recalled: [] };

/** `state` is the one before the event. */
export function idlingAfter({ allowance: { idling }, calls: { open }, turn }: State, event: RunEvent): Idling {
  if (event.type === 'model_replied') {
    const isIdle = event.calls.length > 0 && event.calls.every(({ tool }) => isControlTool(tool) && tool !== 'finish');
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
  const call = event.tool === 'recall' && event.ok && open.find(({ call }) => call.id === event.call)?.call;
  if (!call || idling.recalled.includes(signature(call))) return idling;
  return { replies: 0, recalled: [...idling.recalled, signature(call)] };
}

/** The idle replies in a row, for the guards. It is 0 until the latest reply's calls all have their results. */
export function idleReplies({ allowance: { idling, wrapUp }, calls: { open } }: State): number {
  return wrapUp || open.length > 0 ? 0 : idling.replies;
}
