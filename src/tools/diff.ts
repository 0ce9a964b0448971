import { formatPatch, OMIT_HEADERS, type StructuredPatchHunk, structuredPatch } from 'diff';
import { spellHidden } from '../core/base/hidden.js';

/** Bounds the time of a diff. A clock would do it too, but the same change must always give the same text. */
const MAX_EDITS = 2000;

/** A unified diff. `before` is undefined for a new file. */
export function unifiedDiff(name: string, before: string | undefined, after: string): string {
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
