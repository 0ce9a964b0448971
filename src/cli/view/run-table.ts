import { compact, money } from '../../core/base/numbers.js';
import type { FoundRun } from '../../core/contracts/store.js';
import { clip, measureWidth, pad } from '../../terminal/layout.js';
import { STATUS_TONES } from './account.js';
import { localTime } from './figures.js';
import type { Look, Tone } from './look.js';
import { inline } from './safe.js';

/** A run, or one of its turns. */
interface Row extends Partial<FoundRun> {
  runId: string;
  task: string;
  steps: number;
  tokens: number;
  /** In place of a status, for a run whose turns follow it. */
  turns?: number;
  feedback?: string;
}

interface Column {
  title: string;
  cell(row: Row): string;
  tone?(row: Row): Tone;
  align?: 'right';
  /** On a narrow terminal, columns are left out from the highest of these down. */
  spare?: number;
}

const COLUMNS: Column[] = [
  { title: 'ID', cell: ({ runId }) => runId },
  {
    title: 'STATUS',
    cell: ({ status, reason, turns }) => {
      if (!status) return `${turns} turns`;
      return reason && status !== 'done' ? `${status} (${reason})` : status;
    },
    tone: ({ status }) => (status ? STATUS_TONES[status] : 'plain'),
  },
  {
    title: 'GOALS',
    cell: (row) => (row.goalsTotal === undefined ? '' : `${row.goalsMet}/${row.goalsTotal}`),
    align: 'right',
    spare: 2,
  },
  { title: 'FEEDBACK', cell: ({ feedback }) => feedback ?? '', spare: 2 },
  { title: 'STEPS', cell: ({ steps }) => String(steps), align: 'right', spare: 3 },
  { title: 'TOKENS', cell: ({ tokens }) => compact(tokens), align: 'right', spare: 7 },
  { title: 'COST', cell: ({ costUsd }) => (costUsd ? money(costUsd) : ''), align: 'right', spare: 4 },
  { title: 'STARTED', cell: ({ createdAt }) => (createdAt === undefined ? '' : localTime(createdAt)), spare: 1 },
  { title: 'AGENT', cell: ({ agent }) => agent ?? '', spare: 5 },
  { title: 'OWNER', cell: ({ owner }) => owner ?? '', spare: 6 },
];
const GAP = '  ';
const LEAST_TASK = 16;

/**
 * A run of several turns has its totals, and under them its first turn, its latest, and the one that met the filter or
 * else its last that was not done.
 */
function buildRows(run: FoundRun): Row[] {
  const { earlierTurns, latestTurn, goalsMet, goalsTotal, matchedTurn } = run;
  if (!earlierTurns || !latestTurn) return [{ ...run, feedback: latestTurn?.feedback }];
  const { first, lastNotDone } = earlierTurns;
  const latest = { ...latestTurn, task: run.latestTask ?? '', goalsMet, goalsTotal };
  const middle =
    matchedTurn && matchedTurn.turn > first.turn && matchedTurn.turn < latest.turn ? matchedTurn : lastNotDone;
  const turns = [first, middle, latest].flatMap((turn) => (turn ? { ...turn, runId: `└ turn ${turn.turn}` } : []));
  return [{ ...run, status: undefined, goalsTotal: undefined, turns: latestTurn.turn }, ...turns];
}

/** The runs under a row of titles. The task takes the room that is left. */
export function runTable(look: Look, summaries: readonly FoundRun[]): string[] {
  const runs = summaries.flatMap(buildRows);
  let columns = COLUMNS.map((column) => {
    const cells = runs.map((run) => inline(column.cell(run)));
    return {
      ...column,
      cells,
      width: cells.reduce((most, cell) => Math.max(most, measureWidth(cell)), column.title.length),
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
