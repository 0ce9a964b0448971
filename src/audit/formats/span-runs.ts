// Turns a trace's spans into the runs of its agents, and each agent's spans into a conversation.

import { isSameJson } from '../../core/base/json.js';
import type { Coverage } from '../coverage.js';
import type { Entry, RecordedCall, Reply, Result } from '../types.js';
import { joined, OUTPUT_TOOL } from './values.js';

/** What the audit keeps of a span. Those of no kind only link the others. */
export interface Span {
  id: string;
  parent?: string;
  start: number;
  kind?: 'agent' | 'model' | 'tool';
  /** An agent's. */
  name?: string;
  tokens?: number;
  input: Entry[];
  output: Entry[];
  /** The whole conversation, where a trace's root gives it. */
  summary?: Entry[];
  /** A tool's. `args` are null where they were not recorded. */
  call?: RecordedCall;
  result?: string;
  failed?: boolean;
}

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

interface Exchange {
  call: RecordedCall;
  result?: string;
  ok?: boolean;
  /** It has had its tool span. */
  ran?: boolean;
}

interface Step {
  before: Entry[];
  /** Absent while only a model span's counts are known, or there was no such span. */
  reply?: Reply;
  tokens?: number;
  exchanges: Exchange[];
}

/**
 * One agent's model and tool spans, in order, as a conversation. A call may show in a model's output, in a tool span
 * and in the next model's input. It is counted once.
 */
function spanEntries(spans: Span[]): Entry[] {
  const steps: Step[] = [];
  const ids = new Set<string | undefined>([undefined]);
  const hasModel = spans.some((span) => span.kind === 'model');
  let before: Entry[] = [];

  function addReply(step: Step, reply: Reply): void {
    step.reply ??= reply;
    const ran = [...step.exchanges];
    for (const call of reply.calls ?? []) {
      ids.add(call.id);
      const known = ran.findIndex((exchange) => same(call, exchange.call));
      if (known < 0) step.exchanges.push({ call });
      else for (const exchange of ran.splice(known, 1)) exchange.call = call;
    }
  }

  function addStep(tokens?: number): Step {
    const step = { before, tokens, exchanges: [] };
    steps.push(step);
    before = [];
    return step;
  }

  function addResult({ id, text, ok }: Result): void {
    const exchanges = steps.at(-1)?.exchanges ?? [];
    const exchange = exchanges.find(({ call, result }) => result === undefined && (!id || !call.id || call.id === id));
    if (exchange) Object.assign(exchange, { result: text, ok: ok ?? exchange.ok });
  }

  /** Whether a prompt shows calls of the last reply that its own span did not. */
  function showsMore(last: Step, { calls = [] }: Reply): boolean {
    return !last.reply?.calls?.length && calls.some(({ id }) => !ids.has(id));
  }

  for (const span of spans) {
    const last = steps.at(-1);
    if (span.call) {
      const { call } = span;
      const step = hasModel && last ? last : addStep();
      const waiting = step.exchanges.filter(({ ran }) => !ran);
      const fitting = waiting.filter((known) => same(known.call, call));
      // Spans without an id may start in any order, and may be named otherwise than their call, as a handoff is.
      let exchange =
        fitting.find((known) => isSameJson(known.call.args, call.args)) ??
        fitting[0] ??
        (call.id ? undefined : waiting[0]);
      if (!exchange) {
        exchange = { call };
        step.exchanges.push(exchange);
      }
      Object.assign(exchange, { ran: true, result: span.result, ok: !span.failed });
      continue;
    }
    // The first input is read from the user's last words on; a later one from the reply before it.
    const from = span.input.findLastIndex((entry) => entry.type === (last ? 'reply' : 'user'));
    for (const entry of span.input.slice(Math.max(from, 0))) {
      if (entry.type === 'result') addResult(entry);
      else if (entry.type !== 'reply') before.push(entry);
      else if (!last?.reply || showsMore(last, entry)) addReply(last ?? addStep(), entry);
    }
    const step = addStep(span.tokens);
    for (const entry of span.output) {
      if (entry.type === 'reply') addReply(step, entry);
      else if (entry.type === 'result') addResult(entry);
      else if (entry.type === 'unread') step.before.push(entry);
    }
  }
  let calls = 0;
  return steps.flatMap((step) => stepEntries(step, () => `#${++calls}`));
}

/** A span's name may have words around the tool's own, as in `running tool: search`. */
function same(made: RecordedCall, ran: RecordedCall): boolean {
  if (made.id && ran.id) return made.id === ran.id;
  return made.tool === ran.tool || ran.tool.split(/[^\w-]+/).includes(made.tool);
}

function stepEntries({ before, reply, tokens, exchanges: all }: Step, nextId: () => string): Entry[] {
  const output = all.find(({ call, ran }) => !ran && OUTPUT_TOOL.test(call.tool));
  const exchanges = all.filter((exchange) => exchange !== output);
  const calls = exchanges.map(({ call }) => {
    const place = nextId();
    return { ...call, id: call.id ?? place };
  });
  // Without its arguments a call cannot be told from any other, so it is counted but not checked.
  const results = exchanges.flatMap(({ call, result, ok }, n): Entry[] =>
    result === undefined || call.args === null ? [] : [{ type: 'result', id: calls[n]?.id, text: result, ok }],
  );
  const answer = output ? JSON.stringify(output.call.args) : reply?.answer;
  return [...before, { type: 'reply', text: reply?.text, answer, tokens: tokens ?? reply?.tokens, calls }, ...results];
}
