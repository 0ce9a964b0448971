// An agent whose tools are stand-ins that answer from a recording. Nothing here calls a real tool, hook or check.

import { toolsFor } from '../agent/tools.js';
import type { Agent } from '../agent/types.js';
import type { JsonObject } from '../core/base/json.js';
import { plainJson } from '../core/base/plain.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Hooks } from '../core/contracts/hooks.js';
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

  const tools: Record<string, Tool> = {};
  const finders = new Map<string, (args: unknown) => RecordedCall[]>();

  /** Equal calls get their results in the recorded order, and the last one stays. */
  const next = (tool: string, args: unknown): RecordedCall | undefined => {
    const ran =
      finders
        .get(tool)?.(args)
        .filter(({ result, error }) => result !== undefined || error) ?? [];
    return ran.find((call) => !used.has(call)) ?? ran.at(-1);
  };
  /** The recorded failure, if it is next and has a code with this start. Such a call was kept from running. */
  const refusal = (code: string, tool: string, args: unknown): JsonObject | undefined => {
    const call = next(tool, args);
    if (!call || !String(call.error?.error_code).startsWith(code)) return undefined;
    used.add(call);
    return call.error;
  };

  function standIn(name: string, real: Tool): Tool {
    const { description, input, jsonSchema, effect, key, repeatable, acceptsPlaceholders, staleAfter, pollFor } = real;
    const { approval = effect !== 'read' } = real;
    const depends = typeof approval === 'object' && approval.when !== undefined;
    return {
      ...{ description, input, jsonSchema, effect, key, repeatable, acceptsPlaceholders, staleAfter, pollFor },
      approval: approval !== false && {
        // A call that is not recorded is not put to a person, so that it is reported for what it is.
        when: (args) => (finders.get(name)?.(args) ?? []).some(({ asked }) => asked || !depends),
        authorize: (args) => !refusal('NOT_AUTHORIZED', name, args),
      },
      run(args) {
        const call = next(name, args);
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

  for (const [name, real] of Object.entries(await toolsFor(agent.options.tools, one.context ?? {}))) {
    finders.set(name, await finderOf(name, real as Tool, recorded));
    tools[name] = standIn(name, real as Tool);
  }
  // The recorded results already hold what `afterCall` made of them.
  const hooks: Hooks = {
    beforeCall({ tool, args }) {
      const error = refusal('HOOK_', tool, args);
      if (error?.error_code === 'HOOK_ANSWERED') return { result: error.result };
      return error && { refuse: String(error.message).replace(/^Not run: /, '') };
    },
  };
  const checks = Object.keys(agent.options.checks ?? {}).map((name) => [
    name,
    () => recorded.some((entry) => 'check' in entry && entry.check === name && entry.passed),
  ]);
  return {
    agent: agent.with({ tools, hooks, checks: Object.fromEntries(checks) }),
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
