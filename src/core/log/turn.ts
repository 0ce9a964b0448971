import { type Locale, localeOf } from '../base/locale.js';
import { isControlTool } from '../contracts/control-names.js';
import type { EventOf, GoalRecord, Question, RunEvent } from '../contracts/events.js';
import type { Doubt, Usage } from '../contracts/outcome.js';
import { taskOf, textOf, wordsOf } from '../contracts/parts.js';
import type { Observation } from './calls.js';
import type { State } from './state.js';
import { NOTHING_USED } from './usage.js';

/** The work on the user's latest message. */
export interface Turn {
  /** The message that began the turn, followed by any that joined it. */
  task: string;
  /** The last of those messages. */
  lastMessage: string;
  locale: Locale;
  goals: readonly GoalRecord[];
  /** The run's usage when the turn began. */
  from: Usage;
  /** How many observations earlier turns made. */
  observationsBefore: number;
  /** The calls of the turn before that this turn's message cancelled, or left without a known outcome. */
  cutShort: readonly Observation[];
  /** The last answer that was sent back. */
  draft: string;
  /** The draft still stands: the model was asked only to add to it, at the reply numbered `heldAtStep`. */
  holdsDraft: boolean;
  heldAtStep: number;
  /** What the model wrote beside its latest calls, if they all succeeded. It may be the real answer. */
  aside: string;
  /** The doubts about the latest answer, and what the gate has asked since a tool last ran. */
  doubts: readonly Doubt[];
  asked: readonly Question[];
  /** An answer that admitted a failure and was sent back, and the number of its reply. */
  admittedFailure: { text: string; step: number } | undefined;
  /** The verifier's latest reply. It is cleared when a tool runs. */
  verdict: EventOf<'verifier_replied'> | undefined;
  retries: number;
  failures: number;
}

const NO_ANSWER = {
  draft: '',
  holdsDraft: false,
  heldAtStep: Number.POSITIVE_INFINITY,
  aside: '',
  doubts: [],
  asked: [],
  admittedFailure: undefined,
  verdict: undefined,
} satisfies Partial<Turn>;

export const NO_TURN: Turn = {
  task: '',
  lastMessage: '',
  locale: 'en',
  goals: [],
  from: NOTHING_USED,
  observationsBefore: 0,
  cutShort: [],
  ...NO_ANSWER,
  retries: 0,
  failures: 0,
};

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
        locale: localeOf(wordsOf(event.content), turn.locale),
        goals: event.goals,
        from: usage,
        observationsBefore,
        cutShort: cutShortBy(state),
      };
    }
    case 'goals_changed': {
      const goals = new Map([...turn.goals, ...event.goals].map((goal) => [goal.id, goal]));
      return { ...turn, goals: [...goals.values()] };
    }
    case 'notice':
      return event.kind === 'sent_back' || event.kind === 'nudge' ? afterSendBack(state, event) : turn;
    case 'model_replied': {
      const onlyKeepsBooks = event.calls.every(({ tool }) => isControlTool(tool));
      return event.calls.length === 0 || (onlyKeepsBooks && !event.text) || event.text === turn.aside
        ? turn
        : { ...turn, aside: event.text };
    }
    case 'doubted':
      return { ...turn, doubts: event.doubts };
    case 'verifier_replied':
      return { ...turn, verdict: event };
    case 'input_received':
      return event.id === calls.question?.id ? { ...turn, ...NO_ANSWER } : turn;
    case 'queued':
    case 'resumed':
      return event.fresh ? { ...turn, asked: [], admittedFailure: undefined } : turn;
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

function afterSendBack({ turn, replies }: State, { draft, about, keeps }: EventOf<'notice'>): Turn {
  return {
    ...turn,
    draft: draft || turn.draft,
    holdsDraft: keeps === true,
    heldAtStep: keeps ? replies : NO_ANSWER.heldAtStep,
    aside: '',
    admittedFailure:
      draft && turn.doubts.some(({ code, weak }) => code === 'admits_failure' && !weak)
        ? { text: draft, step: replies }
        : turn.admittedFailure,
    asked: about ? [...turn.asked, about] : turn.asked,
  };
}

function afterResult(turn: Turn, { ok, attempts, pending, source }: EventOf<'call_finished'>): Turn {
  const next = { ...turn, aside: ok && !pending && source !== 'user' ? turn.aside : '' };
  if (attempts === 0) return next;
  // A tool has run, so the gate's earlier doubts, questions and verdict no longer apply.
  const { doubts, asked, verdict } = NO_ANSWER;
  return {
    ...next,
    doubts,
    asked,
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
