import { MB } from '../input/limits.js';
import { startRecorder } from '../recorder.js';
import type { Entry, Fields } from '../types.js';
import { type Format, openRuns } from './format.js';
import { readLog, readSpan, type Span } from './otel-span.js';
import { agentRuns } from './otel-trace.js';
import { nameOf } from './values.js';

interface Trace {
  spans: Map<string, Span>;
  /** Messages from log records, by span. They may come before it. */
  logs: Map<string, Pick<Span, 'input' | 'output'>>;
  /** The earliest model span so far. */
  first?: Span;
  /** The characters that it holds, roughly. */
  size: number;
}

/** Exporters send batches, in which many traces mingle. */
const MAX_OPEN_TRACES = 2000;
/** A root span ends last, but some exports put it first. So a rooted trace is let go only when this much is held. */
const MAX_HELD = 8 * MB;

/** OpenTelemetry GenAI spans and log records in OTLP JSON. They come in any order, so a trace is held until it is whole. */
export const otel: Format = {
  scope: 'file',
  claims: (record) =>
    ('spanId' in record && 'traceId' in record) ||
    ('span_id' in record && 'trace_id' in record && 'attributes' in record),
  start(host) {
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
      const runs = agentRuns(spans);
      for (const [n, { name, entries }] of runs.entries()) {
        const recorder = startRecorder(host.guards);
        for (const entry of entries) recorder.add(entry);
        const twin = runs.some((other, m) => m !== n && other.name === name);
        const suffix = runs.length > 1 ? `/${name ?? 'agent'}${twin ? `-${n + 1}` : ''}` : '';
        host.emit({ id: id + suffix, format: 'otel', ...recorder.end() });
      }
    }

    return {
      add(record) {
        const id = nameOf(record.traceId ?? record.trace_id) ?? '';
        const trace = traces.get(id);
        if ('body' in record || 'eventName' in record || 'timeUnixNano' in record) return addLog(trace, record);
        const span = readSpan(record);
        addSpan(trace, span);
        const size = sizeOf(span);
        trace.size += size;
        held += size;
        if (rooted.delete(id) || !span.parent) rooted.add(id);
        for (const oldest of rooted) {
          if (held <= MAX_HELD || oldest === id) break;
          traces.end(oldest);
        }
      },
      end: traces.endAll,
    };
  },
};

function addLog(trace: Trace, record: Fields): void {
  const spanId = nameOf(record.spanId ?? record.span_id) ?? '';
  const { input, output } = readLog(record);
  const known = trace.logs.get(spanId) ?? { input: [], output: [] };
  trace.logs.set(spanId, { input: lastTurn([...known.input, ...input]), output: [...known.output, ...output] });
}

/** Every prompt repeats the one before it, so only the earliest is kept whole. */
function addSpan(trace: Trace, span: Span): void {
  trace.spans.set(span.id, span);
  if (span.input.length === 0) return;
  const [first, later] = !trace.first || span.start < trace.first.start ? [span, trace.first] : [trace.first, span];
  trace.first = first;
  if (later) later.input = lastTurn(later.input);
}

function sizeOf({ input, output, result = '' }: Span): number {
  const overhead = 500;
  return [...input, ...output].reduce(
    (sum, entry) => sum + (('text' in entry && entry.text?.length) || 0),
    overhead + result.length,
  );
}

function lastTurn(input: Entry[]): Entry[] {
  const reply = input.findLastIndex((entry) => entry.type === 'reply');
  return input.slice(Math.max(reply, 0));
}
