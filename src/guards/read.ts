// Asks a reader how an answer of another loop ends its turn.
import { messageOf } from '../core/base/errors.js';
import { duration, oneLine } from '../core/base/text.js';
import { estimateTokens } from '../core/base/tokens.js';
import type { Spend } from '../core/contracts/events.js';
import type { Model, ModelError, ModelReply } from '../core/contracts/model.js';
import { parts } from '../core/contracts/parts.js';
import type { Reader } from '../core/contracts/reading.js';
import { parseReading, type Read, retryWait } from '../features/endings/asking.js';
import {
  checkedReading,
  READER_SETTINGS,
  type ReaderCase,
  readerInput,
  readerRequest,
} from '../features/endings/reader.js';

const STALL_MS = 120_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Never rejects: what goes wrong is a `problem`. */
export async function readTurn(turn: ReaderCase, reader: Model | Reader): Promise<Read> {
  try {
    if (typeof reader !== 'function') return await askModel(turn, reader);
    return {
      reading: checkedReading(await untilStalled(STALL_MS, (signal) => reader({ ...readerInput(turn), signal }))),
    };
  } catch (error) {
    return { problem: oneLine(messageOf(error), 300) };
  }
}

async function askModel(turn: ReaderCase, model: Model): Promise<Read> {
  const { instructions, text, replySchema } = readerRequest(turn);
  const ask = (): Promise<ModelReply> =>
    untilStalled(model.stallMs ?? STALL_MS, (signal, onDelta) =>
      model.generate({
        instructions,
        tools: [],
        messages: [{ role: 'user', content: parts(text) }],
        step: 1,
        purpose: 'read',
        replySchema,
        settings: READER_SETTINGS,
        signal,
        onDelta,
      }),
    );
  const began = Date.now();
  const reply = await ask().catch(async (error: unknown) => {
    const wait = retryWait(Object(error) as Partial<ModelError>, Date.now() - began);
    if (wait === undefined) throw error;
    await new Promise((resolve) => setTimeout(resolve, wait));
    return ask();
  });

  const { text: said = '', reasoning = '' } = reply;
  const usage: Spend = reply.usage?.inputTokens
    ? reply.usage
    : {
        inputTokens: estimateTokens(instructions + text),
        outputTokens: estimateTokens(said + reasoning),
        estimated: true,
      };
  return { ...parseReading(said, turn), usage };
}

/** Rejects, and aborts the signal, once `work` has gone for `ms` without calling `heard`. */
async function untilStalled<Value>(
  ms: number,
  work: (signal: AbortSignal, heard: () => void) => Value | Promise<Value>,
): Promise<Value> {
  const abort = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const stalled = new Promise<never>((_, reject) => {
    const giveUp = (): void => {
      reject(new Error(`Nothing came for ${duration(ms)}.`));
      abort.abort();
    };
    timer = setTimeout(giveUp, Math.min(ms, LONGEST_TIMER_MS));
  });
  try {
    return await Promise.race([stalled, work(abort.signal, () => timer?.refresh())]);
  } finally {
    clearTimeout(timer);
    timer = undefined;
  }
}
