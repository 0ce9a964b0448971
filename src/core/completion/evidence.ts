import type { GoalRecord } from '../contracts/events.js';
import type { Evidence } from '../contracts/outcome.js';
import { parseFailure } from '../contracts/tool.js';
import type { Observation } from '../log/calls.js';
import type { State } from '../log/state.js';
import { isChange } from '../outcome/changes.js';
import { FINDING_OUT } from '../wording/patterns.js';
import type { QuoteFault } from '../wording/to-model.js';
import { isDenied, showsDone } from './doubts/facts.js';
import { type Forms, holds, normalise, withoutEllipses } from './quotes.js';
import { evidenceIn, type Need, needOf } from './support.js';
import { identifiersIn, mentions } from './terms.js';

/** The names that the runtime gives the fields of every failure, as `normalise` leaves them. */
const FAILURE_FIELDS = ',error_code:,message:,next_hint:';

/**
 * Looks up a piece of evidence, newest call first. It is a quote from a result or from the user's reply, or it points
 * at a call by its id or its tool, and the words are then those that `answer` draws on.
 */
export function findEvidence(state: State, goal: GoalRecord, given: string, answer: string): Evidence | QuoteFault {
  const quote = withoutEllipses(given);
  const pointer = /^(?:call )?(c\d+)$/.exec(quote)?.[1] ?? quote;
  const wanted = normalise(quote);
  const letters = wanted[0].match(/[\p{L}\p{N}]/gu)?.length ?? 0;
  const isShort = letters < 3 && (wanted[0].match(/\p{Script=Han}/gu)?.length ?? 0) < 2;
  const need = needOf(state, goal);

  let fault: QuoteFault = isShort ? 'too_short' : 'not_found';
  for (let link = state.calls.observations; link; link = link.rest) {
    const seen = link.last;
    const { args, result } = seen;
    // An earlier turn's change was made for another request, so it does not carry out this one.
    if (link.length <= state.turn.observationsBefore && isChange(seen) && need.kind === 'change') continue;
    const isPointedAt = (result.call === pointer || result.tool === pointer) && (result.attempts > 0 || result.ok);
    const source = isPointedAt ? wanted : searchable(seen);
    if (!isPointedAt && !(isShort ? isWholeValue(source[1], wanted[1]) : holds(source, wanted))) continue;
    if (!result.ok && FAILURE_FIELDS.includes(wanted[0])) continue;
    // A tool that repeats its input would let the model write its own evidence. A change that was made is a receipt.
    const echoes =
      !isPointedAt && result.source === 'tool' && !isChange(seen) && holds(normalise(JSON.stringify(args)), wanted);
    const objection = echoes ? 'own_arguments' : objectionTo(goal, need, seen, isPointedAt ? undefined : quote);
    if (!objection)
      return isPointedAt ? evidenceIn(seen, answer) : { quote: given, call: result.call, tool: result.tool };
    fault = objection;
  }
  return fault;
}

/** Why a result that is there cannot show this goal to be met. */
function objectionTo(
  goal: GoalRecord,
  need: Need,
  seen: Observation,
  quote: string | undefined,
): QuoteFault | undefined {
  const { ok, pending, content, source } = seen.result;
  const isInquiry = need.kind !== 'change' && FINDING_OUT.test(goal.text);
  if (!ok)
    return need.kind === 'change' || (isChange(seen) && !isInquiry) || quote === undefined ? 'failed' : undefined;
  if (quote !== undefined && !isInquiry && isAlwaysDenied(content, quote)) return 'denied';
  if (need.kind !== 'change' || source === 'user') return undefined;
  if (isChange(seen)) {
    const named = identifiersIn(goal.text);
    const [isForOthers] = identifiersIn(JSON.stringify(seen.args));
    const isForIt =
      !isForOthers || named.length === 0 || named.some((id) => mentions(JSON.stringify(seen.args) + content, id));
    return pending || !isForIt ? 'no_change' : undefined;
  }
  return showsDone(quote ?? content, need.verb) ? undefined : 'no_change';
}

/** Whether the result denies the quote's main word wherever it has it, as `"refunded": false` does. */
function isAlwaysDenied(content: string, quote: string): boolean {
  const [word] = quote.replace(/\W*\b(?:false|null)\W*$/, '').match(/[\p{L}_]+(?=[^\p{L}_]*$)/u) ?? [];
  const places = word ? [...content.matchAll(new RegExp(word, 'gi'))] : [];
  const saysSo = /\b(?:not|no|never)\b|[未没不无]/i.test(quote);
  return (
    !saysSo &&
    places.length > 0 &&
    places.every(({ 0: found, index }) => isDenied(content, index, index + found.length))
  );
}

/** A short quote, such as `[]` or `42`, counts if it is a whole result, a whole value of one, or a whole number. */
function isWholeValue(source: string, quote: string): boolean {
  if (quote === '' || source === quote) return quote !== '';
  return /^\d+$/.test(quote)
    ? mentions(source.replace(/[a-z]+/g, ' '), quote)
    : [',', '}'].some((end) => source.includes(`:${quote}${end}`));
}

const SEARCHABLE = new WeakMap<Observation, Forms>();

function searchable(observation: Observation): Forms {
  let forms = SEARCHABLE.get(observation);
  if (forms === undefined) {
    forms = normalise(ownWords(observation));
    SEARCHABLE.set(observation, forms);
  }
  return forms;
}

/** A result without what the runtime put around it. */
function ownWords({ result: { source, ok, code, content } }: Observation): string {
  if (source === 'runtime') return '';
  if (ok) return code === 'ALREADY_DONE' ? content.slice(content.indexOf('\n')) : content;
  const { ok: _ok, retryable: _retryable, error_code, next_hint, ...own } = parseFailure(content) ?? { content };
  return JSON.stringify({
    ...(error_code !== 'TOOL_ERROR' && { error_code }),
    ...own,
    ...(next_hint && { next_hint }),
  });
}
