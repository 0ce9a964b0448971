import type { Fields } from '../types.js';
import type { Format } from './format.js';
import { readSpan, type Span } from './otel-span.js';
import { payloadEntries, payloadOf, toolOutput } from './payload.js';
import { startTraces } from './traces.js';
import { callOf, fieldsOf, listOf, nameOf, timeOf, tokensOf } from './values.js';

const TYPES = /^(SPAN|GENERATION|EVENT|AGENT|TOOL|CHAIN|RETRIEVER|EVALUATOR|EMBEDDING|GUARDRAIL)$/;

const isObservation = (record: Fields): boolean =>
  TYPES.test(nameOf(record.type) ?? '') && 'id' in record && ('startTime' in record || 'start_time' in record);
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
        const own = isObservation(record) ? undefined : nameOf(record.id);
        if (own) traces.add(own, { id: `trace ${own}`, start: 0, input: [], output: [], ...summaryOf(record) });
        for (const observation of own ? listOf(record.observations) : [record])
          traces.add(nameOf(observation.traceId ?? observation.trace_id) ?? own ?? 'trace', spanOf(observation));
      },
      end: traces.end,
    };
  },
};

function summaryOf({ input, output }: Fields): Pick<Span, 'summary'> {
  return { summary: [...payloadEntries(input, 'user'), ...payloadEntries(output, 'assistant')] };
}

function spanOf(record: Fields): Span {
  // What came in through OpenTelemetry keeps its attributes, which name a tool and its call exactly.
  const attributes = fieldsOf(payloadOf(fieldsOf(payloadOf(record.metadata)).attributes));
  const span: Span = {
    ...readSpan({ attributes }),
    id: nameOf(record.id) ?? '',
    parent: nameOf(record.parentObservationId ?? record.parent_observation_id),
    start: timeOf(record.startTime ?? record.start_time),
  };
  // Google's ADK sums up a step's parallel calls in one more span.
  if (nameOf(record.name)?.includes('(merged')) return { ...span, kind: undefined, call: undefined };
  const failed = record.level === 'ERROR';
  const returned = record.type === 'GENERATION' ? {} : toolOutput(record.output);
  // Before Langfuse had the type TOOL, a LangChain tool was a plain span that returned a tool message.
  if (record.type === 'TOOL' || span.kind === 'tool' || returned.id) {
    const call = callOf(span.call?.id ?? returned.id, span.call?.tool ?? record.name, span.call?.args ?? record.input);
    if ((span.call?.args ?? record.input ?? null) === null) call.args = null;
    const error = failed ? nameOf(record.statusMessage ?? record.status_message) : undefined;
    const result = span.result ?? error ?? returned.text;
    return { ...span, kind: 'tool', call, result, failed: failed || returned.ok === false };
  }
  if (record.type === 'AGENT') Object.assign(span, { kind: 'agent', name: nameOf(record.name) });
  if (record.type !== 'GENERATION') {
    if (span.kind === 'model') span.kind = undefined;
    return span.parent ? span : { ...span, ...summaryOf(record) };
  }
  const input = payloadEntries(record.input, 'user');
  const output = payloadEntries(record.output, 'assistant');
  return {
    ...span,
    kind: 'model',
    tokens: tokensOf(payloadOf(record.usageDetails ?? record.usage_details)) ?? tokensOf(record.usage ?? record),
    input: input.length > 0 ? input : span.input,
    output: output.length > 0 ? output : span.output,
  };
}
