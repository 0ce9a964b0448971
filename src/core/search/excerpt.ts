// What a search result shows of the words that matched.
import { cut } from '../base/text.js';
import type { RunEvent } from '../contracts/events.js';
import type { MatchedText } from '../contracts/store.js';
import { beginsTurn } from '../log/tally.js';
import { locateTerms, parseSearch, searchedIn, splitTerms, type Term } from './terms.js';

const LENGTH = 160;
/** How much of the excerpt comes before the first match. */
const LEAD = 40;

/** Cuts the excerpt from the first message or answer that has most of the search's words. */
export function findExcerpt(events: readonly RunEvent[], search: string): MatchedText | undefined {
  const words = parseSearch(search);
  let best: (Omit<MatchedText, 'hits'> & { words: Term[][] }) | undefined;
  let turn = 0;
  for (const event of events) {
    if (beginsTurn(event)) turn++;
    for (const message of searchedIn(event)) {
      const terms = new Set(splitTerms(message.text));
      const has = words.filter((word) => word.every((term) => terms.has(term)));
      if (has.length > (best?.words.length ?? 0)) best = { ...message, turn: Math.max(1, turn), words: has };
    }
    if (best?.words.length === words.length) break;
  }
  if (!best) return undefined;
  const terms = new Set(best.words.flat());
  const whole = best.text.replace(/\s+/g, ' ').trim();
  const hits = locateTerms(whole, terms);
  const from = Math.max(0, Math.min((hits[0]?.[0] ?? 0) - LEAD, whole.length - LENGTH));
  const start = cut(whole, 0, from).length;
  const shown = cut(whole, start, start + LENGTH);
  const lead = start > 0 ? '…' : '';
  const place = (at: number): number => lead.length + Math.min(at - start, shown.length);
  return {
    turn: best.turn,
    role: best.role,
    text: lead + shown + (start + shown.length < whole.length ? '…' : ''),
    hits: hits.filter(([at]) => at < start + shown.length).map(([first, last]) => [place(first), place(last)]),
  };
}
