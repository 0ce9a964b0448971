import type { Cause, GoalRecord } from '../contracts/events.js';
import { isProven } from '../log/goal-records.js';
import { hasTools, type State } from '../log/state.js';
import * as toModel from '../wording/to-model.js';

const MOST_SEND_BACKS = 2;

/** An answer after its claims were looked up and its checks were run. */
export interface Answer {
  goals: GoalRecord[];
  handoff?: string;
  /** What is wrong with it besides open goals, in words for the model. */
  faults: string[];
}

export type Verdict = { goals: GoalRecord[] } & ({ cause: Cause } | { sendBack: string });

/** The completion gate: the only place that can call a run complete. Pure. */
export function judge(state: State, { goals, handoff, faults }: Answer): Verdict {
  const { wrapUp, sentBack } = state.allowance;
  if (handoff) return { goals, cause: wrapUp?.cause ?? { code: 'handoff', detail: handoff } };

  const answerClaims = (goal: GoalRecord): boolean =>
    !wrapUp && goal.state !== 'blocked' && goal.check === undefined && (goal.bare === true || !hasTools(state));
  const unmet = goals.filter((goal) => !isProven(goal) && !answerClaims(goal));
  if (unmet.length === 0 && faults.length === 0) {
    const claimed = goals.map((goal): GoalRecord => (goal.state === 'open' ? { ...goal, state: 'claimed' } : goal));
    return { goals: claimed, cause: { code: 'complete' } };
  }
  if (wrapUp) return { goals, cause: wrapUp.cause };

  const open = unmet.filter((goal) => goal.state !== 'blocked');
  if (open.length === 0 && unmet.length > 0) return { goals, cause: { code: 'blocked' } };
  if (sentBack >= MOST_SEND_BACKS) return { goals, cause: { code: 'incomplete', detail: faults[0]?.split('\n')[0] } };
  return { goals, sendBack: toModel.sentBack(open, faults, hasTools(state)) };
}

const WORK =
  'check|look|search|read|fetch|get|query|inspect|examine|investigate|run|try|call|find|verify|open|review|see|start|begin|use|retrieve|pull|dig|take a look|list|edit|fix|update(?! you)|write|create|test';
const INTENT_EN = new RegExp(
  `^(?:(?:ok(?:ay)?|now|next|first|then|so|alright|sure|great)[,!]?\\s+)*(?:let me|let['’]s|i['’]ll|i will|i(?:['’]m| am) going to|i need to)\\s+(?:(?:now|first|next|also|just|quickly|go ahead and)\\s+)*(?:${WORK})\\b`,
  'i',
);
const INTENT_ZH =
  /(?:^|[，,])\s*(?:现在|接下来|下面|首先|那么?)?(?:让我们?|我们?(?:将|来|先|再|去|现在|接下来|需要|这就))[先再来去将会要]*(?:帮[你您]|为[你您])?(?:查|检查|看|搜索|读|获取|调用|确认|核实|试|尝试|运行|执行|分析|打开|修改)/;
/** Characters before the comma in an opener such as 好的. */
const LONGEST_OPENER = 3;
/** A promise for later, or one that waits on the user, is an answer. */
const LATER = /\b(?:if|once|when|as soon as|tomorrow|later)\b|如果|若|一旦|稍后|明天|之后|[?？]$/i;

/** Does a reply end by announcing work, as in "Let me check the logs next"? */
export function announcesWork(text: string): boolean {
  const last = sentencesOf(text.trim().slice(-400)).at(-1) ?? '';
  return (INTENT_EN.test(last) || INTENT_ZH.test(last)) && !LATER.test(last);
}

/** Is that all it does? "It is refunded. I'll check that it arrives." ends that way, and is an answer all the same. */
export function onlyAnnouncesWork(text: string): boolean {
  const [only = '', ...more] = sentencesOf(text.trim().slice(-400));
  return more.length === 0 && announcesWork(only) && (INTENT_ZH.exec(only)?.index ?? 0) <= LONGEST_OPENER;
}

function sentencesOf(text: string): string[] {
  return text.split(/(?<=[.!?…])\s+|(?<=[。！？])|\n+/).flatMap((sentence) => sentence.trim() || []);
}
