import { plural, whole } from '../../core/base/numbers.js';
import type { Doubt } from '../../core/contracts/outcome.js';
import type { AuditedRun, ReadingTotals } from '../types.js';
import { tokenCount } from './text.js';

export interface ToolTotals {
  tool: string;
  /** The runs with a finding at one of its calls, and those that were stopped at one. */
  runs: number;
  stopped: number;
  callsAfter: number;
}

export interface Totals {
  runs: number;
  /** Those from our own logs. */
  ownRuns: number;
  /** Warned, and not stopped. */
  warned: number;
  stopped: number;
  doubted: number;
  calls: number;
  callsAfter: number;
  /** Calls with no recorded result, other than a run's last. */
  unchecked: number;
  tokens: number;
  tokensAfter: number;
  estimated: boolean;
  estimatedAfter: boolean;
  tools: Map<string, ToolTotals>;
  /** Absent if no model was given. */
  reading?: ReadingTotals;
}

/** Somewhere that runs are written as they end. */
export interface Report {
  run(run: AuditedRun): Promise<void>;
  end(totals: Totals): Promise<void>;
}

export function noTotals(): Totals {
  const counts = {
    runs: 0,
    ownRuns: 0,
    warned: 0,
    stopped: 0,
    doubted: 0,
    calls: 0,
    callsAfter: 0,
    unchecked: 0,
    tokens: 0,
    tokensAfter: 0,
  };
  return { ...counts, estimated: false, estimatedAfter: false, tools: new Map() };
}

export function rateRun(run: AuditedRun): 'stopped' | 'warned' | 'clean' {
  if (run.stopAt !== null) return 'stopped';
  return run.findings.length > 0 ? 'warned' : 'clean';
}

/** The doubts that would keep a run from being done. */
export const firmDoubts = ({ doubts }: AuditedRun): Doubt[] => doubts.filter(({ weak }) => !weak);

export function addRun(totals: Totals, run: AuditedRun): void {
  const status = rateRun(run);
  totals.runs++;
  if (run.format === 'haltwise') totals.ownRuns++;
  if (status !== 'clean') totals[status]++;
  if (firmDoubts(run).length > 0) totals.doubted++;
  totals.calls += run.toolCalls;
  totals.callsAfter += run.callsAfter;
  totals.unchecked += run.gains.slice(0, -1).filter((gain) => gain === null).length;
  totals.tokens += run.tokens;
  totals.tokensAfter += run.tokensAfter;
  totals.estimated ||= run.estimated;
  totals.estimatedAfter ||= run.estimated && run.tokensAfter > 0;

  const stoppedBy = run.findings.find(({ level }) => level !== 'warn')?.tool;
  for (const tool of new Set(run.findings.map(({ tool }) => tool))) {
    const own = totals.tools.get(tool) ?? { tool, runs: 0, stopped: 0, callsAfter: 0 };
    totals.tools.set(tool, own);
    own.runs++;
    if (tool !== stoppedBy) continue;
    own.stopped++;
    own.callsAfter += run.callsAfter;
  }
}

export function loopingTools({ tools }: Totals): ToolTotals[] {
  return [...tools.values()].sort((a, b) => b.runs - a.runs || b.callsAfter - a.callsAfter).slice(0, 10);
}

/** Where the doubts come from, and what reading the answers cost. */
export function readingNotes({ runs, ownRuns, reading }: Totals): string[] {
  const own = ownRuns > 0 ? ["Haltwise's own runs keep the doubts that were logged, and are not read again."] : [];
  if (ownRuns === runs) return own;
  if (!reading)
    return ['Answers were not read, so the doubts rest on the calls alone. Give --model to read them.', ...own];
  const { model, read, unread, problem, inputTokens, outputTokens, estimated = false } = reading;
  const tokens = `${tokenCount(inputTokens, estimated)} input and ${tokenCount(outputTokens, estimated)} output tokens`;
  const failed = unread > 0 ? [`${plural(unread, 'answer')} could not be read. ${problem}`] : [];
  return [`Answers read by ${model}: ${whole(read)} of ${whole(read + unread)}, for ${tokens}.`, ...failed, ...own];
}

/** What the user must know to trust the totals. */
export function caveats({ runs, calls, unchecked, estimated }: Totals): string[] {
  return [
    estimated && '~ marks tokens that were estimated, because the trace reports none.',
    unchecked > 0 &&
      `${whole(unchecked)} of ${plural(calls, 'call')} could not be checked: the trace lacks their results or arguments.`,
    runs > 0 &&
      calls === 0 &&
      'No tool calls were found. Actions that a model wrote as plain text in a message are not read.',
  ].filter((caveat) => caveat !== false);
}
