// Reads the answer out of a reply, and joins it with what the model wrote before.

import type { Json, JsonObject } from '../base/json.js';
import type { State } from '../log/state.js';
import type { Step } from '../log/step.js';
import { changesOf } from '../outcome/changes.js';
import * as patterns from '../wording/patterns.js';
import { NO_REASON_GIVEN } from '../wording/to-model.js';
import { admittedFailureStands } from './admitted-failure.js';
import { announcement } from './doubts/answer.js';
import { saysNothing } from './goals.js';
import { bothEnds, sentencesOf, shareIn } from './terms.js';

/** A reply that has this share of a draft's words takes its place. */
const RESTATES = 0.5;
/** A reply that has only this share of words of its own repeats the draft. */
const NEW_WORDS = 0.15;

export interface Answer {
  /** The whole answer for the user. */
  text: string;
  /** The part of it that this reply wrote. It is empty if the model only repeated itself. */
  news: string;
  /** What the reply says of goals and output, in the form of `finish`'s arguments. */
  args: JsonObject;
  handoff: string | undefined;
}

export function answerIn(state: State, { reply }: Step): Answer {
  const { draft, holdsDraft, asked } = state.turn;
  // A model may point at its calls beside a further call. Those words are no answer, but they close goals.
  const closingAside = holdsDraft ? closingIn(state, state.turn.aside) : undefined;
  const aside = closingAside?.rest ?? state.turn.aside;
  const finish = state.calls.open[0]?.call;
  const closing = !finish && holdsDraft ? closingIn(state, reply.text) : undefined;
  const args = finish?.args ?? closing?.args ?? closingAside?.args ?? {};
  const written = (answerText(args.answer) || (closing?.rest ?? reply.text)).trim();
  const answer = (text: string, news: string): Answer => ({ text, news, args, handoff: handoffIn(args) });

  if (isFiller(written)) {
    // After a change, "Done" is news, since the words beside the call came before it.
    const isNews = patterns.SAYS_DONE.test(written) && needsNoWords(state);
    if (isAnAnswer(aside)) return isNews ? answer(`${aside}\n\n${written}`, written) : answer(aside, aside);
    if (draft && (holdsDraft || asked.length > 0)) return answer(draft, '');
  }
  if (!draft || (!holdsDraft && asked.length === 0)) return answer(written, written);
  // With no call since its admission, the model's first words are the fuller and the truer ones.
  if (!finish && asked.includes('doubt') && admittedFailureStands(state, written)) return answer(draft, '');
  const isRepeat = shareIn(written, draft) >= 1 - NEW_WORDS;
  const numbers = draft.match(/\d+/g) ?? [];
  const restates =
    shareIn(draft, written) >= RESTATES || (numbers.length > 1 && numbers.every((one) => written.includes(one)));
  if (finish || restates) return answer(written, isRepeat ? '' : written);
  // The draft stays if it was only short of something, or if the reply only explains why it was right.
  const staysTrue = state.turn.doubts.every(({ code }) => code === 'action_not_made' || code === 'call_failed');
  const keepsDraft = holdsDraft || (staysTrue && patterns.NOT_NEEDED.test(written));
  if (isRepeat) return answer(keepsDraft ? draft : written, '');
  return answer(keepsDraft ? `${draft}\n\n${written}` : written, written);
}

/** Whether an empty reply can be taken to mean "I have said it all". */
export function hasAnswerAlready(state: State): boolean {
  const { aside, draft, asked, retries } = state.turn;
  return isAnAnswer(aside) || (draft !== '' && asked.length > 0) || (retries > 0 && needsNoWords(state));
}

/** A request that only orders changes needs no words once one is made: the account of them is the answer. */
export function needsNoWords(state: State): boolean {
  return !patterns.SEEKING.test(bothEnds(state.turn.task)) && changesOf(state).some(({ state }) => state === 'made');
}

function isFiller(text: string): boolean {
  const isEmptyOfNews = (sentence: string): boolean =>
    patterns.FILLER.test(sentence) || patterns.SIGNS_OFF.test(sentence);
  return text.length < 200 && sentencesOf(text).every(isEmptyOfNews);
}

/** Text beside a call is an answer unless it only leads up to that call. */
function isAnAnswer(aside: string): boolean {
  const sentences = sentencesOf(aside.slice(-1000));
  const leadsUp = (sentence: string): boolean =>
    announcement(sentence) !== undefined || patterns.UNDER_WAY.test(sentence);
  return sentences.some((sentence) => !leadsUp(sentence) && !isFiller(sentence)) && !leadsUp(sentences.at(-1) ?? '');
}

function answerText(value: Json | undefined): string {
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '').trim();
}

function handoffIn({ handoff }: JsonObject): string | undefined {
  if (handoff === true) return NO_REASON_GIVEN;
  return typeof handoff === 'string' && !saysNothing(handoff) ? handoff : undefined;
}

/** Reads a reply such as "g1: c2", which points at the call that shows each goal or says that it is not met. */
function closingIn({ turn, config }: State, text: string): { args: JsonObject; rest: string } | undefined {
  const open = turn.goals.filter(({ state, bare }) => state === 'open' && !bare);
  const isUnlabelled =
    open.length === 1 &&
    turn.asked.includes('goals') &&
    !/\bg\d+\b/i.test(text) &&
    (/\bc\d+\b/i.test(text) || text.length < 30);
  const [rest = '', ...lines] = (isUnlabelled ? ` ${open[0]?.id}: ${text}` : ` ${text}`).split(/(?=\bg\d+\b)/i);
  const done: JsonObject[] = [];
  const blocked: JsonObject[] = [];
  for (const line of lines) {
    const [, id = '', words = ''] = /^(\w+)[^\p{L}\d]*(.*)/su.exec(line) ?? [];
    const tools = config.tools.filter(({ name }) => /[_A-Z]/.test(name) && words.includes(name));
    const calls = words.match(/\bc\d+\b/gi) ?? tools.map(({ name }) => name);
    if (patterns.NOT_MET.test(words)) blocked.push({ id, reason: words.trim() });
    else if (calls.length > 0) done.push({ id, evidence: calls });
  }
  if (done.length + blocked.length === 0 && (isUnlabelled || lines.length === 0)) return undefined;
  // Words that only introduce the list are not part of the answer.
  return { args: { done, blocked }, rest: rest.replace(/[^.!?。！？]*$/, '') };
}
