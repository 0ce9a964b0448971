import { charsWithin, cut, headAndTail } from '../../core/base/text.js';
import { estimateTokens } from '../../core/base/tokens.js';
import { fits, notesRoom, planCompaction, windowOf } from '../../core/context/compaction.js';
import type { EventBody, Spend } from '../../core/contracts/events.js';
import { parts } from '../../core/contracts/parts.js';
import { apply } from '../../core/log/apply.js';
import { limitBrokenBy } from '../../core/log/spend.js';
import { observationsByCall, type State } from '../../core/log/state.js';
import { type Entry, messageText, promptTokens } from '../../core/log/transcript.js';
import { haltOf } from '../../core/outcome/account.js';
import { callLine, gap, newestLines, notesText, summaryInstructions } from '../../core/wording/context.js';
import { type Run, stamp } from '../run/run.js';
import { redacted, type Setup } from '../run/setup.js';
import { generate, spendOf } from './generate.js';

/** The share of the window that the summariser's input may take. */
const SUMMARY_INPUT = 0.5;

/** Brings the prompt well under the threshold, or stops the run. */
export async function compact(run: Run): Promise<void> {
  const { state } = run;
  const { stubs, dropped } = planCompaction(state);
  const event = (summary: string, usage?: Spend): EventBody => ({
    type: 'compacted',
    stubs,
    summary:
      dropped.length > 0
        ? { drop: dropped.length, text: notesText(state, summary, notesRoom(state)), usage }
        : undefined,
    tokensBefore: promptTokens(state.transcript),
  });
  const after = (body: EventBody): State => stamp(state, [body], state.at).reduce(apply, state);
  const wouldFit = (body: EventBody): boolean => fits(after(body));

  if (!wouldFit(event('')))
    return await run.commit([haltOf(state, state.allowance.wrapUp?.cause ?? { code: 'context' })]);
  if (dropped.length === 0) return await run.commit([event('')]);
  const { text, usage } = await summarise(run, dropped, promptTokens(after(event('')).transcript));
  if (run.clock.aborted) {
    const message = 'The summary was interrupted.';
    if (usage)
      await run.commit([{ type: 'model_failed', model: state.config.model, kind: 'interrupted', message, usage }]);
    return;
  }
  const whole = event(text || digest(state, dropped), usage);
  await run.commit([wouldFit(whole) ? whole : event('', usage)]);
}

/**
 * One attempt at the first model. The text is empty if that fails in any way, or if it would leave the limits no room
 * for the prompt of `nextPrompt` tokens that follows.
 */
async function summarise(
  run: Run,
  dropped: readonly Entry[],
  nextPrompt: number,
): Promise<{ text: string; usage?: Spend }> {
  const { state, setup } = run;
  const { model, price } = setup.models[0] as Setup['models'][number];
  const room = notesRoom(state);
  const inputRoom = ((windowOf(state) ?? 0) * SUMMARY_INPUT) / Math.max(1, state.transcript.scale);
  const each = Math.max(60, inputRoom / dropped.length);
  const lines = dropped.map(({ message }) => {
    // Earlier notes are all that is left of what came before them.
    const text = headAndTail(messageText(message), message.role === 'user' ? Math.max(each, 2 * room) : each, gap);
    return `${message.role === 'tool' ? `result of ${message.call}` : message.role}: ${text}`;
  });
  const input = headAndTail(lines.join('\n'), inputRoom, gap);
  const instructions = summaryInstructions(room);
  const inputTokens = estimateTokens(instructions + input);
  const needed = { inputTokens: inputTokens + nextPrompt + room, outputTokens: room };
  if (limitBrokenBy(state, needed, price)) return { text: '' };
  const outcome = await generate(run, model, {
    instructions,
    tools: [],
    settings: setup.settings,
    purpose: 'summary',
    messages: () => [{ role: 'user', content: parts(input) }],
  });
  if (!outcome) return { text: '' };
  if (!('reply' in outcome)) return { text: '', usage: outcome.wasted && spendOf(outcome.wasted, inputTokens, price) };
  const { reply } = outcome;
  const text = reply.calls?.length ? '' : redacted(setup, reply.text?.trim() ?? '');
  return { text: cut(text, 0, charsWithin(text, room)), usage: spendOf(reply, inputTokens, price) };
}

/** Notes that need no model: a line for each call that is dropped. */
function digest(state: State, dropped: readonly Entry[]): string {
  const observations = observationsByCall(state);
  const seen = dropped.flatMap(({ message }) => (message.role === 'tool' && observations.get(message.call)) || []);
  return newestLines(
    seen.map((observation) => callLine(observation, 80)),
    notesRoom(state),
  );
}
