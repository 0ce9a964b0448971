// The account for the developer: one list of sections, which the text, the command and the dashboard all render.

import {
  finishedChanges,
  isChange,
  isOpenChange,
  isUnaccounted,
  stateOf,
} from '../../features/endings/facts/changes.js';
import { signature } from '../base/json.js';
import { callText, oneLine } from '../base/text.js';
import type { Cause, GoalRecord } from '../contracts/events.js';
import type { Reason, RunStatus } from '../contracts/outcome.js';
import { parseFailure } from '../contracts/tool.js';
import type { AccountSection } from '../contracts/turns.js';
import { withdrawnTools } from '../log/allowance.js';
import { totalBehind } from '../log/budget.js';
import { isProven } from '../log/goal-records.js';
import type { Observation } from '../log/state.js';
import { isObserved, localeOfRun, type State, turnObservations } from '../log/state.js';
import { listPending } from '../log/waiting.js';
import { PHRASES, type Phrases } from '../wording/to-user.js';

/** The account has other lines for these doubts. */
const TOLD_AS_GOALS = new Set(['goal_open', 'check_failed']);
const MOST_LINES = 8;

export function explain(state: State, { code, detail, tools = [] }: Cause): { reason: Reason; next: string } {
  const phrases = choosePhrases(state);
  const total = totalBehind(state, code);
  const usual = Object.hasOwn(phrases.reasons, code) ? phrases.reasons[code] : undefined;
  const known = total ? phrases.total[total] : usual;
  const [why, next] = known?.({ limits: state.config.limits, tools: tools.join(', ') }) ?? phrases.guard(code);
  // The detail of `incomplete` is in English, so an account in another language leaves it out.
  const shown = detail && (phrases === PHRASES.en || code !== 'incomplete');
  const message = shown ? `${why} ${oneLine(detail, 600)}` : why;
  return {
    reason: { code, message, recoverable: code !== 'complete' && code !== 'context' },
    next,
  };
}

/** How a turn ended. Without one, it has not. */
type Ending = { status: RunStatus; reason: Reason; text: string };

/**
 * The account of the latest turn, by section. A run that is done has only the changes that went wrong, and one that
 * waits has its requests too. Only the section `done` is given when it is empty.
 */
export function buildAccount(state: State, ending: Ending | undefined = state.halt): AccountSection[] {
  const status = ending?.status ?? state.status;
  const phrases = choosePhrases(state);
  const { doubts } = state.turn;
  const calls = sortCalls(state);
  const line = (seen: Observation): string => lineFor(seen, phrases);
  const begun = state.calls.open.filter((open) => open.started && isOpenChange({ ...state, status }, open));
  const underWay = begun.filter(isUnaccounted);
  const uncertain = [...calls.unknown.map(line), ...underWay.map(({ call }) => callText(call))];
  const titles = { ...phrases.heading, reason: phrases.status[status === 'failed' ? 'failed' : 'stopped'] };
  const sections = (all: Partial<Record<AccountSection['kind'], string[]>>): AccountSection[] =>
    (Object.entries(all) as [AccountSection['kind'], string[]][])
      .filter(([kind, lines]) => lines.length > 0 || kind === 'done')
      .map(([kind, lines]) => ({ kind, title: titles[kind], lines }));

  // A person who takes over needs the whole account.
  if (status === 'done' || (status === 'waiting' && !state.calls.person)) {
    const doubted = (seen: Observation): boolean => doubts.some(({ calls }) => calls.includes(seen.result.call));
    return sections({
      requests: status === 'waiting' ? requests(state) : [],
      changed: status === 'done' && !ending?.text ? abridge(calls.made.map(line), phrases) : [],
      uncertain,
      pending: calls.pending.filter(doubted).map(line),
      notRun: calls.notRun.filter(doubted).map(line),
      failed: calls.failedChanges.filter(doubted).map(line),
    });
  }
  const next = ending && explain(state, { code: ending.reason.code, tools: withdrawnTools(state) }).next;
  return sections({
    requests: status === 'waiting' ? requests(state) : [],
    reason: ending && status !== 'waiting' ? [ending.reason.message] : [],
    doubts: doubts.filter(({ weak, code }) => !weak && !TOLD_AS_GOALS.has(code)).map(({ message }) => message),
    ...goalLines(state, phrases),
    changed: abridge(calls.made.map(line), phrases),
    uncertain,
    pending: [
      ...calls.pending.map(line),
      ...begun.filter((open) => !isUnaccounted(open)).map(({ call }) => callText(call)),
    ],
    notRun: calls.notRun.map(line),
    found: abridge(calls.found.map(line), phrases),
    failed: [...calls.failedChanges.map(line), ...abridge(calls.failedReads.map(line), phrases)],
    next: next ? [next] : [],
  });
}

export function accountText(state: State, sections: readonly AccountSection[]): string {
  const { colon, nothing } = choosePhrases(state);
  const linesOf = ({ kind, title, lines }: AccountSection): string[] => {
    if (kind === 'requests') return lines;
    if (lines.length === 0 || kind === 'reason' || kind === 'next') return [`${title}${colon}${lines[0] ?? nothing}`];
    return [`${title}${colon}`.trimEnd(), ...lines.map((line) => `- ${line}`)];
  };
  return sections.flatMap(linesOf).join('\n');
}

/** A call and what came of it, on one line. */
export function observationLine({ args, result }: Observation): string {
  const failure = result.ok ? undefined : parseFailure(result.content);
  const what = failure ? `${failure.error_code}: ${failure.message}` : result.content;
  return [callText({ tool: result.tool, args }), oneLine(what, 200)].filter(Boolean).join(' → ');
}

/** The runtime words its own failures in English, for the model, so other languages get only the code. */
function lineFor(seen: Observation, phrases: Phrases): string {
  const { ok, source, tool, code } = seen.result;
  return phrases !== PHRASES.en && !ok && source === 'runtime'
    ? `${callText({ tool, args: seen.args })} → ${code}`
    : observationLine(seen);
}

function choosePhrases(state: State): Phrases {
  return PHRASES[localeOfRun(state)];
}

/** A question is the model's own words, so it is in the answer. */
function requests(state: State): string[] {
  const { approve, job, colon, reasons } = choosePhrases(state);
  return listPending(state).flatMap((pending) => {
    if (pending.kind === 'question') return [];
    if (pending.kind === 'person')
      return `${reasons.person?.({ limits: state.config.limits, tools: '' })[0]} ${pending.reason}`;
    if (pending.kind === 'job') return job(pending.tool);
    const impact = typeof pending.impact === 'string' ? pending.impact : JSON.stringify(pending.impact);
    return [`${approve(pending.tool)}${colon}${impact}`, ...(pending.warnings ?? [])];
  });
}

function goalLines(state: State, phrases: Phrases): Record<'done' | 'notDone', string[]> {
  // The task as a whole is listed only if it has no unmet part, or was blocked for a reason of its own.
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
  const remark = oneLine(note ?? '', 300);
  if (state === 'blocked') return remark;
  if (check !== undefined) return phrases.goal.unchecked + (remark && phrases.colon + remark);
  return state === 'claimed' ? phrases.goal.claimed : phrases.goal.open;
}

type Group = 'made' | 'unknown' | 'pending' | 'notRun' | 'failedChanges' | 'found' | 'failedReads';

/**
 * Sorts the turn's calls into the account's groups. If a change or a read was tried several times, only the last try
 * counts.
 */
function sortCalls(state: State): Record<Group, Observation[]> {
  const latest = new Map<string, Observation>();
  const signatureOf = ({ args, real, result }: Observation): string => signature({ tool: result.tool, args, real });
  const changes = finishedChanges(state).filter(({ inChild }) => !inChild?.settled);
  const ran = new Set(changes.filter(isObserved).map(signatureOf));
  for (const seen of turnObservations(state))
    if (!isChange(seen) && isObserved(seen)) latest.set(signatureOf(seen), seen);
  for (const seen of changes) {
    const { tool, key, call, ok } = seen.result;
    if (isObserved(seen)) latest.set(seen.effect === 'write' ? call : `${tool} ${key}`, seen);
    // A change that did not run is listed only if no identical call ran.
    else if (!ok && !ran.has(signatureOf(seen))) latest.set(signatureOf(seen), seen);
  }
  const sorted: Record<Group, Observation[]> = {
    made: [],
    unknown: [],
    pending: [],
    notRun: [],
    failedChanges: [],
    found: [],
    failedReads: [],
  };
  const groups = {
    made: 'made',
    unknown: 'unknown',
    pending: 'pending',
    rejected: 'notRun',
    not_run: 'notRun',
    failed: 'failedChanges',
  } as const;
  for (const seen of latest.values()) {
    sorted[isChange(seen) ? groups[stateOf(seen)] : seen.result.ok ? 'found' : 'failedReads'].push(seen);
  }
  return sorted;
}

/** Shortens a long list to its first and last few lines. */
function abridge(lines: string[], phrases: Phrases): string[] {
  const hidden = lines.length - MOST_LINES;
  return hidden <= 1 ? lines : [...lines.slice(0, 3), `… ${phrases.more(hidden)}`, ...lines.slice(3 + hidden)];
}
