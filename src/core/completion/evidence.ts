import type { Evidence } from '../contracts/outcome.js';
import { parseFailure } from '../contracts/tool.js';
import type { Observation } from '../log/calls.js';
import type { State } from '../log/state.js';
import type { QuoteFault } from '../wording/to-model.js';

/** The names that the runtime gives the fields of every failure, as `normalise` leaves them. */
const FAILURE_FIELDS = ',error_code:,message:,next_hint:';

/** Looks for a quote in what tools returned and the user replied, newest first. */
export function findQuote({ calls: { observations }, turn }: State, quote: string): Evidence | QuoteFault {
  const wanted = normalise(quote.trim().replace(/^(\.{3}|…)|(\.{3}|…)$/g, ''));
  const letters = wanted[0].match(/[\p{L}\p{N}]/gu)?.length ?? 0;
  const han = wanted[0].match(/\p{Script=Han}/gu)?.length ?? 0;
  if (letters < 3 && han < 2) return 'too_short';

  let fault: QuoteFault = 'not_found';
  for (let link = observations; link; link = link.rest) {
    const { args, result } = link.last;
    // What an earlier turn learned still holds, but what it did was done for another request.
    if (link.length <= turn.observationsBefore && result.key !== undefined) continue;
    if (!holds(searchable(link.last), wanted) || (!result.ok && FAILURE_FIELDS.includes(wanted[0]))) continue;
    // A tool that repeats its input would let the model write its own evidence. A person's reply is their own.
    if (result.source === 'tool' && holds(normalise(JSON.stringify(args)), wanted)) fault = 'own_arguments';
    else return { quote, call: result.call, tool: result.tool };
  }
  return fault;
}

/** 100 is not found in 1000. */
function holds(source: Forms, wanted: Forms): boolean {
  return source.some((text, form) => {
    const quote = wanted[form] as string;
    const splitsNumber = (at: number): boolean => at > 0 && /^\d\d/.test(text.slice(at - 1, at + 1));
    let at = text.indexOf(quote);
    while (at >= 0 && (splitsNumber(at) || splitsNumber(at + quote.length))) at = text.indexOf(quote, at + 1);
    return at >= 0;
  });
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

/** A text twice: with `\n` read as an escape, and as the start of `C:\new`. */
type Forms = [string, string];

/** Removes what copying may change: JSON escapes at any depth, quotation marks, spacing, case and character width. */
function normalise(text: string): Forms {
  const unescaped = text
    .replace(/\\+/g, '\\')
    .replace(/\\u([0-9a-fA-F]{4})/g, (_escape, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    .normalize('NFKC');
  // A gap between two digits stays, or two numbers would read as one.
  const squeeze = (spaced: string): string =>
    spaced
      .replace(/[\s\\"'`“”‘’]+/g, ' ')
      .replace(/(?<!\d) | (?!\d)/g, '')
      .toLowerCase();
  const plain = squeeze(unescaped);
  return [unescaped.includes('\\') ? squeeze(unescaped.replace(/\\[nrt]/g, ' ')) : plain, plain];
}
