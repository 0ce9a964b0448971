import { type Tool, ToolError } from '../core/contracts/tool.js';
import type { AllowList } from './allow.js';
import { changeTool, type Revise } from './change.js';
import { fileFailure } from './failures.js';
import { countOf, withLineEnds, withNewlines } from './text.js';

export type EditArgs = { path: string; old: string; new: string };

/** Shorter text that stands in several places is there by chance, not by an earlier edit. */
const TELLING_CHARS = 8;
const PLACES_NAMED = 5;
const READ_FIRST = 'Read the file and copy the text exactly.';

export function editTool(root: string, allowed: AllowList): Tool<EditArgs> {
  return {
    description: 'Replace one passage of a text file.',
    input: {
      type: 'object',
      properties: {
        path: { type: 'string' },
        old: { type: 'string', minLength: 1, description: 'The exact text to replace. It must occur once.' },
        new: { type: 'string' },
      },
      required: ['path', 'old', 'new'],
      additionalProperties: false,
    },
    ...changeTool(root, allowed, replacePassage),
  };
}

/** Matches without regard to line ends, and leaves every byte outside the passage as it was. */
const replacePassage: Revise<EditArgs> = (args, file, { name, withheld }) => {
  if (!file) throw fileFailure({ code: 'ENOENT' }, name);
  if (!file.lossless) {
    throw new ToolError({
      code: 'ENCODING',
      message: `${name} holds bytes that are not valid ${file.encoding.name}, and an edit would damage them.`,
      hint: 'Use a command.',
    });
  }
  const plain = withNewlines(file.text, file.lineEnd);
  const old = withNewlines(args.old, file.lineEnd);
  const next = withNewlines(args.new, file.lineEnd);
  const at = findPassage(plain, old, next, name, withheld);
  const before = file.text.slice(0, rawIndex(file.text, at));
  const after = file.text.slice(rawIndex(file.text, at + old.length));
  return {
    text: before + withLineEnds(next, file.lineEnd) + after,
    report: `Edited ${name} at line ${lineAt(plain, at)}.`,
  };
};

function findPassage(text: string, old: string, next: string, name: string, withheld: boolean): number {
  if (old === next) throw new ToolError({ code: 'NO_CHANGE', message: '`old` and `new` are the same.' });
  const places = placesOf(old, text);
  const landed = landedAt(text, old, next, places);
  if (landed !== undefined) {
    throw new ToolError({
      code: 'ALREADY_APPLIED',
      message: `The new text is already there, at line ${lineAt(text, landed)} of ${name}. Nothing was changed.`,
      hint: 'Do not repeat this edit. If you meant another place, read the file first.',
    });
  }
  const [first, second] = places;
  if (first === undefined) {
    const hint = withheld ? READ_FIRST : nearMiss(text, old, next);
    throw new ToolError({ code: 'NO_MATCH', message: `\`old\` is not in ${name}.`, hint });
  }
  if (second === undefined) return first;
  throw new ToolError({
    code: 'AMBIGUOUS',
    message: `\`old\` is in ${name} more than once, at lines ${places.map((at) => lineAt(text, at)).join(', ')}.`,
    hint: 'Include more of the surrounding text.',
  });
}

/** Where this very edit seems to have been made before. One that only adds text leaves `old` there, inside `new`. */
function landedAt(text: string, old: string, next: string, places: number[]): number | undefined {
  if (next.trim() === '') return undefined;
  const copies = placesOf(next, text);
  if (places.length === 0) return copies.length === 1 || next.trim().length >= TELLING_CHARS ? copies[0] : undefined;
  const isInCopy = (at: number): boolean => copies.some((copy) => copy <= at && at + old.length <= copy + next.length);
  return places.every(isInCopy) ? copies[0] : undefined;
}

/** Models mostly miss by white space, or by a later line of the passage. Show them what is really there. */
function nearMiss(text: string, old: string, next: string): string {
  const squeeze = (line: string): string => line.replace(/\s+/g, '');
  const wanted = old.trim().split('\n');
  const opening = squeeze(wanted[0] ?? '');
  const lines = text.split('\n');
  const near = opening ? lines.findIndex((line) => squeeze(line).includes(opening)) : -1;
  if (near >= 0) {
    const actual = lines.slice(near, near + wanted.length).join('\n');
    return `Copy it exactly. From line ${near + 1} the file has:\n${actual.slice(0, 1000)}`;
  }
  return next === '' ? 'It may have been removed already.' : READ_FIRST;
}

function placesOf(part: string, text: string): number[] {
  const places: number[] = [];
  for (let at = text.indexOf(part); at >= 0 && places.length < PLACES_NAMED; at = text.indexOf(part, at + 1)) {
    places.push(at);
  }
  return places;
}

function lineAt(text: string, index: number): number {
  return countOf('\n', text.slice(0, index)) + 1;
}

/** The index in `raw` of what stands at `index` once each `\r\n` is one character. */
function rawIndex(raw: string, index: number): number {
  let result = index;
  for (let at = raw.indexOf('\r\n'); at >= 0 && at < result; at = raw.indexOf('\r\n', at + 2)) result++;
  return result;
}
