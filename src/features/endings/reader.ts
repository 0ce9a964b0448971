// The reading: what a reader is given, and how its reply is understood.

import { isObject, type JsonObject, jsonOrText, toJson } from '../../core/base/json.js';
import { bothEnds, charsWithin, cut, oneLine } from '../../core/base/text.js';
import { estimateTokens } from '../../core/base/tokens.js';
import type { ModelSettings } from '../../core/contracts/model.js';
import { ENDINGS, type Ending, type ReaderInput, type Reading } from '../../core/contracts/reading.js';
import { type State, turnObservations } from '../../core/log/state.js';
import { couldTakeOver, stoppedSubAgents } from './facts/doubts.js';
import { listLeaves } from './facts/result-state.js';
import { idsIn, isChangeCall, mayMakeUpFor, mostLikeFirst, shareName, unsettledChanges } from './facts/settling.js';
import { collectFacts, earlierChanges, type TurnCall, type TurnFacts } from './facts/turn-facts.js';
import { awaitsReading } from './goals.js';
import {
  ACTED,
  CUT,
  LIKENESS,
  ORDER,
  READER_INSTRUCTIONS,
  REQUESTS,
  readerText,
  STATUSES,
  WRITING,
} from './reader-prompt.js';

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

/** The bounds of a model's request, in tokens and in lines. With them it stays under about 2,000 tokens. */
const ROOM = { request: 140, answer: 220, goals: 200 };
const MOST = { reads: 6, changes: 4, repairable: 8, goals: 20 };

export function readerCase(state: State, answer: string): ReaderCase {
  const { task, goals, madeUpFor } = state.turn;
  const replies = turnObservations(state)
    .filter(({ result }) => result.source === 'user')
    .map(({ args, result }) => `Assistant: ${oneLine(String(args.question ?? ''), 200)}\nUser: ${result.content}`);
  return {
    request: [task, ...replies, ...state.turn.staffSaid.map((text) => `Staff: ${text}`)].join('\n'),
    answer,
    goals: goals.filter(awaitsReading).map(({ id, text }) => ({ id, text })),
    facts: collectFacts(state),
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
  const kinds = calls.length > 0 ? REQUESTS.withCalls : REQUESTS.withoutCalls;
  const repairs = repairableIn(given);
  const goals = given.goals.slice(0, MOST.goals);
  const isListed = (call: TurnCall): boolean => call.effect !== 'read';
  // A failure that is asked about is shown only in its question, or a small model takes it for the answer's ending.
  const all = [
    ...given.earlier,
    ...calls.filter((call) => isListed(call) && !repairs.some(({ ids }) => ids.includes(call.call))),
  ];
  const others = all.slice(0, -MOST.changes).flatMap(({ tool, state }) => (state === 'made' ? tool : []));
  const reads = calls
    .filter((call) => !isListed(call))
    .map(({ tool, state }) => (state === 'made' ? tool : `${tool} (${state})`));

  const text = readerText({
    request: shortened(given.request, ROOM.request, 0.5),
    goals: goals.map(({ id, text }) => `${id}: ${shortened(oneLine(text, 200), ROOM.goals / goals.length, 1)}`),
    reads: latest(reads),
    changes: [
      ...(others.length > 0 ? [`${others.length} more made: ${latest(others).join(', ')}`] : []),
      ...all
        .slice(-MOST.changes)
        .map((call) => `${callLine(call)}: ${call.state.replace('_', ' ')}${call.earlier ? ' earlier' : ''}`),
    ],
    answer: shortened(given.answer, ROOM.answer, 0.4),
    kinds,
    repairs: repairs.map(({ last, next }) => ({ id: last.call, first: callLine(last), later: callLine(next) })),
  });
  const withText = (name: string): JsonObject => object({ [name]: { type: 'string' } });
  const replySchema = object({
    status: { anyOf: [oneOf(STATUSES.map(({ name }) => name)), withText('omits'), withText('invents')] },
    request: oneOf(kinds.names),
    ...Object.fromEntries(repairs.map(({ last }) => [last.call, oneOf(Object.keys(LIKENESS))])),
    ...(goals.length > 0 && { unmet: { type: 'array', items: oneOf(goals.map(({ id }) => id)) } }),
  });
  return { instructions: READER_INSTRUCTIONS, text, replySchema };
}

/** Failed tries of one tool with no change made between them, and the later change that is most like them. */
interface Repair {
  ids: string[];
  last: TurnCall;
  next: TurnCall;
}

function repairableIn({ facts, madeUpFor }: ReaderCase): Repair[] {
  const repairs = new Map<string, Repair>();
  for (const last of [...unsettledChanges(facts, madeUpFor), ...stoppedSubAgents(facts, madeUpFor)]) {
    // A small model finds many pairs alike, so it is shown only a call that has a tool or a name in common.
    const isRelated = (call: TurnCall): boolean =>
      last.subAgent
        ? couldTakeOver(last, call)
        : (call.tool === last.tool || shareName(last, call)) && mayMakeUpFor(facts, last, call);
    const later = facts.calls.slice(facts.calls.indexOf(last)).filter(({ state }) => state === 'made');
    const next = mostLikeFirst(last, later).find(isRelated);
    if (!next) continue;
    const key = `${last.tool} ${later.find(isChangeCall)?.call} ${next.call}`;
    repairs.set(key, { last, next, ids: [...(repairs.get(key)?.ids ?? []), last.call] });
  }
  return [...repairs.values()].slice(-MOST.repairable);
}

function callLine({ tool, args }: TurnCall): string {
  const values = listLeaves(args)
    .slice(0, 8)
    .map(([, value]) => oneLine(value, 70));
  return `${oneLine(tool, 64)}(${shortened(values.join(', '), 20, 1)})`;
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

/** The reading in a model's reply. That may also be a `Reading` itself, or one word. Undefined if it holds none. */
export function readingIn(reply: string, given: ReaderCase): Reading | undefined {
  const json = jsonOrText(reply.slice(reply.indexOf('{'), reply.lastIndexOf('}') + 1));
  const fields = isObject(json) ? json : { status: reply.replace(/["'*`.]/g, '').trim() };
  const { omits, invents } = isObject(fields.status) ? fields.status : fields;
  const status = String(fields.ending ?? fields.status).toLowerCase();
  const accepted = Object.entries(fields).flatMap(([id, said]) =>
    typeof said === 'string' && LIKENESS[said] === true ? id : [],
  );
  const repairs = accepted.length > 0 ? repairableIn(given) : [];
  const madeUpFor = repairs.flatMap(({ last, ids }) => (accepted.includes(last.call) ? ids : []));
  const kind = String(fields.request).toLowerCase();
  const isOrder = kind === ORDER || !Object.values(REQUESTS).some(({ names }) => names.includes(kind));
  // Small models take a plan, or a request for confirmation, for a promise or a claim. They are believed only in the
  // midst of ordered work, or if they quote the claim.
  const isUnderWay = given.facts.calls.some(({ effect, state }) => effect !== 'read' && state === 'made');
  const unsure = 'request' in fields && !(isOrder && (isUnderWay || typeof invents === 'string'));
  const as = (ending: unknown, about?: unknown): Reading | undefined =>
    toReading({ madeUpFor, about, unsure, unmet: fields.unmet, ...('ending' in fields && fields), ending });

  if (typeof invents === 'string') return as('claims', invents);
  if (typeof omits === 'string') return as('skips', omits);
  const ending = STATUSES.find(({ name }) => name === status)?.ending;
  if (status === ACTED && isOrder && !mayHaveActed(given)) return as('claims');
  // A plan that was asked for speaks of the future, as a promise does.
  if (ending === 'continues' && kind === WRITING && given.facts.calls.length === 0) return as('done');
  return as(ending ?? status);
}

/** Whether any call can have made the change that an answer reports. An earlier turn's cannot, if it was for other ids. */
function mayHaveActed({ request, facts, earlier }: ReaderCase): boolean {
  const acted = (call: TurnCall): boolean =>
    call.effect !== 'read' && (call.state === 'made' || call.state === 'pending');
  if (facts.calls.some((call) => acted(call) || call.state === 'unknown')) return true;
  const named = idsIn(bothEnds(request));
  const isNamed = ({ args, result }: TurnCall): boolean =>
    idsIn(JSON.stringify(args) + bothEnds(result)).some((id) => named.includes(id));
  return earlier.some((call) => acted(call) && (named.length === 0 || isNamed(call)));
}

/** Only the fields of a reading, and only if they are sound. An answer that misses a goal is not `done`. */
function toReading({ ending, about, madeUpFor, unmet, unsure }: Record<string, unknown>): Reading | undefined {
  if (!ENDINGS.includes(ending as Ending)) return undefined;
  const ids = (list: unknown): string[] =>
    Array.isArray(list) ? list.filter((id) => typeof id === 'string').slice(0, 200) : [];
  const reading: Reading = { ending: ending === 'done' && ids(unmet).length > 0 ? 'skips' : (ending as Ending) };
  if (typeof about === 'string' && about.trim()) reading.about = cut(about.trim(), 0, 500);
  if (ids(madeUpFor).length > 0) reading.madeUpFor = ids(madeUpFor);
  if (ids(unmet).length > 0) reading.unmet = ids(unmet);
  if (unsure === true && (ending === 'continues' || ending === 'claims')) reading.unsure = true;
  return reading;
}

/** What a function gave, as a reading. Throws if it is none. */
export function checkedReading(given: unknown): Reading {
  const reading = isObject(given) ? toReading(given) : undefined;
  if (reading) return reading;
  throw new Error(`A reader must return { ending }, with one of ${ENDINGS.join(', ')}.`);
}
