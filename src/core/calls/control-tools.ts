import type { JsonObject } from '../base/json.js';
import type { Planning } from '../contracts/events.js';
import type { ToolSpec } from '../contracts/model.js';
import { TOOLS } from '../wording/to-model.js';

const TEXT = { type: 'string' };
const list = (items: JsonObject): JsonObject => ({ type: 'array', items });
const object = (properties: JsonObject, required: string[] = []): JsonObject => ({
  type: 'object',
  properties,
  required,
});

const DONE = list(object({ id: TEXT, evidence: list(TEXT) }, ['id', 'evidence']));
const BLOCKED = list(object({ id: TEXT, reason: TEXT }, ['id', 'reason']));

export function controlTools(options: { planning: Planning; askUser: boolean; output?: JsonObject }): ToolSpec[] {
  const { planning, askUser, output } = options;
  const schemas: Record<keyof typeof TOOLS, JsonObject | false> = {
    update_goals: object({ ...(planning !== 'off' && { add: list(TEXT) }), done: DONE, blocked: BLOCKED }),
    finish: {
      ...object({
        answer: TEXT,
        ...(output && { output: nested(output) }),
        done: DONE,
        blocked: BLOCKED,
        handoff: TEXT,
      }),
      required: ['answer'],
    },
    ask_user: askUser && object({ question: TEXT }, ['question']),
    recall: object({ call: TEXT, offset: { type: 'integer' }, find: TEXT }),
  };
  return Object.entries(schemas).flatMap(([name, schema]) =>
    schema ? [{ name, description: TOOLS[name as keyof typeof TOOLS], schema }] : [],
  );
}

/** A schema moved under `finish`'s `output`, its own references moved with it. */
function nested(schema: JsonObject): JsonObject {
  return JSON.parse(JSON.stringify(schema).replaceAll('"$ref":"#', '"$ref":"#/properties/output')) as JsonObject;
}
