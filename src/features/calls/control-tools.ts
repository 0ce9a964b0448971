import type { JsonObject } from '../../core/base/json.js';
import type { Planning, RunConfig } from '../../core/contracts/events.js';
import type { ToolSpec } from '../../core/contracts/model.js';

const DESCRIPTIONS = {
  update_goals: 'Add goals, mark goals done with quotes from tool results, or mark them blocked.',
  finish:
    'Give the final answer, closing any goals still open. Leave out handoff unless a person must take over; then it says why.',
  ask_user:
    'Ask the user and wait. Use it when the request is incomplete, no tool has a fact you need, several causes fit, or going on is costly or risky.',
  recall:
    'Read a result that was cut or removed from this conversation, by its call id; or find calls by text. It fetches nothing new.',
};

const TEXT = { type: 'string' };
const list = (items: JsonObject): JsonObject => ({ type: 'array', items });
const object = (properties: JsonObject, required: string[] = []): JsonObject => ({
  type: 'object',
  properties,
  required,
});

const DONE = list(object({ id: TEXT, evidence: list(TEXT) }, ['id', 'evidence']));
const BLOCKED = list(object({ id: TEXT, reason: TEXT }, ['id', 'reason']));

const spec = (name: keyof typeof DESCRIPTIONS, schema: JsonObject): ToolSpec => ({
  name,
  description: DESCRIPTIONS[name],
  schema,
});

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
