import type { RunSummary } from '../../core/contracts/store.js';
import { STATUS_TONES } from './account.js';
import { compact, dollars, localTime } from './figures.js';
import { clip, pad, widthOf } from './layout.js';
import type { Look, Tone } from './look.js';
import { inline } from './safe.js';

interface Column {
  title: string;
  cell(run: RunSummary): string;
  tone?(run: RunSummary): Tone;
  align?: 'right';
  /** On a narrow terminal, columns are left out from the highest of these down. */
  spare?: number;
}

const COLUMNS: Column[] = [
  { title: 'ID', cell: ({ runId }) => runId },
  {
    title: 'STATUS',
    cell: ({ status, reason }) => (reason && status !== 'done' ? `${status} (${reason})` : status),
    tone: ({ status }) => STATUS_TONES[status],
  },
  { title: 'GOALS', cell: ({ goalsMet, goalsTotal }) => `${goalsMet}/${goalsTotal}`, align: 'right', spare: 2 },
  { title: 'STEPS', cell: ({ steps }) => String(steps), align: 'right', spare: 3 },
  { title: 'TOKENS', cell: ({ tokens }) => compact(tokens), align: 'right', spare: 7 },
  { title: 'COST', cell: ({ costUsd }) => (costUsd ? dollars(costUsd) : ''), align: 'right', spare: 4 },
  { title: 'STARTED', cell: ({ createdAt }) => localTime(createdAt), spare: 1 },
  { title: 'AGENT', cell: ({ agent }) => agent, spare: 5 },
  { title: 'OWNER', cell: ({ owner }) => owner ?? '', spare: 6 },
];
const GAP = '  ';
const LEAST_TASK = 16;

/** A row for each run, under a row of titles. The task takes the room that is left. */
export function runTable(look: Look, runs: readonly RunSummary[]): string[] {
  let columns = COLUMNS.map((column) => {
    const cells = runs.map((run) => inline(column.cell(run)));
    return {
      ...column,
      cells,
      width: cells.reduce((most, cell) => Math.max(most, widthOf(cell)), column.title.length),
    };
  }).filter(({ cells }) => cells.some(Boolean));
  const room = (): number => columns.reduce((left, { width }) => left - width - GAP.length, look.columns);
  for (let spare = COLUMNS.length; spare > 0 && room() < LEAST_TASK; spare--) {
    columns = columns.filter((column) => column.spare !== spare);
  }
  const titles = [...columns.map(({ title, width, align }) => pad(title, width, align)), 'TASK'];
  const rows = runs.map((run, place) => [
    ...columns.map(({ cells, width, align, tone }) =>
      look.paint(tone?.(run) ?? 'plain', pad(cells[place] ?? '', width, align)),
    ),
    clip(inline(run.task), Math.max(8, Math.min(room(), 100))),
  ]);
  return [look.paint('dim', titles.join(GAP)), ...rows.map((row) => row.join(GAP))];
}
