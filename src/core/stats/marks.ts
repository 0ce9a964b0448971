// The filters on turns. What is special about a turn is kept as one text, its marks. Most turns have none. A filter is
// a list of conditions, which `matchTurns` tests in memory and the SQL stores put into their queries.
import type { RunStatus } from '../contracts/outcome.js';
import type { TurnFilter } from '../contracts/store.js';
import type { TurnSummary } from '../contracts/turns.js';

export type Mark = [
  kind: 'proof' | 'doubt' | 'unknown' | 'failed' | 'looped' | 'approvals' | 'decided' | 'handoffs' | 'feedback',
  name: string,
  count: number,
];

export type Condition =
  | [field: 'status', test: 'is', value: RunStatus]
  | [field: 'reason', test: 'is', value: string]
  | [field: 'startedAt', test: '>=' | '<', value: number]
  | [field: 'marks', test: 'has' | 'lacks', piece: string];

/** JSON, or empty. The usual proof, `claimed`, has no mark. */
export function listMarks(turn: TurnSummary): string {
  const { proof, doubts, unknownChanges, failed, looped, approvals, waits, handoffs, feedback } = turn;
  const marks: Mark[] = [];
  if (proof && proof !== 'claimed') marks.push(['proof', proof, 1]);
  for (const code of doubts ?? []) marks.push(['doubt', code, 1]);
  if (unknownChanges) marks.push(['unknown', '', unknownChanges]);
  for (const { tool, count } of failed ?? []) marks.push(['failed', tool, count]);
  for (const { tool, count } of looped ?? []) marks.push(['looped', tool, count]);
  if (approvals) marks.push(['approvals', '', approvals]);
  if (waits?.length) marks.push(['decided', '', waits.length]);
  if (handoffs) marks.push(['handoffs', '', handoffs]);
  if (feedback) marks.push(['feedback', feedback, 1]);
  return marks.length > 0 ? JSON.stringify(marks) : '';
}

export function readMarks(marks: string): Mark[] {
  return marks === '' ? [] : (JSON.parse(marks) as Mark[]);
}

export function listConditions(filter: TurnFilter): Condition[] {
  const { turnStatus, turnReason, since, until, proof } = filter;
  const conditions: Condition[] = [];
  if (turnStatus !== undefined) conditions.push(['status', 'is', turnStatus]);
  if (proof !== undefined) conditions.push(['status', 'is', 'done']);
  if (turnReason !== undefined) conditions.push(['reason', 'is', turnReason]);
  if (since !== undefined) conditions.push(['startedAt', '>=', since]);
  if (until !== undefined) conditions.push(['startedAt', '<', until]);
  const marks: [Mark[0], string | boolean | undefined][] = [
    ['proof', proof === 'claimed' ? false : proof],
    ['doubt', filter.doubts],
    ['doubt', filter.doubt],
    ['unknown', filter.unknown],
    ['failed', filter.failedTool],
    ['looped', filter.loopedTool],
    ['approvals', filter.approvals],
    ['decided', filter.decided],
    ['handoffs', filter.handoffs],
    ['feedback', filter.feedback],
  ];
  for (const [kind, value] of marks) {
    if (value === undefined) continue;
    const start = typeof value === 'string' ? [kind, value] : [kind];
    conditions.push(['marks', value === false ? 'lacks' : 'has', `${JSON.stringify(start).slice(0, -1)},`]);
  }
  return conditions;
}

/** Gives the test of whether a turn meets the filter. */
export function matchTurns(filter: TurnFilter): (turn: TurnSummary) => boolean {
  const conditions = listConditions(filter);
  return (turn) =>
    conditions.every(([field, test, value]) => {
      if (field === 'marks') return listMarks(turn).includes(value) === (test === 'has');
      return field === 'startedAt' ? turn.startedAt >= value === (test === '>=') : turn[field] === value;
    });
}
