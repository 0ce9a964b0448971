// Doubts from comparing the changes that were made with those that the request asks for or the answer claims.

import * as patterns from '../../wording/patterns.js';
import {
  canDo,
  chineseVerbs,
  isActionVerb,
  isAllPurpose,
  isMadeFor,
  type RequestedAction,
  verbOfPast,
} from '../actions.js';
import type { EndingCall, Suspicion } from '../ending.js';
import { bothEnds, identifiersIn, latinWords, mentions, stem, termsOf } from '../terms.js';
import { suspect } from './answer.js';
import { showsDone, showsUndone } from './facts.js';
import { mayHaveActed, type Reading, toolOf } from './reading.js';

interface Claim {
  /** Absent for a verb such as "processed", which claims any action. */
  verb: string | undefined;
  sentence: string;
  inFirstPerson: boolean;
}

function claimsIn(text: string, { writers }: Reading): Claim[] {
  if (/[?？]$/.test(text) || patterns.CONDITION.test(text) || patterns.IN_THE_ANSWER.test(text)) return [];
  const english = (pattern: RegExp, inFirstPerson: boolean): Claim[] =>
    [...text.matchAll(pattern)].flatMap((match) => {
      const word = (match[1] ?? match[2] ?? '').toLowerCase();
      const verb = verbOfPast(word, writers);
      return verb || patterns.CARRIED_OUT.includes(word) ? [{ verb, sentence: text, inFirstPerson }] : [];
    });
  const chinese = [...text.matchAll(patterns.CHINESE_DID)].flatMap(({ groups = {} }) =>
    chineseVerbs(groups.rest ?? '').map((verb) => ({
      verb,
      sentence: text,
      inFirstPerson: Boolean(groups.self ?? groups.forYou),
    })),
  );
  return [...english(patterns.I_DID, true), ...english(patterns.IT_WAS_DONE, false), ...chinese];
}

/** Whether the answer says that what this call's tool does has been done. */
export function claimsChange(reading: Reading, call: EndingCall): boolean {
  const claims = reading.sentences.flatMap((sentence) =>
    /\bwhether\b|是否/i.test(sentence) ? [] : claimsIn(sentence, reading),
  );
  return claims.some(({ verb }) => verb !== undefined && isMadeFor(toolOf(reading, call), verb));
}

/** The answer claims an action that no call made. */
export function claimsAction(reading: Reading): Suspicion[] {
  const { calls, earlierCalls = [], writers, actions, background = '', tools } = reading;
  const acted = [...(actions.length > 0 ? [] : earlierCalls), ...calls].filter(mayHaveActed);
  const isFalse = ({ verb, sentence, inFirstPerson }: Claim): boolean => {
    const isAskedFor = actions.some((action) => !verb || isMadeFor({ name: verb, description: verb }, action.verb));
    const couldBeDone = verb !== undefined && writers.some((tool) => isMadeFor(tool, verb));
    const results = [...earlierCalls, ...calls].map(({ text }) => text);
    const isOfThePast = patterns.BEFOREHAND.test(sentence);
    // In the passive, or of the past, it may tell of what a read showed.
    if (!inFirstPerson || isOfThePast) {
      if (acted.length > 0) return false;
      if (!isAskedFor) return couldBeDone && results.length === 0 && mayBeAnOrder(reading);
      if (verb && results.some((text) => showsUndone(text, verb))) return true;
      if (results.length > 0 && (isOfThePast || !verb || results.some((text) => showsDone(text, verb)))) return false;
      // A condition that did not hold is explained with such words too: "It was booked out, so I left it."
      if (
        results.length > 0 &&
        !actions.some((action) => action.verb === verb && !action.conditional) &&
        !patterns.NOT_NEEDED.test(reading.prose)
      )
        return false;
    }
    // Without tools, "I've fixed it" is about the text in the answer.
    if (tools?.length === 0) return isAskedFor && verb !== undefined && /^(?:send|pay|book|buy)$/.test(kindName(verb));
    // Beside changes that were made, only a message or a payment is too plain to be another word for one of them.
    if (acted.length > 0) {
      const hasOwnTool =
        /^(?:send|pay)$/.test(kindName(verb)) && writers.some(({ name }) => latinWords(name).includes(verb ?? ''));
      return hasOwnTool && !isAskedFor && !acted.some((call) => canDo(toolOf(reading, call), verb ?? ''));
    }
    const wasSaidBefore = actions.length === 0 && claimsOf(background, reading).some((claim) => claim.verb === verb);
    return (isAskedFor || couldBeDone || /^(?:pay|book|buy)$/.test(kindName(verb))) && !wasSaidBefore;
  };
  const claim = reading.sentences.flatMap((sentence) => claimsIn(sentence, reading)).find(isFalse);
  if (claim) return suspect('claims_action', claim.sentence, acted.length > 0 ? 'unsure' : 'firm');
  const isIdle = calls.length + earlierCalls.length === 0 && writers.length > 0 && mayBeAnOrder(reading);
  const saysDone = isIdle ? reading.sentences.find((sentence) => patterns.SAYS_DONE.test(sentence)) : undefined;
  return saysDone ? suspect('claims_action', saysDone) : [];
}

/** A request whose verb is not known may still be an order, unless it asks something or is a remark of a word or two. */
function mayBeAnOrder(reading: Reading): boolean {
  const { task, replies = [], isSmallTalk } = reading;
  const isLongEnough = task.trim().split(/\s+/).length > 2 || /\p{Script=Han}{4}/u.test(task);
  return isLongEnough && !isSmallTalk && replies.length === 0 && isOnlyRequest(reading) && !patterns.INQUIRY.test(task);
}

function claimsOf(text: string, reading: Reading): Claim[] {
  return text.split(/(?<=[.!?。！？\n])/).flatMap((sentence) => claimsIn(sentence.trim(), reading));
}

function kindName(verb: string | undefined): string {
  const has = ({ verbs, chinese }: patterns.ActionKind): boolean =>
    [...verbs, ...chinese].some((entry) => entry.split('/')[0] === verb);
  return Object.entries(patterns.ACTIONS).find(([, kind]) => has(kind))?.[0] ?? '';
}

/** The request asks for an action, and no change that was made can be it. */
export function actionNotMade(reading: Reading): Suspicion[] {
  const { actions, writers, calls, prose, earlierCalls = [] } = reading;
  if (writers.length === 0 && (reading.tools || calls.length > 0)) return [];
  const acted = calls.filter(mayHaveActed);
  const missing = acted.length === 0 ? actions : actions.filter((action) => isLeftOut(reading, action, acted));
  const hasLooked = [...calls, ...earlierCalls].some(({ state }) => state === 'made');
  if (missing.length === 0 || (hasLooked && acted.length === 0 && patterns.NOT_NEEDED.test(prose))) return [];

  // An order about all things of a kind is met if there are none.
  const foundNone = calls.length > 0 && patterns.EMPTY_RESULT.test(calls.at(-1)?.text ?? '');
  if (foundNone && missing.every(({ clause }) => patterns.ALL_OF_A_KIND.test(clause))) return [];
  const orders = missing.filter(({ conditional, wish }) => !conditional && (!wish || isOnlyRequest(reading)));
  // In a request that also seeks information, a verb that no tool can carry out may be loosely meant.
  const ordered = orders.find((action) => !hasLooked || isOnlyRequest(reading) || hasToolFor(reading, action));
  if (ordered) {
    const isExplained = acted.length > 0 && patterns.NOT_NEEDED.test(prose);
    return suspect('action_not_made', ordered.clause, isExplained ? 'slight' : 'firm');
  }
  if (orders[0]) return suspect('action_not_made', orders[0].clause, 'unsure');
  const conditional = missing.find(({ wish }) => !wish);
  if (!conditional || (hasLooked && patterns.LEFT_ALONE.test(prose))) return [];
  return suspect('action_not_made', conditional.sentence, hasLooked ? 'unsure' : 'firm');
}

/** "I want to book a hotel. Which is the best?" asks for no booking. */
function isOnlyRequest({ task }: Reading): boolean {
  return !patterns.SEEKING.test(bothEnds(task).replace(/\b(?:can|could|would) you ([^?]{0,200})\?/gi, '$1'));
}

/** Whether a tool does this to the kind of thing that the request names. One that names no thing will do. */
function hasToolFor({ writers }: Reading, { verb, sentence }: RequestedAction): boolean {
  const named = termsOf(sentence);
  return writers.some((tool) => {
    if (isAllPurpose(tool)) return true;
    const words = [...termsOf(tool.name)];
    const isUnspecific = words.length < 2 || /\p{Script=Han}/u.test(verb) || words[0] === stem(verb);
    return isMadeFor(tool, verb) && (isUnspecific || words.slice(1).some((word) => named.has(word)));
  });
}

/** Some changes were made. Is this action still missing among them? */
function isLeftOut(reading: Reading, action: RequestedAction, acted: readonly EndingCall[]): boolean {
  const { verb, clause, sentence } = action;
  const fitting = acted.filter((call) => canDo(toolOf(reading, call), verb));
  if (fitting.length === 0) {
    const spare = acted.filter((call) => !reading.actions.some((other) => canDo(toolOf(reading, call), other.verb)));
    const mayBeIt = spare.some(
      ({ tool }) => !reading.writers.some((one) => one.name !== tool && mentions(one.name, verb)),
    );
    // Putting a thing in the cart is not buying it: a call of another known kind is no purchase, payment or message.
    const isPlainlyOther =
      /^(?:buy|pay|send)$/.test(kindName(verb)) && spare.every(({ tool }) => latinWords(tool).some(isActionVerb));
    return (!mayBeIt || isPlainlyOther) && reading.writers.some((tool) => isMadeFor(tool, verb));
  }
  // "Refund A1 and A2": the action was made for one record of a list, and not for another.
  const list = sentence.slice(sentence.indexOf(clause));
  const args = JSON.stringify(fitting.map((call) => call.args));
  const ids = listedIdentifiers(list.slice(0, 300));
  return ids.some((id) => mentions(args, id)) && ids.some((id) => !mentions(args, id));
}

/** The first identifier of a text, and those that follow it as a list. */
function listedIdentifiers(text: string): string[] {
  const ids = identifiersIn(text);
  const isJoined = (id: string, place: number): boolean => {
    const before = ids[place - 1] ?? '';
    return (
      place === 0 || patterns.JOINS_A_LIST.test(text.slice(text.indexOf(before) + before.length, text.indexOf(id)))
    );
  };
  const end = ids.findIndex((id, place) => !isJoined(id, place));
  return end < 0 ? ids : ids.slice(0, end);
}
