import type { Json } from '../core/base/json.js';
import { misuse } from '../core/base/options.js';
import type { RunConfig } from '../core/contracts/events.js';
import { effectFor, type JsonSchema, type Schema, type Tool } from '../core/contracts/tool.js';
import { prepareSchema, type ReadySchema } from '../runtime/run/schema.js';
import type { ReadyTool, SubAgent } from '../runtime/run/setup.js';
import { parseDurations } from './options.js';
import type { Tools } from './types.js';

/** On the `run` of a tool made by `asTool`: a function that prepares the sub-agent, given the tool's own time-out. */
export const SUB_AGENT = Symbol.for('haltwise.subAgent');

/** The schemas that an agent has prepared. A `tools` function may return them again, even in new tool objects. */
export type SchemaCache = WeakMap<Schema, { described: JsonSchema | undefined; ready: ReadySchema }>;

/** Checked tools as the loop runs them, and as the log records them. */
export async function prepareTools(
  definitions: Tools<Json>,
  schemas: SchemaCache,
): Promise<{ tools: Map<string, ReadyTool>; specs: RunConfig['tools'] }> {
  const tools = new Map<string, ReadyTool>();
  const specs: RunConfig['tools'] = [];
  for (const [name, definition] of Object.entries(definitions)) {
    const input = await prepareInput(name, definition, schemas);
    const { description } = definition;
    const effect = typeof definition.effect === 'function' ? 'write' : definition.effect;
    const { staleAfterMs, ...durations } = parseDurations(name, definition);
    const subAgent = await (definition.run as { [SUB_AGENT]?: (ms: number) => Promise<SubAgent> })[SUB_AGENT]?.(
      definition.timeout === undefined ? Number.POSITIVE_INFINITY : durations.timeoutMs,
    );
    tools.set(name, {
      definition,
      input,
      subAgent,
      effect,
      approval: prepareApproval(definition),
      ...durations,
    });
    specs.push({
      name,
      description,
      schema: { type: 'object', ...input.json },
      effect,
      ...(subAgent && { subAgent: true, changesWith: listChangeTools(subAgent) }),
      ...(staleAfterMs && { staleAfterMs }),
      ...(definition.repeatable && { repeatable: definition.repeatable }),
    });
  }
  return { tools, specs };
}

function prepareApproval(definition: Tool): ReadyTool['approval'] {
  const { effect, approval } = definition;
  if (typeof approval === 'boolean') return approval ? {} : undefined;
  if (typeof effect !== 'function') return approval ?? (effect === 'read' ? undefined : {});
  return { ...approval, when: approval?.when ?? ((args) => effectFor(definition, args) !== 'read') };
}

/** Undefined if a `tools` function, at any level, decides which there are. */
function listChangeTools({ setup }: SubAgent): string[] | undefined {
  const names = [...setup.tools].flatMap(([name, { definition, subAgent }]) => {
    if (subAgent) return listChangeTools(subAgent) ?? [undefined];
    return definition.effect === 'read' ? [] : [name];
  });
  return !setup.toolsetFor && names.every((name) => name !== undefined) ? names : undefined;
}

async function prepareInput(name: string, { input, jsonSchema }: Tool, schemas: SchemaCache): Promise<ReadySchema> {
  const known = schemas.get(input);
  if (known && known.described === jsonSchema) return known.ready;
  const ready = await prepareSchema(input, `The input of tool "${name}"`, jsonSchema);
  if ((ready.json.type ?? 'object') !== 'object')
    throw misuse(`The input of tool "${name}" must describe an object, such as z.object({ id: z.string() }).`);
  schemas.set(input, { described: jsonSchema, ready });
  return ready;
}
