// The rules on a sub-agent's call: the id of its run, its share of the budget, and what passes between the two logs.

import { toArray } from '../../core/base/chain.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { Limits } from '../../core/contracts/limits.js';
import type { FilePart, FileRef } from '../../core/contracts/model.js';
import type { ReasonCode } from '../../core/contracts/outcome.js';
import { fileId } from '../../core/contracts/parts.js';
import { budgetLeft, countUsed, timeLeft, totalBehind } from '../../core/log/budget.js';
import { withData } from '../../core/log/files.js';
import type { OpenCall, State } from '../../core/log/state.js';
import { isUsersOwn, messageText, promptTokens } from '../../core/log/transcript.js';
import { listPending, nextWakeTime } from '../../core/log/waiting.js';
import { STAFF_WROTE } from '../handoff/person.js';
import type { Parking } from '../jobs/parking.js';

/** How many levels of sub-agents there may be below a run. */
export const MOST_DEPTH = 4;

export function isSubAgent({ config }: State, tool: string): boolean {
  return config.tools.some(({ name, subAgent }) => subAgent && name === tool);
}

export function countDepth({ header }: State): number {
  return header.lineage?.calls.length ?? 0;
}

/** It follows from the call, so a recovery finds the same run. With the nonce, a reused id finds no old one. */
export function makeChildId({ header: { runId, nonce } }: State, { call, started }: OpenCall): string {
  return started?.child ?? [runId, nonce, call.id].filter(Boolean).join('.');
}

/**
 * The limits under which a sub-agent goes on: its own, lowered to what the parent has left. A child has one allowance
 * for its whole run, so what the parent has already counted of it is added back.
 */
export function childLimits(parent: State, open: OpenCall, child: State, own: Limits, now: number): Limits {
  const left = budgetLeft(parent);
  const { inputTokens = 0, outputTokens = 0, costUsd: paid = 0 } = open.child?.usage ?? {};
  const callsLeft = parent.config.limits.toolCalls - countUsed(parent, now).toolCalls;
  const last = parent.step?.reply.usage;
  // The parent keeps enough for two replies, or else half, so that it can still tell the user how the work went.
  const share = (most: number | undefined, reply: number): number =>
    most === undefined ? Number.POSITIVE_INFINITY : most - Math.min(2 * reply, most / 2);
  const nextReply = promptTokens(parent.transcript) + (last?.outputTokens ?? 0);
  const tokens = Math.floor(inputTokens + outputTokens + share(left.tokens, nextReply));
  const costUsd = Math.floor((paid + share(left.costUsd, last?.costUsd ?? 0)) * 1e8) / 1e8;
  return {
    ...own,
    // The parent's own call counts too.
    toolCalls: Math.min(own.toolCalls, (open.child?.toolCalls ?? 0) + Math.max(0, callsLeft - 1)),
    time: Math.min(own.time, Math.max(1, Math.floor(child.usage.ms + timeLeft(parent, now)))),
    ...(tokens < (own.tokens ?? Number.POSITIVE_INFINITY) && { tokens }),
    ...(costUsd < (own.costUsd ?? Number.POSITIVE_INFINITY) && { costUsd }),
  };
}

/** The reason for which a child stopped, if that was the end of its parent's budget and not one of its `own` limits. */
export function parentLimitSpentBy(child: State, own: Limits): ReasonCode | undefined {
  const code = child.halt?.reason.code;
  const limit = code === 'cost' ? 'costUsd' : code === 'tokens' ? 'tokens' : code === 'time' ? 'time' : undefined;
  if (!code || !limit || totalBehind(child, code)) return undefined;
  return child.config.limits[limit] === own[limit] ? undefined : code;
}

/** What a parent waits for while its child has not ended. */
export function childParking({ call }: OpenCall, child: State): Parking {
  const waits = child.status === 'waiting';
  const requests = waits ? listPending(child).map((request) => ({ ...request, id: `${call.id}.${request.id}` })) : [];
  return { requests, wakeAt: waits ? nextWakeTime(child) : undefined, attempts: 1, ms: child.usage.ms };
}

/** The id that a parent's request has in its child's log. */
export function idInChild(id: string): string {
  return id.slice(id.indexOf('.') + 1);
}

/**
 * The replies that the parent has taken and the child still waits for, as the child's events. They were checked with
 * the child's tools when the parent took them.
 */
export function forwardedInputs(parent: State, { parked }: OpenCall, child: State): EventBody[] {
  const waiting = listPending(child);
  return (parked?.inputs ?? []).flatMap(({ seq: _seq, at: _at, placeholders: _known, ...given }): EventBody[] => {
    const id = idInChild(given.id);
    if (!waiting.some((request) => request.id === id)) return [];
    const { edited, ...input } = given;
    const call = edited && child.calls.open.find(({ request }) => request?.id === id)?.call;
    const content = given.content?.map((part) => (part.type === 'file' ? withData(parent, part) : part));
    if (!call) return [{ ...given, id, content }];
    return [
      { type: 'call_edited', call: call.id, ...edited, by: input.by },
      { ...input, id },
    ];
  });
}

/** The files that the task names, by id or by name. With `all`, also those that the user gave for this turn. */
export function filesForChild(parent: State, task: string, all: boolean): FilePart[] {
  const isWanted = (file: FileRef): boolean =>
    (all && parent.files.ofTurn.some(({ digest }) => digest === file.digest)) ||
    [fileId(file), file.name].some((name) => name && task.includes(name));
  return toArray(parent.files.stored).flatMap(({ file }) => (isWanted(file) ? withData(parent, file) : []));
}

/** What the user and the parent have said, as far as the parent's prompt still holds it. Files are only named. */
export function conversationForChild({ transcript }: State): { role: 'user' | 'assistant'; content: string }[] {
  return toArray(transcript.entries).flatMap(({ message }): { role: 'user' | 'assistant'; content: string }[] => {
    if (message.role === 'assistant') {
      const questions = message.calls.flatMap(({ tool, args }) => (tool === 'ask_user' ? String(args.question) : []));
      return [{ role: 'assistant', content: message.calls.length === 0 ? message.text : questions.join('\n') }];
    }
    const isUsers =
      isUsersOwn(message) ||
      (message.role === 'user' && messageText(message).startsWith(STAFF_WROTE)) ||
      (message.role === 'tool' && message.tool === 'ask_user' && message.ok);
    return isUsers ? [{ role: 'user', content: messageText(message) }] : [];
  });
}
