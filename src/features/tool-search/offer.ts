// Which tools a model is offered: all of them, or two that find and call the others.
import { toArray } from '../../core/base/chain.js';
import { isObject, type JsonObject } from '../../core/base/json.js';
import type { RunConfig } from '../../core/contracts/events.js';
import type { ToolSpec } from '../../core/contracts/model.js';
import type { Tool } from '../../core/contracts/tool.js';
import { effectOf, type State } from '../../core/log/state.js';
import { countToolTokens } from '../../core/log/transcript.js';
import type { Searchable } from './terms.js';
import { TOOL_SEARCH } from './wording.js';

type Tools = RunConfig['tools'];

/** OpenAI and the many providers that follow its protocol refuse a request with more. */
const MOST_OFFERED = 128;
/** Definitions are large from this many tokens, or from a third of the window, but never under `SMALL`. */
const LARGE = 6000;
const SMALL = 2000;
/** A search would show so few tools all at once, which saves nothing. */
const FEW = 5;
/** The most found tools that are offered after a compaction. */
const MOST_KEPT = 20;
/** A language is named to the model if this share of the tools is described in it. */
const COMMON = 0.05;

const TEXT = { type: 'string' };
const NO_SCHEMA = Object.freeze({});

export interface Offer {
  /** The agent's tools, and the runtime's. */
  specs: Tools;
  ownTools: Tools;
  isPinned(name: string): boolean;
  toolSearch: boolean | undefined;
  window: number | undefined;
}

/**
 * The tools as a run records them. Of one that must be searched for, only the name and the rules are recorded: its
 * definition enters the log when it is shown.
 */
export function arrangeTools(offer: Offer): Tools {
  const { specs, ownTools, isPinned, toolSearch } = offer;
  const others = specs.filter(({ name }) => !isPinned(name));
  if (others.length === 0 || !(toolSearch ?? needsSearch(offer, others))) return [...specs, ...ownTools];
  const freeName = (name: string): string => (specs.some((spec) => spec.name === name) ? freeName(`${name}_`) : name);
  const [search, call] = [freeName('search_tools'), freeName('call_tool')];
  return [
    ...specs.filter(({ name }) => isPinned(name)).sort(byName),
    {
      name: search,
      description: TOOL_SEARCH.search(nameLanguages(others)),
      schema: { type: 'object', properties: { query: TEXT }, required: ['query'] },
      role: 'search',
    },
    {
      name: call,
      description: TOOL_SEARCH.call(search),
      schema: {
        type: 'object',
        properties: { name: TEXT, arguments: { type: 'object', additionalProperties: true } },
        required: ['name', 'arguments'],
      },
      role: 'call',
    },
    ...ownTools,
    // With the spread first, Node 20 would give each a layout of its own, which makes every look through them slow.
    ...others.map((spec) => ({ deferred: true as const, ...spec, description: '', schema: NO_SCHEMA })).sort(byName),
  ];
}

/** The order in which a server lists its tools may change, and must change neither a prompt nor a ranking. */
function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : 1;
}

function needsSearch({ specs, ownTools, window = Number.POSITIVE_INFINITY }: Offer, others: Tools): boolean {
  if (specs.length + ownTools.length > MOST_OFFERED) return true;
  return others.length > FEW && countToolTokens(others) > Math.max(SMALL, Math.min(LARGE, window / 3));
}

/** The model translates better than any word list, so it is told which languages to search in. */
function nameLanguages(tools: Tools): string[] {
  const scripts = { Japanese: /[\u3040-\u30ff]/, Korean: /[\uac00-\ud7af]/, Chinese: /[\u4e00-\u9fff]/ };
  const used = tools.map(({ description }) => Object.values(scripts).find((script) => script.test(description)));
  const isCommon = (script: RegExp): boolean => used.filter((one) => one === script).length >= tools.length * COMMON;
  return Object.entries(scripts).flatMap(([language, script]) => (isCommon(script) ? language : []));
}

/** The definitions of the tools that must be searched for, in the order of their names. */
export type Catalog = ReadonlyMap<string, Searchable>;
type Definitions = ReadonlyMap<
  string,
  { definition: Pick<Tool, 'description' | 'keywords'>; input: { json: JsonObject } }
>;

const catalogs = new WeakMap<Definitions, { of: Tools; catalog: Catalog }>();

/** It is empty without tool search. */
export function readCatalog({ tools }: RunConfig, definitions: Definitions): Catalog {
  const known = catalogs.get(definitions);
  if (known?.of === tools) return known.catalog;
  const catalog = new Map<string, Searchable>();
  for (const { name, deferred } of tools) {
    const tool = deferred && definitions.get(name);
    if (!tool) continue;
    const { description, keywords } = tool.definition;
    catalog.set(name, { name, description, schema: { type: 'object', ...tool.input.json }, keywords });
  }
  catalogs.set(definitions, { of: tools, catalog });
  return catalog;
}

/** Each tool once. One that is offered after a compaction may have changed since, so the catalog's definition wins. */
export function addCatalog(offered: readonly ToolSpec[], catalog: Catalog): ToolSpec[] {
  return [...offered.filter(({ name }) => !catalog.has(name)), ...catalog.values()];
}

/**
 * The found tool that a name means but for its separators and case, as `list_items` means `list-items`. No other tool
 * may be as close, and it must only read, so that a wrong guess changes nothing.
 */
export function findRespelt(state: State, name: string, tools: readonly ToolSpec[]): ToolSpec | undefined {
  const toLetters = (text: string): string => text.replace(/[\s._-]/g, '').toLowerCase();
  const letters = toLetters(name);
  const [tool, other] = tools.filter((spec) => toLetters(spec.name) === letters);
  if (!tool || other || !state.transcript.found.includes(tool.name)) return undefined;
  return effectOf(state, { tool: tool.name }) === 'read' ? tool : undefined;
}

/** The name of the tool that searches, or of the one that calls what was found. Undefined without tool search. */
export function nameOfRole({ tools }: RunConfig, wanted: 'search' | 'call'): string | undefined {
  return tools.find(({ role }) => role === wanted)?.name;
}

/** The call inside one of `call_tool`. Small models also put the arguments beside the name. */
export function unwrapCall({ name, ...rest }: JsonObject): { tool: string; args: unknown } | undefined {
  if (typeof name !== 'string') return undefined;
  const { arguments: inner, ...beside } = rest;
  if (inner === undefined || inner === null) return { tool: name, args: beside };
  return { tool: name, args: isObject(inner) ? { ...beside, ...inner } : inner };
}

/**
 * The found tools to offer after a compaction, which has cost the cached prefix anyway. They are those whose
 * definitions are no longer in the prompt, as far as `room` goes: first the latest to be called, then the latest found.
 */
export function chooseKept(state: State, catalog: Catalog, room: number): ToolSpec[] {
  const { config, transcript, calls } = state;
  const called = toArray(calls.observations).map(({ result }) => result.tool);
  const { whole, names } = listShown(state);
  const lost = transcript.found.filter((name) => !names.has(name));
  const most = Math.min(MOST_KEPT, MOST_OFFERED - (config.tools.length - catalog.size));
  const kept: ToolSpec[] = [];
  for (const name of new Set([...called.reverse(), ...lost])) {
    const spec = whole.has(name) ? undefined : catalog.get(name);
    if (spec && kept.length < most && countToolTokens([...kept, spec]) <= room) kept.push(dropKeywords(spec));
  }
  return kept;
}

export function dropKeywords({ name, description, schema }: Searchable): ToolSpec {
  return { name, description, schema };
}

/** What the prompt still holds of earlier searches: whole definitions, and the names of all that were shown. */
export function listShown({ transcript }: State): { whole: Map<string, ToolSpec>; names: Set<string> } {
  const found = toArray(transcript.entries).flatMap(({ message }) => (message.role === 'tool' && message.found) || []);
  const whole = new Map([...transcript.kept, ...found.flatMap(({ tools }) => tools)].map((spec) => [spec.name, spec]));
  return { whole, names: new Set([...whole.keys(), ...found.flatMap(({ listed }) => listed)]) };
}
