// Answers a search. It is loaded at the first one, and the search library with it.
import MiniSearch from 'minisearch';
import type { EventBody } from '../../core/contracts/events.js';
import type { OpenCall } from '../../core/log/state.js';
import { FAILURES } from '../../core/wording/results.js';
import type { Run } from '../../runtime/run/run.js';
import { failed, finished, runtimeResult } from '../calls/results.js';
import { type Catalog, dropKeywords, readCatalog } from './offer.js';
import { FIELD_WEIGHTS, type LookUp, rankTools } from './ranking.js';
import { type Matches, MOST_SHOWN, showMatches } from './results.js';
import { listFields, type Searchable, splitTerms } from './terms.js';
import { TOOL_SEARCH } from './wording.js';

const LONGEST_QUERY = 1000;
/** A word of at least this length also finds the words that begin with it. */
const PREFIX_LENGTH = 4;
const MOST_INDEXES = 8;

const byCatalog = new WeakMap<Catalog, LookUp>();
/** A `tools` function gives each run a new catalog, which mostly has the same text as an earlier one. The latest is last. */
const byText = new Map<string, LookUp>();

export function searchTools({ state, setup }: Run, open: OpenCall): EventBody {
  const { query } = open.call.args;
  if (typeof query !== 'string' || !query.trim() || query.length > LONGEST_QUERY)
    return finished(state, open, failed(FAILURES.invalidArguments(TOOL_SEARCH.needsQuery(LONGEST_QUERY))));
  const shown = showMatches(state, findMatches(readCatalog(state.config, setup.tools), query));
  return { ...finished(state, open, runtimeResult(shown.content)), ...shown };
}

function findMatches(catalog: Catalog, query: string): Matches {
  const words = [...new Set(query.split(/[\s,，、]+/).filter(Boolean))];
  const named = words.filter((word) => catalog.has(word));
  // A plain word, such as `search`, is a keyword even if a tool has that name.
  const spelt = named.filter((word) => /[_-]|.[A-Z]/.test(word));
  const isByName = spelt.length === words.length && words.length > 0;
  const first = words.length === 1 ? named : spelt;
  const names = isByName ? first : [...new Set([...first, ...rankTools(query, indexTools(catalog))])];
  return { tools: names.slice(0, MOST_SHOWN).map((name) => dropKeywords(catalog.get(name) as Searchable)), isByName };
}

function indexTools(catalog: Catalog): LookUp {
  const known = byCatalog.get(catalog);
  if (known) return known;
  const documents = [...catalog.values()].map(listFields);
  const text = JSON.stringify(documents);
  const lookUp = byText.get(text) ?? buildIndex(documents);
  byText.delete(text);
  byText.set(text, lookUp);
  if (byText.size > MOST_INDEXES) byText.delete(byText.keys().next().value as string);
  byCatalog.set(catalog, lookUp);
  return lookUp;
}

/**
 * For each term, MiniSearch walks through all the first characters that it has seen, which in Chinese are thousands. So
 * a pair of such characters is spelt as numbers.
 */
function spellTerm(term: string): string {
  if (term.length > 2 || term.charCodeAt(0) < 128) return term;
  return `#${term.charCodeAt(0).toString(36)}.${term.charCodeAt(1).toString(36)}`;
}

function buildIndex(documents: object[]): LookUp {
  const index = new MiniSearch({
    idField: 'name',
    fields: Object.keys(FIELD_WEIGHTS),
    tokenize: (text) => splitTerms(text).map(spellTerm),
    searchOptions: {
      tokenize: (term) => [spellTerm(term)],
      boost: FIELD_WEIGHTS,
      bm25: { k: 1.5, b: 0.9, d: 0.1 },
      prefix: (term) => term.length >= PREFIX_LENGTH && !term.startsWith('#'),
      weights: { prefix: 0.4, fuzzy: 0 },
    },
  });
  index.addAll(documents);
  return (term) => index.search(term);
}
