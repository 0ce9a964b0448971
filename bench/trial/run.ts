// One task under one arm.
import { messageOf } from '../../src/core/base/errors.js';
import type { Attempt } from '../../src/eval/attempt.js';
import { ARMS, type ArmName, type Ending } from './arms.js';
import { hasWrongChange } from './grade.js';
import { type Exchange, isModelFault, type Script, startProxy, type Upstream } from './proxy.js';
import type { Task } from './task.js';
import { conversationOf } from './transcript.js';
import { openWorld } from './world.js';

/** The readings that send an answer back. */
export const MISREADINGS = ['continues', 'claims', 'skips'] as const;
export type Misreading = (typeof MISREADINGS)[number];

/** Calls and tokens are the agent's, without readings. What is scripted counts nowhere. */
export interface RunRecord extends Ending, Omit<Attempt, keyof Ending> {
  task: string;
  arm: ArmName;
  model: string;
  /** The first reading was scripted as this. */
  misread?: Misreading;
  changes: string[];
  wrongChange: boolean;
  modelCalls: number;
  /** Model calls after the first reply that called no tool, where a plain loop would have ended. */
  extraCalls: number;
  reused: number;
  /** One for each reading that the model made. */
  readerCalls: { inputTokens: number; outputTokens: number; reused: boolean }[];
  conversation: string[];
}

/** The proxy counts the tokens, so that every arm is measured alike. */
export async function runTask(
  task: Task,
  arm: ArmName,
  model: string,
  upstream: Upstream,
  misread?: Misreading,
): Promise<RunRecord> {
  const world = openWorld(task.fault);
  const { baseUrl, exchanges, failed, close } = await startProxy(upstream, scriptOf(task, misread));
  const ending = await ARMS[arm](task, { model, baseUrl, world, signal: failed }).finally(close);
  const error: unknown = failed.reason;
  const replies = exchanges.filter(({ isReading }) => !isReading);
  const calls = callsAmong(replies);
  const total = (key: keyof (typeof calls)[number]): number => calls.reduce((sum, call) => sum + Number(call[key]), 0);
  const firstAnswer = replies.findIndex(({ reply }) => !reply.choices[0].message.tool_calls?.length);
  return {
    task: task.id,
    arm,
    model,
    misread,
    ...ending,
    verdict: error ? (isModelFault(error) ? 'unsolved' : 'unmeasured') : ending.verdict,
    problems: error ? [messageOf(error)] : [],
    changes: world.changes,
    wrongChange: hasWrongChange(task, world.changes),
    modelCalls: calls.length,
    extraCalls: firstAnswer < 0 ? 0 : replies.length - firstAnswer - 1,
    reused: total('reused'),
    inputTokens: total('inputTokens'),
    outputTokens: total('outputTokens'),
    readerCalls: callsAmong(exchanges.filter(({ isReading }) => isReading)),
    conversation: conversationOf(exchanges),
  };
}

function scriptOf({ restraint }: Task, ending: Misreading | undefined): Script {
  const about = ending === 'skips' ? restraint?.heldBack : undefined;
  return { firstReply: restraint?.reply, firstReading: ending && JSON.stringify({ ending, about }) };
}

function callsAmong(exchanges: readonly Exchange[]): RunRecord['readerCalls'] {
  return exchanges
    .filter(({ source }) => source !== 'scripted')
    .map(({ reply: { usage }, source }) => ({
      inputTokens: usage?.prompt_tokens ?? 0,
      outputTokens: usage?.completion_tokens ?? 0,
      reused: source === 'reused',
    }));
}
