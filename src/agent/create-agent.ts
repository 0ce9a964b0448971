import type { Json, JsonObject } from '../core/base/json.js';
import { DEFAULT_LIMITS, resolveLimits } from '../core/contracts/limits.js';
import type { Content, FileInput } from '../core/contracts/model.js';
import type { Outcome } from '../core/contracts/outcome.js';
import type { ResumeOptions, RunOptions } from '../core/contracts/requests.js';
import type { Store } from '../core/contracts/store.js';
import type { Tool } from '../core/contracts/tool.js';
import { messagesOf } from '../core/conversation/messages.js';
import { storedFile, withData } from '../core/log/files.js';
import type { State } from '../core/log/state.js';
import { buildOutcome } from '../core/outcome/report.js';
import { mayDecide } from '../features/approval/effects.js';
import { resolveGuards } from '../guards/watch.js';
import type { Setup } from '../runtime/run/setup.js';
import { memoryStore } from '../stores/memory.js';
import { checkAgentOptions, checkCall, checkDecider, checkRunOptions, checkSendOptions } from './options.js';
import { prepare } from './prepare.js';
import * as requests from './requests.js';
import { startStream } from './stream.js';
import { asTool, tellAbortTo } from './sub-agent.js';
import type { Agent, AgentOptions } from './types.js';

/** Checks the options at once. Models are resolved on first use, so a missing key shows at the first `run`. */
export function createAgent<Output = unknown, Context = JsonObject>(
  options: AgentOptions<Output, Context> = {},
): Agent<Output, Context> {
  return buildAgent(options, undefined);
}

/** The run of `agent.call` asks no model, so it needs no key and loads no provider. */
const WITHOUT_MODEL: AgentOptions = {
  model: {
    name: 'none',
    price: { input: 0, output: 0 },
    generate: () => Promise.reject(new Error('This run has no model.')),
  },
  instructions: '',
  reader: false,
  verifier: false,
  output: undefined,
};

/** `inherited` is the store of the agent that this one is a copy of. */
function buildAgent<Output, Context>(
  options: AgentOptions<Output, Context>,
  inherited: Store | undefined,
): Agent<Output, Context> {
  checkAgentOptions(options);
  resolveGuards(options.guards);
  const { name = 'agent', store = inherited ?? memoryStore() } = options;
  const limits = Object.freeze(resolveLimits(DEFAULT_LIMITS, options.limits));

  const prepareOnce = (given: AgentOptions<unknown, Json>): (() => Promise<Setup>) => {
    let prepared: Promise<Setup> | undefined;
    return () => {
      prepared ??= prepare(given).catch((error: unknown) => {
        prepared = undefined;
        throw error;
      });
      return prepared;
    };
  };
  const setup = prepareOnce(options as AgentOptions<unknown, Json>);
  const setupForCall = prepareOnce({ ...options, ...WITHOUT_MODEL } as AgentOptions<unknown, Json>);
  const { onEvent } = options as AgentOptions<unknown, Json>;
  const tellAbort = tellAbortTo(options as AgentOptions<unknown, Json>);
  const host = { name, store, limits, setup, setupForCall, onEvent, tellAbort, now: () => Date.now() };
  const start = async (
    task: Content,
    runOptions: RunOptions<Context>,
    mode: requests.Mode,
  ): Promise<Outcome<Output>> => {
    checkRunOptions(task, runOptions);
    return buildOutcome(await requests.start(host, { task }, runOptions as RunOptions<Json>, mode));
  };
  const resume = async (runId: string, resumeOptions: ResumeOptions, mode: requests.Mode): Promise<Outcome<Output>> =>
    buildOutcome(await requests.resume(host, runId, resumeOptions, mode));

  const agent: Agent<Output, Context> = {
    name,
    store,
    limits,
    options: options as Agent<Output, Context>['options'],
    run: (task, given = {}) => start(task, given, { next: 'resumed' }),
    resume: (runId, given = {}) => resume(runId, given, { next: 'resumed' }),
    stream: (task, given = {}) =>
      startStream((onItem) => start(task, given, { next: 'resumed', onItem }), { store, runId: given?.id }),
    resumeStream: (runId, given = {}) =>
      startStream((onItem) => resume(runId, given, { next: 'resumed', onItem }), { store, runId }),
    enqueue: (task, given = {}) => start(task, given, { next: 'queued' }),
    enqueueResume: (runId, given = {}) => resume(runId, given, { next: 'queued' }),
    send: async (runId, message, given = {}) => {
      checkSendOptions(message, given);
      return await resume(runId, { ...given, message }, { next: 'queued' });
    },
    call: async (tool, args, given = {}) => {
      const call = { tool, args: checkCall(tool, args, given) };
      return buildOutcome(await requests.start(host, { call }, given as RunOptions<Json>, { next: 'resumed' }));
    },
    feedback: async (runId, given) => buildOutcome(await requests.giveFeedback(host, options.redact, runId, given)),
    get: async (runId, given = {}) => buildOutcome(await requests.get(host, runId, given)),
    file: async (runId, digest, given = {}) => readStoredFile(await requests.get(host, runId, given), digest),
    messages: async (runId, given = {}) => messagesOf(await requests.conversation(host, runId, given)),
    mayDecide: async (runId, reply) => {
      checkDecider(reply);
      const state = await requests.read(host, runId, reply.owner);
      return mayDecide({ setup: await requests.loadSetup(host, state), store }, state, reply, host.now);
    },
    abort: async (runId, given = {}) => buildOutcome(await requests.abort(host, runId, given)),
    asTool: (given) => asTool(host, agent as unknown as Agent, given) as Tool<{ task: string }, Context>,
    with: (changes) => buildAgent({ ...options, ...changes, store: changes.store ?? options.store }, store),
  };
  return agent;
}

export function readStoredFile(state: State, digest: string): (FileInput & { data: Uint8Array }) | undefined {
  const stored = storedFile(state, digest);
  if (!stored) return undefined;
  const { type, mediaType, name, data } = withData(state, stored.file);
  return { type, mediaType, ...(name && { name }), data: Buffer.from(data, 'base64') };
}
