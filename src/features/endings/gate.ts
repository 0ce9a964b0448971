// The gate: one table from the facts and the reading to a ruling. It is the only place that can call a run done. Pure.

import { oneLine } from '../../core/base/text.js';
import type { Cause, GoalRecord, Question } from '../../core/contracts/events.js';
import { isProven } from '../../core/log/goal-records.js';
import { hasTools, isPlanning, type State } from '../../core/log/state.js';
import { type Answer, hasActed } from './answer.js';
import type { Read } from './asking.js';
import { isFirm, readDoubts } from './doubts.js';
import { factualDoubts, type Suspicion } from './facts/doubts.js';
import { collectFacts } from './facts/turn-facts.js';
import { closeGoals } from './goals.js';
import * as toModel from './wording.js';

const MOST_SEND_BACKS = 2;

/** An answer after its output was validated, its quotes were looked up, its checks were run and it was read. */
export interface Candidate {
  answer: Answer;
  goals: GoalRecord[];
  /** What is wrong with the reply's form, in words for the model. */
  faults: string[];
  /** It has a structured output, so a later answer replaces it and is never added to it. */
  hasOutput: boolean;
  /** Absent if no reader was asked. */
  read: Read | undefined;
}

export type Ruling =
  | { type: 'end'; cause: Cause }
  | { type: 'ask_user' }
  | { type: 'verify' }
  /** `keeps` leaves the answer standing, and the model's next words are added to it. */
  | { type: 'send_back'; kind: 'nudge' | 'sent_back'; text: string; about?: Question; keeps?: true };

export interface Verdict {
  goals: GoalRecord[];
  suspicions: Suspicion[];
  ruling: Ruling;
}

export function judge(state: State, candidate: Candidate): Verdict {
  const { answer, read } = candidate;
  const facts = standingFacts(state, candidate.goals);
  const goals = closeGoals(state, candidate.goals, { answer: answer.text, reading: read?.reading, facts });
  const isMetByAnswer = (goal: GoalRecord): boolean =>
    !state.allowance.wrapUp && goal.state !== 'blocked' && goal.check === undefined && (goal.bare || !hasTools(state));
  const unmet = goals.filter((goal) => !isProven(goal) && !isMetByAnswer(goal));
  const doubts = [...facts, ...(read ? readDoubts(read) : []), ...verifierDoubts(state, answer)];
  const ruling = rule(state, candidate, unmet, doubts);

  const code = ruling.type === 'end' ? ruling.cause.code : undefined;
  const open = code === 'declined' ? [] : unmet.filter(({ state, bare }) => state !== 'blocked' && !bare);
  const met = (goal: GoalRecord): GoalRecord => (goal.state === 'open' ? { ...goal, state: 'claimed' } : goal);
  return {
    goals: code === 'complete' ? goals.map(met) : goals,
    suspicions: [...doubts, ...open.map(goalDoubt)],
    ruling,
  };
}

/** The table. The first row that applies decides. */
function rule(state: State, candidate: Candidate, unmet: readonly GoalRecord[], doubts: readonly Suspicion[]): Ruling {
  const { answer, faults, read } = candidate;
  const { wrapUp, nudged } = state.allowance;
  const ending = read?.reading?.ending;
  const firm = doubts.filter(isFirm);
  const isComplete = unmet.length + faults.length + firm.length === 0 && ending !== 'declined';
  const isBlocked = unmet.length > 0 && unmet.every(({ state }) => state === 'blocked');
  const end = (code: string, detail?: string): Ruling => ({ type: 'end', cause: { code, detail } });
  const stop = (): Ruling =>
    isBlocked || firm[0]?.code === 'change_rejected' ? end('blocked') : end('incomplete', faults[0]?.split('\n')[0]);

  if (answer.handoff && !wrapUp) return end('handoff', answer.handoff);
  if (wrapUp && (answer.handoff || !isComplete || !candidate.goals.every(isProven)))
    return { type: 'end', cause: wrapUp.cause };
  // A change that went wrong is a fault, also when the model says that it was not allowed.
  if (ending === 'declined') return firm.some(({ code }) => code.startsWith('change_')) ? stop() : end('declined');
  if (isBlocked || ending === 'failed') return stop();
  if (ending === 'asks') return state.config.unattended ? end('blocked') : { type: 'ask_user' };
  if (state.calls.open.length === 0 && !nudged && isPlanning(state, 1))
    return { type: 'send_back', kind: 'nudge', text: toModel.PLAN_FIRST };
  if (!isComplete) return (!wrapUp && noteFor(state, candidate, unmet, firm)) || stop();
  return state.config.verifier && state.turn.verdict?.answer !== answer.text ? { type: 'verify' } : end('complete');
}

/** The one thing to tell the model, if that can still help. It is a fact about the answer, and never an order. */
function noteFor(
  state: State,
  { faults, read, hasOutput }: Candidate,
  unmet: readonly GoalRecord[],
  firm: readonly Suspicion[],
): Ruling | undefined {
  const { told, sentBack } = state.allowance;
  if (sentBack >= MOST_SEND_BACKS) return undefined;
  const note = (text: string, about?: Question, keeps?: true): Ruling => ({
    type: 'send_back',
    kind: 'sent_back',
    text,
    about,
    keeps,
  });
  const once = (about: Question, text: string, keeps?: true): Ruling | undefined =>
    told.includes(about) ? undefined : note(text, about, hasOutput ? undefined : keeps);
  const { ending, about = '' } = read?.reading ?? {};
  const open = unmet.filter(({ state }) => state !== 'blocked');
  const hasFailedCheck = open.some(({ check }) => check !== undefined);
  const isFinish = state.calls.open.length > 0;

  const namesGoals = open.some(({ check }) => check === undefined);
  if (faults.length > 0 || hasFailedCheck)
    return note(toModel.sentBack(open, faults), namesGoals ? 'skips' : undefined);
  if (ending === 'continues') return once(ending, toModel.NO_CALL_WAS_MADE, true);
  if (ending === 'claims') return once(ending, toModel.noCallDidThat(about), true);
  if (ending === 'skips') return once(ending, toModel.leftOut(about, open), true);
  const [first] = firm;
  if (first) return first.code === 'verifier' ? once('verifier', toModel.reviewerSays(first.subject)) : undefined;
  if (isFinish) return note(toModel.sentBack(open, []), 'skips');
  // Plain words that nobody has read may be a refusal.
  return ending && once('skips', toModel.leftOut('', open), true);
}

/** The caller's own checks say more than the log does, but not that a rejection or the only change went through. */
function standingFacts(state: State, goals: readonly GoalRecord[]): Suspicion[] {
  const found = factualDoubts(collectFacts(state), state.turn.madeUpFor);
  const isChecked =
    goals.some(({ state }) => state === 'verified') && goals.every(({ state, bare }) => bare || state === 'verified');
  if (!isChecked) return found;
  const stands = ({ code }: Suspicion): boolean =>
    code === 'change_rejected' || (code === 'change_failed' && !hasActed(state));
  return found.map((one) => (stands(one) ? one : { ...one, weak: true }));
}

function verifierDoubts({ turn: { verdict } }: State, answer: Answer): Suspicion[] {
  if (!verdict || verdict.accepted || verdict.answer !== answer.text) return [];
  const isRefusal = verdict.accepted === false;
  return [{ code: isRefusal ? 'verifier' : 'unverified', calls: [], subject: verdict.reason, weak: !isRefusal }];
}

function goalDoubt({ text, check }: GoalRecord): Suspicion {
  return { code: check === undefined ? 'goal_open' : 'check_failed', calls: [], subject: oneLine(text, 160) };
}
