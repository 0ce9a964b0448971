import type { EventBody, EventOf } from '../core/contracts/events.js';
import { filesIn } from '../core/contracts/parts.js';
import type { Failure } from '../core/contracts/tool.js';
import { idleReplies } from '../core/log/allowance.js';
import { withData } from '../core/log/files.js';
import type { OpenCall } from '../core/log/state.js';
import { localeOfRun, type State } from '../core/log/state.js';
import { FAILURES } from '../core/wording/results.js';
import { goalLines, QUESTION_NEEDS_TEXT } from '../core/wording/to-model.js';
import { failed, finished, type Result, runtimeResult } from '../features/calls/results.js';
import { recall } from '../features/context/recall.js';
import { runChecks } from '../features/endings/effects.js';
import { changedGoals, updateGoals } from '../features/endings/goals.js';
import { checkFailed, GATE_FAILURES, needsQuote } from '../features/endings/wording.js';
import { askGuardrail } from '../features/hooks/effects.js';
import { isRefusal } from '../features/hooks/guardrails.js';
import { HOOK_FAILURES } from '../features/hooks/wording.js';
import type { Run } from './run/run.js';

/** Answers a call of `update_goals`, `ask_user`, `recall` or `search_tools`. `finish` goes to the gate instead. */
export async function runControlCall(run: Run, open: OpenCall): Promise<void> {
  await run.commit(await controlEvents(run, open));

  const idle = idleReplies(run.state);
  const finding = idle > 0 && run.watch.idle(idle, localeOfRun(run.state));
  if (finding) await run.commit([{ type: 'finding', ...finding }]);
}

async function controlEvents(run: Run, open: OpenCall): Promise<EventBody[]> {
  const { state } = run;
  const { call } = open;
  const answer = (result: Result): EventBody[] => [finished(state, open, result)];
  const refusal = open.input ? undefined : refuse(run, open);
  if (refusal) return answer(failed(refusal));
  if (open.input) return answer(userAnswer(state, open.input));
  if (call.tool === 'ask_user') return await putQuestions(run);
  if (call.isSearch) return [(await import('../features/tool-search/effects.js')).searchTools(run, open)];
  if (call.tool === 'recall') return answer(recall(state, call.args));
  return await changeGoals(run, open);
}

/** A sub-agent's question may be answered by a message to its parent, and that may hold files. */
function userAnswer(state: State, { answer = '', content = [] }: EventOf<'input_received'>): Result {
  const files = filesIn(content).map((file) => withData(state, file));
  return { ...runtimeResult(answer), source: 'user', ...(files.length > 0 && { files }) };
}

function refuse(run: Run, open: OpenCall): Failure | undefined {
  const { state, setup } = run;
  const { call } = open;
  const { wrapUp, stop } = state.allowance;
  if (call.defect?.code === 'REPLY_TRUNCATED') return FAILURES.truncated();
  if (call.defect) return FAILURES.invalidArguments(call.defect.message);
  if (wrapUp) return FAILURES.ending();
  if (call.tool !== 'ask_user') return undefined;
  if (!setup.askUser) return FAILURES.nobodyToAsk();
  if (stop || run.timeLeft() <= 0) return FAILURES.ending();
  return questionIn(open) ? undefined : FAILURES.invalidArguments(QUESTION_NEEDS_TEXT);
}

function questionIn({ call }: OpenCall): string | undefined {
  const { question } = call.args;
  return call.tool === 'ask_user' && typeof question === 'string' ? question.trim() || undefined : undefined;
}

/** All the questions of one reply are put together. */
async function putQuestions(run: Run): Promise<EventBody[]> {
  const { state } = run;
  const events: EventBody[] = [];
  let { requests } = state.calls;
  for (const open of state.calls.open) {
    const text = open.request ? undefined : questionIn(open);
    if (!text) continue;
    const decided = run.setup.hooks.beforeAnswer && (await askGuardrail(run, state, 'beforeAnswer', { text }));
    const request = { id: `q${++requests}`, kind: 'question' as const, question: decided?.text ?? text };
    if (decided) events.push(decided);
    events.push(
      decided && isRefusal(decided)
        ? finished(state, open, failed(HOOK_FAILURES.refused(decided.reason ?? '')))
        : { type: 'input_requested', call: open.call.id, request },
    );
  }
  return events;
}

async function changeGoals(run: Run, open: OpenCall): Promise<EventBody[]> {
  const { state } = run;
  const update = updateGoals(state, open.call.args);
  const goals = await runChecks(run, update.goals, ({ id }) => update.closed.includes(id));
  const problems = update.problems.map((problem) => problem.text);
  for (const goal of goals.filter(({ id }) => update.closed.includes(id))) {
    if (goal.state === 'open') problems.push(checkFailed(goal));
    if (goal.state === 'claimed' && !goal.bare) problems.push(needsQuote(goal));
  }
  const changed = changedGoals(state, goals);
  const result =
    problems.length > 0 ? failed(GATE_FAILURES.goalsRefused(problems, goals)) : runtimeResult(goalLines(goals));
  return [
    ...(changed.length > 0 ? [{ type: 'goals_changed' as const, goals: changed }] : []),
    finished(state, open, result),
  ];
}
