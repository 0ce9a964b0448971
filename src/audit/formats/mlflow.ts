import { parseJson } from '../input/json.js';
import type { Fields } from '../types.js';
import type { Format } from './format.js';
import { attributesOf, type Span } from './otel-span.js';
import { payloadEntries, toolOutput } from './payload.js';
import { startTraces } from './traces.js';
import { callOf, fieldsOf, listOf, nameOf, tokensOf, unpack } from './values.js';

const isMlflowSpan = (record: Fields): boolean =>
  typeof record.attributes === 'object' && 'mlflow.traceRequestId' in attributesOf(record.attributes);
/** A row of `search_traces()`. Its other columns are copies of what the spans hold. */
const isMlflowRow = ({ trace, spans }: Fields): boolean =>
  (typeof trace === 'string' && trace.startsWith('{"info"')) ||
  (Array.isArray(spans) && isMlflowSpan(fieldsOf(spans[0])));

/** MLflow's spans, of version 2 or 3. */
export const mlflow: Format = {
  scope: 'file',
  claims: (record) => isMlflowSpan(record) || isMlflowRow(record),
  start(host) {
    const traces = startTraces(host, 'mlflow');
    return {
      add(record) {
        const spans = isMlflowRow(record)
          ? (record.spans ?? fieldsOf(fieldsOf(unpack(record.trace)).data).spans)
          : [record];
        for (const span of listOf(spans)) traces.add(...readMlflowSpan(span));
      },
      end: traces.end,
    };
  },
};

function readMlflowSpan(record: Fields): [trace: string, span: Span] {
  const attributes = attributesOf(record.attributes);
  // Each value is JSON text, a plain string too.
  const read = (key: string, value = attributes[key]): unknown =>
    typeof value === 'string' && value.startsWith('"') ? (parseJson(value) ?? value) : unpack(value);
  const [type, inputs, outputs] = ['Type', 'Inputs', 'Outputs'].map((name) => read(`mlflow.span${name}`));
  const span: Span = {
    id: nameOf(record.span_id ?? record.spanId ?? fieldsOf(record.context).span_id) ?? '',
    parent: nameOf(record.parent_span_id ?? record.parentSpanId ?? record.parent_id),
    start: Number(nameOf(record.start_time_unix_nano ?? record.startTimeUnixNano ?? record.start_time)) || 0,
    input: [],
    output: [],
  };
  if (type === 'TOOL') {
    const { code = record.status_code, message = record.status_message } = fieldsOf(record.status);
    const threw = code === 2 || code === 'ERROR' || code === 'STATUS_CODE_ERROR';
    const returned = toolOutput(outputs);
    // Version 2 numbers the spans that share a name.
    const tool = record.context ? nameOf(record.name)?.replace(/_\d+$/, '') : record.name;
    const call = callOf(returned.id ?? read('tool_call_id'), tool, inputs);
    if (inputs === undefined) call.args = null;
    const result = threw ? (nameOf(message) ?? 'Error') : returned.text;
    Object.assign(span, { kind: 'tool', call, result, failed: threw || returned.ok === false });
  } else if (type === 'CHAT_MODEL' || type === 'LLM') {
    const tokens = tokensOf(read('mlflow.chat.tokenUsage')) ?? tokensOf(fieldsOf(outputs).usage);
    const [input, output] = [payloadEntries(inputs, 'user'), payloadEntries(outputs, 'assistant')];
    Object.assign(span, { kind: 'model', tokens, input, output });
  } else {
    if (type === 'AGENT') Object.assign(span, { kind: 'agent', name: nameOf(record.name) });
    if (!span.parent) span.summary = [...payloadEntries(inputs, 'user'), ...payloadEntries(outputs, 'assistant')];
  }
  return [nameOf(read('mlflow.traceRequestId')) ?? 'trace', span];
}
