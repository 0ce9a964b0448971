import { styleText } from 'node:util';
import type { AuditedRun } from '../types.js';
import { count, fileName, fitted, plural, printable, share, tokenCount } from './text.js';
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
    fitted(name, NAME_COLUMNS),
    ...cells.map((cell, n) => cell.padStart(Math.max(6, heads[n]?.length ?? 0))),
  ].join('  ');
}

function runLines(run: AuditedRun, paint: Paint): string[] {
  const { stopAt, loopFrom, findings } = run;
  const after =
    stopAt === null
      ? ['-', '-', '-']
      : [count(stopAt), count(run.callsAfter), tokenCount(run.tokensAfter, run.estimated)];
  const line = row(
    `  ${run.id}`,
    [count(run.toolCalls), loopFrom === null ? '-' : count(loopFrom), ...after],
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
    paint('bold', `${plural(runs, 'run')}: ${count(stopped)} would have been stopped, ${count(warned)} only warned.`),
    `Doubtful endings: ${count(totals.doubted)} of ${count(runs)} (${share(totals.doubted, runs)})`,
    `Calls after the stop: ${count(callsAfter)} of ${count(calls)} (${share(callsAfter, calls)})`,
    `Tokens after the stop: ${tokenCount(tokensAfter, totals.estimatedAfter)} of ${tokenCount(tokens, totals.estimated)} (${share(tokensAfter, tokens)})`,
  ];
  const tools = loopingTools(totals).map(({ tool, runs, stopped, callsAfter }) =>
    row(`  ${tool}`, [runs, stopped, callsAfter].map(count), TOOL_HEADS),
  );
  if (tools.length > 0) lines.push('', paint('bold', row('Tools that loop most', TOOL_HEADS, TOOL_HEADS)), ...tools);
  const notes = [...readingNotes(totals), ...caveats(totals)];
  return [...lines, '', ...notes.map((note) => paint('dim', printable(note)))];
}
