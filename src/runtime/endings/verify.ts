import { estimateTokens } from '../../core/base/tokens.js';
import type { EventBody } from '../../core/contracts/events.js';
import { parts } from '../../core/contracts/parts.js';
import { caseFor, filesForCase, verdictIn } from '../../core/endings/verifier.js';
import { limitBrokenBy } from '../../core/log/spend.js';
import { fileNotShown } from '../../core/wording/files.js';
import { VERIFIER_INSTRUCTIONS } from '../../core/wording/to-model.js';
import { generate, spendOf } from '../model/generate.js';
import type { Run } from '../run/run.js';
import { redacted, type Setup } from '../run/setup.js';

/** The reason that is logged when the verifier was never asked. */
export const NO_ROOM = 'The limits left no room for it.';

/** One attempt at the verifier. Whatever goes wrong, it gives an event, which then holds no verdict. */
export async function verify(run: Run, answer: string): Promise<EventBody> {
  const { state, setup } = run;
  const { model, price } = (setup.verifier ?? setup.models[0]) as Setup['models'][number];
  const event = { type: 'verifier_replied' as const, model: model.name, answer, ms: 0 };
  const input = caseFor(state, answer, model.contextWindow);
  const files = filesForCase(state, model.contextWindow);
  const unseen = state.files.ofTurn.filter(({ digest }) => !files.some((file) => file.digest === digest));
  const notes = unseen.flatMap((file) => parts(fileNotShown(file, 'size')));
  const size = files.reduce((sum, file) => sum + file.tokens, estimateTokens(VERIFIER_INSTRUCTIONS + input));
  const began = run.clock.now();
  if (limitBrokenBy(state, { inputTokens: size, outputTokens: 1 }, price)) {
    return { ...event, reason: NO_ROOM };
  }

  const outcome = await generate(run, model, {
    instructions: VERIFIER_INSTRUCTIONS,
    tools: [],
    settings: setup.settings,
    purpose: 'verify',
    messages: () => [{ role: 'user', content: [...files, ...notes, ...parts(input)] }],
  });
  const ms = run.clock.now() - began;
  if (!outcome) return { ...event, ms, reason: 'It did not finish in time.' };
  if (!('reply' in outcome)) {
    return { ...event, ms, reason: outcome.message, usage: outcome.wasted && spendOf(outcome.wasted, size, price) };
  }
  const verdict = verdictIn(redacted(setup, outcome.reply.text ?? ''));
  return { ...event, ms, ...verdict, usage: spendOf(outcome.reply, size, price) };
}
