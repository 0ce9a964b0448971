// An agent whose tools are stand-ins that answer from a recording. Nothing here calls a real tool or any of its hooks.

import { toolsFor } from '../agent/tools.js';
import type { Agent } from '../agent/types.js';
import type { JsonObject } from '../core/base/json.js';
import { plainJson } from '../core/base/plain.js';
import type { RunEvent } from '../core/contracts/events.js';
import { pending, type Tool } from '../core/contracts/tool.js';
import { failure } from '../core/wording/results.js';
import { prepareSchema } from '../runtime/run/schema.js';
import type { Case, Recorded, RecordedCall } from './case.js';
import { fits } from './match.js';

const NOT_RECORDED = failure(
  'NOT_RECORDED',
  'Not run: no result was recorded for this call.',
  'Use other arguments or another tool, or answer with what you have.',
);

export interface UnrecordedCall {
  tool: string;
  args: JsonObject;
  isChange: boolean;
}

export interface Replay {
  agent: Agent;
  /** The calls so far for which the recording had no result. */
  unrecorded: UnrecordedCall[];
  /** It must hear the run's events. */
  hear(event: RunEvent): void;
}

/** A replay serves one run. */
export async function replayOf(agent: Agent, one: Case, recorded: readonly Recorded[]): Promise<Replay> {
  const unrecorded: UnrecordedCall[] = [];
  const used = new Set<RecordedCall>();
  /** The runtime tries again after these failures, so they stand until the model's next reply. */
  const retried = new Set<RecordedCall>();

  async function standIn(name: string, real: Tool): Promise<Tool> {
    const find = await finderOf(name, real, recorded);
    /** Equal calls get their results in the recorded order, and the last one stays. */
    const next = (args: unknown): RecordedCall | undefined => {
      const results = find(args).filter(({ result, error }) => result !== undefined || error);
      return results.find((call) => !used.has(call)) ?? results.at(-1);
    };
    const { description, input, jsonSchema, effect, key, repeatable, acceptsPlaceholders, staleAfter, pollFor } = real;
    const { approval = effect !== 'read' } = real;
    const depends = typeof approval === 'object' && approval.when !== undefined;
    return {
      ...{ description, input, jsonSchema, effect, key, repeatable, acceptsPlaceholders, staleAfter, pollFor },
      approval: approval !== false && {
        // A call that is not recorded is not put to a person, so that it is reported for what it is.
        when: (args) => find(args).some(({ asked }) => asked || !depends),
        authorize: (args) => next(args)?.error?.error_code !== 'NOT_AUTHORIZED',
      },
      run(args) {
        const call = next(args);
        if (!call) {
          unrecorded.push({ tool: name, args: plainJson(args) as JsonObject, isChange: effect !== 'read' });
          return NOT_RECORDED;
        }
        (call.error?.retryable && effect !== 'write' ? retried : used).add(call);
        if (call.error) return { error_code: 'FAILED', ...call.error, ok: false };
        return call.pending ? pending(call.result) : call.result;
      },
    };
  }

  const tools: Record<string, Tool> = {};
  const own = await toolsFor(agent.options.tools, one.context ?? {});
  for (const [name, real] of Object.entries(own)) tools[name] = await standIn(name, real as Tool);
  const checks = Object.keys(agent.options.checks ?? {}).map((name) => [
    name,
    () => recorded.some((entry) => 'check' in entry && entry.check === name && entry.passed),
  ]);
  return {
    agent: agent.with({ tools, checks: Object.fromEntries(checks) }),
    unrecorded,
    hear({ type }) {
      if (type === 'model_replied') for (const call of retried) used.add(call);
    },
  };
}

/** Finds the recorded calls with these arguments. A tool gets validated arguments, so the recorded are validated too. */
async function finderOf(
  name: string,
  { input, jsonSchema }: Tool,
  recorded: readonly Recorded[],
): Promise<(args: unknown) => RecordedCall[]> {
  const calls = recorded.filter((entry): entry is RecordedCall => 'tool' in entry && entry.tool === name);
  if (calls.length === 0) return () => [];
  const schema = await prepareSchema(input, `The input of tool "${name}"`, jsonSchema);
  const forms = await Promise.all(
    calls.map(async ({ args = {} }) => {
      const checked = await schema.validate(args);
      return 'value' in checked ? [args, plainJson(checked.value)] : [args];
    }),
  );
  return (args) => calls.filter((_call, index) => forms[index]?.some((form) => fits(form, plainJson(args), 'all')));
}
