/** A number with no more digits than this before its zeros, such as 10^18, is an amount and not an id. */
const ROUND_DIGITS = 9;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d[\d.]*(?:[eE][+-]?\d+)?/gs;

/** Whether the text is an integer that a JavaScript number may not hold exactly. */
export function isLongInteger(text: string): boolean {
  const digits = /^-?([1-9]\d{15,})$/.exec(text)?.[1];
  return digits !== undefined && !Number.isSafeInteger(Number(digits)) && /[1-9]/.test(digits.slice(ROUND_DIGITS));
}

/**
 * Whether the digits are those that a rounded number prints. Gemini, and gateways that parse the arguments, round a
 * long integer before it reaches us.
 */
const looksRounded = (integer: string): boolean => String(Number(integer)) === integer;

/**
 * `JSON.parse`, except that a long integer becomes the string of its digits instead of being rounded. One that may have
 * been rounded already stays a number, which no tool is given.
 */
export function parseExactly(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (!/\d{16}/.test(json)) return value;
  return JSON.parse(
    json.replace(STRING_OR_NUMBER, (token) => {
      const integer = token.replace(/\.0+$/, '');
      return isLongInteger(integer) && !looksRounded(integer) ? `"${integer}"` : token;
    }),
  );
}
