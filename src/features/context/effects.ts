import { charsWithin, cut, headAndTail, oneLine } from '../../core/base/text.js';
import { estimateTokens } from '../../core/base/tokens.js';
import type { Cause, EventBody, Spend } from '../../core/contracts/events.js';
import { parts } from '../../core/contracts/parts.js';
import { apply } from '../../core/log/apply.js';
import { limitBrokenBy } from '../../core/log/budget.js';
import { observationsByCall, type State } from '../../core/log/state.js';
import { messageText, promptTokens } from '../../core/log/transcript.js';
import { buildHalt } from '../../core/outcome/halt.js';
import { limitDetails } from '../../core/wording/limits.js';
import { generate, measureSpend } from '../../runtime/model/generate.js';
import { type Run, stamp } from '../../runtime/run/run.js';
import { redacted, type Setup } from '../../runtime/run/setup.js';
import { chooseKept, readCatalog } from '../tool-search/offer.js';
import {
  type CompactionPlan,
  fits,
  getWindow,
  keptRoom,
  notesRoom,
  oversizedMessage,
  planCompaction,
} from './compaction.js';
import { callLine, gap, newestLines, notesText, summaryInstructions } from './wording.js';

/** The share of the window that the summariser's input may take. */
const SUMMARY_INPUT = 0.5;

/** Brings the prompt well under the threshold, or stops the run. */
export async function compact(run: Run): Promise<void> {
  const { state } = run;
  const plan = planCompaction(state);
  const after = (events: EventBody[]): State => stamp(state, events, state.at).reduce(apply, state);
  const withoutSummary = compactionEvents(state, plan, '');
  const smallest = after(withoutSummary);
  if (!fits(smallest)) return await run.commit([buildHalt(state, state.allowance.wrapUp?.cause ?? noRoom(state))]);
  const commit = (events: EventBody[]): Promise<void> => {
    const kept = chooseKept(after(events), readCatalog(state.config, run.setup.tools), keptRoom(after(events)));
    return run.commit(
      events.map((event) => (event.type === 'compacted' && kept.length > 0 ? { ...event, kept } : event)),
    );
  };
  if (plan.dropped.length === 0) return await commit(withoutSummary);

  const { text, usage } = await summarise(run, plan, promptTokens(smallest.transcript));
  if (run.clock.aborted) {
    const message = 'The summary was interrupted.';
    if (usage)
      await run.commit([{ type: 'model_failed', model: state.config.model, kind: 'interrupted', message, usage }]);
    return;
  }
  const whole = compactionEvents(state, plan, text || digest(state, plan), usage);
  await commit(fits(after(whole)) ? whole : compactionEvents(state, plan, '', usage));
}

function noRoom(state: State): Cause {
  const tokens = oversizedMessage(state);
  if (tokens === undefined) return { code: 'context' };
  return { code: 'context', detail: limitDetails(state).messageTooLong(tokens, getWindow(state) ?? 0) };
}

function compactionEvents(state: State, plan: CompactionPlan, summary: string, usage?: Spend): EventBody[] {
  const { stubs, dropped, trims } = plan;
  const drop = dropped.length - removedPlaces(plan).size;
  const compacted: EventBody = {
    type: 'compacted',
    stubs,
    summary: dropped.length > 0 ? { drop, text: notesText(state, summary, notesRoom(state)), usage } : undefined,
    tokensBefore: promptTokens(state.transcript),
  };
  return trims.length > 0 ? [{ type: 'messages_trimmed', trims }, compacted] : [compacted];
}

/** The positions of the user's messages that will be removed and left to the summary. */
function removedPlaces({ trims }: CompactionPlan): Set<number> {
  return new Set(trims.flatMap(({ place, text }) => (text === undefined ? place : [])));
}

/**
 * One attempt at the first model. The text is empty if that fails in any way, or if it would leave the limits no room
 * for the prompt of `nextPrompt` tokens that follows.
 */
async function summarise(run: Run, plan: CompactionPlan, nextPrompt: number): Promise<{ text: string; usage?: Spend }> {
  const { state, setup } = run;
  const { model, price } = setup.models[0] as Setup['models'][number];
  const room = notesRoom(state);
  const inputRoom = ((getWindow(state) ?? 0) * SUMMARY_INPUT) / Math.max(1, state.transcript.scale);
  const { dropped } = plan;
  const removed = removedPlaces(plan);
  const each = Math.max(60, inputRoom / dropped.length);
  const lines = dropped.map(({ message }, place) => {
    // User messages get more room. They include earlier summaries, which are all that is left of older steps.
    const share = message.role === 'user' && !removed.has(place) ? Math.max(each, 2 * room) : each;
    const text = headAndTail(messageText(message), share, gap);
    return `${message.role === 'tool' ? `result of ${message.call}` : message.role}: ${text}`;
  });
  const input = headAndTail(lines.join('\n'), inputRoom, gap);
  const instructions = summaryInstructions(room, removed.size > 0);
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
  if (!('reply' in outcome))
    return { text: '', usage: outcome.wasted && measureSpend(outcome.wasted, inputTokens, price) };
  const { reply } = outcome;
  const text = reply.calls?.length ? '' : redacted(setup, reply.text?.trim() ?? '');
  return { text: cut(text, 0, charsWithin(text, room)), usage: measureSpend(reply, inputTokens, price) };
}

/** A summary that needs no model. It has a line for each dropped call and each dropped message of the user. */
function digest(state: State, plan: CompactionPlan): string {
  const observations = observationsByCall(state);
  const removed = removedPlaces(plan);
  const lines = plan.dropped.flatMap(({ message }, place) => {
    const seen = message.role === 'tool' ? observations.get(message.call) : undefined;
    if (seen) return callLine(seen, 80);
    return removed.has(place) ? `user: ${oneLine(messageText(message), 160)}` : [];
  });
  return newestLines(lines, notesRoom(state));
}
