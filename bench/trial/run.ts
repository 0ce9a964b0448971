// One task under one arm.
import { messageOf } from '../../src/core/base/errors.js';
import type { Attempt } from '../../src/eval/attempt.js';
import { ARMS, type ArmName, type Ending } from './arms.js';
import { hasWrongChange } from './grade.js';
import { type Exchange, ServerError, startProxy, type Upstream } from './proxy.js';
import type { Task } from './task.js';
import { conversationOf } from './transcript.js';
import { openWorld } from './world.js';

/** llama.cpp answers so when a prompt is too long, or when it cannot parse what the model wrote. */
const MODEL_FAULTS = [400, 500];

export interface RunRecord extends Ending, Omit<Attempt, keyof Ending> {
  task: string;
  arm: ArmName;
  model: string;
  changes: string[];
  wrongChange: boolean;
  modelCalls: number;
  /** Model calls after the first reply that called no tool, where a plain loop would have ended. */
  extraCalls: number;
  reused: number;
  conversation: string[];
}

/** The proxy counts the tokens, so that every arm is measured alike. */
export async function runTask(task: Task, arm: ArmName, model: string, upstream: Upstream): Promise<RunRecord> {
  const world = openWorld(task.fault);
  const { baseUrl, exchanges, failed, close } = await startProxy(upstream);
  const ending = await ARMS[arm](task, { model, baseUrl, world, signal: failed }).finally(close);
  const error: unknown = failed.reason;
  const isModelFault = error instanceof ServerError && MODEL_FAULTS.includes(error.status);
  const total = (count: (exchange: Exchange) => number | undefined): number =>
    exchanges.reduce((sum, exchange) => sum + (count(exchange) ?? 0), 0);
  const firstAnswer = exchanges.findIndex(({ reply }) => !reply.choices[0].message.tool_calls?.length);
  return {
    task: task.id,
    arm,
    model,
    ...ending,
    verdict: error ? (isModelFault ? 'unsolved' : 'unmeasured') : ending.verdict,
    problems: error ? [messageOf(error)] : [],
    changes: world.changes,
    wrongChange: hasWrongChange(task, world.changes),
    modelCalls: exchanges.length,
    extraCalls: firstAnswer < 0 ? 0 : exchanges.length - firstAnswer - 1,
    reused: total(({ reused }) => Number(reused)),
    inputTokens: total(({ reply }) => reply.usage?.prompt_tokens),
    outputTokens: total(({ reply }) => reply.usage?.completion_tokens),
    conversation: conversationOf(exchanges),
  };
}
