// How well each tool fits a search, from the search library's score for each word.
import { type Field, readQuery, splitTerms } from './terms.js';

export const FIELD_WEIGHTS: Record<Field, number> = { name: 1, keywords: 2, description: 1, input: 0.6 };
const SYNONYM_WEIGHT = 0.7;
/** What a tool gains if the search holds every word of its name. It puts a plain tool before its special cases. */
const WHOLE_NAME_BONUS = 0.4;
/** Each word's score is raised to this power, so that several matching words beat one rare word. */
const DAMPING = 0.85;

/** The names of the tools that have a term, each with its BM25 score. */
export type LookUp = (term: string) => { id: string; score: number }[];

/** The names of the matching tools, the best first. A word and its synonyms count once, by the best of them. */
export function rankTools(query: string, lookUp: LookUp): string[] {
  const words = readQuery(query);
  const totals = new Map<string, number>();
  for (const { term, weight, synonyms } of words) {
    const best = new Map<string, number>();
    for (const form of new Set([term, ...synonyms])) {
      const share = form === term ? weight : weight * SYNONYM_WEIGHT;
      for (const { id, score } of lookUp(form)) best.set(id, Math.max(best.get(id) ?? 0, score ** DAMPING * share));
    }
    for (const [name, score] of best) totals.set(name, (totals.get(name) ?? 0) + score);
  }
  const asked = new Set(words.flatMap(({ term, synonyms }) => [term, ...synonyms]));
  const addBonus = ([name, total]: [string, number]): { name: string; score: number } => {
    const terms = splitTerms(name);
    const share = terms.filter((term) => asked.has(term)).length / (terms.length || 1);
    return { name, score: total * (1 + WHOLE_NAME_BONUS * share) };
  };
  return [...totals]
    .map(addBonus)
    .sort((a, b) => b.score - a.score)
    .map(({ name }) => name);
}
