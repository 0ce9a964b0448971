// The turns before the latest. Each keeps the status, account, answer and cost that it ended with.
import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { oneLine } from '../../core/base/text.js';
import type { Feedback } from '../../core/contracts/outcome.js';
import type { TurnOutcome } from '../../core/contracts/turns.js';
import { feedbackOn, type State } from '../../core/log/state.js';
import { isFault, turnSummary } from '../../core/log/tally.js';
import { turnOutcome, turnStates } from '../../core/outcome/turns.js';
import { Marks, Status } from '../parts/basics.js';
import { named, t } from '../text/index.js';
import { Ending } from './account.js';
import type { Quoted } from './call.js';
import { Rating } from './controls.js';
import { Goals, TurnHeading } from './panels.js';
import type { Story } from './story.js';

interface Turn {
  state: State;
  outcome: TurnOutcome;
}

const MOST_LISTED = 4;

const wentWrong = ({ outcome }: Turn): boolean => isFault(outcome.status, outcome.reason.code);

/** Of many turns, only the first, the last, and the last two that went wrong or were disliked are listed at first. */
function findFolded(turns: Turn[], state: State): Set<number> {
  const notDone = turns
    .filter((turn) => wentWrong(turn) || feedbackOn(state, turn.outcome.turn)?.good === false)
    .slice(-2);
  const folded = turns.length > MOST_LISTED ? turns.slice(1, -1).filter((turn) => !notDone.includes(turn)) : [];
  return new Set(folded.map(({ outcome }) => outcome.turn));
}

/** `wanted` is the number of a turn that the address names. */
export function EarlierTurns(props: {
  story: Story;
  wanted?: number;
  canRate: boolean;
  onQuote(quoted: Quoted): void;
}): VNode {
  const { story, wanted, onQuote } = props;
  const turns = useMemo(
    (): Turn[] =>
      [...turnStates(story.events)]
        .slice(0, -1)
        .map((turn) => ({ state: turn.superseded ?? turn.state, outcome: turnOutcome(turn) })),
    [story.state.tally.turn],
  );
  const [isWhole, setWhole] = useState(false);
  // These are chosen once, so that a new turn takes none away from the reader.
  const [folded] = useState(() => findFolded(turns, story.state));
  const listed = turns.filter(({ outcome: { turn } }) => isWhole || turn === wanted || !folded.has(turn));
  // An open account would push a request that waits for the reader out of sight.
  const recent = story.state.status === 'waiting' ? [] : turns.slice(-2);
  const opened = wanted ?? recent.findLast(wentWrong)?.outcome.turn;
  return (
    <>
      {listed.length < turns.length && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          {t.turns.showAll(turns.length + 1)}
        </button>
      )}
      {listed.map((turn) => {
        const number = turn.outcome.turn;
        return (
          <EarlierTurn
            key={number}
            {...{ ...turn, onQuote }}
            startsOpen={number === opened}
            isWanted={number === wanted}
            feedback={feedbackOn(story.state, number)}
            rating={<Rating state={story.state} turn={number} canRate={props.canRate} />}
          />
        );
      })}
    </>
  );
}

interface TurnProps extends Turn {
  startsOpen: boolean;
  isWanted: boolean;
  /** It may have come after the turn. */
  feedback: Feedback | undefined;
  rating: VNode;
  onQuote(quoted: Quoted): void;
}

function EarlierTurn(props: TurnProps): VNode {
  const { state, outcome, isWanted, onQuote } = props;
  const { status, reason, text } = outcome;
  const [isOpen, setOpen] = useState(props.startsOpen);
  const summary = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (!isWanted) return;
    setOpen(true);
    summary.current?.focus();
  }, [isWanted]);
  return (
    <details class={`card turn ${status}`} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary ref={summary}>
        <TurnHeading {...outcome} />
        <span class="ending">
          <Status status={status} />
          {status !== 'done' && <b>{named(t.reasons, reason.code)}</b>}
          {!isOpen && <span>{oneLine(text, 200)}</span>}
        </span>
        {!isOpen && <Marks {...turnSummary(state)} feedback={props.feedback?.good === false ? 'bad' : undefined} />}
      </summary>
      {isOpen && (
        <div class="account">
          <Ending state={state} outcome={outcome} onCall={(call) => onQuote({ call })} />
          {status === 'done' && state.turn.goals.some(({ bare }) => !bare) && <Goals state={state} onQuote={onQuote} />}
          {props.rating}
        </div>
      )}
    </details>
  );
}
