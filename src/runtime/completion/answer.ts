import { type Json, type JsonObject, toJson } from '../../core/base/json.js';
import { failed, finished, runtimeResult } from '../../core/calls/results.js';
import { announcesWork, judge, onlyAnnouncesWork } from '../../core/completion/gate.js';
import { changedGoals, saysNothing, strayBlocks, updateGoals } from '../../core/completion/goals.js';
import type { EventBody, GoalRecord } from '../../core/contracts/events.js';
import { isProven } from '../../core/log/goal-records.js';
import { hasTools, isPlanning, type State } from '../../core/log/state.js';
import type { Step } from '../../core/log/step.js';
import { haltOf } from '../../core/outcome/account.js';
import { ANSWER_TAKEN, FAILURES } from '../../core/wording/results.js';
import * as toModel from '../../core/wording/to-model.js';
import type { Run } from '../run/run.js';
import { validate } from '../run/validate.js';
import { runChecks } from './checks.js';

/** Takes a plain reply or a `finish` through the completion gate, and ends the run or sends the answer back. */
export async function judgeAnswer(run: Run): Promise<void> {
  const { state } = run;
  const step = state.step as Step;
  const [finish, ...spare] = state.calls.open;
  const args: JsonObject = finish?.call.args ?? {};
  const given = finish ? args.answer : undefined;
  const text = (
    typeof given === 'object' && given !== null ? JSON.stringify(given) : String(given ?? '').trim() || step.reply.text
  ).trim();

  const isPlain = !finish && hasTools(state);
  const { nudged, wrapUp } = state.allowance;
  if (isPlain && !nudged && !wrapUp && (announcesWork(text) || isPlanning(state, 1))) {
    run.emit({ type: 'retract', why: 'thought' });
    return await run.commit([
      { type: 'notice', kind: 'nudge', text: isPlanning(state, 1) ? toModel.PLAN_FIRST : toModel.ACT_OR_ANSWER },
    ]);
  }

  const stalling = isPlain && onlyAnnouncesWork(text);
  const output = await readOutput(run, args, text);
  const update = updateGoals(state, args);
  const checked = await runChecks(run, update.goals, () => true, { answer: text, output: output.value });
  if (run.clock.aborted) return;
  const answer = text || (output.value === undefined ? '' : JSON.stringify(output.value));
  const faults = [
    step.reply.truncated ? toModel.ANSWER_CUT : (finish?.call.defect?.message ?? (!answer && toModel.ANSWER_EMPTY)),
    stalling && toModel.ANSWER_IS_A_PLAN,
    step.answerIsStale && toModel.ANSWER_TOO_EARLY,
    output.fault,
    ...strayBlocks(checked, args),
    ...update.problems
      .filter(({ goal }) => checked.some((other) => other.id === goal && !isProven(other)))
      .map(({ text }) => text),
  ].filter((fault) => typeof fault === 'string');
  const verdict = judge(state, { goals: checked, handoff: handoffIn(args), faults });

  const accepted = 'cause' in verdict;
  const events: EventBody[] = goalEvents(state, verdict.goals);
  if (finish)
    events.push(finished(state, finish, accepted ? runtimeResult(ANSWER_TAKEN) : failed(FAILURES.answerRefused())));
  for (const open of spare) events.push(finished(state, open, failed(FAILURES.answerRefused())));
  const draft = stalling ? '' : answer;
  if (accepted) {
    if (finish && answer) run.emit({ type: 'delta', kind: 'answer', text: answer });
    if (stalling) run.emit({ type: 'retract', why: 'thought' });
    const judged = { ...state, turn: { ...state.turn, goals: verdict.goals } };
    events.push(haltOf(judged, verdict.cause, draft || state.turn.draft, output.value));
  } else {
    if (!finish) run.emit({ type: 'retract', why: 'sent_back' });
    events.push({ type: 'notice', kind: 'sent_back', text: verdict.sendBack, draft });
  }
  await run.commit(events);
}

function goalEvents(state: State, goals: readonly GoalRecord[]): EventBody[] {
  const changed = changedGoals(state, goals);
  return changed.length > 0 ? [{ type: 'goals_changed', goals: changed }] : [];
}

function handoffIn({ handoff }: JsonObject): string | undefined {
  if (handoff === true) return toModel.NO_REASON_GIVEN;
  return typeof handoff === 'string' && !saysNothing(handoff) ? handoff : undefined;
}

/** The value is `finish`'s `output`, or else the answer read as JSON. It is absent unless it fits the schema. */
async function readOutput(run: Run, args: JsonObject, text: string): Promise<{ value?: Json; fault?: string }> {
  const schema = run.setup.output;
  if (!schema) return {};
  const given = args.output ?? text;
  const parsed = typeof given === 'string' ? jsonIn(given) : undefined;
  let fault: string | undefined;
  for (const candidate of parsed === undefined ? [given] : [parsed, given]) {
    const checked = await validate(run, schema, candidate, run.timeLeft());
    if ('value' in checked) return { value: toJson(checked.value) };
    fault ??= toModel.badOutput(checked.issues);
  }
  return { fault };
}

function jsonIn(text: string): Json | undefined {
  const fenced = /```(?:json)?\s*\n([\s\S]*?)```/.exec(text)?.[1];
  for (const candidate of [text, fenced, text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1)]) {
    try {
      return JSON.parse(candidate ?? '') as Json;
    } catch {}
  }
  return undefined;
}
