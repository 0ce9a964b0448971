// From a reply to what the gate judges, and from the gate's verdict to events.
import type { Json } from '../base/json.js';
import { failed, finished, runtimeResult } from '../calls/results.js';
import type { EventBody, GoalRecord } from '../contracts/events.js';
import { apply } from '../log/apply.js';
import { isProven } from '../log/goal-records.js';
import { localeOfRun, type State } from '../log/state.js';
import type { Step } from '../log/step.js';
import { haltOf } from '../outcome/account.js';
import { ANSWER_TAKEN, FAILURES } from '../wording/results.js';
import * as toModel from '../wording/to-model.js';
import { doubtOf, isFirm } from './doubts.js';
import type { Candidate, Verdict } from './gate.js';
import { changedGoals, type GoalUpdate, strayBlocks } from './goals.js';
import { type Answer, needsNoWords } from './reply.js';
import { sentencesOf } from './terms.js';

/** The validated output, or why there is none. Both are absent if the agent has no schema. */
export interface Output {
  value?: Json;
  fault?: string;
}

/** `goals` are those of `update` after their checks have run. */
export function candidateOf(
  state: State,
  step: Step,
  given: { answer: Answer; output: Output; update: GoalUpdate; goals: GoalRecord[] },
): Candidate {
  const { output, update, goals } = given;
  const text = given.answer.text || (output.value === undefined ? '' : JSON.stringify(output.value));
  const answer = { ...given.answer, text };
  const finish = state.calls.open[0]?.call;
  const refused = update.problems.filter(({ goal }) => goals.some((other) => other.id === goal && !isProven(other)));
  const faults = [
    step.reply.truncated && answer.news
      ? toModel.ANSWER_CUT
      : (finish?.defect?.message ?? (!text && !needsNoWords(state) && toModel.ANSWER_EMPTY)),
    step.answerIsStale && toModel.ANSWER_TOO_EARLY,
    output.fault,
    // A plain reply gets one chance to close its goals, so what it got wrong is not sent back.
    ...(finish ? [...strayBlocks(goals, answer.args), ...refused.map((problem) => problem.text)] : []),
  ].filter((fault) => typeof fault === 'string');
  return { answer, goals, refused: refused.flatMap(({ goal }) => goal ?? []), faults };
}

export function verdictEvents(state: State, answer: Answer, output: Output, verdict: Verdict): EventBody[] {
  const { ruling, suspicions } = verdict;
  const goals = changedGoals(state, verdict.goals);
  const events: EventBody[] = goals.length > 0 ? [{ type: 'goals_changed', goals }] : [];
  if (ruling.type === 'verify') return events;

  for (const [place, open] of state.calls.open.entries()) {
    const isTaken = place === 0 && ruling.type !== 'send_back';
    events.push(finished(state, open, isTaken ? runtimeResult(ANSWER_TAKEN) : failed(FAILURES.answerRefused())));
  }
  const doubts = suspicions.map((suspicion) => doubtOf(suspicion, localeOfRun(state)));
  if (doubts.length > 0 || state.turn.doubts.length > 0) events.push({ type: 'doubted', doubts });

  // A reply that only announces work is never given to the user as the answer.
  const announces = suspicions.some((one) => one.code === 'announces_work' && isFirm(one));
  const text = announces && sentencesOf(answer.text).length === 1 ? '' : answer.text;
  if (ruling.type === 'send_back') {
    const { type: _type, ...notice } = ruling;
    return [...events, { type: 'notice', ...notice, draft: text }];
  }
  if (ruling.type === 'ask_user') {
    const request = { id: `q${state.calls.requests + 1}`, kind: 'question' as const, question: answer.text };
    events.push({ type: 'input_requested', call: '', request });
  }
  const after = events.reduce((before, body) => apply(before, { ...body, seq: before.seq + 1, at: before.at }), state);
  const cause = ruling.type === 'end' ? ruling.cause : { code: 'question' };
  return [...events, haltOf(after, cause, text || state.turn.draft, output.value)];
}
