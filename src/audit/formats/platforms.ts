// The exports of tracing platforms: Langfuse, LangSmith and MLflow.

import { isObject } from '../../core/base/json.js';
import { holdsCall } from '../coverage.js';
import { parseJson } from '../input/json.js';
import type { Entry, Fields } from '../types.js';
import type { Format } from './format.js';
import { isMessage, messageEntries } from './messages.js';
import { readAttributes, readSpan } from './otel.js';
import type { Span } from './span-runs.js';
import { startTraces } from './traces.js';
import { fieldsOf, listOf, plainEntry, readCall, readName, readText, readTime, readTokens, unpack } from './values.js';

const OBSERVATION_TYPES = /^(SPAN|GENERATION|EVENT|AGENT|TOOL|CHAIN|RETRIEVER|EVALUATOR|EMBEDDING|GUARDRAIL)$/;

const isObservation = (record: Fields): boolean =>
  OBSERVATION_TYPES.test(readName(record.type) ?? '') &&
  'id' in record &&
  ('startTime' in record || 'start_time' in record);
const isTrace = (record: Fields): boolean =>
  'id' in record &&
  'timestamp' in record &&
  !('messages' in record) &&
  ['bookmarked', 'htmlPath', 'observations'].some((key) => key in record);

/** Langfuse's traces and observations. Its API and its pages use camel case, and its exports to storage snake case. */
export const langfuse: Format = {
  scope: 'file',
  claims: (record) => isObservation(record) || isTrace(record),
  start(host) {
    const traces = startTraces(host, 'langfuse');
    return {
      add(record) {
        const own = isObservation(record) ? undefined : readName(record.id);
        if (own) traces.add(own, { id: `trace ${own}`, start: 0, input: [], output: [], ...readSummary(record) });
        for (const observation of own ? listOf(record.observations) : [record])
          traces.add(
            readName(observation.traceId ?? observation.trace_id) ?? own ?? 'trace',
            readObservation(observation),
          );
      },
      end: traces.end,
    };
  },
};

function readSummary({ input, output }: Fields): Pick<Span, 'summary'> {
  return { summary: [...payloadEntries(input, 'user'), ...payloadEntries(output, 'assistant')] };
}

function readObservation(record: Fields): Span {
  // What came in through OpenTelemetry keeps its attributes, which name a tool and its call exactly.
  const attributes = fieldsOf(unwrapPayload(fieldsOf(unwrapPayload(record.metadata)).attributes));
  const span: Span = {
    ...readSpan({ attributes }),
    id: readName(record.id) ?? '',
    parent: readName(record.parentObservationId ?? record.parent_observation_id),
    start: readTime(record.startTime ?? record.start_time),
  };
  // Google's ADK sums up a step's parallel calls in one more span.
  if (readName(record.name)?.includes('(merged')) return { ...span, kind: undefined, call: undefined };
  const failed = record.level === 'ERROR';
  const returned = record.type === 'GENERATION' ? {} : toolOutput(record.output);
  // Before Langfuse had the type TOOL, a LangChain tool was a plain span that returned a tool message.
  if (record.type === 'TOOL' || span.kind === 'tool' || returned.id) {
    const call = readCall(
      span.call?.id ?? returned.id,
      span.call?.tool ?? record.name,
      span.call?.args ?? record.input,
    );
    if ((span.call?.args ?? record.input ?? null) === null) call.args = null;
    const error = failed ? readName(record.statusMessage ?? record.status_message) : undefined;
    const result = span.result ?? error ?? returned.text;
    return { ...span, kind: 'tool', call, result, failed: failed || returned.ok === false };
  }
  if (record.type === 'AGENT') Object.assign(span, { kind: 'agent', name: readName(record.name) });
  if (record.type !== 'GENERATION') {
    if (span.kind === 'model') span.kind = undefined;
    return span.parent ? span : { ...span, ...readSummary(record) };
  }
  const input = payloadEntries(record.input, 'user');
  const output = payloadEntries(record.output, 'assistant');
  return {
    ...span,
    kind: 'model',
    tokens:
      readTokens(unwrapPayload(record.usageDetails ?? record.usage_details)) ?? readTokens(record.usage ?? record),
    input: input.length > 0 ? input : span.input,
    output: output.length > 0 ? output : span.output,
  };
}

/** LangSmith's runs, which are spans: in a flat list, or each with its `child_runs`. */
export const langsmith: Format = {
  scope: 'file',
  claims: (record) =>
    typeof record.run_type === 'string' &&
    ['inputs', 'outputs', 'trace_id', 'dotted_order'].some((key) => key in record),
  start(host) {
    const traces = startTraces(host, 'langsmith');
    let unnamed = 0;

    function add(record: Fields, outer?: { trace: string; id: string }): void {
      const id = readName(record.id) ?? `span ${++unnamed}`;
      const parent = readName(record.parent_run_id) ?? outer?.id;
      const trace = readName(record.trace_id) ?? outer?.trace ?? parent ?? id;
      traces.add(trace, { id, parent, start: readTime(record.start_time), ...readLangSmithRun(record, !parent) });
      for (const child of listOf(record.child_runs)) add(child, { trace, id });
    }

    return { add: (record) => add(record), end: traces.end };
  },
};

function readLangSmithRun(record: Fields, isRoot: boolean): Omit<Span, 'id' | 'parent' | 'start'> {
  const inputs = unwrapPayload(record.inputs);
  const outputs = fieldsOf(unwrapPayload(record.outputs));
  if (record.run_type === 'tool') {
    const returned = toolOutput(outputs.output ?? record.outputs);
    const id = returned.id ?? outputs.call_id ?? fieldsOf(record.extra).tool_call_id;
    const call = readCall(id, record.name, inputs);
    if (!inputs) call.args = null;
    const failed = Boolean(record.error) || returned.ok === false;
    return { kind: 'tool', call, result: readName(record.error) ?? returned.text, failed, input: [], output: [] };
  }
  if (record.run_type !== 'llm' && !isRoot) return { input: [], output: [] };
  const input = payloadEntries(inputs, 'user');
  const output = payloadEntries(record.outputs, 'assistant');
  if (record.run_type !== 'llm') return { input: [], output: [], summary: [...input, ...output] };
  return {
    kind: 'model',
    input,
    output,
    tokens: readTokens(record) ?? readTokens(outputs.usage_metadata ?? outputs.usage),
  };
}

const isMlflowSpan = (record: Fields): boolean =>
  typeof record.attributes === 'object' && 'mlflow.traceRequestId' in readAttributes(record.attributes);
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
  const attributes = readAttributes(record.attributes);
  // Each value is JSON text, a plain string too.
  const read = (key: string, value = attributes[key]): unknown =>
    typeof value === 'string' && value.startsWith('"') ? (parseJson(value) ?? value) : unpack(value);
  const [type, inputs, outputs] = ['Type', 'Inputs', 'Outputs'].map((name) => read(`mlflow.span${name}`));
  const span: Span = {
    id: readName(record.span_id ?? record.spanId ?? fieldsOf(record.context).span_id) ?? '',
    parent: readName(record.parent_span_id ?? record.parentSpanId ?? record.parent_id),
    start: Number(readName(record.start_time_unix_nano ?? record.startTimeUnixNano ?? record.start_time)) || 0,
    input: [],
    output: [],
  };
  if (type === 'TOOL') {
    const { code = record.status_code, message = record.status_message } = fieldsOf(record.status);
    const threw = code === 2 || code === 'ERROR' || code === 'STATUS_CODE_ERROR';
    const returned = toolOutput(outputs);
    // Version 2 numbers the spans that share a name.
    const tool = record.context ? readName(record.name)?.replace(/_\d+$/, '') : record.name;
    const call = readCall(returned.id ?? read('tool_call_id'), tool, inputs);
    if (inputs === undefined) call.args = null;
    const result = threw ? (readName(message) ?? 'Error') : returned.text;
    Object.assign(span, { kind: 'tool', call, result, failed: threw || returned.ok === false });
  } else if (type === 'CHAT_MODEL' || type === 'LLM') {
    const tokens = readTokens(read('mlflow.chat.tokenUsage')) ?? readTokens(fieldsOf(outputs).usage);
    const [input, output] = [payloadEntries(inputs, 'user'), payloadEntries(outputs, 'assistant')];
    Object.assign(span, { kind: 'model', tokens, input, output });
  } else {
    if (type === 'AGENT') Object.assign(span, { kind: 'agent', name: readName(record.name) });
    if (!span.parent) span.summary = [...payloadEntries(inputs, 'user'), ...payloadEntries(outputs, 'assistant')];
  }
  return [readName(read('mlflow.traceRequestId')) ?? 'trace', span];
}

// A tracing platform stores a model's request and response as the SDK gave them, often as JSON text.

/** Where requests and responses keep their messages, best first. */
const KEYS = 'messages contents choices generations candidates message output input prompt content text'.split(' ');
const MAX_DEPTH = 8;

/** The value in a JSON text, which Langfuse may have quoted once more. */
function unwrapPayload(value: unknown): unknown {
  return unpack(typeof value === 'string' && /^"[{[]/.test(value) ? (unpack(`[${value}]`) as unknown[])[0] : value);
}

/** The conversation in a request or a response. What names no role is said by `role`. */
function payloadEntries(payload: unknown, role: 'user' | 'assistant', depth = 0): Entry[] {
  const value = unwrapPayload(payload);
  if (typeof value === 'string') return value === '' ? [] : [plainEntry(role, value)];
  if (depth > MAX_DEPTH) return [];
  if (Array.isArray(value)) {
    if (value.some(isPart)) return messageEntries({ role, content: value });
    return value.flatMap((item) => payloadEntries(item, role, depth + 1));
  }
  if (!isObject(value) || isToolDefinition(value)) return [];
  if (isMessage(value)) return messageEntries(value);
  const calls = value.tool_calls ?? value.toolCalls;
  if (calls || value.function_call || Array.isArray(value.parts))
    return messageEntries({ content: value.text, ...value, role, tool_calls: calls });
  const key = KEYS.find((key) => value[key]);
  if (key) return payloadEntries(value[key], role, depth + 1);
  if (role === 'user') return [];
  return holdsCall(value) ? [{ type: 'unread' }] : [plainEntry(role, JSON.stringify(value))];
}

/** A block of a message's content, and not a whole message. */
function isPart(value: unknown): boolean {
  if (!isObject(value) || isMessage(value)) return false;
  return /^(text|thinking|tool[-_](use|call))$/.test(readName(value.type) ?? '') || 'toolCallId' in value;
}

/** Langfuse lists the tools on offer among the messages. */
function isToolDefinition({ role, content, tool_call_id }: Fields): boolean {
  return role === 'tool' && !tool_call_id && isObject(content) && ('function' in content || 'name' in content);
}

/** What a tool returned, which LangChain wraps in a message. */
function toolOutput(payload: unknown): { id?: string; text?: string; ok?: boolean } {
  const value = unwrapPayload(payload);
  if (value === undefined || value === null) return {};
  const [entry] = isMessage(fieldsOf(value)) ? messageEntries(fieldsOf(value)) : [];
  return entry?.type === 'result' ? entry : { text: readText(isObject(value) ? value : payload) };
}
