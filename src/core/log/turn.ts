import { detectLocale } from '../base/locale.js';
import { isControlTool } from '../contracts/control-names.js';
import type { EventOf, GoalRecord, RunEvent } from '../contracts/events.js';
import type { Usage } from '../contracts/outcome.js';
import { taskOf, textOf, wordsOf } from '../contracts/parts.js';
import { correctedBy } from './calls.js';
import type { Observation, State } from './state.js';
import { NO_ANSWER, NO_TURN, type Turn } from './state.js';

/** `usage` already includes the event. */
export function turnAfter(state: State, event: RunEvent, usage: Usage): Turn {
  const { turn, calls } = state;
  switch (event.type) {
    case 'user_message': {
      const [task, lastMessage] = [taskOf(event.content), textOf(event.content)];
      if (event.joins) return { ...turn, ...NO_ANSWER, task: `${turn.task}\n${task}`, lastMessage, goals: event.goals };
      const observationsBefore = calls.observations?.length ?? 0;
      return {
        ...NO_TURN,
        task,
        lastMessage,
        locale: detectLocale(wordsOf(event.content), turn.locale),
        goals: event.goals,
        from: usage,
        observationsBefore,
        cutShort: cutShortBy(state),
        isRefused: event.refused !== undefined,
      };
    }
    case 'goals_changed': {
      const goals = new Map([...turn.goals, ...event.goals].map((goal) => [goal.id, goal]));
      return { ...turn, goals: [...goals.values()] };
    }
    case 'notice':
      if (event.holdsChanges) return { ...turn, wasPrompted: true };
      return event.kind === 'sent_back' || event.kind === 'nudge' ? afterSendBack(turn, event) : turn;
    case 'model_replied': {
      const onlyKeepsBooks = event.calls.every(({ tool }) => isControlTool(tool));
      if (event.calls.length === 0 || (!event.text && (onlyKeepsBooks || (!turn.aside && !turn.read)))) return turn;
      const aside = { text: event.text.trim(), step: state.replies + 1, isBesideWork: !onlyKeepsBooks };
      return { ...turn, aside: aside.text ? aside : undefined, read: onlyKeepsBooks ? turn.read : undefined };
    }
    case 'answer_read': {
      // A claim is not cleared by a reader that fails, while no call has been made since.
      const claim = !event.reading && turn.read?.reading?.ending === 'claims';
      const madeUpFor = [...new Set([...turn.madeUpFor, ...(event.reading?.madeUpFor ?? [])])];
      return { ...turn, read: claim ? { ...event, reading: { ending: 'claims' } } : event, madeUpFor };
    }
    case 'call_corrected':
      return { ...turn, cutShort: turn.cutShort.map((seen) => correctedBy(seen, event)) };
    case 'person_said':
      return { ...turn, staffSaid: [...turn.staffSaid, event.text] };
    case 'doubted':
      return { ...turn, doubts: event.doubts };
    case 'verifier_replied':
      return { ...turn, verdict: event };
    case 'input_received':
      return event.id === calls.question?.id ? { ...turn, ...NO_ANSWER } : turn;
    case 'model_failed':
      return { ...turn, retries: turn.retries + 1 };
    case 'call_started':
      return event.effect === 'read' ? turn : unverified(turn);
    case 'call_finished':
      return event.index === undefined && event.source !== 'user' ? turn : afterResult(turn, event);
    default:
      return turn;
  }
}

/** A change may undo what a check saw, so the checks that have passed must run again. */
function unverified(turn: Turn): Turn {
  if (turn.goals.every((goal) => goal.state !== 'verified')) return turn;
  const goals = turn.goals.map(
    (goal): GoalRecord => (goal.state === 'verified' ? { ...goal, state: 'claimed' } : goal),
  );
  return { ...turn, goals };
}

function afterSendBack(turn: Turn, { draft, shown = draft, about, keeps }: EventOf<'notice'>): Turn {
  return {
    ...turn,
    ...(draft && { draft, shown }),
    holdsDraft: keeps === true,
    aside: undefined,
    wasPrompted: turn.wasPrompted || about === 'skips' || about === 'verifier' || turn.read?.reading?.unsure === true,
  };
}

function afterResult(turn: Turn, { ok, attempts, pending, source }: EventOf<'call_finished'>): Turn {
  const next = { ...turn, aside: ok && !pending && source !== 'user' ? turn.aside : undefined, read: undefined };
  if (source === 'user') next.wasPrompted = false;
  if (ok && turn.goals.some(({ refused }) => refused)) next.goals = turn.goals.map(({ refused: _, ...goal }) => goal);
  if (attempts === 0) return next;
  // A tool has run, so the gate's earlier doubts and verdict no longer apply.
  const { doubts, verdict } = NO_ANSWER;
  return {
    ...next,
    doubts,
    verdict,
    retries: turn.retries + attempts - 1,
    failures: turn.failures + (ok ? 0 : 1),
  };
}

/** The calls of the latest step that a new message cancelled or left without a known outcome, with their sub-agents' changes. */
function cutShortBy({ step, calls, replies }: State): Observation[] {
  const latest: Observation[] = [];
  for (let link = step && calls.observations; link?.last.step === replies; link = link.rest) latest.unshift(link.last);
  const cut = latest.filter(({ result }) => result.code === 'CANCELLED' || result.code === 'OUTCOME_UNKNOWN');
  return latest.filter((seen) => cut.includes(seen) || cut.some(({ result }) => result.call === seen.inChild?.by));
}
