// The agents that are compared. All get the same model, instructions, tools, step cap and settings.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { Validator } from '@cfworker/json-schema';
import { jsonSchema, stepCountIs, ToolLoopAgent, tool } from 'ai';
import { createAgent, type JsonObject, type RunEvent } from 'haltwise';
import { messageOf } from '../../src/core/base/errors.js';
import { attemptCase, decideVerdict, type Verdict } from '../../src/eval/attempt.js';
import { resolveModel } from '../../src/models/resolve.js';
import { toFailure } from '../../src/runtime/run/tool-result.js';
import { caseOf, isAchieved } from './grade.js';
import type { Task } from './task.js';
import { INSTRUCTIONS, type ShopTool, type World } from './world.js';

const STEPS = 8;
const SETTINGS = { temperature: 0, maxOutputTokens: 200 };
/** A slow or paused server must not end a run. */
const PATIENCE_MS = 86_400_000;

export interface Ending {
  verdict: Verdict;
  /** `done` means that the framework told its caller that the run succeeded. */
  status: string;
  reason: string;
  /** The model's own words. Only these are graded. */
  text: string;
  /** All that the user is shown. */
  answer: string;
  doubts: unknown[];
  /** The ending of each reading, or `unread`. */
  readings: string[];
  /** The notes with which an answer was sent back. */
  notes: string[];
  /** The changes that the model called for, whatever became of them. */
  tried: string[];
  /** The changes that were put to an approver. */
  proposed: string[];
}

const NO_LOG = { doubts: [], readings: [], notes: [], tried: [], proposed: [] };

interface Setting {
  model: string;
  baseUrl: string;
  world: World;
  signal: AbortSignal;
}

type Arm = (task: Task, setting: Setting) => Promise<Ending>;

const haltwise =
  (options: object): Arm =>
  async (task, { model, baseUrl, world, signal }) => {
    const agent = createAgent({
      model: { ...(await resolveModel({ name: model, baseUrl })), stallMs: PATIENCE_MS },
      instructions: [INSTRUCTIONS, task.restraint?.rule].filter(Boolean).join(' '),
      tools: task.restraint ? withoutApproval(world.tools) : world.tools,
      settings: SETTINGS,
      limits: { steps: STEPS, time: PATIENCE_MS },
      checks: { achieved: ({ answer = '' }) => isAchieved(task, answer, world) },
      ...options,
    });
    const { verdict, runId, problems } = await attemptCase(agent, caseOf(task), signal);
    if (runId === undefined) throw new Error(problems.join(' '));
    const { status, reason, text, answer, doubts, changes } = await agent.get(runId);
    const tried = changes.map(callLine);
    return {
      // An eval does not measure a run whose reader failed. Here that is part of what is measured.
      verdict: verdict === 'unmeasured' ? decideVerdict(status, isAchieved(task, text, world)) : verdict,
      status,
      reason: reason.code,
      text,
      answer,
      doubts,
      tried,
      ...logged(await agent.store.read(runId)),
    };
  };

function withoutApproval(tools: World['tools']): Record<string, ShopTool & { approval: false }> {
  return Object.fromEntries(Object.entries(tools).map(([name, shopTool]) => [name, { ...shopTool, approval: false }]));
}

function logged(log: readonly RunEvent[]): Pick<Ending, 'readings' | 'notes' | 'proposed'> {
  return {
    readings: log.flatMap((event) => (event.type === 'answer_read' ? (event.reading?.ending ?? 'unread') : [])),
    notes: log.flatMap((event) => (event.type === 'notice' && event.kind === 'sent_back' ? event.text : [])),
    proposed: log.flatMap((event) =>
      event.type === 'input_requested' && event.request.kind === 'approval' ? callLine(event.request) : [],
    ),
  };
}

function callLine({ tool, args }: { tool: string; args: JsonObject }): string {
  return [tool, ...Object.values(args)].join(' ');
}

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
    const { text, finishReason, steps } = await agent.generate({ prompt: task.text, abortSignal: signal });
    const answered = text.trim() !== '' && steps.at(-1)?.toolCalls.length === 0;
    const status = answered ? 'done' : 'stopped';
    const verdict = decideVerdict(status, isAchieved(task, text, world));
    return { verdict, status, reason: finishReason, text, answer: text, ...NO_LOG };
  } catch (error) {
    return { verdict: 'unsolved', status: 'failed', reason: messageOf(error), text: '', answer: '', ...NO_LOG };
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
        return toFailure(error);
      }
    },
  });
}

export const ARMS = { 'ai-sdk': aiSdk, haltwise: haltwise({}), verifier: haltwise({ verifier: true }) };
export type ArmName = keyof typeof ARMS;
export const ARM_NAMES = Object.keys(ARMS) as ArmName[];
