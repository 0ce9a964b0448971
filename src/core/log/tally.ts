import { toArray } from '../base/chain.js';
import { oneLine } from '../base/text.js';
import type { EventOf, RunEvent } from '../contracts/events.js';
import type { Pending, RunStatus } from '../contracts/outcome.js';
import type { EarlierTurns, Proof, ToolCount, TurnLine, TurnSummary } from '../contracts/turns.js';
import { isProven } from './goal-records.js';
import { feedbackOn, NO_TALLY, type OpenCall, openCall, type State, type Tally } from './state.js';
import { mayHaveLanded, storedState } from './tries.js';
import { listPending } from './waiting.js';

/** How a turn is counted if the next one began before it had ended. */
export const SUPERSEDED = { status: 'stopped', reason: 'superseded' } as const;

const LOOP_GUARDS = new Set(['repeat', 'cycle', 'no_gain', 'stall']);
/** How many of the latest results are searched for the calls of a finding. */
const LOOP_REACH = 50;

export function hasEnded(status: RunStatus): boolean {
  return status === 'done' || status === 'stopped' || status === 'failed';
}

/** Whether a turn that has ended went wrong. A refusal is no fault. */
export function isFault(status: RunStatus, reason: string | undefined): boolean {
  return status !== 'done' && reason !== 'declined';
}

export function beginsTurn(event: RunEvent): boolean {
  return event.type === 'user_message' && !event.joins;
}

export function takesUp(event: RunEvent): boolean {
  return event.type === 'resumed' || event.type === 'queued';
}

export function tallyAfter(state: State, event: RunEvent): Tally {
  const { tally } = state;
  switch (event.type) {
    case 'resumed':
    case 'queued':
    case 'halted': {
      const status = event.type === 'halted' ? event.status : state.status;
      const reason = event.type === 'halted' ? event.reason : state.halt?.reason;
      return { ...tally, before: { status, reason: reason?.code, unknown: unknownChanges(state) } };
    }
    case 'user_message':
      return event.joins ? tally : nextTurn(state, event.at);
    case 'call_finished':
      return afterResult(state, event);
    case 'call_corrected':
      return afterCorrection(tally, event);
    case 'finding':
      return LOOP_GUARDS.has(event.guard)
        ? {
            ...tally,
            looped: listTools(state, event).reduce((counts, tool) => addCount(counts, tool, 1), tally.looped),
          }
        : tally;
    case 'input_requested':
      return afterRequest(tally, event);
    case 'input_received':
    case 'person_said':
      return afterReply(tally, event);
    default:
      return tally;
  }
}

function nextTurn(state: State, at: number): Tally {
  const { turn, before, earlier, unknown } = state.tally;
  if (turn === 0) return { ...NO_TALLY, turn: 1, startedAt: at };
  const { steps, tokens, costUsd } = turnSummary(state);
  const { status, reason } = hasEnded(before.status) ? before : SUPERSEDED;
  const pending = listPending(state);
  const line: TurnLine = { turn, task: oneLine(state.turn.task, 80), status, reason, steps, tokens, costUsd };
  return {
    ...NO_TALLY,
    requests: state.tally.requests.filter(({ id }) => pending.some((request) => request.id === id)),
    turn: turn + 1,
    startedAt: at,
    // A change that was under way when this message came is found to be unknown only now.
    unknown: Math.max(0, unknown - before.unknown),
    earlier: {
      byStatus: { ...earlier?.byStatus, [status]: (earlier?.byStatus[status] ?? 0) + 1 },
      first: earlier?.first ?? line,
      lastNotDone: earlier && isFault(status, reason) ? line : earlier?.lastNotDone,
    },
  };
}

function afterResult(state: State, result: EventOf<'call_finished'>): Tally {
  const { tally } = state;
  const open = openCall(state, result.call);
  const hasFailed = !result.ok && result.attempts > 0;
  const isUnknown = open !== undefined && mayHaveLanded(open, result);
  const unknown = (open ? unknownInChild(open) : 0) + (isUnknown ? 1 : 0);
  if (!hasFailed && unknown === 0) return tally;
  const failed = hasFailed ? addCount(tally.failed, result.tool, 1) : tally.failed;
  const unknownCalls = isUnknown ? [...tally.unknownCalls, result.call] : tally.unknownCalls;
  return { ...tally, failed, unknown: tally.unknown + unknown, unknownCalls };
}

function afterCorrection(tally: Tally, result: EventOf<'call_corrected'>): Tally {
  if (!tally.unknownCalls.includes(result.call) || storedState('write', result) === 'unknown') return tally;
  return {
    ...tally,
    failed: result.ok ? addCount(tally.failed, result.tool, -1) : tally.failed,
    unknown: tally.unknown - 1,
    unknownCalls: tally.unknownCalls.filter((call) => call !== result.call),
  };
}

function unknownInChild({ child }: OpenCall): number {
  return child?.changes.filter(({ state }) => state === 'unknown').length ?? 0;
}

function afterRequest(tally: Tally, { request: { id, kind }, at }: EventOf<'input_requested'>): Tally {
  return {
    ...tally,
    approvals: tally.approvals + (kind === 'approval' ? 1 : 0),
    handoffs: tally.handoffs + (kind === 'person' ? 1 : 0),
    requests: [...tally.requests, { id, kind, at }],
  };
}

function afterReply(tally: Tally, { id, at, auto }: { id: string; at: number; auto?: true }): Tally {
  const asked = tally.requests.find((request) => request.id === id);
  if (!asked || asked.isAnswered) return tally;
  const requests = tally.requests.filter((request) => request !== asked);
  const waited = Math.max(0, at - asked.at);
  if (asked.kind === 'person') {
    const handoffWaits = auto ? tally.handoffWaits : [...tally.handoffWaits, waited];
    return { ...tally, handoffWaits, requests: [...requests, { ...asked, isAnswered: true }] };
  }
  if (asked.kind !== 'approval') return { ...tally, requests };
  if (!auto) return { ...tally, requests, waits: [...tally.waits, waited] };
  // An approval that was granted as soon as it was asked for never reached a person.
  return { ...tally, requests, approvals: tally.approvals - (at === asked.at ? 1 : 0) };
}

/** When the oldest of these requests was made. A job counts only if no request is for a person. */
export function findOldestRequest({ requests }: Tally, pending: readonly Pending[]): number | undefined {
  const open = requests.filter(({ id }) => pending.some((request) => request.id === id));
  const forPerson = open.filter(({ kind }) => kind !== 'job');
  const times = (forPerson.length > 0 ? forPerson : open).map(({ at }) => at);
  return times.length > 0 ? Math.min(...times) : undefined;
}

function listTools({ calls }: State, finding: EventOf<'finding'>): string[] {
  const known = [
    ...toArray(calls.observations, LOOP_REACH).map(({ result }) => result),
    ...calls.open.map(({ index, call }) => ({ index, tool: call.tool })),
  ];
  const involved = known.filter(({ index = -1 }) => index === finding.call || finding.calls.includes(index));
  return [...new Set(involved.map(({ tool }) => tool))];
}

function addCount(counts: ToolCount[], tool: string, more: number): ToolCount[] {
  const count = (counts.find((entry) => entry.tool === tool)?.count ?? 0) + more;
  return [...counts.filter((entry) => entry.tool !== tool), ...(count > 0 ? [{ tool, count }] : [])];
}

/** A change that was started has no known outcome once its run has ended, unless it is a job that still waits. */
function unknownChanges({ tally, status, calls }: State): number {
  let count = tally.unknown;
  for (const open of calls.open) {
    const isLost = hasEnded(status) && open.started && open.effect !== 'read' && (!open.parked || open.started.child);
    count += unknownInChild(open) + (isLost ? 1 : 0);
  }
  return count;
}

/** The task as a whole needs no evidence, so it decides only if no goals are listed. */
export function findProof({ status, turn }: State): Proof | undefined {
  if (status !== 'done') return undefined;
  const listed = turn.goals.filter((goal) => !goal.bare || goal.check !== undefined);
  const goals = listed.length > 0 ? listed : turn.goals;
  if (goals.length === 0 || !goals.every(isProven)) return 'claimed';
  return goals.every((goal) => goal.state === 'verified') ? 'verified' : 'supported';
}

export function turnSummary(state: State): TurnSummary {
  const { tally, usage } = state;
  const { from, doubts } = state.turn;
  return {
    turn: tally.turn,
    startedAt: tally.startedAt,
    status: state.status,
    reason: state.halt?.reason.code,
    steps: usage.steps - from.steps,
    toolCalls: usage.toolCalls - from.toolCalls,
    tokens: usage.inputTokens + usage.outputTokens - from.inputTokens - from.outputTokens,
    costUsd: usage.costUsd === undefined ? undefined : usage.costUsd - (from.costUsd ?? 0),
    proof: findProof(state),
    doubts: doubts.length > 0 ? [...new Set(doubts.map(({ code }) => code))] : undefined,
    unknownChanges: unknownChanges(state) || undefined,
    failed: unlessEmpty(tally.failed),
    looped: unlessEmpty(tally.looped),
    approvals: tally.approvals || undefined,
    waits: unlessEmpty(tally.waits),
    feedback: readFeedback(state, tally.turn),
    handoffs: tally.handoffs || undefined,
    handoffWaits: unlessEmpty(tally.handoffWaits),
  };
}

export function readFeedback(state: State, turn: number): TurnLine['feedback'] {
  const given = state.feedback && feedbackOn(state, turn);
  return given && (given.good ? 'good' : 'bad');
}

/** Feedback may come at any time, so the earlier turns get theirs only when they are listed. */
export function listEarlierTurns(state: State): EarlierTurns | undefined {
  const { earlier } = state.tally;
  if (!earlier || !state.feedback) return earlier;
  const mark = (line: TurnLine): TurnLine => ({ ...line, feedback: readFeedback(state, line.turn) });
  return { ...earlier, first: mark(earlier.first), lastNotDone: earlier.lastNotDone && mark(earlier.lastNotDone) };
}

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
