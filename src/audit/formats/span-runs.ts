import type { Coverage } from '../coverage.js';
import type { Entry, RecordedCall } from '../types.js';
import type { Span } from './otel-span.js';
import { spanEntries } from './span-steps.js';
import { joined } from './values.js';

/** A walk up a trace ends here, since parents may form a ring. */
const MAX_ANCESTORS = 200;

export interface AgentRun {
  name: string | undefined;
  entries: Entry[];
}

const callsOf = (entries: Entry[]): RecordedCall[] =>
  entries.flatMap((entry) => (entry.type === 'reply' && entry.calls) || []);
const hasCalls = (entries: Entry[]): boolean => callsOf(entries).length > 0;

/** The runs in a trace: those of its agents, or else the conversation that its root gives as a whole. */
export function agentRuns(spans: ReadonlyMap<string, Span>, coverage: Coverage): AgentRun[] {
  const all = [...spans.values()];
  const byAgent = runsByAgent(spans);
  const summary = all.map((span) => span.summary ?? []).sort((a, b) => b.length - a.length)[0] ?? [];
  const turn = summary.slice(
    Math.max(
      summary.findLastIndex(({ type }) => type === 'user'),
      0,
    ),
  );
  const modelsShowCalls = all.some(({ output }) => hasCalls(output));
  const calls = byAgent.flatMap(({ entries }) => callsOf(entries)).length;
  const rootShowsMore = hasCalls(turn) && !modelsShowCalls && callsOf(turn).length >= calls;
  const onlyRoot = byAgent.length === 0 && turn.some(({ type }) => type === 'reply');
  if (onlyRoot && !hasCalls(turn)) coverage.note('rootOnly');
  const runs = rootShowsMore || onlyRoot ? [{ name: undefined, entries: turn }] : byAgent;

  for (const { id } of callsOf(all.flatMap(({ input, summary = [] }) => [...input, ...summary])))
    coverage.traced(id, false);
  for (const { id } of callsOf([...runs.flatMap(({ entries }) => entries), ...all.flatMap(({ output }) => output)]))
    coverage.traced(id, true);
  return runs;
}

/** Clocks may be coarse. A tool is quicker than a model, so one that starts with a model ran before it. */
function byStart(a: Span, b: Span): number {
  return a.start - b.start || (a.start > 0 ? Number(b.kind === 'tool') - Number(a.kind === 'tool') : 0);
}

/** Each model or tool span goes to the nearest agent or tool above it. */
function runsByAgent(spans: ReadonlyMap<string, Span>): AgentRun[] {
  function above(span: Span, wanted: (ancestor: Span) => boolean): Span | undefined {
    let at: Span | undefined = span;
    for (let n = 0; at && n < MAX_ANCESTORS; n++) {
      at = at.parent === undefined ? undefined : spans.get(at.parent);
      if (at && wanted(at)) return at;
    }
    return undefined;
  }

  // Layers of instrumentation record one call several times, one span inside the other.
  const doubles = new Set<Span>();
  const work = [...spans.values()].filter((span) => span.kind === 'model' || span.kind === 'tool');
  for (const span of work) {
    const outer = above(span, (ancestor) => ancestor.kind !== undefined);
    if (!outer || outer.kind !== span.kind || outer.call?.tool !== span.call?.tool) continue;
    doubles.add(span.kind === 'tool' || (span.output.length === 0 && outer.output.length > 0) ? span : outer);
  }

  const agents = new Map<Span | undefined, Span[]>();
  for (const span of work.filter((span) => !doubles.has(span)).sort(byStart)) {
    span.output = joinReplies(span.output);
    const owner = above(span, ({ kind }) => kind === 'agent' || kind === 'tool');
    if (!agents.get(owner)?.push(span)) agents.set(owner, [span]);
  }
  const runs = [...agents].map(([owner, own]) => ({
    name: owner?.name ?? owner?.call?.tool,
    entries: spanEntries(own),
  }));
  return withoutHelpers(runs);
}

/** Beside agents that call tools, one that calls none (a router, a critic) is no run. Its tokens count in the first. */
function withoutHelpers(runs: AgentRun[]): AgentRun[] {
  const acting = runs.filter(({ entries }) => hasCalls(entries));
  const first = acting[0]?.entries.find((entry) => entry.type === 'reply');
  if (!first) return runs;
  for (const entry of runs.filter((run) => !acting.includes(run)).flatMap(({ entries }) => entries)) {
    if (entry.type === 'reply' && entry.tokens) first.tokens = (first.tokens ?? 0) + entry.tokens;
    if (entry.type === 'unread') acting[0]?.entries.unshift(entry);
  }
  return acting;
}

/** Makes one entry of a reply that came as several items. */
export function joinReplies(entries: Entry[]): Entry[] {
  const whole: Entry[] = [];
  for (const entry of entries) {
    const last = whole.at(-1);
    if (entry.type !== 'reply' || !entry.joins || last?.type !== 'reply') whole.push(entry);
    else {
      const words = { text: joined(last.text, entry.text), answer: joined(last.answer, entry.answer) };
      whole[whole.length - 1] = { ...last, ...words, calls: callsOf([last, entry]) };
    }
  }
  return whole;
}
