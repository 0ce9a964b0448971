import { isObject } from '../../core/base/json.js';
import type { Fields } from '../types.js';
import type { Format } from './format.js';
import { messageEntries } from './messages.js';
import type { Span } from './span-runs.js';
import { startTraces } from './traces.js';
import { fieldsOf, listOf, readCall, readName, readText, readTokens, unpack } from './values.js';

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
        const id = readName(record.traceId ?? record.trace_id) ?? '';
        if ('body' in record || 'eventName' in record || 'timeUnixNano' in record)
          traces.addLog(id, readName(record.spanId ?? record.span_id) ?? '', readLog(record));
        else traces.add(id, readSpan(record));
      },
      end: traces.end,
    };
  },
};

// The conventions' names first, then those of Google's ADK, the AI SDK, OpenLLMetry, Logfire and OpenInference.
const TOOL_NAME = ['gen_ai.tool.name', 'ai.toolCall.name', 'tool.name'];
const TOOL_ID = ['gen_ai.tool.call.id', 'ai.toolCall.id', 'tool_call.id'];
const TOOL_ARGS = [
  'gen_ai.tool.call.arguments',
  'gcp.vertex.agent.tool_call_args',
  'ai.toolCall.args',
  'traceloop.entity.input',
  'tool_arguments',
  'input.value',
];
const TOOL_RESULT = [
  'gen_ai.tool.call.result',
  'gcp.vertex.agent.tool_response',
  'ai.toolCall.result',
  'traceloop.entity.output',
  'tool_response',
  'output.value',
];
const MODEL_OPERATIONS = new Set<unknown>(['chat', 'generate_content', 'text_completion']);

export function readSpan(record: Fields): Span {
  const attributes = readAttributes(record.attributes);
  const first = (keys: string[]): unknown => keys.map((key) => attributes[key]).find((value) => value !== undefined);
  const operation = attributes['gen_ai.operation.name'];
  const [verb, subject] = (readName(record.name) ?? '').split(' ');
  const span: Span = {
    id: readName(record.spanId ?? record.span_id) ?? '',
    parent: readName(record.parentSpanId ?? record.parent_span_id),
    start: Number(readName(record.startTimeUnixNano ?? record.start_time_unix_nano)) || 0,
    input: [],
    output: [],
  };
  // A spread that adds fields costs several times as much.
  const as = (fields: Partial<Span>): Span => Object.assign(span, fields);
  if (operation === 'invoke_agent') return as({ kind: 'agent', name: readName(attributes['gen_ai.agent.name']) });

  const { input, output } = readMessages(attributes, listOf(record.events));
  const tool = first(TOOL_NAME) ?? (verb === 'execute_tool' ? subject : undefined);
  if (operation === 'execute_tool' || (tool !== undefined && !MODEL_OPERATIONS.has(operation))) {
    // Google's ADK sums up a step's parallel calls in one more span.
    if (tool === '(merged tools)') return span;
    const args = first(TOOL_ARGS) ?? input[0]?.content;
    const result = first(TOOL_RESULT) ?? output[0]?.content;
    const { code, message } = fieldsOf(record.status);
    const failed = code === 2 || code === 'STATUS_CODE_ERROR' || 'error.type' in attributes;
    const call = readCall(first(TOOL_ID), tool, args);
    if (args === undefined) call.args = null;
    const text = result ?? (failed ? message || attributes['error.type'] : undefined);
    return as({ kind: 'tool', call, result: text === undefined ? undefined : readText(text), failed });
  }

  const tokens = readTokens({
    input_tokens: first(['gen_ai.usage.input_tokens', 'gen_ai.usage.prompt_tokens']),
    output_tokens: first(['gen_ai.usage.output_tokens', 'gen_ai.usage.completion_tokens']),
  });
  const isModel = operation === undefined ? tokens || input.length || output.length : MODEL_OPERATIONS.has(operation);
  return isModel ? as({ kind: 'model', tokens, ...toEntries(input, output) }) : span;
}

/** The messages of a log record, which belong to the span that it names. */
function readLog(record: Fields): Pick<Span, 'input' | 'output'> {
  const { input, output } = readMessages({}, [record]);
  return toEntries(input, output);
}

function toEntries(input: Fields[], output: Fields[]): Pick<Span, 'input' | 'output'> {
  return {
    input: input.flatMap((message) => messageEntries(message)),
    output: output.flatMap((message) => messageEntries({ ...message, role: message.role ?? 'assistant' })),
  };
}

/** Messages stand in one attribute, in numbered attributes, or in events, by the age of the instrumentation. */
function readMessages(attributes: Fields, events: Fields[]): { input: Fields[]; output: Fields[] } {
  const all = events.length > 0 ? { ...attributes } : attributes;
  const input: Fields[] = [];
  const output: Fields[] = [];
  for (const event of events) {
    const fields = readAttributes(event.attributes);
    const name = readName(event.eventName ?? fields['event.name'] ?? event.name) ?? '';
    const body = { ...fields, ...fieldsOf(unpack(anyValue(event.body) ?? fields['gen_ai.event.content'])) };
    const role = /^gen_ai\.(\w+)\.message$/.exec(name)?.[1];
    if (role) input.push({ ...body, role });
    else if (name === 'gen_ai.choice')
      output.push(isObject(unpack(body.message)) ? fieldsOf(unpack(body.message)) : { content: body.message });
    else Object.assign(all, body);
  }
  const from = (key: string, older: string, fromEvents: Fields[]): Fields[] =>
    [listOf(unpack(all[key] ?? all[older])), numbered(all, older), fromEvents].find((list) => list.length > 0) ?? [];
  return {
    input: from('gen_ai.input.messages', 'gen_ai.prompt', input),
    output: from('gen_ai.output.messages', 'gen_ai.completion', output),
  };
}

/** Gathers `prefix.0.role`, `prefix.0.tool_calls.1.name` and the like into a list of objects. */
function numbered(attributes: Fields, prefix: string): Fields[] {
  const items = new Map<number, Fields>();
  for (const key in attributes) {
    const match = key.startsWith(prefix) && /^\.(\d+)\.(?:function\.)?(.+)$/.exec(key.slice(prefix.length));
    if (!match) continue;
    const item = items.get(Number(match[1])) ?? Object.create(null);
    item[match[2] as string] = attributes[key];
    items.set(Number(match[1]), item);
  }
  return [...items]
    .sort(([a], [b]) => a - b)
    .map(([, item]) => (prefix === 'tool_calls' ? item : { tool_calls: numbered(item, 'tool_calls'), ...item }));
}

export function readAttributes(list: unknown): Fields {
  if (isObject(list)) return list;
  const attributes: Fields = Object.create(null);
  for (const { key, value } of listOf(list)) attributes[readName(key) ?? ''] = anyValue(value);
  return attributes;
}

/** OTLP wraps each value in an object whose one key names its type. */
function anyValue(wrapped: unknown): unknown {
  if (!isObject(wrapped)) return wrapped;
  if (typeof wrapped.stringValue === 'string') return wrapped.stringValue;
  const [type = '', value] = Object.entries(wrapped)[0] ?? [];
  if (type.startsWith('array')) return listOf(fieldsOf(value).values).map(anyValue);
  return type.startsWith('kvlist') ? readAttributes(fieldsOf(value).values) : value;
}
