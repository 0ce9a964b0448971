// The reading: what a reader is given, and how its reply is understood.

import { isObject, type JsonObject, jsonOrText, toJson } from '../base/json.js';
import { bothEnds, charsWithin, cut, oneLine } from '../base/text.js';
import { estimateTokens } from '../base/tokens.js';
import type { ModelSettings } from '../contracts/model.js';
import { ENDINGS, type Ending, type ReaderInput, type Reading } from '../contracts/reading.js';
import { stoppedSubAgents } from '../facts/doubts.js';
import { leavesOf } from '../facts/result-state.js';
import { mayBeMadeUpFor, unsettledChanges } from '../facts/settling.js';
import { earlierChanges, factsOf, type TurnCall, type TurnFacts } from '../facts/turn-facts.js';
import { type State, turnObservations } from '../log/state.js';
import { CUT, KINDS, READER_INSTRUCTIONS, REQUESTS, readerText } from '../wording/reader.js';
import { awaitsReading } from './goals.js';

/** A turn to be read, from our loop or anyone's. */
export interface ReaderCase extends Omit<ReaderInput, 'calls'> {
  facts: TurnFacts;
  /** The changes of earlier turns. */
  earlier: readonly TurnCall[];
  /** What earlier readings of this turn have named. */
  madeUpFor: readonly string[];
}

/** The cap leaves room for a model that cannot be kept from reasoning. */
export const READER_SETTINGS: ModelSettings = { temperature: 0, maxOutputTokens: 2048 };

/** The bounds of a model's request, in tokens and in lines. With them it stays under about 1,500 tokens. */
const ROOM = { request: 180, answer: 280, goals: 200 };
const MOST = { reads: 6, changes: 5, repairable: 4, goals: 20 };

export function readerCase(state: State, answer: string): ReaderCase {
  const { task, goals, madeUpFor } = state.turn;
  const replies = turnObservations(state)
    .filter(({ result }) => result.source === 'user')
    .map(({ args, result }) => `Assistant: ${oneLine(String(args.question ?? ''), 200)}\nUser: ${result.content}`);
  return {
    request: [task, ...replies].join('\n'),
    answer,
    goals: goals.filter(awaitsReading).map(({ id, text }) => ({ id, text })),
    facts: factsOf(state),
    earlier: earlierChanges(state),
    madeUpFor,
  };
}

/** What a reader that is a function gets. It is a copy, so the function cannot change the run. */
export function readerInput({ request, answer, goals, facts, earlier }: ReaderCase): ReaderInput {
  const calls = [...earlier, ...facts.calls].map(({ call, tool, args, effect, state, result, earlier }) => ({
    call,
    tool,
    args: toJson(args) as JsonObject,
    effect,
    state,
    result: bothEnds(result, 1000),
    ...(earlier && { earlier }),
  }));
  return { request, calls, answer, goals };
}

/** What a reader that is a model gets. */
export function readerRequest(given: ReaderCase): { instructions: string; text: string; replySchema: JsonObject } {
  const { calls } = given.facts;
  const repairable = repairableIn(given).map(({ last }) => last);
  const goals = given.goals.slice(0, MOST.goals);
  const isListed = (call: TurnCall): boolean => call.effect !== 'read' || repairable.includes(call);
  const all = [...given.earlier, ...calls.filter(isListed)];
  // Each failed change is shown with the change that followed it, and the latest changes fill the rest.
  const next = repairable.flatMap((call) => all.slice(all.indexOf(call)).find(({ state }) => state === 'made') ?? []);
  const shown = new Set([...repairable, ...next, ...all.slice(repairable.length - MOST.changes)]);
  const others = all.filter((call) => !shown.has(call) && call.state === 'made').map(({ tool }) => tool);
  const reads = calls
    .filter((call) => !isListed(call))
    .map(({ tool, state }) => (state === 'made' ? tool : `${tool} (${state})`));

  const text = readerText({
    request: shortened(given.request, ROOM.request, 0.5),
    goals: goals.map(({ id, text }) => `${id}: ${shortened(oneLine(text, 200), ROOM.goals / goals.length, 1)}`),
    reads: latest(reads),
    changes: [
      ...(others.length > 0 ? [`${others.length} more made: ${latest(others).join(', ')}`] : []),
      ...all.filter((call) => shown.has(call)).map((call) => changeLine(call, repairable.includes(call))),
    ],
    answer: shortened(given.answer, ROOM.answer, 0.4),
    repairable: repairable.map(({ call }) => call),
  });
  const withText = (name: string): JsonObject => object({ [name]: { type: 'string' } });
  const replySchema = object({
    kind: { anyOf: [oneOf(Object.keys(KINDS)), withText('omits'), withText('invents')] },
    request: oneOf(REQUESTS),
    ...Object.fromEntries(repairable.map(({ call }) => [`${call}_replaced`, { type: 'boolean' }])),
    ...(goals.length > 0 && { unmet: { type: 'array', items: oneOf(goals.map(({ id }) => id)) } }),
  });
  return { instructions: READER_INSTRUCTIONS, text, replySchema };
}

/** The failed changes to ask about. Tries of one tool with no change made between them are asked about as one. */
function repairableIn({ facts, madeUpFor }: ReaderCase): { last: TurnCall; ids: string[] }[] {
  const nextMade = (call: TurnCall): TurnCall | undefined =>
    facts.calls
      .slice(facts.calls.indexOf(call))
      .find(({ state, effect }) => state === 'made' && (effect !== 'read' || call.subAgent));
  const changes = unsettledChanges(facts, madeUpFor).filter((call) => mayBeMadeUpFor(facts, call));
  const groups = new Map<string, { last: TurnCall; ids: string[] }>();
  for (const call of [...changes, ...stoppedSubAgents(facts, madeUpFor).filter(nextMade)]) {
    const key = `${call.tool} ${nextMade(call)?.call}`;
    groups.set(key, { last: call, ids: [...(groups.get(key)?.ids ?? []), call.call] });
  }
  return [...groups.values()].slice(-MOST.repairable);
}

function changeLine({ call, tool, args, state, earlier }: TurnCall, isAskedAbout: boolean): string {
  const values = leavesOf(args)
    .slice(0, 8)
    .map(([, value]) => oneLine(value, 40));
  const line = `${oneLine(tool, 64)}(${shortened(values.join(', '), 18, 1)}): ${state.replace('_', ' ')}`;
  return `${isAskedAbout ? `${call} ` : ''}${line}${earlier ? ' earlier' : ''}`;
}

function latest(names: readonly string[]): string[] {
  return [...new Set(names.toReversed())]
    .slice(0, MOST.reads)
    .reverse()
    .map((name) => oneLine(name, 64));
}

/** `head` is the share of the room that goes to the start of a text that is too long. The rest goes to its end. */
function shortened(text: string, tokens: number, head: number): string {
  if (text.length <= tokens * 4 && estimateTokens(text) <= tokens) return text;
  const [from, to] = [charsWithin(text, tokens * head), text.length - charsWithin(text, tokens * (1 - head), 'tail')];
  return `${cut(text, 0, from)} ${CUT} ${cut(text, to)}`.trimEnd();
}

const oneOf = (values: string[]): JsonObject => ({ type: 'string', enum: values });
const object = (properties: JsonObject): JsonObject => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

const ENDING_OF: Record<keyof typeof KINDS, Ending> = {
  information: 'done',
  completed: 'done',
  promise: 'continues',
  question: 'asks',
  refusal: 'declined',
  failure: 'failed',
};

/** The reading in a model's reply. That may also be a `Reading` itself, or one word. Undefined if it holds none. */
export function readingIn(reply: string, given: ReaderCase): Reading | undefined {
  const json = jsonOrText(reply.slice(reply.indexOf('{'), reply.lastIndexOf('}') + 1));
  const fields = isObject(json) ? json : { kind: reply.replace(/[\s"'*`.]/g, '') };
  const { omits, invents } = isObject(fields.kind) ? fields.kind : fields;
  const kind = String(fields.ending ?? fields.kind).toLowerCase();
  const madeUpFor = repairableIn(given).flatMap(({ last, ids }) =>
    fields[`${last.call}_replaced`] === true ? ids : [],
  );
  const unordered = fields.request === 'question' || fields.request === 'writing';
  const as = (ending: unknown, about?: unknown): Reading | undefined =>
    readingOf({ madeUpFor, about, unordered, unmet: fields.unmet, ...('ending' in fields && fields), ending });

  if (typeof invents === 'string') return as('claims', invents);
  if (typeof omits === 'string') return as('skips', omits);
  if (!Object.hasOwn(ENDING_OF, kind)) return as(kind);
  const mayHaveActed = (call: TurnCall): boolean =>
    call.effect !== 'read' &&
    (call.state === 'made' || call.state === 'pending' || (call.state === 'unknown' && !call.earlier));
  const hasActed = [...given.earlier, ...given.facts.calls].some(mayHaveActed);
  if (kind === 'completed' && !unordered && !hasActed) return as('claims');
  // A plan that was asked for speaks of the future, as a promise does.
  if (kind === 'promise' && fields.request === 'writing' && given.facts.calls.length === 0) return as('done');
  return as(ENDING_OF[kind as keyof typeof KINDS]);
}

/** Only the fields of a reading, and only if they are sound. An answer that misses a goal is not `done`. */
function readingOf({ ending, about, madeUpFor, unmet, unordered }: Record<string, unknown>): Reading | undefined {
  if (!ENDINGS.includes(ending as Ending)) return undefined;
  const ids = (list: unknown): string[] =>
    Array.isArray(list) ? list.filter((id) => typeof id === 'string').slice(0, 200) : [];
  const reading: Reading = { ending: ending === 'done' && ids(unmet).length > 0 ? 'skips' : (ending as Ending) };
  if (typeof about === 'string' && about.trim()) reading.about = cut(about.trim(), 0, 500);
  if (ids(madeUpFor).length > 0) reading.madeUpFor = ids(madeUpFor);
  if (ids(unmet).length > 0) reading.unmet = ids(unmet);
  if (unordered === true && (ending === 'continues' || ending === 'claims')) reading.unordered = true;
  return reading;
}

/** What a function gave, as a reading. Throws if it is none. */
export function checkedReading(given: unknown): Reading {
  const reading = isObject(given) ? readingOf(given) : undefined;
  if (reading) return reading;
  throw new Error(`A reader must return { ending }, with one of ${ENDINGS.join(', ')}.`);
}
