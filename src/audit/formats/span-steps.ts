import { isSameJson } from '../../core/base/json.js';
import type { Entry, RecordedCall, Reply, Result } from '../types.js';
import type { Span } from './otel-span.js';
import { OUTPUT_TOOL } from './values.js';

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
export function spanEntries(spans: Span[]): Entry[] {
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
