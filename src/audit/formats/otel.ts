import type { Format } from './format.js';
import { readLog, readSpan } from './otel-span.js';
import { startTraces } from './traces.js';
import { nameOf } from './values.js';

/** OpenTelemetry GenAI spans and log records in OTLP JSON. */
export const otel: Format = {
  scope: 'file',
  claims: (record) =>
    ('spanId' in record && 'traceId' in record) ||
    ('span_id' in record && 'trace_id' in record && 'attributes' in record),
  start(host) {
    const traces = startTraces(host, 'otel');
    return {
      add(record) {
        const id = nameOf(record.traceId ?? record.trace_id) ?? '';
        if ('body' in record || 'eventName' in record || 'timeUnixNano' in record)
          traces.addLog(id, nameOf(record.spanId ?? record.span_id) ?? '', readLog(record));
        else traces.add(id, readSpan(record));
      },
      end: traces.end,
    };
  },
};
