// Finds the numbered and bulleted lists of a request, and tells those that ask for things from rules and background.

import { GUIDANCE, INTRODUCES_TASKS, LABELLED_VALUE, RULE, SEEKING } from '../wording/patterns.js';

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

/** For each list that asks for things, those things. */
export function listedParts(prose: string): string[][] {
  const lists = listsIn(prose).filter(({ items }) => items.length > 1);
  return lists
    .filter(({ lead }) => asks(lead, lists.length))
    .map(({ items }) => items.filter((item) => !LABELLED_VALUE.test(item) && !RULE.test(item)));
}

/** The clause just before a list decides first: "Check these policies:" asks, and "Follow these policies:" does not. */
function asks(lead: string, lists: number): boolean {
  const clause =
    lead
      .trim()
      .split(/[\n，。]|[.,] | and /)
      .at(-1) ?? '';
  if (SEEKING.test(clause) && /[:：]$/.test(clause)) return true;
  return !GUIDANCE.test(lead) && (lists <= FEW_LISTS || INTRODUCES_TASKS.test(lead));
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
