import { compact, duration, money, percent, plural, whole } from '../../core/base/numbers.js';
import type { Figures, Stats, StatsQuery, ToolFigure } from '../../core/contracts/stats.js';
import { countEndings } from '../../core/stats/endings.js';
import { clip, measureWidth, pad } from '../../terminal/layout.js';
import { STATUS_TONES } from './account.js';
import { dotted, localTime } from './figures.js';
import type { Look, Tone } from './look.js';
import { inline } from './safe.js';

const ENDINGS = ['done', 'declined', 'stopped', 'failed', 'waiting', 'running', 'queued'] as const;
const PROOFS = { verified: 'your checks passed', supported: 'quotes were found', claimed: "the model's word" } as const;
const BAR = 20;
const MOST_POINTS = 31;
const DAY = 86_400_000;

type Row = { cells: string[]; tone?: Tone };

export function statsLines(look: Look, stats: Stats, { agent, owner }: StatsQuery): string[] {
  const { turns, series, approvals, handoffs } = stats;
  const share = (name: string, count: number, tone?: Tone, note?: string): Row => ({
    cells: [name, whole(count), percent(count / turns), note ?? '█'.repeat(Math.ceil((BAR * count) / turns))],
    tone,
  });
  const shares = (counts: Record<string, number>, indent = ''): Row[] =>
    Object.entries(counts).map(([name, count]) => share(indent + inline(name), count, undefined, ''));
  const section = (title: string, rows: Row[], lastIsText = true): string[] =>
    rows.length === 0 ? [] : ['', look.paint('bold', title), ...table(look, rows, lastIsText)];
  const tools = (figures: ToolFigure[], noun: string): Row[] =>
    figures.map(({ tool, count, turns }) => ({
      cells: [inline(tool), `${plural(count, noun)} in ${plural(turns, 'turn')}`],
    }));

  const endings = ENDINGS.flatMap((status) => {
    const count = countEndings(stats)[status];
    if (!count) return [];
    if (status === 'declined') return [share(status, count, undefined, 'not allowed, and no fault')];
    const proofs = status === 'done' ? (Object.keys(PROOFS) as (keyof typeof PROOFS)[]) : [];
    return [
      share(status, count, STATUS_TONES[status]),
      ...proofs.map((proof) => share(`  ${proof}`, stats.done[proof], 'dim', PROOFS[proof])),
    ];
  });
  const doubts = [
    ...(stats.doubts.turns > 0 ? [share('with a doubt', stats.doubts.turns, undefined, '')] : []),
    ...shares(stats.doubts.byCode, '  '),
    ...(stats.unknownChanges > 0 ? [share('with an unknown change', stats.unknownChanges, 'red', '')] : []),
  ];
  const period = `${localTime(series[0]?.since ?? 0)} to ${localTime(Math.min(series.at(-1)?.until ?? 0, Date.now()))}`;
  const title = dotted(plural(turns, 'turn'), agent && `agent ${agent}`, owner && `owner ${owner}`, period);
  return [
    ...look.block('', inline(title), 'bold'),
    ...section('Endings', endings),
    ...section('Reasons', shares(stats.byReason)),
    ...section('Doubts', doubts),
    ...section('Use', useRows(stats), false),
    ...section('Tools that fail', tools(stats.failingTools, 'failed call')),
    ...section('Tools that loop', tools(stats.loopingTools, 'finding')),
    ...section('Feedback', feedbackRows(stats)),
    ...section('Approvals', waitRows(approvals, 'decided', approvals.decided)),
    ...section('Hand-overs', handoffs ? waitRows(handoffs, 'taken up', handoffs.answered) : []),
    ...section('Over time', series.length > 1 ? seriesRows(stats) : [], false),
    '',
    ...look.block('', 'List the runs behind a figure with haltwise runs, as in: haltwise runs --status stopped', 'dim'),
  ];
}

function useRows({ turns, steps, toolCalls, tokens, costUsd }: Figures): Row[] {
  return [
    { cells: ['', 'in all', 'a turn'], tone: 'dim' },
    { cells: ['steps', whole(steps), (steps / turns).toFixed(1)] },
    { cells: ['tool calls', whole(toolCalls), (toolCalls / turns).toFixed(1)] },
    { cells: ['tokens', compact(tokens), compact(Math.round(tokens / turns))] },
    ...(costUsd ? [{ cells: ['cost', money(costUsd), money(costUsd / turns)] }] : []),
  ];
}

function feedbackRows({ feedback }: Figures): Row[] {
  if (!feedback || feedback.good + feedback.bad === 0) return [];
  const { good, bad, done } = feedback;
  const rated = done.good + done.bad;
  const share = rated > 0 ? `${percent(done.bad / rated)} of the done turns that were rated` : '';
  return [
    { cells: ['good', whole(good), ''] },
    { cells: ['bad', whole(bad), ''] },
    { cells: ['  though done', whole(done.bad), share], tone: done.bad > 0 ? 'yellow' : 'dim' },
  ];
}

/** How often a person was needed, and how long that took. */
function waitRows(figures: Omit<Figures['approvals'], 'decided'>, verb: string, settled: number): Row[] {
  const { turns, asked, medianMs, p90Ms = 0, maxMs = 0 } = figures;
  if (asked === 0) return [];
  const waited = dotted(
    `median ${duration(medianMs ?? 0)}`,
    `90% within ${duration(p90Ms)}`,
    `longest ${duration(maxMs)}`,
  );
  return [
    { cells: ['asked', `${whole(asked)} in ${plural(turns, 'turn')}`] },
    { cells: [verb, whole(settled)] },
    ...(medianMs === undefined ? [] : [{ cells: ['waited', waited] }]),
  ];
}

function seriesRows({ series, intervalMs, costUsd }: Stats): Row[] {
  const shown = series.filter(({ turns }) => turns > 0).slice(-MOST_POINTS);
  const hidden = series.filter(({ turns }) => turns > 0).length - shown.length;
  const rows = shown.map((point) => {
    const { since, turns, doubts, steps } = point;
    const { done = 0, declined, stopped, failed = 0 } = countEndings(point);
    return [
      localTime(since).slice(0, intervalMs < DAY ? 16 : 10),
      whole(turns),
      turns > declined ? percent(done / (turns - declined)) : '',
      ...[declined, stopped, failed, doubts.turns].map(whole),
      (steps / turns).toFixed(1),
      point.costUsd ? money(point.costUsd) : '',
    ];
  });
  const titles = ['', 'turns', 'done', 'declined', 'stopped', 'failed', 'doubts', 'steps', costUsd ? 'cost' : ''];
  return [
    { cells: titles, tone: 'dim' },
    ...(hidden > 0 ? [{ cells: [`${hidden} earlier`, '…'], tone: 'dim' as const }] : []),
    ...rows.map((cells) => ({ cells })),
  ];
}

/** Names stand on the left, and numbers on the right of their columns. */
function table(look: Look, rows: readonly Row[], lastIsText: boolean): string[] {
  const count = Math.max(...rows.map(({ cells }) => cells.length));
  const widths = Array.from({ length: count }, (_, at) =>
    Math.max(...rows.map(({ cells }) => measureWidth(cells[at] ?? ''))),
  );
  return rows.map(({ cells, tone = 'plain' }) => {
    const isText = (at: number): boolean => at === 0 || (lastIsText && at === count - 1);
    const padded = cells.map((cell, at) => pad(cell, widths[at] ?? 0, isText(at) ? 'left' : 'right'));
    return look.paint(tone, clip(`  ${padded.join('  ')}`.trimEnd(), look.columns));
  });
}
