// An agent whose tools are stand-ins that answer from a recording. A real tool and its hooks run only for a read that
// is not recorded, and only if the user asked for that.

import { findSource } from '../agent/sub-agent.js';
import { toolsFor } from '../agent/tools.js';
import type { Agent, Tools } from '../agent/types.js';
import { isObject, type JsonObject } from '../core/base/json.js';
import { plainJson } from '../core/base/plain.js';
import { type Approval, effectFor, handoff, pending, type Tool } from '../core/contracts/tool.js';
import { failure } from '../core/wording/results.js';
import type { HookCall } from '../features/hooks/types.js';
import { suspend } from '../features/jobs/suspend.js';
import { prepareSchema } from '../runtime/run/schema.js';
import type { Recorded, RecordedCall } from './case.js';
import { fits } from './match.js';
import { withSubAgent } from './sub-agents.js';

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
}

/** Where one run and its sub-agents stand in a recording. */
interface Tape {
  recorded: readonly Recorded[];
  used: Set<RecordedCall>;
  /** The runtime tries again after these failures, so they stand until the model's next reply. */
  retried: Set<RecordedCall>;
  unrecorded: UnrecordedCall[];
  liveReads: boolean;
  /** By tool, whether a call goes to the real one. A parent's hooks are asked about its sub-agents' calls too. */
  isLive: Map<string, (args: unknown) => boolean>;
}

/** Gives the recorded calls of one tool that have these arguments. */
type Finder = (args: unknown) => RecordedCall[];

/** A replay serves one run. */
export function createReplay(agent: Agent, recorded: readonly Recorded[], liveReads = false): Replay {
  const tape: Tape = { recorded, used: new Set(), retried: new Set(), unrecorded: [], liveReads, isLive: new Map() };
  return { agent: replaying(agent, tape), unrecorded: tape.unrecorded };
}

function replaying(agent: Agent, tape: Tape): Agent {
  const { tools, checks = {}, hooks, onEvent } = agent.options;
  const finders = new Map<string, Finder>();
  const hasPassed = (name: string): boolean =>
    tape.recorded.some((entry) => 'check' in entry && entry.check === name && entry.passed);
  const isLive = ({ tool, args, effect }: HookCall): boolean =>
    effect === 'read' && tape.isLive.get(tool)?.(args) === true;
  return agent.with({
    async tools(context) {
      const standIns: Tools = {};
      for (const [name, real] of Object.entries(await toolsFor(tools, context))) {
        const find = finders.get(name) ?? (await createFinder(name, real as Tool, tape.recorded));
        finders.set(name, find);
        const standing = standIn(name, real as Tool, find, tape);
        const subAgent = withSubAgent(real, (child) => replaying(child, tape));
        standIns[name] = subAgent ? { ...standing, run: subAgent.run } : standing;
      }
      return standIns;
    },
    // The recorded results already hold what `afterCall` made of them.
    hooks: {
      ...hooks,
      afterCall: hooks?.afterCall && ((call) => (isLive(call) ? hooks.afterCall?.(call) : undefined)),
      beforeCall(call) {
        if (isLive(call)) return hooks?.beforeCall?.(call);
        const error = refusal('HOOK_', finders.get(call.tool)?.(call.args) ?? [], tape);
        if (error?.error_code === 'HOOK_ANSWERED') return { result: error.result };
        return error && { refuse: String(error.message).replace(/^Not run: /, '') };
      },
    },
    checks: Object.fromEntries(Object.keys(checks).map((name) => [name, () => hasPassed(name)])),
    onEvent(event, run) {
      if (event.type === 'model_replied') for (const call of tape.retried) tape.used.add(call);
      return onEvent?.(event, run);
    },
  });
}

/** It takes the real tool's functions one by one, so that none comes along unnoticed. */
function standIn(name: string, real: Tool, find: Finder, tape: Tape): Tool {
  const { description, input, effect, key } = real;
  const settings = Object.fromEntries(Object.entries(real).filter(([, value]) => typeof value !== 'function'));
  const { when, authorize } = typeof real.approval === 'object' ? real.approval : ({} as Approval<unknown, unknown>);
  const isLive = (args: unknown): boolean =>
    tape.liveReads && !findSource(real) && effectFor(real, args) === 'read' && find(args).length === 0;
  tape.isLive.set(name, isLive);
  const liveResults = new Set<unknown>();
  return {
    ...settings,
    ...{ description, input, effect, key },
    classify(result) {
      if (liveResults.delete(result)) return real.classify?.(result);
      // The recording says what became of a call, whatever its result looks like.
      return isObject(result) && result.ok === false ? 'failed' : 'made';
    },
    approval: (real.approval ?? effect !== 'read') !== false && {
      when(args, info) {
        if (isLive(args)) return when ? when.call(real.approval, args, info) : isAlwaysAsked(real, args);
        // A call that is not recorded is not put to a person, so that it is reported for what it is.
        return find(args).some(({ asked }) => asked || isAlwaysAsked(real, args));
      },
      authorize: (args, info) =>
        authorize && isLive(args)
          ? authorize.call(real.approval, args, info)
          : !refusal('NOT_AUTHORIZED', find(args), tape),
    },
    async run(args, info) {
      if (isLive(args)) {
        const result = await real.run(args, info);
        liveResults.add(result);
        return result;
      }
      const call = pickNext(find(args), tape);
      const own = effectFor(real, args);
      if (!call) {
        tape.unrecorded.push({ tool: name, args: plainJson(args) as JsonObject, isChange: own !== 'read' });
        return NOT_RECORDED;
      }
      (call.error?.retryable && own !== 'write' ? tape.retried : tape.used).add(call);
      if (call.error) return { error_code: 'FAILED', ...call.error, ok: false };
      if (call.handoff) return handoff(call.handoff);
      if (call.job !== undefined) return suspend(call.job);
      return call.pending ? pending(call.result) : call.result;
    },
  };
}

/** Whether a call needs approval without the word of the tool's `when`, which is not called. */
function isAlwaysAsked(real: Tool, args: unknown): boolean {
  const { approval, effect } = real;
  if (typeof approval === 'boolean') return approval;
  if (approval?.when) return false;
  return (approval !== undefined && typeof effect !== 'function') || effectFor(real, args) !== 'read';
}

/** Equal calls get their results in the recorded order, and the last one stays. */
function pickNext(calls: readonly RecordedCall[], { used }: Tape): RecordedCall | undefined {
  const ran = calls.filter((call) => call.result !== undefined || call.job !== undefined || call.error || call.handoff);
  return ran.find((call) => !used.has(call)) ?? ran.at(-1);
}

/** The next recorded failure, if its code has this start. Such a call was kept from running. */
function refusal(code: string, calls: readonly RecordedCall[], tape: Tape): JsonObject | undefined {
  const call = pickNext(calls, tape);
  if (!call || !String(call.error?.error_code).startsWith(code)) return undefined;
  tape.used.add(call);
  return call.error;
}

/** A tool gets validated arguments, so the recorded are validated too. */
async function createFinder(name: string, { input, jsonSchema }: Tool, recorded: readonly Recorded[]): Promise<Finder> {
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
