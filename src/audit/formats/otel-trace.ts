import type { Entry, RecordedCall, Reply, Result } from '../types.js';
import type { Span } from './otel-span.js';

/** A walk up a trace ends here, since parents may form a ring. */
const MAX_ANCESTORS = 200;

export interface AgentRun {
  name: string | undefined;
  entries: Entry[];
}

/** Splits a trace into the runs of its agents: each model or tool span goes to the nearest agent or tool above it. */
export function agentRuns(spans: ReadonlyMap<string, Span>): AgentRun[] {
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
  for (const span of work.filter((span) => !doubles.has(span)).sort((a, b) => a.start - b.start)) {
    const owner = above(span, ({ kind }) => kind === 'agent' || kind === 'tool');
    if (!agents.get(owner)?.push(span)) agents.set(owner, [span]);
  }
  return [...agents].map(([owner, own]) => ({ name: owner?.name ?? owner?.call?.tool, entries: entriesOf(own) }));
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

/** A call may show in a model's output, in a tool span and in the next model's input. It is counted once. */
function entriesOf(spans: Span[]): Entry[] {
  const steps: Step[] = [];
  const hasModel = spans.some((span) => span.kind === 'model');
  let before: Entry[] = [];

  function addReply(step: Step, reply: Reply): void {
    step.reply ??= reply;
    const ran = [...step.exchanges];
    for (const call of reply.calls ?? []) {
      const known = ran.findIndex((exchange) => same(exchange.call, call));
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

  function addResult({ id, text }: Result): void {
    const exchanges = steps.at(-1)?.exchanges ?? [];
    const exchange = exchanges.find(({ call, result }) => result === undefined && (!id || !call.id || call.id === id));
    if (exchange) exchange.result = text;
  }

  for (const span of spans) {
    const last = steps.at(-1);
    if (span.call) {
      const { call } = span;
      const step = hasModel && last ? last : addStep();
      let exchange = step.exchanges.find((known) => !known.ran && same(known.call, call));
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
      else if (!last?.reply) addReply(last ?? addStep(), entry);
    }
    const step = addStep(span.tokens);
    for (const entry of span.output) {
      if (entry.type === 'reply') addReply(step, entry);
      else if (entry.type === 'result') addResult(entry);
    }
  }
  return steps.flatMap(stepEntries);
}

function same(a: RecordedCall, b: RecordedCall): boolean {
  return a.id && b.id ? a.id === b.id : a.tool === b.tool;
}

function stepEntries({ before, reply, tokens, exchanges }: Step): Entry[] {
  const calls = exchanges.map(({ call }, n) => ({ id: String(n), tool: call.tool, args: call.args }));
  // Without its arguments a call cannot be told from any other, so it is counted but not checked.
  const results = exchanges.flatMap(({ call, result, ok }, n): Entry[] =>
    result === undefined || call.args === null ? [] : [{ type: 'result', id: String(n), text: result, ok }],
  );
  return [...before, { type: 'reply', text: reply?.text, tokens, calls }, ...results];
}
