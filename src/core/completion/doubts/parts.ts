// Notices a part of the request that no call and no answer touched.

import {
  COMPOSING,
  CONDITION,
  EMPTY_RESULT,
  POLITE_QUESTION,
  REPORTS_A_CHANGE,
  RULE,
  SEEKING,
  SMALL_TALK,
  SYNONYMS,
  TELL_ME,
} from '../../wording/patterns.js';
import { isActionVerb } from '../actions.js';
import type { Suspicion } from '../ending.js';
import { listedParts } from '../lists.js';
import { bothEnds, identifiersIn, isAbstract, latinWords, ownProse, sentencesOf, stem, termsOf } from '../terms.js';
import { suspect } from './answer.js';
import type { Reading } from './reading.js';

const LONGEST_ITEM = 6;
const SEPARATOR = /\s*(?:,\s+(?:and |plus )?|\s(?:and|as well as|plus)\s|[、；]|以及|还有|[和与及])\s*/i;

export function partUntouched(reading: Reading): Suspicion[] {
  const { task, answer, calls, replies = [] } = reading;
  if (calls.length === 0 || replies.some((reply) => reply.length > 40)) return [];
  const lists = partsIn(task);
  if (lists.length === 0) return [];
  const inAnswer = termsOf(bothEnds(answer));
  const inCalls = termsOf(calls.map(({ tool, args }) => `${tool} ${bothEnds(JSON.stringify(args))}`).join('\n'));
  let inResults: Set<string> | undefined;

  for (const items of lists) {
    const terms = items.map((item) => [...termsOf(item)]);
    const parts = items
      .map((item, place) => ({ item, terms: distinctive(item, terms, place).filter((term) => !isAbstract(term)) }))
      .filter((part) => part.terms.length > 0 && !COMPOSING.test(part.item));
    const touched = parts.filter((part) => hasAny(inAnswer, part.terms) || hasAny(inCalls, part.terms));
    // Where each of the others got a call of its own, a mention in some result does not cover this one.
    const eachHadACall = touched.length > 1 && touched.every((part) => hasAny(inCalls, part.terms));
    const missed = parts.find((part) => {
      if (touched.includes(part)) return false;
      inResults ??= termsOf(calls.map(({ text }) => bothEnds(text)).join('\n'));
      return (eachHadACall && isName(part.item)) || !hasAny(inResults, part.terms);
    });
    if (!missed || touched.length === 0) continue;
    if (reading.made.length > 0 && reading.actions.some(({ clause }) => missed.item.includes(clause))) continue;
    const isSure = touched.length > 1 || (isName(missed.item) && touched.some(({ item }) => isName(item)));
    return suspect('part_untouched', missed.item, isSure ? 'firm' : 'unsure');
  }
  return [];
}

/** The user asked for a change and to be told something, and the answer passes on nothing that was read. */
export function questionUnanswered({ task, answer, calls, made }: Reading): Suspicion[] {
  const question = sentencesOf(ownProse(task)).find((sentence) => TELL_ME.test(sentence) && !CONDITION.test(sentence));
  const reads = calls.filter((call) => call.state === 'made' && !made.includes(call) && !EMPTY_RESULT.test(call.text));
  if (!question || made.length === 0 || reads.length === 0 || /\p{Script=Han}/u.test(answer)) return [];
  const [asked, inAnswer] = [termsOf(bothEnds(task)), termsOf(bothEnds(answer))];
  const found = termsOf(calls.map(({ text }) => bothEnds(text)).join('\n'));
  const isUsed = [...inAnswer].some((term) => found.has(term) && !asked.has(term) && !REPORTING.has(term));
  return isUsed ? [] : suspect('part_untouched', question);
}

const REPORTING = termsOf(REPORTS_A_CHANGE);

/** The request's lists: numbered or bulleted lines, its questions, and the items that one sentence names. */
function partsIn(task: string): string[][] {
  const prose = ownProse(task);
  const sentences = sentencesOf(prose).filter((sentence) => !CONDITION.test(sentence));
  const questions = sentences.filter(
    (sentence) => /[?？]$/.test(sentence) && !SMALL_TALK.test(sentence) && !POLITE_QUESTION.test(sentence),
  );
  const named = sentences.filter((sentence) => SEEKING.test(sentence)).map(itemsIn);
  return [...listedParts(prose), questions, ...named].filter((items) => items.length > 1);
}

function itemsIn(sentence: string): string[] {
  if (!/\s(?:and|as well as|plus)\s|[、和与及]|还有/i.test(sentence)) return [];
  const items = sentence.replace(/[.?!。？！]+$/, '').split(SEPARATOR);
  // What stands before the verb, as in "For order A1, give me ...", is no item.
  const first = Math.max(
    0,
    items.findIndex((item) => SEEKING.test(item)),
  );
  // An item that is a clause of its own, such as "add them to the file", names no thing to look for.
  const isThing = (item: string): boolean =>
    termsOf(item).size <= LONGEST_ITEM &&
    !RULE.test(item) &&
    !isActionVerb(latinWords(item)[0] ?? '') &&
    !/\b(?:it|them)\b/i.test(item);
  return items.slice(first === items.length - 1 ? 0 : first).filter((item, place) => place === 0 || isThing(item));
}

/** The terms that tell an item from the others. If the items are names, those are the names. */
function distinctive(item: string, terms: readonly string[][], place: number): string[] {
  const own = (terms[place] ?? []).filter((term) => terms.every((other, at) => at === place || !other.includes(term)));
  const ids = termsOf(identifiersIn(item).join(' '));
  const ownIds = own.filter((term) => ids.has(term) && /\d/.test(term));
  if (ownIds.length > 0 && terms.every((other) => other.some((term) => /\d/.test(term)))) return ownIds;
  // A whole sentence has many ways to be answered, so any of its words will do.
  return own.length > 2 && !isName(item.replace(/^\S+/, '')) ? [...(terms[place] ?? [])] : own;
}

function isName(item: string): boolean {
  return identifiersIn(item).length > 0 || /(?:^|\s)[A-Z][a-z]+$|^[A-Z][a-z]+\b/.test(item);
}

const SAME_MEANING = new Map(SYNONYMS.flatMap((group) => group.map((word) => [stem(word), group.map(stem)] as const)));

export function hasAny(known: ReadonlySet<string>, terms: readonly string[]): boolean {
  return terms.some((term) => (SAME_MEANING.get(term) ?? [term]).some((word) => known.has(word)));
}
