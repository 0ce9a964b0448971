// The answer for whoever asked: the model's words, and plain sentences for what those may leave out or misstate. It
// holds no result, error or note.

import { finishedChanges, isUnaccounted, listChanges } from '../../features/endings/facts/changes.js';
import { isIdField } from '../../features/endings/facts/result-state.js';
import { unsettledChanges } from '../../features/endings/facts/settling.js';
import { collectFacts } from '../../features/endings/facts/turn-facts.js';
import { isObject } from '../base/json.js';
import { oneLine } from '../base/text.js';
import type { Change, ChangeState, EndStatus, Pending } from '../contracts/outcome.js';
import { isProven } from '../log/goal-records.js';
import { localeOfRun, type State, turnObservations } from '../log/state.js';
import { listPending } from '../log/waiting.js';
import { SENTENCES, type Sentences } from '../wording/to-user.js';

const MOST_ITEMS = 5;

export function composeAnswer(state: State, status: EndStatus, reason: string, words: string): string {
  const say = SENTENCES[localeOfRun(state)];
  const listing = (lead: string, items: readonly string[]): string[] => {
    const distinct = [...new Set(items)];
    const hidden = distinct.length - MOST_ITEMS;
    return distinct.length > 0
      ? [say.list(lead, hidden > 1 ? [...distinct.slice(0, MOST_ITEMS), say.more(hidden)] : distinct)]
      : [];
  };
  const requests = status === 'waiting' ? listPending(state) : [];
  const asked = (kind: string): string[] =>
    requests.flatMap((one) => (one.kind === kind && 'tool' in one ? nameChange(one) : []));
  const changes = changesToTell(state, status, words);
  const about = (...states: ChangeState[]): string[] =>
    changes.filter(({ state }) => states.includes(state)).map(nameChange);
  const hasEnded = status === 'stopped' || status === 'failed';
  // The model may have written a goal or its note, and those have passed no guardrail.
  const goals =
    hasEnded && reason !== 'declined' && !state.config.checksAnswers
      ? state.turn.goals.filter(({ bare }) => !bare)
      : [];
  const goalText = ({ text, state, note }: (typeof goals)[number]): string =>
    oneLine(text, 200).replace(/[.。]$/, '') + (state === 'blocked' && note ? say.remark(oneLine(note, 200)) : '');

  const questions = requests.flatMap(wordsOfRequest);
  // While the run waits, an earlier answer that stands is still shown. A question in a plain reply holds it already.
  const stands = state.turn.holdsDraft && !state.calls.question ? [state.turn.shown] : [];
  const first = status === 'waiting' ? [...stands, ...questions].filter(Boolean).join('\n') : words;
  const facts = [
    ...listing(say.awaitsApproval, asked('approval')),
    ...listing(say.pending, [...asked('job'), ...about('pending')]),
    ...listing(say.made, about('made')),
    ...listing(say.notMade, about('failed', 'rejected', 'not_run')),
    ...listing(say.unknown, about('unknown')),
    ...(goals.every(isProven) ? [] : listing(say.done, goals.filter(isProven).map(goalText))),
    ...listing(say.notDone, goals.filter((goal) => !isProven(goal)).map(goalText)),
  ];
  const why = hasEnded
    ? whyItEnded(state, status, reason, words, say)
    : status === 'waiting' && state.calls.person
      ? say.personTakesOver
      : '';
  return [first, [why, ...facts].filter(Boolean).join('\n')].filter(Boolean).join('\n\n');
}

/** What a request asks of the user: a question, or the message and the link of a form that a tool waits for. */
function wordsOfRequest(request: Pending): string[] {
  if (request.kind === 'question') return [request.question];
  if (request.kind !== 'job' || !request.again || !request.ownerMayReply || !isObject(request.info)) return [];
  return [request.info.message, request.info.url].filter((text) => typeof text === 'string');
}

/** Empty if the model's words say it already. */
function whyItEnded({ turn }: State, status: EndStatus, reason: string, words: string, say: Sentences): string {
  if (status === 'failed') return say.wentWrong;
  if (Object.hasOwn(say.reasons, reason)) return say.reasons[reason] as string;
  if (!['incomplete', 'blocked', 'declined'].includes(reason)) return say.noProgress;
  const ending = turn.read?.reading?.ending;
  return words && (ending === 'failed' || ending === 'declined' || ending === 'asks') ? '' : say.notCompleted;
}

/**
 * Changes that were not made or may not have been are always told at the end. Those that were made are told if the words
 * may hide them. Of the changes before the user's last reply, the user has been told already.
 */
function changesToTell(state: State, status: EndStatus, words: string): Change[] {
  const spokeAt = turnObservations(state).findLast(({ result }) => result.source === 'user')?.step ?? 0;
  const isNew = ({ step = 0 }: { step?: number }): boolean => step > spokeAt;
  const facts = collectFacts(state);
  const unsettled = unsettledChanges(facts, state.turn.madeUpFor);
  const finished = new Set(finishedChanges(state).map(({ result }) => result.call));
  const own = new Set(facts.calls.map(({ call }) => call));
  const open = state.calls.open.filter(({ started }) => started && status !== 'waiting');
  // These are outside the turn's own calls: under way, in a sub-agent that has not ended, or cut short by its message.
  const others = listChanges({ ...state, status }).flatMap((change): Change[] => {
    if (finished.has(change.call))
      return own.has(change.call) || !['unknown', 'made'].includes(change.state) ? [] : [change];
    const begun = open.find(({ call }) => call.id === change.call);
    return begun ? [{ ...change, state: isUnaccounted(begun) ? 'unknown' : 'pending' }] : [];
  });
  if (status === 'waiting') return [...unsettled.filter(isNew), ...others.filter(({ state }) => state === 'unknown')];
  const made = facts.calls.filter((call) => call.effect !== 'read' && call.state === 'made' && isNew(call));
  const all = [...made, ...unsettled, ...others];
  return status === 'done' && words ? all.filter(({ state }) => state !== 'made') : all;
}

/** The tool in plain words, and the id that it acts on. Other arguments may not be for the user's eyes. */
function nameChange({ tool, args }: Pick<Change, 'tool' | 'args'>): string {
  const id = Object.entries(args).find(
    ([name, value]) => isIdField(name) && /^[\w#.-]{1,40}$/.test(String(value)),
  )?.[1];
  const name = tool
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[_-]+/g, ' ')
    .toLowerCase();
  return id === undefined || id === null ? name : `${name} (${id})`;
}
