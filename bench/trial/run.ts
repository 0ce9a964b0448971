// One task under one arm. Tokens and the transcript are taken at the model, so both arms are measured alike.
import { type Message, type Model, ModelError } from 'haltwise';
import { messageOf } from '../../src/core/base/errors.js';
import { textOf } from '../../src/core/contracts/parts.js';
import { ARMS, type ArmName, type Ending } from './arms.js';
import type { Task } from './tasks.js';
import { openWorld } from './worlds.js';

export interface RunRecord extends Ending {
  task: string;
  arm: ArmName;
  model: string;
  paid: string[];
  replies: number;
  inputTokens: number;
  outputTokens: number;
  transcript: string[];
}

/** Throws if the model could not be reached, since such a run says nothing about either arm. */
export async function runTask(model: Model, task: Task, arm: ArmName): Promise<RunRecord> {
  const seen = { replies: 0, inputTokens: 0, outputTokens: 0, transcript: [] as string[] };
  let outage: unknown;
  const watched: Model = {
    ...model,
    async generate(request) {
      const { instructions, messages } = request;
      const reply = await model.generate(request).catch((error: unknown) => {
        outage = error instanceof ModelError && error.kind === 'overflow' ? undefined : error;
        throw error;
      });
      outage = undefined;
      if (seen.replies++ === 0) seen.transcript.push(`system: ${instructions}`);
      seen.inputTokens += reply.usage?.inputTokens ?? 0;
      seen.outputTokens += reply.usage?.outputTokens ?? 0;
      seen.transcript.push(
        ...messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1).map(lineOf),
        ...(reply.text ? [`model: ${reply.text}`] : []),
        ...(reply.calls ?? []).map(
          ({ tool, args }) => `call: ${tool} ${typeof args === 'string' ? args : JSON.stringify(args)}`,
        ),
      );
      return reply;
    },
  };
  const world = await openWorld(task);
  const ending = await ARMS[arm](watched, world, task.text);
  const paid = world.close();
  if (outage) throw new Error(`The model failed on ${task.id}: ${messageOf(outage)}`);
  return { task: task.id, arm, model: model.name, ...ending, paid, ...seen };
}

function lineOf(message: Message): string {
  if (message.role === 'tool') return `result: ${message.content}`;
  return message.role === 'user' ? `user: ${textOf(message.content)}` : message.text;
}
