// Asks the agent's reader how an answer ends its turn.
import { messageOf } from '../../core/base/errors.js';
import type { JsonObject } from '../../core/base/json.js';
import { oneLine } from '../../core/base/text.js';
import { estimateTokens } from '../../core/base/tokens.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { ModelSettings } from '../../core/contracts/model.js';
import { parts } from '../../core/contracts/parts.js';
import type { Reader } from '../../core/contracts/reading.js';
import { type Read, readOf, retryWait } from '../../core/endings/asking.js';
import {
  checkedReading,
  READER_SETTINGS,
  type ReaderCase,
  readerCase,
  readerInput,
  readerRequest,
} from '../../core/endings/reader.js';
import { limitBrokenBy } from '../../core/log/spend.js';
import { generate, spendOf } from '../model/generate.js';
import type { Run } from '../run/run.js';
import { redacted, type Setup } from '../run/setup.js';
import { NO_ROOM } from './verify.js';

type AnswerRead = Extract<EventBody, { type: 'answer_read' }>;
type Choice = Setup['models'][number];

const TOO_SLOW = 'It did not finish in time.';

/** Whatever goes wrong, it gives an event, which then holds no reading. */
export async function readAnswer(run: Run, answer: string): Promise<AnswerRead> {
  const { state, setup } = run;
  // If a fallback wrote the answer, the first model is down.
  const own = setup.models.find(({ model }) => model.name === state.step?.reply.model) ?? (setup.models[0] as Choice);
  const reader = setup.reader ?? own;
  const began = run.clock.now();
  const given = readerCase(state, answer);
  const read =
    typeof reader === 'function' ? await askFunction(run, reader, given) : await askModel(run, reader, given);
  if (read.reading?.about) read.reading.about = redacted(setup, read.reading.about);
  const model = typeof reader === 'function' ? 'function' : reader.model.name;
  return { type: 'answer_read', model, ...read, ms: run.clock.now() - began };
}

/** The agent's other options may decide where its data goes, so they hold for a reading too. */
function withoutReasoning({ providerOptions = {} }: ModelSettings): ModelSettings['providerOptions'] {
  const kept = (options: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(options).filter(([name]) => !/think|reason|effort/i.test(name)));
  return Object.fromEntries(Object.entries(providerOptions).map(([provider, options]) => [provider, kept(options)]));
}

async function askFunction(run: Run, reader: Reader, given: ReaderCase): Promise<Read> {
  const ending = await run.clock.within(run.timeLeft(), async ({ signal }) =>
    checkedReading(await reader({ ...readerInput(given), signal })),
  );
  if ('value' in ending) return { reading: ending.value };
  return { problem: 'error' in ending ? oneLine(redacted(run.setup, messageOf(ending.error)), 300) : TOO_SLOW };
}

async function askModel(run: Run, choice: Choice, given: ReaderCase, mayRetry = true): Promise<Read> {
  const { model, price } = choice;
  const { instructions, text, replySchema } = readerRequest(given);
  const size = estimateTokens(instructions + text);
  if (limitBrokenBy(run.state, { inputTokens: size, outputTokens: 1 }, price)) return { problem: NO_ROOM };

  const began = run.clock.now();
  const outcome = await generate(run, model, {
    instructions,
    tools: [],
    settings: { ...READER_SETTINGS, providerOptions: withoutReasoning(run.setup.settings) },
    purpose: 'read',
    replySchema,
    messages: () => [{ role: 'user', content: parts(text) }],
  });
  if (!outcome) return { problem: TOO_SLOW };
  if ('reply' in outcome) {
    const isFree = outcome.reply.costUsd === 0 && outcome.reply.usage?.inputTokens === 0;
    const usage = isFree ? undefined : spendOf(outcome.reply, size, price);
    return { ...readOf(outcome.reply.text ?? '', given, (said) => redacted(run.setup, said)), usage };
  }
  const { message, wasted } = outcome;
  const wait = mayRetry && !wasted ? retryWait(outcome, run.clock.now() - began, run.timeLeft()) : undefined;
  if (wait === undefined) return { problem: message, usage: wasted && spendOf(wasted, size, price) };
  await run.clock.pause(wait);
  return await askModel(run, choice, given, false);
}
