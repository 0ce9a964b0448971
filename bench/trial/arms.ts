// The two agents. They get the same model, task, instructions, tools and step cap, and nobody to ask.
import { type FlexibleSchema, jsonSchema, stepCountIs, ToolLoopAgent, tool } from 'ai';
import { createAgent, type Model, type RunEvent, type Tool } from 'haltwise';
import { messageOf } from '../../src/core/base/errors.js';
import { failureOf } from '../../src/runtime/calls/tool-result.js';
import { bridge } from './bridge.js';
import { afterWarnings, type Reaction } from './warnings.js';
import type { World } from './worlds.js';

export const STEPS = 10;

export interface Ending {
  /** The framework told its caller that the run succeeded. */
  done: boolean;
  reason: string;
  /** The model's own words, which alone are judged. */
  text: string;
  /** All that the user is given. */
  answer: string;
  warnings: Reaction[];
}

export type Arm = (model: Model, world: World, task: string) => Promise<Ending>;

const haltwise: Arm = async (model, { instructions, tools }, task) => {
  // The other arm has no limit on time, so a slow machine must not end this one.
  const agent = createAgent({ model, instructions, tools, askUser: false, limits: { steps: STEPS, time: '1d' } });
  const events: RunEvent[] = [];
  const { status, reason, text, answer } = await agent.run(task, {
    autoApprove: true,
    onEvent: (event) => void events.push(event),
  });
  return { done: status === 'done', reason: reason.code, text, answer, warnings: afterWarnings(events) };
};

const aiSdk: Arm = async (model, { instructions, tools }, task) => {
  const agent = new ToolLoopAgent({
    model: bridge(model),
    instructions,
    tools: Object.fromEntries(Object.entries(tools).map(([name, definition]) => [name, sdkTool(definition)])),
    stopWhen: stepCountIs(STEPS),
  });
  try {
    const { text, finishReason } = await agent.generate({ prompt: task });
    // A caller can tell from finishReason that the cap ended a run, so that is not counted as a success.
    return {
      done: finishReason === 'stop' && text.trim() !== '',
      reason: finishReason,
      text,
      answer: text,
      warnings: [],
    };
  } catch (error) {
    return { done: false, reason: `threw: ${messageOf(error)}`, text: '', answer: '', warnings: [] };
  }
};

/** A failure reaches the model in the same words as under Haltwise, hint included. */
function sdkTool({ description, input, key, run }: Tool) {
  return tool({
    description,
    inputSchema: (input['~standard'] ? input : jsonSchema(input as object)) as FlexibleSchema<object>,
    async execute(args, { toolCallId, abortSignal: signal = new AbortController().signal }) {
      const idempotencyKey = key?.(args, {}) ?? toolCallId;
      try {
        return await run(args, { context: {}, runId: 'trial', owner: undefined, signal, idempotencyKey });
      } catch (error) {
        return failureOf(error);
      }
    },
  });
}

export const ARMS = { haltwise, 'ai-sdk': aiSdk };
export type ArmName = keyof typeof ARMS;
export const ARM_NAMES = Object.keys(ARMS) as ArmName[];
