// From a reply to what the gate judges, and from the gate's verdict to events.

import type { Json } from '../../core/base/json.js';
import type { EventBody, GoalRecord } from '../../core/contracts/events.js';
import { applyAhead } from '../../core/log/apply.js';
import { isProven } from '../../core/log/goal-records.js';
import type { Observation, Step } from '../../core/log/state.js';
import { localeOfRun, type State, turnObservations } from '../../core/log/state.js';
import { buildHalt } from '../../core/outcome/halt.js';
import { failed, finished, runtimeResult } from '../calls/results.js';
import { type Answer, hasActed, wordsToShow } from './answer.js';
import { describeDoubts, isFirm } from './doubts.js';
import { factualDoubts } from './facts/doubts.js';
import { collectFacts } from './facts/turn-facts.js';
import type { Candidate, Verdict } from './gate.js';
import { changedGoals, type GoalUpdate, strayBlocks } from './goals.js';
import * as toModel from './wording.js';
import { ANSWER_TAKEN, GATE_FAILURES } from './wording.js';

/** The validated output, or why there is none. Both are absent if the agent has no schema. */
export interface Output {
  value?: Json;
  fault?: string;
}

/** What is wrong with a reply that makes it no whole answer. Such a reply is not read. */
export function findDefects(state: State, step: Step, { text, written }: Answer): string[] {
  const finish = state.calls.open[0]?.call;
  return [
    step.reply.truncated && written
      ? toModel.ANSWER_CUT
      : (finish?.defect?.message ?? (!text && !hasActed(state) && toModel.ANSWER_EMPTY)),
    step.answerIsStale && toModel.ANSWER_TOO_EARLY,
  ].filter((fault) => typeof fault === 'string');
}

/** `goals` are those of `update` after their checks have run. */
export function buildCandidate(
  state: State,
  step: Step,
  given: Pick<Candidate, 'answer' | 'goals' | 'read'> & { output: Output; update: GoalUpdate },
): Candidate {
  const { answer, output, update, goals, read } = given;
  const refused = update.problems.filter(({ goal }) => goals.some((other) => other.id === goal && !isProven(other)));
  const faults = [
    ...findDefects(state, step, answer),
    ...(output.fault ? [output.fault] : []),
    ...strayBlocks(goals, answer.args),
    ...refused.map((problem) => problem.text),
  ];
  return { answer, goals, faults, read, hasOutput: output.value !== undefined };
}

export function verdictEvents(
  state: State,
  { answer, read }: Candidate,
  output: Output,
  verdict: Verdict,
): EventBody[] {
  const { ruling, suspicions } = verdict;
  const goals = changedGoals(state, verdict.goals);
  const events: EventBody[] = goals.length > 0 ? [{ type: 'goals_changed', goals }] : [];
  if (ruling.type === 'verify') return events;

  for (const [place, open] of state.calls.open.entries()) {
    const isTaken = place === 0 && ruling.type !== 'send_back';
    events.push(finished(state, open, isTaken ? runtimeResult(ANSWER_TAKEN) : failed(GATE_FAILURES.answerRefused())));
  }
  const doubts = describeDoubts(suspicions, localeOfRun(state));
  if (doubts.length > 0 || state.turn.doubts.length > 0) events.push({ type: 'doubted', doubts });

  const { text } = answer;
  const shown = wordsToShow(state, text, read?.reading);
  if (ruling.type === 'send_back') {
    const { type: _type, ...notice } = ruling;
    return [...events, { type: 'notice', ...notice, draft: text, ...(shown !== text && { shown }) }];
  }
  if (ruling.type === 'ask_user') {
    const request = { id: `q${state.calls.requests + 1}`, kind: 'question' as const, question: answer.text };
    events.push({ type: 'input_requested', call: '', request });
  }
  const cause = ruling.type === 'end' ? ruling.cause : { code: 'question' };
  return [...events, buildHalt(applyAhead(state, events), cause, { text, shown, output: output.value })];
}

/** Ends the run of `agent.call`. There is no answer, so the facts decide alone. */
export function directCallEnding(state: State): EventBody[] {
  const { result } = turnObservations(state).at(-1) as Observation;
  const suspicions = factualDoubts(collectFacts(state));
  const isDone = result.ok && !suspicions.some(isFirm);
  const goals = state.turn.goals.map((goal): GoalRecord => ({ ...goal, state: 'supported' }));
  const events: EventBody[] = [{ type: 'doubted', doubts: describeDoubts(suspicions, localeOfRun(state)) }];
  if (isDone) events.push({ type: 'goals_changed', goals });
  const code = isDone ? 'complete' : suspicions[0]?.code === 'change_rejected' ? 'blocked' : 'incomplete';
  const output =
    result.ok && result.source === 'tool' ? (result.json ? parseOutput(result.content) : result.content) : undefined;
  return [...events, buildHalt(applyAhead(state, events), { code }, { text: '', shown: '', output })];
}

/** A result that was too long for the log has been cut, and is then no JSON. */
function parseOutput(content: string): Json {
  try {
    return JSON.parse(content) as Json;
  } catch {
    return content;
  }
}
