import { isDeeperThan, isObject, type Json, type JsonObject, toJson } from '../core/base/json.js';
import { parseExactly } from './long-integers.js';

const MAX_ENCODINGS = 3;
const ADVICE = 'Send one complete JSON object.';
/** All code that reads arguments may recurse, since none that are deeper than this get past the reading of a reply. */
export const MAX_DEPTH = 256;
export const TOO_DEEP = `The arguments are nested more than ${MAX_DEPTH} levels deep. Send a flatter value.`;

export function isTooDeep(value: unknown): boolean {
  return isDeeperThan(value, MAX_DEPTH);
}

/**
 * A call's arguments as a fresh JSON object, from an object or from the text that a model wrote.
 * Slips of notation are repaired. Anything that would take a guess at a value is a problem. Never throws.
 */
export async function readArguments(raw: unknown): Promise<{ args: JsonObject } | { problem: string }> {
  let value = raw;
  try {
    for (let pass = 0; typeof value === 'string' && pass < MAX_ENCODINGS; pass++) {
      const text = unfence(value);
      if (text === '') return { args: {} };
      try {
        value = parseExactly(text);
      } catch {
        const problem = beyondRepair(text);
        if (problem) return { problem: `${problem} ${ADVICE}` };
        value = parseExactly(await repair(text));
      }
    }
    if (isTooDeep(value)) return { problem: TOO_DEEP };
    const args = typeof raw === 'string' ? ((value ?? {}) as Json) : toJson(value ?? {});
    if (isObject(args)) return { args };
    return { problem: `The arguments are ${Array.isArray(args) ? 'a list' : 'a bare value'}. ${ADVICE}` };
  } catch {
    return { problem: `The arguments are not valid JSON. ${ADVICE}` };
  }
}

function unfence(text: string): string {
  const trimmed = text.trim();
  return (/^(`{1,3})(?:json\w?|js|javascript)?(.*)\1$/is.exec(trimmed)?.[2] ?? trimmed).trim();
}

const ESCAPE = String.raw`\\(?:["'\\/bfnrt]|u[\da-fA-F]{4})`;
const quoted = (mark: string): string => String.raw`${mark}[^${mark}\\]*(?:${ESCAPE}[^${mark}\\]*)*${mark}`;
const STRING = String.raw`${quoted('"')}|${quoted("'")}|“[^“”"\\]*”`;
const COMMENT = String.raw`//[^\n]*\n|/\*.*?\*/`;
const COMMENT_OR_STRING = new RegExp(`${COMMENT}|(${STRING})`, 'gsu');
const TOKEN = new RegExp(
  [
    String.raw`(?<gap>\s+|${COMMENT})`,
    String.raw`(?<key>${STRING}|[\p{L}_$][\p{L}\d_$-]*)\s*:`,
    String.raw`(?<value>${STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|[Tt]rue|[Ff]alse|null|None)`,
    String.raw`[{}\[\],]`,
  ].join('|'),
  'gsuy',
);

/**
 * jsonrepair also closes what was cut off, fills in missing values and drops unknown escapes, which would run a tool
 * on arguments that the model never wrote. So it only gets text in which every key and value is whole.
 */
function beyondRepair(text: string): string | undefined {
  if (!text.startsWith('{')) return 'The arguments are not a JSON object.';
  const closers: string[] = [];
  let field = '';
  let last: 'open' | 'key' | 'value' | 'comma' = 'key';
  for (const { 0: token, groups: { gap, key, value } = {}, index } of text.matchAll(TOKEN)) {
    if (gap) continue;
    const inList = closers.at(-1) === ']';
    if (key) {
      if (inList || last === 'key') break;
      field = key.replace(/^["'“]|["'”]$/g, '').slice(0, 80);
      last = 'key';
    } else if (value || token === '{' || token === '[') {
      if (inList ? last === 'value' : last !== 'key') break;
      if (!value) closers.push(token === '{' ? '}' : ']');
      last = value ? 'value' : 'open';
    } else if (token === ',') {
      if (last !== 'value') break;
      last = 'comma';
    } else {
      if (last === 'key' || closers.pop() !== token) break;
      if (closers.length === 0) {
        return /^[\s},]*$/.test(text.slice(index)) ? undefined : 'Something else follows the arguments.';
      }
      last = 'value';
    }
  }
  return `The arguments are cut off or are not valid JSON${field && ` at the field "${field}"`}.`;
}

/** Strings are set aside meanwhile, because jsonrepair second-guesses where one ends if it holds a bracket. */
async function repair(text: string): Promise<string> {
  const { jsonrepair } = await import('jsonrepair');
  const strings: string[] = [];
  const frame = text.replace(COMMENT_OR_STRING, (_, string?: string) =>
    string ? ` "#${strings.push(inDoubleQuotes(string)) - 1}" ` : ' ',
  );
  return jsonrepair(frame).replace(/"#(\d+)"/g, (_, index: string) => strings[Number(index)] as string);
}

function inDoubleQuotes(string: string): string {
  const inside = string.slice(1, -1).replace(/\\.|["\p{Cc}]/gu, (found) => {
    if (found === "\\'") return "'";
    return found.length > 1 ? found : JSON.stringify(found).slice(1, -1);
  });
  return `"${inside}"`;
}
