import { messageOf } from '../../core/base/errors.js';
import { headAndTail } from '../../core/base/text.js';
import type { CheckInfo } from '../../core/contracts/check.js';
import type { GoalRecord } from '../../core/contracts/events.js';
import { gap } from '../../core/wording/context.js';
import { CHECK } from '../../core/wording/to-model.js';
import { callInfo } from '../run/call-info.js';
import type { Run } from '../run/run.js';
import { redacted } from '../run/setup.js';

const NOTE_TOKENS = 500;

/** Runs the checks of the goals that `due` picks, and returns all the goals. A checked goal is `verified` or `open`. */
export async function runChecks(
  run: Run,
  goals: readonly GoalRecord[],
  due: (goal: GoalRecord) => boolean,
  final?: Pick<CheckInfo, 'answer' | 'output'>,
): Promise<GoalRecord[]> {
  const checked: GoalRecord[] = [];
  for (const goal of goals) {
    const wanted = goal.check !== undefined && goal.state !== 'verified' && goal.state !== 'blocked' && due(goal);
    checked.push(wanted ? await runCheck(run, goal, final) : goal);
  }
  return checked;
}

async function runCheck(
  run: Run,
  before: GoalRecord,
  final: Pick<CheckInfo, 'answer' | 'output'> | undefined,
): Promise<GoalRecord> {
  const { note: _note, ...goal } = before;
  const name = goal.check ?? '';
  const check = run.setup.checks.get(name);
  if (!check) return { ...goal, state: 'open', note: CHECK.missing(name) };
  const about = { goal: { id: goal.id, text: goal.text }, evidence: structuredClone(goal.evidence), ...final };
  const ending = await run.clock.within(run.timeLeft(), (scope) => check(callInfo(run.state, scope, about)));
  if ('cut' in ending) return { ...goal, state: 'open', note: CHECK.unfinished(name) };

  const result = 'error' in ending ? { ok: false, message: messageOf(ending.error) } : ending.value;
  const { ok, message } = typeof result === 'object' && result !== null ? result : { ok: result, message: undefined };
  if (ok === true) return { ...goal, state: 'verified' };
  const said = message && headAndTail(redacted(run.setup, String(message)), NOTE_TOKENS, gap);
  return { ...goal, state: 'open', ...(said && { note: said }) };
}
