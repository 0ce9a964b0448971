import type { Evidence } from '../../core/contracts/outcome.js';
import { parseFailure } from '../../core/contracts/tool.js';
import type { Observation, State } from '../../core/log/state.js';
import { isChange } from './facts/changes.js';
import { type Forms, holds, normalise, withoutEllipses } from './quotes.js';
import { evidenceIn } from './sources.js';
import type { QuoteFault } from './wording.js';

/** The names that the runtime gives the fields of every failure, as `normalise` leaves them. */
const FAILURE_FIELDS = ',error_code:,message:,next_hint:';

/**
 * Looks up a piece of evidence, newest call first. It is a quote from a result or from the user's reply, or it points
 * at a call by its id or its tool, and the words are then those that `answer` draws on.
 */
export function findEvidence(state: State, given: string, answer: string): Evidence | QuoteFault {
  const quote = withoutEllipses(given);
  const pointer = /^(?:call )?(c\d+)$/.exec(quote)?.[1] ?? quote;
  const wanted = normalise(quote);
  const letters = wanted[0].match(/[\p{L}\p{N}]/gu)?.length ?? 0;
  const isShort = letters < 3 && (wanted[0].match(/\p{Script=Han}/gu)?.length ?? 0) < 2;

  let fault: QuoteFault = isShort ? 'too_short' : 'not_found';
  for (let link = state.calls.observations; link; link = link.rest) {
    const seen = link.last;
    const { args, result } = seen;
    // An earlier turn's change was made for another request, so it does not carry out this one.
    if (link.length <= state.turn.observationsBefore && isChange(seen)) continue;
    const isPointedAt = (result.call === pointer || result.tool === pointer) && (result.attempts > 0 || result.ok);
    const source = isPointedAt ? wanted : searchable(seen);
    if (!isPointedAt && !(isShort ? isWholeValue(source, wanted) : holds(source, wanted))) continue;
    if (!result.ok && FAILURE_FIELDS.includes(wanted[0])) continue;
    // A tool that repeats its input would let the model write its own evidence. A change that was made is a receipt.
    const echoes =
      !isPointedAt && result.source === 'tool' && !isChange(seen) && holds(normalise(JSON.stringify(args)), wanted);
    const objection = echoes ? 'own_arguments' : objectionTo(seen, isPointedAt ? undefined : quote);
    if (!objection)
      return isPointedAt ? evidenceIn(seen, answer) : { quote: given, call: result.call, tool: result.tool };
    fault = objection;
  }
  return fault;
}

/** Why a result that is there cannot be evidence. A read's failure can: it may be the very cause that was looked for. */
function objectionTo(seen: Observation, quote: string | undefined): QuoteFault | undefined {
  const { ok, pending, content } = seen.result;
  if (!ok) return isChange(seen) || quote === undefined ? 'failed' : undefined;
  if (pending && isChange(seen)) return 'no_change';
  return quote !== undefined && leavesOutFalse(content, quote) ? 'denied' : undefined;
}

/** Whether the quote stops just before the value that denies it, as `refunded` does in `"refunded": false`. */
function leavesOutFalse(content: string, quote: string): boolean {
  const [, ...after] = normalise(content)[1].split(normalise(quote)[1].replace(/[:=]$/, ''));
  return after.length > 0 && after.every((rest) => /^\w{0,12}[:=](?:false|null|none)/.test(rest));
}

/** A short quote, such as `[]` or `42`, counts if it is a whole result, a whole value of one, or a whole number. */
function isWholeValue(source: Forms, wanted: Forms): boolean {
  const [text, quote] = [source[1], wanted[1]];
  if (quote === '' || text === quote) return quote !== '';
  return /^\d+$/.test(quote) ? holds(source, wanted) : [',', '}'].some((end) => text.includes(`:${quote}${end}`));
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
