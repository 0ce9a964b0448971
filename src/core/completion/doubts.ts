// The gate's rules: from a request, its calls and its answer to doubts. They are pure, and call no model.
import { type Locale, localeOf } from '../base/locale.js';
import type { Doubt } from '../contracts/outcome.js';
import { DOUBTS } from '../wording/doubts.js';
import { actionNotMade, claimsAction } from './doubts/actions.js';
import {
  admitsFailure,
  announcesWork,
  asksUser,
  imitatesCall,
  statesWithoutSource,
  unlessComposed,
} from './doubts/answer.js';
import { changesNotMade, commandFailed, readsFailed } from './doubts/facts.js';
import { partUntouched, questionUnanswered } from './doubts/parts.js';
import { type Reading, readingOf } from './doubts/reading.js';
import { subAgentsStopped } from './doubts/sub-agents.js';
import type { Ending, Suspicion } from './ending.js';

/**
 * What can be held against an ending, the gravest first. The run is not done if any doubt is not `weak`.
 * It is for runs of other loops: ours first asks the model, and logs the doubts that still stand.
 */
export function findDoubts(ending: Ending, locale: Locale = localeOf(ending.task, 'en')): Doubt[] {
  return suspicionsOf(ending).map((suspicion) => doubtOf(suspicion, locale));
}

export function doubtOf({ code, calls, subject, weight }: Suspicion, locale: Locale): Doubt {
  return { code, message: DOUBTS[code][locale](subject), calls, ...(weight !== 'firm' && { weak: true }) };
}

export function suspicionsOf(ending: Ending): Suspicion[] {
  const reading = readingOf(ending);
  const { failures, claims, undone, asks } = shortfallOf(reading);
  const all = [
    ...failures,
    ...claims,
    ...imitatesCall(reading),
    ...unlessComposed(reading, announcesWork(reading)),
    ...undone,
    ...[...partUntouched(reading), ...questionUnanswered(reading)].slice(-1),
    ...unlessComposed(reading, statesWithoutSource(reading)),
    ...asks,
  ];
  return [...all.filter(isFirm), ...all.filter((suspicion) => !isFirm(suspicion))];
}

/** Whether the ending has the doubt `asks_user`. It takes less work than finding all the doubts. */
export function waitsForUser(ending: Ending): boolean {
  return shortfallOf(readingOf(ending)).asks.length > 0;
}

/** What failed, was only claimed or was left undone, and whether the answer therefore waits for the user. */
function shortfallOf(reading: Reading): Record<'failures' | 'claims' | 'undone' | 'asks', Suspicion[]> {
  const own = (suspicions: Suspicion[]): Suspicion[] => unlessComposed(reading, suspicions);
  const changes = changesNotMade(reading);
  // A change that was tried already has its own doubt, which says more.
  const claims = changes.some(isFirm) ? [] : own(claimsAction(reading));
  const undone = changes.some(isFirm) || claims.some(isFirm) ? [] : actionNotMade(reading);
  const stopped = subAgentsStopped(reading);
  const reads = readsFailed(reading).filter(({ calls }) => !stopped.some((other) => other.calls[0] === calls[0]));
  const failures = [...changes, ...stopped, ...reads, ...commandFailed(reading), ...own(admitsFailure(reading))];
  const isOnlyUndone =
    undone.some((one) => isFirm(one) || reading.actions.every(({ conditional }) => conditional)) &&
    !failures.some(isFirm);
  return { failures, claims, undone, asks: own(asksUser(reading, isOnlyUndone)) };
}

export function isFirm({ weight }: Suspicion): boolean {
  return weight === 'firm';
}
