// One tokenizer stands in front of every store, so a search finds the same runs in all of them, whatever the
// database's locale. To change the terms of a text, raise the index's version, so that stored runs are indexed again.

import type { RunEvent } from '../contracts/events.js';
import { textOf } from '../contracts/parts.js';
import { upgrade } from '../log/upgrade.js';

/** A 53-bit digest of a unit of text, or of two units that follow each other. An index holds these, and no text. */
export type Term = number;

/** The terms of one message or answer, and the number of its event. */
export interface Text {
  seq: number;
  terms: Term[];
}

export const LONGEST_SEARCH = 1000;

/** Scripts that put no spaces between words, or join endings to them. Each of their characters is a unit. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => `\\p{Script=${script}}`)
  .join('');
/** In this order: a character of those scripts, a number or a word, a sign, and what is left. */
const UNIT = `([${UNSPACED}ー])|(\\p{N}{1,64}|(?:(?![${UNSPACED}ー])[\\p{L}\\p{M}]){1,64}|[%_])|(\\p{So})|\\S`;
/** What may stand between two parts of one name, as in A-10293 or ann@example.com. */
const JOINER = /^[\p{Pd}−./:@#+'’]{0,3}$/u;
/** What stands between the groups of a long number, as in 112-7654321, 138 0013 8000 or 1,290. */
const BETWEEN_GROUPS = /(?<=\d)[\p{Pd}−, ](?=\d{3})/gu;
/** A place in Chinese text with two characters or more on each side. Words are not marked, and one may end there. */
const BETWEEN_WORDS = /(?<=\p{Script=Han}{2})(?=\p{Script=Han}{2})/gu;
const UNSEEN = /[\u0300-\u036f]|\p{Default_Ignorable_Code_Point}/gu;

/** The pattern takes milliseconds to build, so it is built on first use. */
let units: RegExp | undefined;

interface Unit {
  text: string;
  kind: 'character' | 'word' | 'sign' | 'punctuation';
  /** Where it stands in the text. */
  start: number;
  end: number;
  /** The unit before it, if the two form a pair. */
  after?: Unit;
}

/** Case, accents and full-width forms make no difference. */
function normalised(text: string): string {
  return text.normalize('NFKD').replace(UNSEEN, '').normalize('NFC').toUpperCase().toLowerCase().replaceAll('ς', 'σ');
}

/** `normalise` is for a text that is not normalised as a whole, because its units must keep their places. */
function* splitUnits(text: string, normalise = (unit: string) => unit): Generator<Unit> {
  units ??= new RegExp(UNIT, 'gu');
  let last: Unit | undefined;
  for (const { 0: found, 1: character, 2: word, 3: sign, index } of text.matchAll(units)) {
    const end = index + found.length;
    if (!character && !word) {
      yield { text: normalise(found), kind: sign ? 'sign' : 'punctuation', start: index, end };
      continue;
    }
    const kind = word ? 'word' : 'character';
    const isPair =
      last?.kind === kind && (index === last.end || (kind === 'word' && JOINER.test(text.slice(last.end, index))));
    const unit: Unit = { text: word ? toStem(normalise(word)) : normalise(found), kind, start: index, end };
    yield isPair ? { ...unit, after: last } : unit;
    last = unit;
  }
}

/** Takes the common English endings off, so that "refund" also finds "refunds" and "refunded". */
export function toStem(word: string): string {
  if (!/^[a-z]{4,}$/.test(word)) return word;
  return word
    .replace(/(?<=..)ie[sd]$/, 'y')
    .replace(/(?<=...)(?:ing|ed|(?<![su])s)$/, '')
    .replace(/(?<=....)e$/, '')
    .replace(/(?<=..)([^aeiou])\1$/, '$1');
}

function hashTerm(text: string): Term {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    low = Math.imul(low ^ code, 0x85ebca6b);
    low ^= low >>> 15;
    high = Math.imul(high ^ code, 0xc2b2ae35);
    high ^= high >>> 13;
  }
  return (Math.imul(high, 0x27d4eb2f) >>> 11) * 2 ** 32 + (low >>> 0);
}

function pairUnits(first: Unit, second: Unit): Term {
  return hashTerm(`${first.text} ${second.text}`);
}

/** A number that is written in groups is found by its groups, and also as one number. */
export function splitTerms(text: string): Term[] {
  const terms = new Set<Term>();
  const written = normalised(text);
  for (const form of new Set([written, written.replace(BETWEEN_GROUPS, '')])) {
    for (const unit of splitUnits(form)) {
      terms.add(hashTerm(unit.text));
      if (unit.after) terms.add(pairUnits(unit.after, unit));
    }
  }
  return [...terms];
}

/**
 * For each word of a search, the terms that one message or answer must have. Punctuation around a word is left out,
 * so "#88123" finds "88123". A word of punctuation alone is searched for as it is. Chinese words that are typed
 * together may stand in any order, so "退款申请" finds "申请退款".
 */
export function parseSearch(search = ''): Term[][] {
  const words = [...new Set(normalised(search).split(/\s+/))].filter(Boolean);
  return words.map((word) => {
    const all = [...splitUnits(word.replace(BETWEEN_WORDS, ' '))];
    const telling = all.filter(({ kind }) => kind !== 'punctuation');
    // A pair stands for both of its units.
    const terms = (telling.length > 0 ? telling : all).flatMap((unit, place, list) => {
      if (unit.after) return pairUnits(unit.after, unit);
      return list[place + 1]?.after ? [] : hashTerm(unit.text);
    });
    return [...new Set(terms)];
  });
}

/** The places in a text that have one of these terms, in order. Places that touch are joined. */
export function locateTerms(text: string, terms: ReadonlySet<Term>): [start: number, end: number][] {
  const found: [number, number][] = [];
  for (const unit of splitUnits(text, normalised)) {
    const first = unit.after && terms.has(pairUnits(unit.after, unit)) ? unit.after : unit;
    if (first !== unit || terms.has(hashTerm(unit.text))) found.push([first.start, unit.end]);
  }
  for (const { 0: number, index } of text.matchAll(/(?<!\d)\d{1,64}(?:[\p{Pd}−, ]\d{3,64}){1,20}/gu)) {
    if (terms.has(hashTerm(number.replace(BETWEEN_GROUPS, '')))) found.push([index, index + number.length]);
  }
  const joined: [number, number][] = [];
  for (const place of found.sort(([a], [b]) => a - b)) {
    const last = joined.at(-1);
    if (last && place[0] <= last[1]) last[1] = Math.max(last[1], place[1]);
    else joined.push(place);
  }
  return joined;
}

/** The terms of the user's messages and the answers among these events. */
export function collectTexts(events: readonly RunEvent[]): Text[] {
  return events.flatMap((event) => {
    const text = searchedIn(event)
      .map((message) => message.text)
      .join('\n');
    return text ? { seq: event.seq, terms: splitTerms(text) } : [];
  });
}

/** Owners search too, so this is only what the run's owner may read. The account is left out. */
export function searchedIn(stored: RunEvent): { role: 'user' | 'assistant'; text: string }[] {
  const event = upgrade(stored);
  switch (event.type) {
    case 'run_started':
      return event.history?.map(({ role, content }) => ({ role, text: textOf(content) })) ?? [];
    case 'user_message':
    case 'message_queued':
      return [{ role: 'user', text: textOf(event.content) }];
    case 'input_received':
      return event.answer ? [{ role: 'user', text: event.answer }] : [];
    case 'person_said':
      return [{ role: 'assistant', text: event.text }];
    case 'halted':
      return [{ role: 'assistant', text: event.answer }];
    default:
      return [];
  }
}
