// The completion gate: the only place that can call a run done. Pure.

import { oneLine } from '../base/text.js';
import type { Cause, GoalRecord, Question } from '../contracts/events.js';
import { nearlyExhausted, usedOf } from '../log/budget.js';
import { isProven } from '../log/goal-records.js';
import { hasTools, isPlanning, type State, turnObservations } from '../log/state.js';
import { changesOf } from '../outcome/changes.js';
import { DOUBTS } from '../wording/doubts.js';
import * as patterns from '../wording/patterns.js';
import * as toModel from '../wording/to-model.js';
import { admittedFailureStands } from './admitted-failure.js';
import { suspect } from './doubts/answer.js';
import { isFirm, suspicionsOf } from './doubts.js';
import type { Suspicion } from './ending.js';
import type { Answer } from './reply.js';
import { closeFromLog } from './support.js';
import { identifiersIn } from './terms.js';
import { endingOf } from './turn-ending.js';

const MOST_SEND_BACKS = 2;

/** An answer after its output was validated, its claims were looked up and its checks were run. */
export interface Candidate {
  answer: Answer;
  goals: GoalRecord[];
  /** The goals whose claims in this reply were refused. */
  refused: string[];
  /** What is wrong with the reply's form, in words for the model. */
  faults: string[];
}

export type Ruling =
  | { type: 'end'; cause: Cause }
  | { type: 'ask_user' }
  | { type: 'verify' }
  /** `keeps` leaves the answer standing, since the model is only asked to add to it. */
  | { type: 'send_back'; kind: 'nudge' | 'sent_back'; text: string; about?: Question; keeps?: true };

export interface Verdict {
  goals: GoalRecord[];
  suspicions: Suspicion[];
  ruling: Ruling;
}

export function judge(state: State, candidate: Candidate): Verdict {
  const { answer, faults } = candidate;
  const { wrapUp } = state.allowance;
  const found = standingSuspicions(state, candidate);
  // An answer that makes things up closes no goal.
  const mayClose = hasTools(state) && !found.some((one) => isFirm(one) && MISLEADING.has(one.code));
  const goals = mayClose
    ? closeFromLog(state, candidate.goals, {
        answer: answer.text,
        skipped: candidate.refused,
        isSound: !wrapUp && !found.some(isFirm),
      })
    : candidate.goals;
  const isMetByAnswer = (goal: GoalRecord): boolean =>
    !wrapUp && goal.state !== 'blocked' && goal.check === undefined && (goal.bare === true || !hasTools(state));
  const unmet = goals.filter((goal) => !isProven(goal) && !isMetByAnswer(goal));
  const open = unmet.filter((goal) => goal.state !== 'blocked');
  const suspicions = [
    ...found.filter(isFirm),
    ...open.filter(({ bare }) => !bare).map(goalSuspicion),
    ...found.filter((one) => !isFirm(one)),
  ];
  const verdict = (ruling: Ruling): Verdict => ({ goals, suspicions, ruling });
  const end = (cause: Cause): Verdict => verdict({ type: 'end', cause });

  const isComplete = unmet.length === 0 && faults.length === 0 && !found.some(isFirm);
  if (answer.handoff) return end(wrapUp?.cause ?? { code: 'handoff', detail: answer.handoff });
  if (wrapUp && !(isComplete && candidate.goals.every(isProven))) return end(wrapUp.cause);
  if (open.length === 0 && unmet.length > 0) return end({ code: 'blocked' });
  if (faults.length === 0 && found.some(({ code, weight }) => code === 'asks_user' && weight === 'firm')) {
    return state.config.unattended ? end({ code: 'blocked' }) : verdict({ type: 'ask_user' });
  }

  const question = wrapUp ? undefined : questionFor(state, candidate, found, open);
  if (question) return verdict(question);
  if (!isComplete) {
    const isRejected = found[0]?.code === 'change_rejected';
    return end({ code: isRejected ? 'blocked' : 'incomplete', detail: faults[0]?.split('\n')[0] });
  }
  if (state.config.verifier && state.turn.verdict?.answer !== answer.text) return verdict({ type: 'verify' });
  const claimed = goals.map((goal): GoalRecord => (goal.state === 'open' ? { ...goal, state: 'claimed' } : goal));
  return { ...end({ code: 'complete' }), goals: claimed };
}

const MISLEADING = new Set(['claims_action', 'imitates_call']);
/** The caller's own checks say more than the log does, except about these. */
const BEYOND_CHECKS = new Set(['admits_failure', 'asks_user', 'change_rejected', 'imitates_call', 'verifier']);

/** The doubts that neither the caller's checks nor the model's answer to a question have settled. */
function standingSuspicions(state: State, { answer, goals }: Candidate): Suspicion[] {
  const { turn } = state;
  const listed = goals.filter(({ bare }) => !bare);
  const isChecked =
    goals.some(({ state }) => state === 'verified') && listed.every(({ state }) => state === 'verified');
  const hasLooked = turnObservations(state).some(({ result }) => result.ok);
  const hasChanged = changesOf(state).some(({ state }) => state === 'made');
  const explains = turn.asked.includes('doubt') && patterns.NOT_NEEDED.test(answer.news);

  const found = [...suspicionsOf(endingOf(state, answer.text)), ...verifierSuspicions(state, answer)];
  if (admittedFailureStands(state, answer.text) && !found.some(({ code }) => code === 'admits_failure')) {
    found.push(...suspect('admits_failure', turn.admittedFailure?.text ?? ''));
  }
  return found.flatMap((suspicion): Suspicion[] => {
    const { code, subject } = suspicion;
    const slight: Suspicion[] = [{ ...suspicion, weight: 'slight' }];
    // A check cannot have seen a change that certainly was not made, unless another one was.
    const isUnseen = code === 'change_failed' && !hasChanged;
    if (isChecked && !BEYOND_CHECKS.has(code) && !isUnseen) return slight;
    if (code === 'asks_user' && listed.length > 0 && listed.every(isProven)) return [];
    if (!explains) return [suspicion];
    // That a record needs no change can be known only by looking at it.
    if (code === 'action_not_made' && (hasLooked || identifiersIn(subject).length === 0)) return [];
    return code === 'call_failed' && hasLooked ? slight : [suspicion];
  });
}

function verifierSuspicions({ turn: { verdict } }: State, answer: Answer): Suspicion[] {
  if (!verdict || verdict.accepted || (verdict.answer !== answer.text && answer.news !== '')) return [];
  const isRefusal = verdict.accepted === false;
  return [
    {
      code: isRefusal ? 'verifier' : 'unverified',
      calls: [],
      subject: verdict.reason,
      weight: isRefusal ? 'firm' : 'slight',
    },
  ];
}

function goalSuspicion({ text, check }: GoalRecord): Suspicion {
  return {
    code: check === undefined ? 'goal_open' : 'check_failed',
    calls: [],
    subject: oneLine(text, 160),
    weight: 'firm',
  };
}

/** The one thing to ask the model, if asking can still help. A question is not asked again until a tool has run. */
function questionFor(
  state: State,
  { answer, faults }: Candidate,
  found: readonly Suspicion[],
  open: readonly GoalRecord[],
): Ruling | undefined {
  const { nudged, sentBack } = state.allowance;
  const { asked } = state.turn;
  const isPlain = state.calls.open.length === 0;
  const ask = (suspicion: Suspicion): string =>
    toModel.notice(DOUBTS[suspicion.askAs ?? suspicion.code].question?.(suspicion.subject) ?? '');
  if (isPlain && !nudged && isPlanning(state, 1)) return { type: 'send_back', kind: 'nudge', text: toModel.PLAN_FIRST };
  const announced = found.find(({ code, weight }) => code === 'announces_work' && weight !== 'slight');
  if (isPlain && !nudged && announced)
    return { type: 'send_back', kind: 'nudge', text: ask(announced), about: 'doubt' };
  if (sentBack >= MOST_SEND_BACKS) return undefined;

  const hasFailedCheck = open.some(({ check }) => check !== undefined);
  const refusal: Ruling = { type: 'send_back', kind: 'sent_back', text: toModel.sentBack(open, faults) };
  if (faults.length > 0 || hasFailedCheck) return refusal;
  const doubt = asked.includes('doubt') ? undefined : worthAsking(state, answer, found);
  if (doubt) {
    const keeps = doubt.code === 'part_untouched' || undefined;
    return { type: 'send_back', kind: 'sent_back', text: ask(doubt), about: 'doubt', keeps };
  }
  if (open.length === 0 || found.some((one) => isFirm(one) && one.code !== 'part_untouched')) return undefined;
  if (!isPlain) return refusal;
  if (asked.includes('goals')) return undefined;
  const text = toModel.closeGoals(open, turnObservations(state));
  return { type: 'send_back', kind: 'sent_back', text, about: 'goals', keeps: true };
}

function worthAsking(state: State, answer: Answer, found: readonly Suspicion[]): Suspicion | undefined {
  const [first] = found.filter(({ code, weight }) => weight !== 'slight' && DOUBTS[code].question);
  // A doubt that cannot change the status is not worth the last of the budget.
  if (!first || (!isFirm(first) && nearlyExhausted(state, usedOf(state, state.at)))) return undefined;
  if (first.code === 'admits_failure' && state.turn.admittedFailure) return undefined;
  if (!hasTools(state)) return first.code === 'admits_failure' ? undefined : first;
  // A model that has told the user of a failed change is not pressed to try it again.
  const isTold = [patterns.ADMITS, patterns.FOUND_NOTHING, patterns.DID_NOT_WORK].some((one) => one.test(answer.text));
  return first.code.startsWith('change_') && isTold ? undefined : first;
}
