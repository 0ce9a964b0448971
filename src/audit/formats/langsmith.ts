import type { Fields } from '../types.js';
import type { Format } from './format.js';
import type { Span } from './otel-span.js';
import { payloadEntries, payloadOf, toolOutput } from './payload.js';
import { startTraces } from './traces.js';
import { callOf, fieldsOf, listOf, nameOf, timeOf, tokensOf } from './values.js';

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
      const id = nameOf(record.id) ?? `span ${++unnamed}`;
      const parent = nameOf(record.parent_run_id) ?? outer?.id;
      const trace = nameOf(record.trace_id) ?? outer?.trace ?? parent ?? id;
      traces.add(trace, { id, parent, start: timeOf(record.start_time), ...contentOf(record, !parent) });
      for (const child of listOf(record.child_runs)) add(child, { trace, id });
    }

    return { add: (record) => add(record), end: traces.end };
  },
};

function contentOf(record: Fields, isRoot: boolean): Omit<Span, 'id' | 'parent' | 'start'> {
  const inputs = payloadOf(record.inputs);
  const outputs = fieldsOf(payloadOf(record.outputs));
  if (record.run_type === 'tool') {
    const returned = toolOutput(outputs.output ?? record.outputs);
    const id = returned.id ?? outputs.call_id ?? fieldsOf(record.extra).tool_call_id;
    const call = callOf(id, record.name, inputs);
    if (!inputs) call.args = null;
    const failed = Boolean(record.error) || returned.ok === false;
    return { kind: 'tool', call, result: nameOf(record.error) ?? returned.text, failed, input: [], output: [] };
  }
  if (record.run_type !== 'llm' && !isRoot) return { input: [], output: [] };
  const input = payloadEntries(inputs, 'user');
  const output = payloadEntries(record.outputs, 'assistant');
  if (record.run_type !== 'llm') return { input: [], output: [], summary: [...input, ...output] };
  return {
    kind: 'model',
    input,
    output,
    tokens: tokensOf(record) ?? tokensOf(outputs.usage_metadata ?? outputs.usage),
  };
}
