// What is special about a turn is kept as one text, its marks. Most turns have none. A filter is a piece of text that
// the marks must hold or must not hold, so every store tests it in the same way.
import type { TurnFilter } from '../contracts/store.js';
import type { TurnSummary } from '../contracts/turns.js';

export type Mark = [
  kind: 'proof' | 'doubt' | 'unknown' | 'failed' | 'looped' | 'approvals' | 'decided',
  name: string,
  count: number,
];

export interface MarkTest {
  piece: string;
  isThere: boolean;
}

/** JSON, or empty. The usual proof, `claimed`, has no mark. */
export function marksOf({ proof, doubts, unknownChanges, failed, looped, approvals, waits }: TurnSummary): string {
  const marks: Mark[] = [];
  if (proof && proof !== 'claimed') marks.push(['proof', proof, 1]);
  for (const code of doubts ?? []) marks.push(['doubt', code, 1]);
  if (unknownChanges) marks.push(['unknown', '', unknownChanges]);
  for (const { tool, count } of failed ?? []) marks.push(['failed', tool, count]);
  for (const { tool, count } of looped ?? []) marks.push(['looped', tool, count]);
  if (approvals) marks.push(['approvals', '', approvals]);
  if (waits?.length) marks.push(['decided', '', waits.length]);
  return marks.length > 0 ? JSON.stringify(marks) : '';
}

export function readMarks(marks: string): Mark[] {
  return marks === '' ? [] : (JSON.parse(marks) as Mark[]);
}

/** The caller must also test that a turn is `done`, if the filter has a `proof`. */
export function markTests(filter: TurnFilter): MarkTest[] {
  const { proof, doubts, doubt, unknown, failedTool, loopedTool, approvals, decided } = filter;
  const wanted: [Mark[0], string | boolean | undefined][] = [
    ['proof', proof === 'claimed' ? false : proof],
    ['doubt', doubts],
    ['doubt', doubt],
    ['unknown', unknown],
    ['failed', failedTool],
    ['looped', loopedTool],
    ['approvals', approvals],
    ['decided', decided],
  ];
  return wanted.flatMap(([kind, value]) => {
    if (value === undefined) return [];
    const start = typeof value === 'string' ? [kind, value] : [kind];
    return { piece: `${JSON.stringify(start).slice(0, -1)},`, isThere: value !== false };
  });
}
