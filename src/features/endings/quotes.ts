// Whether a text holds a quote, and where.

/** A quote that the runtime picks itself is cut to this length. */
export const LONGEST_QUOTE = 160;

export function withoutEllipses(quote: string): string {
  return quote.trim().replace(/^(\.{3}|…)|(\.{3}|…)$/g, '');
}

/** A text twice: with `\n` read as an escape, and as the start of `C:\new`. */
export type Forms = [string, string];

/** Removes what copying may change: JSON escapes at any depth, quotation marks, spacing, case and character width. */
export function normalise(text: string): Forms {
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

export function holds(source: Forms, wanted: Forms): boolean {
  return source.some((text, form) => !findPlaces(text, wanted[form] as string).next().done);
}

/** Each place where a normalised text has a quote. 129 is not found in 1290, 1,129 or 129.5, unless the quote `isCut` at its end. */
function* findPlaces(text: string, quote: string, isCut = false): Generator<number> {
  for (let at = text.indexOf(quote); at >= 0 && at < text.length; at = text.indexOf(quote, at + 1)) {
    if (!splitsNumber(text, at, 'start') && (isCut || !splitsNumber(text, at + quote.length, 'end'))) yield at;
  }
}

/** A number goes on through its decimal point and its groups of thousands. A sign is part of it, and ".00" is not. */
function splitsNumber(text: string, at: number, edge: 'start' | 'end'): boolean {
  const around = `${text.slice(Math.max(0, at - 2), at)}\0${text.slice(at, at + 20)}`;
  if (/\d\0\d|\d\.\0\d|\d,\0\d{3}(?!\d)|\d\0,\d{3}(?!\d)|\d\0\.0*[1-9]/.test(around)) return true;
  return edge === 'start' && /(?:^|\W)[-−]\0\d/.test(around);
}

export type Span = [from: number, to: number];

/**
 * Where a result has the quote of a piece of evidence, by the rule that accepted it. It needs nothing from the log but
 * the two texts. Of several places, the first wins that is not part of a longer word or number.
 */
export function locateQuote(text: string, quote: string): Span | undefined {
  const isCut = quote.length >= LONGEST_QUOTE - 1;
  const whole = withoutEllipses(isCut ? quote.replace(/\\+u[0-9a-fA-F]{0,3}$/, '') : quote);
  let first: Span | undefined;
  for (const form of [0, 1] as const) {
    const wanted = normaliseWithSpans(whole, form).text;
    if (!wanted) continue;
    const { text: searched, starts, ends } = normaliseWithSpans(text, form);
    for (const at of findPlaces(searched, wanted, isCut)) {
      const span: Span = [starts[at] as number, ends[at + wanted.length - 1] as number];
      if (span.every((edge) => !isInsideWord(text, edge))) return span;
      first ??= span;
    }
  }
  return first;
}

/** A number goes on through its decimal point and its thousands separators. */
function isInsideWord(text: string, at: number): boolean {
  const around = `${text.slice(Math.max(0, at - 2), at).replace(/\\[nrt]/, ' ')}\0${text.slice(at, at + 2)}`;
  return /\w\0\w|\d[.,]\0\d|\d\0[.,]\d/.test(around);
}

/** An escape, or a character with its accents. */
const PIECE = /\\+u[0-9a-fA-F]{4}|\\+[nrt]?|.\p{M}*/gsu;

/** One form of `normalise`, with the span of the text that each of its units came from. */
function normaliseWithSpans(text: string, form: 0 | 1): { text: string; starts: number[]; ends: number[] } {
  const known = new Map<string, string>();
  const units: string[] = [];
  const starts: number[] = [];
  const ends: number[] = [];
  let hasGap = false;
  for (const { 0: piece, index } of text.matchAll(PIECE)) {
    let kept = known.get(piece) ?? normalise(piece)[form];
    known.set(piece, kept);
    if (hasGap && /^\d/.test(kept) && /\d/.test(units.at(-1) ?? '')) kept = ` ${kept}`;
    hasGap = kept === '';
    for (const unit of kept.split('')) {
      units.push(unit);
      starts.push(index);
      ends.push(index + piece.length);
    }
  }
  return { text: units.join(''), starts, ends };
}
