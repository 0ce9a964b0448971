import { type Json, type JsonObject, signature } from '../base/json.js';
import { inlineArgs, oneLine } from '../base/text.js';
import type { Cause, EventBody, GoalRecord } from '../contracts/events.js';
import type { EndStatus, Reason } from '../contracts/outcome.js';
import { parseFailure } from '../contracts/tool.js';
import { withdrawnTools } from '../log/allowance.js';
import { type Observation, pendingOf } from '../log/calls.js';
import { isProven } from '../log/goal-records.js';
import { effectOf, isObserved, type State, turnObservations } from '../log/state.js';
import { PHRASES, type Phrases } from '../wording/to-user.js';

const STATUS: Record<string, EndStatus> = {
  complete: 'done',
  approval: 'waiting',
  question: 'waiting',
  model_error: 'failed',
  store_error: 'failed',
  crashed: 'failed',
};

/** With a tool withdrawn, these are only how the run noticed that goals stay unmet. */
const AFTER_FAILURES = new Set(['incomplete', 'blocked', 'repeat', 'cycle', 'no_gain']);
/** Their details are the runtime's own English, which has no place in an account in another language. */
const ENGLISH_DETAIL = new Set(['incomplete', 'repeat', 'cycle', 'no_gain', 'stall']);
/** Failures after which a change may still have happened. */
const UNEXPLAINED = new Set(['OUTCOME_UNKNOWN', 'TIMEOUT', 'ABORTED', 'TOOL_ERROR']);
const MOST_LINES = 8;

/** The event that ends a run, or parks it. Unless it is done, its answer holds the account from the log. */
export function haltOf(
  state: State,
  given: Cause,
  text = state.turn.draft,
  output?: Json,
): Extract<EventBody, { type: 'halted' }> {
  const tools = withdrawnTools(state);
  const cause = tools.length > 0 && AFTER_FAILURES.has(given.code) ? { code: 'failures', tools } : given;
  const status = Object.hasOwn(STATUS, cause.code) ? (STATUS[cause.code] as EndStatus) : 'stopped';
  const { reason, next } = explain(state, cause);
  const halt = { type: 'halted' as const, status, reason, text, ...(output !== undefined && { output }) };
  if (status === 'done') return { ...halt, answer: text };
  if (status === 'waiting') return { ...halt, text: '', answer: requests(state) };
  const { status: label, colon } = phrasesOf(state);
  const account = [`${label[status]}${colon}${reason.message}`, ...sections(state), next].join('\n');
  return { ...halt, answer: text ? `${text}\n\n${account}` : account };
}

export function explain(state: State, { code, detail, tools = [] }: Cause): { reason: Reason; next: string } {
  const phrases = phrasesOf(state);
  const known = Object.hasOwn(phrases.reasons, code) ? phrases.reasons[code] : undefined;
  const [why, next] = known?.({ limits: state.config.limits, tools: tools.join(', ') }) ?? phrases.guard(code);
  const shown = detail && (phrases === PHRASES.en || !ENGLISH_DETAIL.has(code));
  const message = shown ? `${why} ${oneLine(detail, 600)}` : why;
  return {
    reason: { code, message, recoverable: code !== 'complete' && code !== 'context' },
    next: `${phrases.heading.next}${phrases.colon}${next}`,
  };
}

/** A call and what came of it, on one line. */
export function observationLine({ args, result }: Observation): string {
  const failure = result.ok ? undefined : parseFailure(result.content);
  const what = failure ? `${failure.error_code}: ${failure.message}` : result.content;
  return `${callText(result.tool, args)} → ${oneLine(what, 200)}`;
}

function callText(tool: string, args: JsonObject): string {
  return `${tool}(${oneLine(inlineArgs(args), 80)})`;
}

function phrasesOf(state: State): Phrases {
  return PHRASES[state.config.locale ?? state.turn.locale];
}

function requests(state: State): string {
  const { approve, colon } = phrasesOf(state);
  return pendingOf(state)
    .map((pending) => {
      if (pending.kind === 'question') return pending.question;
      return `${approve(pending.tool)}${colon}${typeof pending.impact === 'string' ? pending.impact : JSON.stringify(pending.impact)}`;
    })
    .join('\n');
}

function sections(state: State): string[] {
  const phrases = phrasesOf(state);
  const { heading, colon } = phrases;
  const list = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [`${title}${colon}`.trimEnd(), ...lines.map((line) => `- ${line}`)] : [];
  const { done, notDone } = goalLines(state, phrases);
  const { changed, uncertain, found, failed } = sortCalls(state);
  const lines = (calls: Observation[]): string[] => abridge(calls, phrases);
  const underWay = state.calls.open.filter(({ started }) => started && started.effect !== 'read');
  return [
    ...(done.length > 0 ? list(heading.done, done) : [`${heading.done}${colon}${phrases.nothing}`]),
    ...list(heading.notDone, notDone),
    ...list(heading.changed, lines(changed)),
    ...list(heading.uncertain, [...lines(uncertain), ...underWay.map(({ call }) => callText(call.tool, call.args))]),
    ...list(heading.found, lines(found)),
    ...list(heading.failed, lines(failed)),
  ];
}

function goalLines(state: State, phrases: Phrases): Record<'done' | 'notDone', string[]> {
  // Once the task has parts, they say more than it does, unless it is all that is left or has a reason of its own.
  const hasUnmetParts = state.turn.goals.some((goal) => !goal.bare && !isProven(goal));
  const goals = state.turn.goals.filter((goal) => !(goal.bare && hasUnmetParts && goal.state !== 'blocked'));
  const line = (goal: GoalRecord, remark: string): string =>
    oneLine(goal.text, 200) + (remark && phrases.remark(remark));
  const quotes = (goal: GoalRecord): string => goal.evidence.map(({ quote }) => `"${oneLine(quote, 120)}"`).join(', ');
  return {
    done: goals.filter(isProven).map((goal) => line(goal, quotes(goal))),
    notDone: goals.filter((goal) => !isProven(goal)).map((goal) => line(goal, shortfall(goal, phrases))),
  };
}

function shortfall({ state, check, note }: GoalRecord, phrases: Phrases): string {
  const said = oneLine(note ?? '', 300);
  if (state === 'blocked') return said;
  if (check !== undefined) return phrases.goal.unchecked + (said && phrases.colon + said);
  return state === 'claimed' ? phrases.goal.claimed : phrases.goal.open;
}

/** The turn's calls by what the user should make of them. Of the attempts at one action or one look-up, the last counts. */
function sortCalls(state: State): Record<'changed' | 'uncertain' | 'found' | 'failed', Observation[]> {
  const latest = new Map<string, Observation>();
  for (const seen of turnObservations(state).filter(isObserved)) {
    const { tool, key, call } = seen.result;
    const effect = effectOf(state, tool);
    const action = effect === 'write' ? call : `${tool} ${key}`;
    latest.set(effect === 'read' ? signature({ tool, args: seen.args }) : action, seen);
  }
  const sorted: ReturnType<typeof sortCalls> = { changed: [], uncertain: [], found: [], failed: [] };
  for (const seen of latest.values()) {
    const { ok, tool, code = '' } = seen.result;
    const isChange = effectOf(state, tool) !== 'read';
    if (ok) sorted[isChange ? 'changed' : 'found'].push(seen);
    else sorted[isChange && UNEXPLAINED.has(code) ? 'uncertain' : 'failed'].push(seen);
  }
  return sorted;
}

/** The first few and the last few. */
function abridge(observations: Observation[], phrases: Phrases): string[] {
  // The runtime's failures are worded in English, for the model.
  const line = (seen: Observation): string =>
    phrases !== PHRASES.en && !seen.result.ok && seen.result.source === 'runtime'
      ? `${callText(seen.result.tool, seen.args)} → ${seen.result.code}`
      : observationLine(seen);
  const hidden = observations.length - MOST_LINES;
  if (hidden <= 1) return observations.map(line);
  return [
    ...observations.slice(0, 3).map(line),
    `… ${phrases.more(hidden)}`,
    ...observations.slice(3 + hidden).map(line),
  ];
}
