import { type Locale, localeOf } from '../base/locale.js';
import type { GoalRecord, RunEvent } from '../contracts/events.js';
import type { Usage } from '../contracts/outcome.js';
import { textOf } from '../contracts/parts.js';
import type { State } from './state.js';
import { NOTHING_USED } from './usage.js';

/** The work on the user's latest message. */
export interface Turn {
  task: string;
  locale: Locale;
  goals: readonly GoalRecord[];
  /** The run's usage when the turn began. */
  from: Usage;
  /** How many observations earlier turns made. */
  observationsBefore: number;
  /** The last answer that was sent back. */
  draft: string;
  retries: number;
  failures: number;
}

export const NO_TURN: Turn = {
  task: '',
  locale: 'en',
  goals: [],
  from: NOTHING_USED,
  observationsBefore: 0,
  draft: '',
  retries: 0,
  failures: 0,
};

/** `usage` already includes the event. */
export function turnAfter({ turn, calls }: State, event: RunEvent, usage: Usage): Turn {
  switch (event.type) {
    case 'user_message': {
      const task = textOf(event.content);
      const observationsBefore = calls.observations?.length ?? 0;
      return {
        ...NO_TURN,
        task,
        locale: localeOf(task, turn.locale),
        goals: event.goals,
        from: usage,
        observationsBefore,
      };
    }
    case 'goals_changed': {
      const goals = new Map([...turn.goals, ...event.goals].map((goal) => [goal.id, goal]));
      return { ...turn, goals: [...goals.values()] };
    }
    case 'notice':
      return event.draft ? { ...turn, draft: event.draft } : turn;
    case 'model_failed':
      return { ...turn, retries: turn.retries + 1 };
    case 'call_started':
      return event.effect === 'read' ? turn : unverified(turn);
    case 'call_finished': {
      const { ok, attempts } = event;
      if (attempts === 0 || (ok && attempts === 1)) return turn;
      return { ...turn, retries: turn.retries + attempts - 1, failures: turn.failures + (ok ? 0 : 1) };
    }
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
