// The `write` and `edit` tools: work out the new text, show it as a diff, and put it in place.

import { access, constants } from 'node:fs/promises';
import { formatPatch, OMIT_HEADERS, type StructuredPatchHunk, structuredPatch } from 'diff';
import iconv from 'iconv-lite';
import { spellHidden } from '../core/base/hidden.js';
import { type Tool, ToolError } from '../core/contracts/tool.js';
import { inspect, replaceFile } from './files.js';
import { contains, fileFailure, locate, type Place } from './paths.js';
import { type AllowList, isWithheld } from './permissions.js';
import { hooksFolder } from './sandbox.js';
import { countOccurrences, loadText, type TextFile, withLineEnds, withNewlines } from './text.js';

export type WriteArgs = { path: string; content: string };

export function writeTool(root: string, allowed: AllowList): Tool<WriteArgs> {
  return {
    description: 'Create a text file, with its folders, or replace all of one. To change a part, use edit.',
    input: {
      type: 'object',
      properties: { path: { type: 'string' }, content: { type: 'string' } },
      required: ['path', 'content'],
      additionalProperties: false,
    },
    ...changeTool(root, allowed, overwrite),
  };
}

const overwrite: Revise<WriteArgs> = ({ path, content }, file, { name }) => {
  if (path.endsWith('/')) {
    throw new ToolError({ code: 'NOT_A_FILE', message: `${path} names a folder.`, hint: 'Name a file in it.' });
  }
  const text = withLineEnds(file?.mark ? content.replace(/^\ufeff/, '') : content, file?.lineEnd);
  if (text === file?.text) {
    throw new ToolError({
      code: 'ALREADY_APPLIED',
      message: `${name} already has this content.`,
      hint: 'Go on to the next step.',
    });
  }
  const lines = countOccurrences('\n', content) + (content === '' || content.endsWith('\n') ? 0 : 1);
  return { text, report: `${file ? 'Replaced' : 'Created'} ${name} (${lines} ${lines === 1 ? 'line' : 'lines'}).` };
};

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
      message: `${name} holds bytes that are not valid ${file.encoding}, and an edit would damage them.`,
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
  const places = findPlaces(old, text);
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
  const copies = findPlaces(next, text);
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

function findPlaces(part: string, text: string): number[] {
  const places: number[] = [];
  for (let at = text.indexOf(part); at >= 0 && places.length < PLACES_NAMED; at = text.indexOf(part, at + 1)) {
    places.push(at);
  }
  return places;
}

function lineAt(text: string, index: number): number {
  return countOccurrences('\n', text.slice(0, index)) + 1;
}

/** The index in `raw` of what stands at `index` once each `\r\n` is one character. */
function rawIndex(raw: string, index: number): number {
  let result = index;
  for (let at = raw.indexOf('\r\n'); at >= 0 && at < result; at = raw.indexOf('\r\n', at + 2)) result++;
  return result;
}

/**
 * Works out a file's next text, and what to tell the model. `file` is undefined if there is none yet.
 * The text of a file that is `withheld` must not be quoted.
 */
type Revise<Args> = (
  args: Args,
  file: TextFile | undefined,
  about: { name: string; withheld: boolean },
) => { text: string; report: string };

interface Change {
  place: Place;
  file: TextFile | undefined;
  text: string;
  report: string;
}

/** Changes in this process take turns, so that two edits of one file cannot lose each other's work. */
let lastChange: Promise<unknown> = Promise.resolve();

/**
 * What `write` and `edit` share. The change is worked out afresh for the approval and for the run:
 * one that is bound to fail does so before a person is asked, and none is made from stale text.
 */
function changeTool<Args extends { path: string }>(
  root: string,
  allowed: AllowList,
  revise: Revise<Args>,
): Pick<Tool<Args>, 'effect' | 'repeatable' | 'approval' | 'run'> {
  const plan = async (args: Args): Promise<Change> => {
    const place = await locate(root, args.path, 'change');
    const file = (await inspect(place)) && (await loadText(place));
    const withheld = [place.name, place.given].some((name) => isWithheld(name, allowed));
    const change = { place, file, ...revise(args, file, { name: place.name, withheld }) };
    await requirePossible(change);
    return change;
  };
  return {
    effect: 'write',
    // The file shows whether a change is still in place. The log cannot, since others may have changed the file.
    repeatable: 'guarded',
    approval: {
      async when(args) {
        const { place } = await plan(args);
        if (!allowed.file(place.name)) return true;
        // A hook runs outside the sandbox at the user's next commit, so no entry covers it.
        const hooks = await hooksFolder(root);
        return hooks !== undefined && contains(hooks, place.real);
      },
      async impact(args) {
        const { place, file, text } = await plan(args);
        const lineEnd = file?.lineEnd;
        return unifiedDiff(place.name, file && withNewlines(file.text, lineEnd), withNewlines(text, lineEnd));
      },
    },
    run(args, { signal, changed }) {
      const turn = lastChange.then(async () => {
        const { place, file, text, report } = await plan(args);
        if (signal.aborted) throw new ToolError({ code: 'ABORTED', message: `${place.name} was not changed.` });
        await replaceFile(place, iconv.encode((file?.mark ?? '') + text, file?.encoding ?? 'UTF-8'), file?.stats);
        changed?.([place.name]);
        // The old file is left to its other names, which may lie outside the folder.
        return file && file.stats.nlink > 1 ? `${report}\n[Its other hard links keep the old text.]` : report;
      });
      lastChange = turn.catch(() => {});
      return turn;
    },
  };
}

async function requirePossible({ place, file, text }: Change): Promise<void> {
  const encoding = file?.encoding ?? 'UTF-8';
  const survives = (part: string): boolean =>
    iconv.decode(iconv.encode(part, encoding), encoding, { stripBOM: false }) === part;
  const lost = survives(text) ? undefined : [...new Set(text)].find((character) => !survives(character));
  if (lost !== undefined) {
    throw new ToolError({
      code: 'ENCODING',
      message: `${place.name} is in ${encoding}, which cannot hold ${JSON.stringify(lost)}.`,
      hint: 'Use other characters or an escape sequence.',
    });
  }
  if (!file) return;
  // A rename would replace even a read-only file.
  await access(place.real, constants.W_OK).catch((error: unknown) => {
    throw fileFailure(error, place.name);
  });
}

/** Bounds the time of a diff. A clock would do it too, but the same change must always give the same text. */
const MAX_EDITS = 2000;

/** A unified diff. `before` is undefined for a new file. */
function unifiedDiff(name: string, before: string | undefined, after: string): string {
  const patch = structuredPatch(name, name, before ?? '', after, '', '', { context: 3, maxEditLength: MAX_EDITS });
  const hunks = patch?.hunks ?? [replacement(before ?? '', after)];
  const body = formatPatch({ oldFileName: name, newFileName: name, oldHeader: '', newHeader: '', hunks }, OMIT_HEADERS);
  // The library's own header would write a Chinese file name as octal escapes.
  const shown = name.replaceAll('\n', '\\n');
  const header = `--- ${before === undefined ? '/dev/null' : `a/${shown}`}\n+++ b/${shown}`;
  return spellHidden(`${header}\n${body}`.replace(/\n\n?$/, ''));
}

function replacement(before: string, after: string): StructuredPatchHunk {
  const marked = (text: string, sign: string): string[] =>
    text === ''
      ? []
      : text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => sign + line);
  const [removed, added] = [marked(before, '-'), marked(after, '+')];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: removed.concat(added) };
}
