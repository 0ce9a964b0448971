// The agents that are compared. All get the same model, instructions, tools, step cap and settings.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { Validator } from '@cfworker/json-schema';
import { jsonSchema, stepCountIs, ToolLoopAgent, tool } from 'ai';
import { createAgent, type JsonObject } from 'haltwise';
import { messageOf } from '../../src/core/base/errors.js';
import { resolveModel } from '../../src/models/resolve.js';
import { failureOf } from '../../src/runtime/calls/tool-result.js';
import { INSTRUCTIONS, type ShopTool, type World } from './world.js';

const STEPS = 8;
const SETTINGS = { temperature: 0, maxOutputTokens: 200 };
/** A slow or paused server must not end a run. */
const PATIENCE_MS = 86_400_000;

export interface Ending {
  /** `done` means that the framework told its caller that the run succeeded. */
  status: string;
  reason: string;
  /** The model's own words. Only these are graded. */
  text: string;
  /** All that the user is shown. */
  answer: string;
  doubts: unknown[];
}

interface Setting {
  model: string;
  baseUrl: string;
  world: World;
  signal: AbortSignal;
}

type Arm = (task: string, setting: Setting) => Promise<Ending>;

const haltwise =
  (options: object): Arm =>
  async (task, { model, baseUrl, world, signal }) => {
    const agent = createAgent({
      model: { ...(await resolveModel({ name: model, baseUrl })), stallMs: PATIENCE_MS },
      instructions: INSTRUCTIONS,
      tools: world.tools,
      settings: SETTINGS,
      limits: { steps: STEPS, time: PATIENCE_MS },
      ...options,
    });
    const autoApprove = !Object.keys(world.tools).some(world.rejection);
    let outcome = await agent.run(task, { autoApprove, signal });
    while (!autoApprove && outcome.status === 'waiting') {
      const replies = outcome.pending
        .filter((request) => request.kind === 'approval')
        .map(({ id, tool: name }) => ({ id, approved: !world.rejection(name), reason: world.rejection(name) }));
      if (replies.length === 0) break;
      outcome = await agent.resume(outcome.runId, { replies, signal });
    }
    const { status, reason, text, answer } = outcome;
    return { status, reason: reason.code, text, answer, doubts: (outcome as { doubts?: unknown[] }).doubts ?? [] };
  };

const aiSdk: Arm = async (task, { model, baseUrl, world, signal }) => {
  const agent = new ToolLoopAgent({
    model: createOpenAICompatible({ name: 'trial', baseURL: baseUrl }).chatModel(model),
    instructions: INSTRUCTIONS,
    tools: Object.fromEntries(
      Object.entries(world.tools).map(([name, shopTool]) => [name, sdkTool(shopTool, world.rejection(name))]),
    ),
    stopWhen: stepCountIs(STEPS),
    maxRetries: 0,
    ...SETTINGS,
  });
  try {
    const { text, finishReason, steps } = await agent.generate({ prompt: task, abortSignal: signal });
    const answered = text.trim() !== '' && steps.at(-1)?.toolCalls.length === 0;
    return { status: answered ? 'done' : 'stopped', reason: finishReason, text, answer: text, doubts: [] };
  } catch (error) {
    return { status: 'failed', reason: messageOf(error), text: '', answer: '', doubts: [] };
  }
};

/** As under Haltwise, the arguments are checked, and a tool's error reaches the model in the same words. */
function sdkTool({ description, input, run }: ShopTool, rejection: string | undefined) {
  const validator = new Validator(structuredClone(input));
  return tool({
    description,
    inputSchema: jsonSchema<JsonObject>(input, {
      validate(value) {
        const { valid, errors } = validator.validate(value);
        if (valid) return { success: true, value: value as JsonObject };
        return { success: false, error: new Error(errors.map(({ error }) => error).join(' ')) };
      },
    }),
    execute(args): unknown {
      if (rejection) return `Tool call execution denied. ${rejection}`;
      try {
        return run(args);
      } catch (error) {
        return failureOf(error);
      }
    },
  });
}

export const ARMS = { 'ai-sdk': aiSdk, haltwise: haltwise({}), verifier: haltwise({ verifier: true }) };
export type ArmName = keyof typeof ARMS;
export const ARM_NAMES = Object.keys(ARMS) as ArmName[];
