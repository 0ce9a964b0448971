// What the index holds of a run: a row for each turn, and the terms of each message and answer. All of it is derived
// from the log, so it can be thrown away and built again.
import { messageOf } from '../../core/base/errors.js';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunSummary } from '../../core/contracts/store.js';
import type { TurnSummary } from '../../core/contracts/turns.js';
import { summarise } from '../../core/log/summary.js';
import { beginsTurn, takesUp } from '../../core/log/tally.js';
import { summariseTurn, turnStates } from '../../core/outcome/turns.js';
import { type Text, termsOf, textsOf } from '../../core/search/terms.js';
import { warn } from '../contract.js';

/** The index has a version of its own, because it is derived, and adds nothing that an earlier release must know. */
export const INDEX_VERSION = 1;

export interface Entries {
  /** The run's summary, with the fields that an earlier version did not store. */
  summary: RunSummary;
  /** Oldest first. The last is the run's latest turn. */
  turns: TurnSummary[];
  texts: Text[];
}

export interface Addition extends Entries {
  /** Set if a new turn has begun: the number of the one before it, which is now superseded unless it had ended. */
  previousTurn?: number;
}

/**
 * What an append adds to the index, without a look at the events before it. Undefined if that cannot be known, as when
 * an import adds several turns to a stored run. The run is then indexed from its log before the next query.
 */
export function additionOf(events: readonly RunEvent[], summary: RunSummary): Addition | undefined {
  const { latestTurn, status, reason } = summary;
  if (!latestTurn) return undefined;
  const start = events.findLastIndex(beginsTurn);
  const supersedes = start >= 0 && latestTurn.turn > 1;
  if (supersedes && summary.seq === events.length) return entriesOf(summary, () => events);
  if (supersedes && !isOneRequest(events.slice(0, start))) return undefined;
  const previousTurn = supersedes ? latestTurn.turn - 1 : undefined;
  return { summary, turns: [{ ...latestTurn, status, reason }], texts: textsOf(events), previousTurn };
}

/** Whether these events only take the run up, and so leave the turn before as it was stored. */
function isOneRequest([first, ...rest]: readonly RunEvent[]): boolean {
  const goesOn = (event: RunEvent): boolean => takesUp(event) || beginsTurn(event) || event.type === 'halted';
  return first !== undefined && takesUp(first) && !rest.some((event) => goesOn(event) || 'usage' in event);
}

/** A whole run's entries. A run whose log cannot be read is known by its summary, so that it hides no other run. */
export function entriesOf(summary: RunSummary, read: () => readonly RunEvent[]): Entries {
  try {
    const events = read();
    if (events[0]?.type === 'run_started') return entriesOfLog(summary, events);
  } catch (error) {
    const name = JSON.stringify(summary.runId);
    warn(`Run ${name} cannot be read, so search and statistics know only its summary. ${messageOf(error)}`);
  }
  const { status, reason, steps, toolCalls, tokens, costUsd, createdAt } = summary;
  const turn = { turn: 1, startedAt: createdAt, status, reason, steps, toolCalls, tokens, costUsd };
  return { summary, turns: [turn], texts: [{ seq: 1, terms: termsOf(summary.task) }] };
}

function entriesOfLog(stored: RunSummary, events: readonly RunEvent[]): Entries {
  const turns: TurnSummary[] = [];
  let summary = stored;
  for (const turn of turnStates(events)) {
    turns.push(summariseTurn(turn));
    if (turn.state.seq < events.length) continue;
    const { parent, latestTurn, latestTask, earlierTurns } = summarise(turn.state);
    summary = { ...stored, parent, latestTurn, latestTask, earlierTurns };
  }
  return { summary, turns, texts: textsOf(events) };
}

/** Tells why a query takes long. */
export function warnOfBacklog(where: string): void {
  warn(
    `The store ${where} has many runs that are not indexed yet. Search, filters and statistics wait until they are.`,
  );
}
