// The report on standard output: a table, or a line of JSON for each run.
import { styleText } from 'node:util';
import { percent, plural, whole } from '../../core/base/numbers.js';
import { bothEnds } from '../../core/base/text.js';
import { clip, pad } from '../../terminal/layout.js';
import type { AuditedRun } from '../types.js';
import { fileName, printable, tokenCount } from './text.js';
import { caveats, firmDoubts, loopingTools, type Report, readingNotes, type Totals } from './totals.js';

const NAME_COLUMNS = 40;
const RUN_HEADS = ['Calls', 'Loop from', 'Stop after', 'Calls after', 'Tokens after'];
const TOOL_HEADS = ['Runs', 'Stopped', 'Calls after'];

type Paint = (style: 'bold' | 'dim' | 'red' | 'yellow' | 'magenta', text: string) => string;

/** Rows are written as they come, so the columns have fixed widths. */
export function tableReport(write: (text: string) => Promise<void>, colour: boolean): Report {
  const paint: Paint = (style, text) => (colour ? styleText(style, text, { validateStream: false }) : text);
  let file: string | undefined;
  return {
    run(run) {
      const lines = file === undefined ? [paint('bold', row('Run', RUN_HEADS, RUN_HEADS))] : [];
      if (run.file !== file)
        lines.push('', `${paint('bold', printable(fileName(run.file)))} ${paint('dim', `(${run.format})`)}`);
      file = run.file;
      return write(`${[...lines, ...runLines(run, paint)].join('\n')}\n`);
    },
    end: (totals) => write(`${totalLines(totals, paint).join('\n')}\n`),
  };
}

function row(name: string, cells: string[], heads: string[]): string {
  return [
    // A long name loses its middle, since ids differ at either end.
    pad(clip(printable(bothEnds(name, NAME_COLUMNS * 4)), NAME_COLUMNS, 'middle'), NAME_COLUMNS),
    ...cells.map((cell, n) => cell.padStart(Math.max(6, heads[n]?.length ?? 0))),
  ].join('  ');
}

function runLines(run: AuditedRun, paint: Paint): string[] {
  const { stopAt, loopFrom, findings } = run;
  const after =
    stopAt === null
      ? ['-', '-', '-']
      : [whole(stopAt), whole(run.callsAfter), tokenCount(run.tokensAfter, run.estimated)];
  const line = row(
    `  ${run.id}`,
    [whole(run.toolCalls), loopFrom === null ? '-' : whole(loopFrom), ...after],
    RUN_HEADS,
  );
  const finding = findings.find(({ level }) => level !== 'warn') ?? findings[0];
  const doubts = firmDoubts(run).map(
    ({ code, message }) => `    ${paint('magenta', `doubt (${code})`)}: ${printable(message)}`,
  );
  if (!finding) return [line, ...doubts];
  const label = paint(stopAt === null ? 'yellow' : 'red', `${finding.level} (${finding.guard})`);
  return [line, `    ${label}: ${printable(finding.message)}`, ...doubts];
}

function totalLines(totals: Totals, paint: Paint): string[] {
  const { runs, stopped, warned, calls, callsAfter, tokens, tokensAfter } = totals;
  const lines = [
    '',
    paint('bold', `${plural(runs, 'run')}: ${whole(stopped)} would have been stopped, ${whole(warned)} only warned.`),
    `Doubtful endings: ${whole(totals.doubted)} of ${whole(runs)} (${percent(totals.doubted / runs || 0)})`,
    `Calls after the stop: ${whole(callsAfter)} of ${whole(calls)} (${percent(callsAfter / calls || 0)})`,
    `Tokens after the stop: ${tokenCount(tokensAfter, totals.estimatedAfter)} of ${tokenCount(tokens, totals.estimated)} (${percent(tokensAfter / tokens || 0)})`,
  ];
  const tools = loopingTools(totals).map(({ tool, runs, stopped, callsAfter }) =>
    row(`  ${tool}`, [runs, stopped, callsAfter].map(whole), TOOL_HEADS),
  );
  if (tools.length > 0) lines.push('', paint('bold', row('Tools that loop most', TOOL_HEADS, TOOL_HEADS)), ...tools);
  const notes = [...readingNotes(totals), ...caveats(totals)];
  return [...lines, '', ...notes.map((note) => paint('dim', printable(note)))];
}

/** A line per run. `printable` writes JSON's own escapes, so the values stay the same. */
export function jsonReport(write: (text: string) => Promise<void>): Report {
  return {
    run({ file, id, format, toolCalls, stopAt, findings, doubts, reading }) {
      const found = findings.map(({ guard, level, call, message }) => ({ guard, level, call, message }));
      const line = JSON.stringify({ file, id, format, toolCalls, stopAt, findings: found, doubts, reading });
      return write(`${printable(line)}\n`);
    },
    async end() {},
  };
}
