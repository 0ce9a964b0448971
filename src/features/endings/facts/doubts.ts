// What the calls alone hold against an ending.

import { callText } from '../../../core/base/text.js';
import type { ChangeState, KnownDoubt } from '../../../core/contracts/outcome.js';
import { idsIn, isChangeCall, isSameStep, mentions, unsettledChanges } from './settling.js';
import type { TurnCall, TurnFacts } from './turn-facts.js';

/** A doubt before it is put into words. */
export interface Suspicion {
  code: KnownDoubt;
  calls: string[];
  /** What it is about: a call, a goal, or what a reader named. */
  subject: string;
  /** It is only shown, and does not keep the run from being done. */
  weak?: boolean;
}

const CODES: Partial<Record<ChangeState, KnownDoubt>> = {
  rejected: 'change_rejected',
  unknown: 'change_unknown',
  pending: 'change_pending',
  not_run: 'change_not_run',
};
/** A read that ends with one of these got no answer. Any other failure is what its tool found, such as "no such order". */
const NO_ANSWER = new Set(['TIMEOUT', 'ABORTED', 'TOOL_ERROR', 'OUTCOME_UNKNOWN']);

export function factualDoubts(facts: TurnFacts, madeUpFor: readonly string[] = []): Suspicion[] {
  return [
    ...unsettledChanges(facts, madeUpFor).map((call) =>
      about(call, call.code === 'APPROVAL_EXPIRED' ? 'change_expired' : (CODES[call.state] ?? 'change_failed')),
    ),
    ...stoppedSubAgents(facts, madeUpFor).map((call) => about(call, 'sub_agent_stopped')),
    ...failedRead(facts),
  ];
}

function about(call: TurnCall, code: KnownDoubt, weak = false): Suspicion {
  return { code, calls: [call.call], subject: callText(call), weak };
}

/** To look at a record does not make up for a sub-agent that was to change it. */
export function couldTakeOver({ tool, subAgent }: TurnCall, later: TurnCall): boolean {
  if (later.tool === tool) return true;
  return later.state === 'made' && (subAgent === 'reads' || isChangeCall(later) || later.subAgent === 'changes');
}

/** Each sub-agent that did not finish, unless later calls took up every id in its task. Of several tries, the last stands. */
export function stoppedSubAgents({ calls }: TurnFacts, madeUpFor: readonly string[]): TurnCall[] {
  return calls.filter((call, place) => {
    if (!call.subAgent || call.state === 'made') return false;
    const later = calls.slice(place + 1).filter((other) => !isSameStep(call, other) && couldTakeOver(call, other));
    if (madeUpFor.includes(call.call) && later.some(({ state }) => state === 'made')) return false;
    const ids = idsIn(JSON.stringify(call.args));
    if (ids.length === 0) return !later.some(({ tool }) => tool === call.tool);
    return !ids.every((id) => later.some(({ args }) => mentions(JSON.stringify(args), id)));
  });
}

/**
 * The last read that failed, unless its tool has given a result since. It stops the run only if the answer can rest on
 * nothing: no call of the turn succeeded, and this one got no answer. In another loop's run a call of unknown effect may
 * have been a change, so there it also counts if it was the last.
 */
function failedRead({ calls }: TurnFacts): Suspicion[] {
  const last = calls.at(-1);
  if (last?.state === 'pending' && !isChangeCall(last)) return [about(last, 'result_pending')];
  const call = calls.findLast(
    (one) => one.state !== 'made' && one.state !== 'pending' && !isChangeCall(one) && !one.subAgent,
  );
  if (!call) return [];
  const later = calls.slice(calls.indexOf(call) + 1).filter((other) => !isSameStep(call, other));
  if (later.some(({ tool, state }) => state === 'made' && (tool === call.tool || call.code === 'UNKNOWN_TOOL')))
    return [];
  const isUnanswered = call.state !== 'failed' || call.retryable || NO_ANSWER.has(call.code ?? '');
  const restsOnNothing = isUnanswered && calls.every(({ state }) => state !== 'made');
  return [about(call, 'call_failed', !restsOnNothing && (call.effect !== undefined || call !== last))];
}
