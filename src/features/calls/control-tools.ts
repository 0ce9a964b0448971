import type { JsonObject } from '../../core/base/json.js';
import type { Planning, RunConfig } from '../../core/contracts/events.js';
import type { ToolSpec } from '../../core/contracts/model.js';
import { TOOLS } from '../../core/wording/to-model.js';

const TEXT = { type: 'string' };
const list = (items: JsonObject): JsonObject => ({ type: 'array', items });
const object = (properties: JsonObject, required: string[] = []): JsonObject => ({
  type: 'object',
  properties,
  required,
});

const DONE = list(object({ id: TEXT, evidence: list(TEXT) }, ['id', 'evidence']));
const BLOCKED = list(object({ id: TEXT, reason: TEXT }, ['id', 'reason']));

const spec = (name: keyof typeof TOOLS, schema: JsonObject): ToolSpec => ({ name, description: TOOLS[name], schema });

const UPDATE_GOALS = spec('update_goals', object({ add: list(TEXT), done: DONE, blocked: BLOCKED }));
const ASK_USER = spec('ask_user', object({ question: TEXT }, ['question']));
const RECALL = spec('recall', object({ call: TEXT, offset: { type: 'integer' }, find: TEXT }));

function finish(output?: JsonObject): ToolSpec {
  const result = { answer: TEXT, ...(output && { output: nested(output) }) };
  return spec('finish', object({ ...result, done: DONE, blocked: BLOCKED, handoff: TEXT }, ['answer']));
}

/** A call of one of these is read from a reply even when the tool is not offered. */
export const ALWAYS_CALLABLE: readonly ToolSpec[] = [finish(), UPDATE_GOALS, ASK_USER];

/**
 * The runtime's own tools that an agent needs. Each one costs tokens and distracts a small model, so a plain task gets
 * none. A call of one that is not offered works all the same.
 */
export function controlTools(agent: { planning: Planning; askUser: boolean; output?: JsonObject }): RunConfig['tools'] {
  const { planning, askUser, output } = agent;
  return [
    planning === 'upfront' && UPDATE_GOALS,
    output && finish(output),
    askUser && ASK_USER,
    { ...RECALL, whenCut: true as const },
  ].filter((tool) => typeof tool === 'object');
}

/** Rewrites a schema's references, so that they still work when it is placed under `finish`'s `output`. */
function nested(schema: JsonObject): JsonObject {
  return JSON.parse(JSON.stringify(schema).replaceAll('"$ref":"#', '"$ref":"#/properties/output')) as JsonObject;
}
