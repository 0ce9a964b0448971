import type { RunStatus } from '../contracts/outcome.js';
import type { FeedbackCounts, Figures, Stats, StatsQuery, ToolFigure, WaitFigures } from '../contracts/stats.js';
import { type Mark, readMarks } from './marks.js';
import type { Periods } from './periods.js';

/** Turns of one point in the series that have the same status, reason and marks. A store may split a group. */
export interface Group {
  point: number;
  status: RunStatus;
  reason?: string;
  marks: string;
  turns: number;
  /** They are turns of sub-agents whose parents are counted too, and hold their tokens, cost and requests. */
  isInParent: boolean;
  steps: number;
  toolCalls: number;
  tokens: number;
  costUsd?: number;
  waits?: readonly number[];
  handoffWaits?: readonly number[];
}

const MOST_TOOLS = 10;
const DAY = 86_400_000;

/** `periods` is absent if there are no turns. */
export function computeStats(
  { since, until }: StatsQuery,
  periods: Periods | undefined,
  groups: readonly Group[],
): Stats {
  const { origin = 0, intervalMs = DAY, count = 0 } = periods ?? {};
  const byPoint = Array.from({ length: count }, (): Group[] => []);
  for (const group of groups) byPoint[group.point]?.push(group);
  const series = byPoint.map((own, point) => ({
    since: Math.max(origin + point * intervalMs, since ?? -Infinity),
    until: Math.min(origin + (point + 1) * intervalMs, until ?? Infinity),
    ...sumFigures(own),
  }));
  return { ...sumFigures(groups), since, until, intervalMs, series };
}

function sumFigures(groups: readonly Group[]): Figures {
  const marked = groups.map((group) => ({ ...group, marks: readMarks(group.marks) }));
  const turnsWith = (kind: Mark[0], among = marked, name?: string): number =>
    sum(among, ({ turns, marks }) =>
      marks.some((mark) => mark[0] === kind && (name ?? mark[1]) === mark[1]) ? turns : 0,
    );
  const named = (kind: Mark[0]): ToolFigure[] =>
    ranked(
      marked.flatMap(({ turns, marks }) =>
        marks.filter(([own]) => own === kind).map(([, tool, count]) => ({ tool, count: count * turns, turns })),
      ),
    );
  const by = (field: 'status' | 'reason'): Record<string, number> =>
    turnsByName(ranked(groups.flatMap(({ [field]: tool, turns }) => (tool ? { tool, count: turns, turns } : []))));

  const byStatus = by('status');
  const { supported = 0, verified = 0 } = turnsByName(named('proof'));
  const own = marked.filter(({ isInParent }) => !isInParent);
  const priced = own.filter(({ costUsd }) => costUsd !== undefined);
  const countRequests = (kind: Mark[0]): { turns: number; asked: number } => ({
    turns: turnsWith(kind, own),
    asked: sum(own, ({ turns, marks }) => turns * (marks.find((mark) => mark[0] === kind)?.[2] ?? 0)),
  });
  const countFeedback = (among: typeof marked): FeedbackCounts => ({
    good: turnsWith('feedback', among, 'good'),
    bad: turnsWith('feedback', among, 'bad'),
  });
  const waits = own.flatMap((group) => group.waits ?? []);
  const handoffWaits = own.flatMap((group) => group.handoffWaits ?? []);
  return {
    turns: sum(groups, ({ turns }) => turns),
    byStatus,
    byReason: by('reason'),
    done: { claimed: (byStatus.done ?? 0) - supported - verified, supported, verified },
    doubts: { turns: turnsWith('doubt'), byCode: turnsByName(named('doubt')) },
    unknownChanges: turnsWith('unknown'),
    steps: sum(groups, ({ steps }) => steps),
    toolCalls: sum(groups, ({ toolCalls }) => toolCalls),
    tokens: sum(own, ({ tokens }) => tokens),
    // Rounded, so that the order of adding makes no difference.
    costUsd: priced.length > 0 ? Number(sum(priced, ({ costUsd }) => costUsd ?? 0).toFixed(9)) : undefined,
    failingTools: named('failed').slice(0, MOST_TOOLS),
    loopingTools: named('looped').slice(0, MOST_TOOLS),
    approvals: { ...countRequests('approvals'), decided: waits.length, ...measureWaits(waits) },
    handoffs: { ...countRequests('handoffs'), answered: handoffWaits.length, ...measureWaits(handoffWaits) },
    feedback: { ...countFeedback(marked), done: countFeedback(marked.filter(({ status }) => status === 'done')) },
  };
}

function sum<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

/** Adds up the figures of each name, and puts the highest count first. */
function ranked(figures: readonly ToolFigure[]): ToolFigure[] {
  const totals = new Map<string, ToolFigure>();
  for (const { tool, count, turns } of figures) {
    const before = totals.get(tool);
    totals.set(tool, { tool, count: count + (before?.count ?? 0), turns: turns + (before?.turns ?? 0) });
  }
  return [...totals.values()].sort((a, b) => b.count - a.count || (a.tool < b.tool ? -1 : 1));
}

function turnsByName(figures: readonly ToolFigure[]): Record<string, number> {
  return Object.fromEntries(figures.map(({ tool, turns }) => [tool, turns]));
}

function measureWaits(unsorted: readonly number[]): WaitFigures {
  const waits = new Float64Array(unsorted).sort();
  const { length } = waits;
  if (length === 0) return {};
  const ranking = (place: number): number => waits[Math.ceil(place) - 1] ?? 0;
  const medianMs = Math.round((ranking(length / 2) + ranking((length + 1) / 2)) / 2);
  return { medianMs, p90Ms: ranking(length * 0.9), maxMs: ranking(length) };
}
