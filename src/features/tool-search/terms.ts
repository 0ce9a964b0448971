// The terms by which tools are indexed and searched for.
import { isObject } from '../../core/base/json.js';
import type { ToolSpec } from '../../core/contracts/model.js';
import { toStem } from '../../core/search/terms.js';
import { CHINESE, STOP_WORDS, SYNONYMS } from './vocabulary.js';

/** Scripts that put no spaces between words, or join endings to them. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー`;
const RUN = new RegExp(String.raw`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+`, 'gu');
const INSIDE_CAMEL_CASE = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LONGEST_CHINESE_WORD = 4;

const listEntries = (table: string): string[] => table.trim().split(/[|\n]/);
const listStems = (words: string): string[] => words.split(' ').map(toStem);

const IGNORED = new Set(STOP_WORDS.split(/\s/));
const IN_ENGLISH = new Map(
  listEntries(CHINESE).flatMap((entry) => {
    const [chinese = '', english = ''] = entry.split('=');
    return chinese.split(' ').map((word) => [word, listStems(english)] as const);
  }),
);
const GROUPS = listEntries(SYNONYMS).map(listStems);

/** Case, accents and English endings make no difference. A Chinese word also gives the English ones for it. */
export function splitTerms(text: string): string[] {
  const plain = text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC');
  return [...plain.matchAll(RUN)].flatMap(([run, unspaced]) => (unspaced ? splitUnspaced(run) : splitWord(run)));
}

/** `GitHub` is found as one word and as two. */
function splitWord(word: string): string[] {
  const pieces = word.split(INSIDE_CAMEL_CASE);
  return (pieces.length > 1 ? [word, ...pieces] : pieces)
    .map((piece) => piece.toLowerCase())
    .filter((piece) => !IGNORED.has(piece))
    .map(toStem);
}

/** Each pair of neighbours is a term, so no word needs to be in a dictionary. */
function splitUnspaced(run: string): string[] {
  const terms = run.length === 1 ? [run] : [];
  for (let at = 0; at < run.length - 1; at++) {
    terms.push(run.slice(at, at + 2));
    for (let end = at + 2; end <= Math.min(run.length, at + LONGEST_CHINESE_WORD); end++)
      terms.push(...(IN_ENGLISH.get(run.slice(at, end)) ?? []));
  }
  return terms;
}

/** The distinct terms of a search. One that is repeated weighs more. */
export function readQuery(query: string): { term: string; weight: number; synonyms: string[] }[] {
  const counts = new Map<string, number>();
  for (const term of splitTerms(query)) counts.set(term, (counts.get(term) ?? 0) + 1);
  return [...counts].map(([term, count]) => ({
    term,
    weight: Math.sqrt(count),
    synonyms: GROUPS.flatMap((group) => (group.includes(term) ? group : [])).filter((other) => !counts.has(other)),
  }));
}

export type Field = 'name' | 'keywords' | 'description' | 'input';

export interface Searchable extends ToolSpec {
  keywords?: readonly string[] | undefined;
}

/** The texts of a tool that are searched. */
export function listFields({ name, description, schema, keywords = [] }: Searchable): Record<Field, string> {
  return { name, keywords: keywords.join(' '), description, input: listWords(schema).join(' ') };
}

/** The names, descriptions and allowed values of the arguments. */
function listWords(schema: unknown): string[] {
  if (!isObject(schema)) return [];
  const { properties, description, items, anyOf, oneOf, allOf } = schema;
  const fields = isObject(properties) ? properties : {};
  return [
    ...[description, schema.enum].flat().filter((word) => typeof word === 'string'),
    ...Object.keys(fields),
    ...[...Object.values(fields), items, anyOf, oneOf, allOf].flat().flatMap(listWords),
  ];
}
