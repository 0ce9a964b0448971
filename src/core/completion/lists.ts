// Finds the numbered and bulleted lists of a request, and tells those that ask for things from rules and background.

import { GUIDANCE, INTRODUCES_TASKS, LABELLED_VALUE, RULE, SEEKING } from '../wording/patterns.js';
import { requestedActions } from './actions.js';
import { identifiersIn, sentencesOf } from './terms.js';

interface List {
  /** The last lines before it, such as a heading and a sentence. */
  lead: string;
  items: string[];
  /** The number of its last numbered item. */
  last: number | undefined;
}

const MARKER = /(?:^|\s)\(?(\d{1,2})[.)、]\s*(?=\D)|^\s*[-*•]\s+/g;
/** A request with more lists than this is a document, and most of a document's lists ask for nothing. */
const FEW_LISTS = 2;

/** For each list, the items that ask for something. */
export function listedParts(prose: string): string[][] {
  const lists = listsIn(prose).filter(({ items }) => items.length > 1);
  return lists.map((list) =>
    candidatesIn(list, lists.length > FEW_LISTS).filter((item) => !LABELLED_VALUE.test(item) && !RULE.test(item)),
  );
}

/** After words that ask, every item is asked for. After other words, only an item that itself asks or names a record. */
function candidatesIn({ lead, items }: List, isDocument: boolean): string[] {
  const sentence = sentencesOf(lead).at(-1) ?? '';
  const clause = sentence.split(/，|, | and /).at(-1) ?? '';
  // "Check these policies:" asks, and "Check my order and follow these policies:" does not.
  if ((GUIDANCE.test(lead) || RULE.test(clause)) && !asksForList(clause)) return [];
  if (asksForList(sentence) || INTRODUCES_TASKS.test(sentence)) return items;
  if (isDocument) return [];
  return sentence === '' || SEEKING.test(sentence) ? items : items.filter(asksByItself);
}

function asksForList(words: string): boolean {
  return SEEKING.test(words) && /[:：]$/.test(words);
}

function asksByItself(item: string): boolean {
  return SEEKING.test(item) || identifiersIn(item).length > 0 || requestedActions(item, []).length > 0;
}

function listsIn(prose: string): List[] {
  const lists: List[] = [];
  /** The lines since the last item. */
  let between: string[] = [];
  for (const line of prose.split('\n')) {
    const markers = [...line.matchAll(MARKER)];
    const before = line.slice(0, markers[0]?.index);
    if (before.trim()) between.push(before);
    markers.forEach(({ 0: marker, 1: digits, index }, place) => {
      const number = digits === undefined ? undefined : Number(digits);
      let list = lists.at(-1);
      if (list && goesOn(list, number, between)) list.items.push([list.items.pop(), ...between].join('\n'));
      else {
        list = { lead: between.slice(-2).join('\n'), items: [], last: undefined };
        lists.push(list);
      }
      list.items.push(line.slice(index + marker.length, markers[place + 1]?.index).trim());
      list.last = number ?? list.last;
      between = [];
    });
  }
  return lists;
}

/** Text between two items belongs to the first if it is indented, or if the numbers go on. */
function goesOn({ last }: List, number: number | undefined, between: readonly string[]): boolean {
  return between.every((line) => /^\s/.test(line)) || (last !== undefined && number === last + 1);
}
