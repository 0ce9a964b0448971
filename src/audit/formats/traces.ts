import { MB } from '../input/limits.js';
import { startRecorder } from '../recorder.js';
import type { Entry, FormatName } from '../types.js';
import { type Host, openRuns } from './format.js';
import { agentRuns, joinReplies, type Span } from './span-runs.js';

type Messages = Pick<Span, 'input' | 'output'>;

interface Trace {
  spans: Map<string, Span>;
  /** Messages from log records, by span. They may come before it. */
  logs: Map<string, Messages>;
  /** The earliest model span so far. */
  first?: Span;
  /** The characters that it holds, roughly. */
  size: number;
}

/** Exporters send batches, in which many traces mingle. */
const MAX_OPEN_TRACES = 2000;
/** A root span ends last, but some exports put it first. So a trace with a root is ended only when this much is held. */
const MAX_HELD = 8 * MB;

export interface Traces {
  add(trace: string, span: Span): void;
  addLog(trace: string, span: string, messages: Messages): void;
  end(): void;
}

/** Spans come in any order, so each trace is held until it is whole. Then it is replayed as the runs of its agents. */
export function startTraces(host: Host, format: FormatName): Traces {
  const traces = openRuns((): Trace => ({ spans: new Map(), logs: new Map(), size: 0 }), endTrace, MAX_OPEN_TRACES);
  /** The traces whose root span has come, the quietest first. */
  const rooted = new Set<string>();
  let held = 0;

  function endTrace({ spans, logs, size }: Trace, id: string): void {
    rooted.delete(id);
    held -= size;
    for (const [spanId, messages] of logs) {
      const span = spans.get(spanId);
      if (span?.kind === 'model' && span.input.length + span.output.length === 0) Object.assign(span, messages);
    }
    const runs = agentRuns(spans, host.coverage);
    for (const [n, { name, entries }] of runs.entries()) {
      const recorder = startRecorder(host);
      for (const entry of entries) recorder.add(entry);
      const twin = runs.some((other, m) => m !== n && other.name === name);
      const suffix = runs.length > 1 ? `/${name ?? 'agent'}${twin ? `-${n + 1}` : ''}` : '';
      recorder.end(id + suffix, format);
    }
  }

  return {
    add(id, span) {
      const trace = traces.get(id);
      // An export may list a span twice: in its trace, and beside it.
      const known = trace.spans.get(span.id);
      if (known && measureSpan(known) >= measureSpan(span)) return;
      addSpan(trace, span);
      const size = measureSpan(span);
      trace.size += size;
      held += size;
      if (rooted.delete(id) || !span.parent) rooted.add(id);
      for (const oldest of rooted) {
        if (held <= MAX_HELD || oldest === id) break;
        traces.end(oldest);
      }
    },
    addLog(id, span, { input, output }) {
      const { logs } = traces.get(id);
      const known = logs.get(span) ?? { input: [], output: [] };
      logs.set(span, { input: fromLastReply([...known.input, ...input]), output: [...known.output, ...output] });
    },
    end: traces.endAll,
  };
}

/** Every prompt repeats the one before it, so only the earliest is kept whole. */
function addSpan(trace: Trace, span: Span): void {
  trace.spans.set(span.id, span);
  if (span.input.length === 0) return;
  span.input = joinReplies(span.input);
  const isFirst = !trace.first || trace.first.id === span.id || span.start < trace.first.start;
  const [first, later] = isFirst ? [span, trace.first] : [trace.first, span];
  trace.first = first;
  if (later) later.input = fromLastReply(later.input);
}

function measureSpan({ input, output, summary = [], result = '' }: Span): number {
  const overhead = 500;
  return [...input, ...output, ...summary].reduce(
    (sum, entry) => sum + 1 + (('text' in entry && entry.text?.length) || 0),
    overhead + result.length,
  );
}

function fromLastReply(input: Entry[]): Entry[] {
  const reply = input.findLastIndex((entry) => entry.type === 'reply');
  return input.slice(Math.max(reply, 0));
}
