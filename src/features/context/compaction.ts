import { findLast, toArray } from '../../core/base/chain.js';
import { headAndTail } from '../../core/base/text.js';
import { estimateTokens } from '../../core/base/tokens.js';
import type { EventOf } from '../../core/contracts/events.js';
import type { FileRef, Message } from '../../core/contracts/model.js';
import { filesOf, taskOf, wordsOf } from '../../core/contracts/parts.js';
import { type Entry, observationsByCall, type State } from '../../core/log/state.js';
import { isUsersOwn, promptTokens } from '../../core/log/transcript.js';
import { fileRemoved } from '../../core/wording/files.js';
import { gap, isNotes, stubText } from './wording.js';

// These are shares of the threshold. Each compaction loses the provider's cache, so it frees much room at once.
const AIM = 0.6;
/** If stubs alone bring the prompt down to this share, no summary is made. */
const ENOUGH = 0.75;
/** A prompt that cannot be brought under this would be compacted again at once, so the run stops. */
const MOST = 0.9;

const BULKY = 120;
/** A failed result is not replaced by a stub unless it is this long. */
const BULKY_FAILURE = 600;
const LONGEST_RESULT = 6500;

/** With an assumed window, what must stay in the prompt takes at most this share of the threshold. */
const MUST_STAY = 0.5;

/** The window that the agent, its model or an overflow has named. Only this one can be the reason for a refusal. */
export function knownWindow({ transcript, config }: State): number | undefined {
  return transcript.learnedWindow ?? config.contextWindow;
}

/**
 * The window that the prompt is kept within. One that is only assumed grows to hold the user's messages and the latest
 * step, so it is the provider that says whether those fit.
 */
export function getWindow(state: State): number | undefined {
  const { transcript, config } = state;
  const known = knownWindow(state);
  if (config.assumedWindow === undefined || transcript.learnedWindow !== undefined) return known;
  const needed = (tokens: number): number => Math.ceil(tokens / MUST_STAY / config.compactAt);
  const hasRoom = needed(promptTokens(transcript)) <= config.assumedWindow;
  const assumed = hasRoom ? config.assumedWindow : Math.max(config.assumedWindow, needed(tokensThatStay(state)));
  return Math.min(assumed, known ?? assumed);
}

/** Whatever the provider counted beyond our estimate of the old steps is taken to stay. */
function tokensThatStay({ transcript }: State): number {
  const entries = toArray(transcript.entries);
  const lastStep = entries.findLastIndex(({ message }) => message.role === 'assistant');
  const old = entries.filter(({ message }, place) => place < lastStep && !isUsersOwn(message));
  return promptTokens(transcript) - old.reduce((sum, { tokens }) => sum + tokens, 0) * transcript.scale;
}

function computeThreshold(state: State): number {
  return (getWindow(state) ?? Number.POSITIVE_INFINITY) * state.config.compactAt;
}

/** The tokens that one result may take in the prompt. The rest stays in the log, for `recall`. */
export function resultRoom(state: State): number {
  return Math.min(LONGEST_RESULT, computeThreshold(state) / 5);
}

/** Whether the files of one result leave room for the rest of a prompt. */
export function filesFit(state: State, files: readonly FileRef[]): boolean {
  const { preamble, scale } = state.transcript;
  const threshold = (knownWindow(state) ?? Number.POSITIVE_INFINITY) * state.config.compactAt;
  return files.reduce((sum, file) => sum + file.tokens, 0) <= (threshold * ENOUGH) / scale - preamble;
}

/** The tokens for a summary, and again for the list of failures beside it. */
export function notesRoom(state: State): number {
  return Math.floor(Math.min(1500, computeThreshold(state) / 14));
}

/** The tokens for found tools that stay offered. `state` is the one after the compaction. */
export function keptRoom(state: State): number {
  const { transcript } = state;
  const left = (computeThreshold(state) * MOST - promptTokens(transcript)) / transcript.scale;
  return Math.min(left, resultRoom(state));
}

export function needsCompaction(state: State): boolean {
  const tokens = promptTokens(state.transcript);
  if (tokens <= computeThreshold(state)) return false;
  // A long first prompt has nothing that could be removed, so it is sent as long as it fits the window.
  const untouched = toArray(state.transcript.entries).every(({ message }) => message.role === 'user');
  return !untouched || tokens > (getWindow(state) ?? 0) * 0.95;
}

export function fits(state: State): boolean {
  return promptTokens(state.transcript) <= computeThreshold(state) * MOST;
}

/** The size of the user's latest message, if that is the main reason why the prompt cannot be made to fit. */
export function oversizedMessage(state: State): number | undefined {
  const latest = findLast(state.transcript.entries, ({ message }) => isUsersOwn(message));
  const tokens = Math.round((latest?.tokens ?? 0) * state.transcript.scale);
  return tokens > computeThreshold(state) / 2 && tokens > state.transcript.preamble ? tokens : undefined;
}

export interface CompactionPlan {
  stubs: EventOf<'compacted'>['stubs'];
  /** The oldest messages, to be replaced by notes. Empty when stubs free enough. */
  dropped: Entry[];
  /** The user's own messages stay beside the notes, except for these changes to those of earlier turns. */
  trims: EventOf<'messages_trimmed'>['trims'];
  /** Whether the plan frees enough room. */
  isEnough: boolean;
}

/** The user's messages are changed only if shortening the rest of the prompt does not free enough room. */
export function planCompaction(state: State): CompactionPlan {
  const entries = toArray(state.transcript.entries);
  const gentle = planWith(state, entries, []);
  if (gentle.isEnough) return gentle;
  const turnStart = entries.findLastIndex(({ message }) => beginsTurn(state, message));
  const earlier = entries.flatMap(({ message }, place) => (place < turnStart && isUsersOwn(message) ? place : []));
  return earlier.length > 0 ? planWith(state, entries, earlier) : gentle;
}

export function beginsTurn({ turn }: State, message: Message<FileRef>): boolean {
  return message.role === 'user' && isUsersOwn(message) && taskOf(message.content) === turn.task;
}

/**
 * Plans the cheapest way to get well under the threshold. `earlier` has the positions of the user's messages that may
 * be changed. The plan first cuts those that are long, and stubs old results. Then it summarises old steps and those
 * messages. Only then does it touch the latest step.
 */
function planWith(state: State, entries: readonly Entry[], earlier: readonly number[]): CompactionPlan {
  const { transcript } = state;
  const room = (share: number): number => (computeThreshold(state) * share) / transcript.scale - transcript.preamble;
  const sizes = entries.map((entry) => entry.tokens);
  const stubs = new Map<number, CompactionPlan['stubs'][number]>();
  const observations = observationsByCall(state);
  let total = transcript.tokens;
  let drop = 0;

  const trims = new Map<number, CompactionPlan['trims'][number]>();
  for (const place of earlier) {
    const { message, tokens } = entries[place] as Entry;
    if (tokens <= (filesOf(message).length > 0 ? BULKY : 2 * notesRoom(state))) continue;
    const words = message.role === 'user' ? wordsOf(message.content) : '';
    const text = [headAndTail(words, notesRoom(state), gap), ...filesOf(message).map(fileRemoved)].join('\n').trim();
    trims.set(place, { place, text });
    sizes[place] = estimateTokens(text) + 4;
    total -= tokens - sizes[place];
  }
  // The first message often sets rules for the whole conversation, so it is never left to a summary.
  const removable = new Set(earlier.slice(1));
  const lastNotes = entries.findLastIndex(({ message }) => isNotes(message));

  const stub = (from: number, to: number, share: number): void => {
    for (let place = from; place < to && total > room(share); place++) {
      const { message, tokens } = entries[place] as Entry;
      if (message.role !== 'tool' || message.tool === 'ask_user' || tokens < (message.ok ? BULKY : BULKY_FAILURE))
        continue;
      const text = stubText(message, observations.get(message.call));
      const size = estimateTokens(text) + 4;
      if (size > tokens * 0.8) continue;
      stubs.set(place, { call: message.call, text });
      sizes[place] = size;
      total -= tokens - size;
    }
  };
  // Cuts fall only before a reply or a user's message, so a call is never parted from its result.
  // They also fall after the earlier notes, which the new ones replace.
  const summarise = (to: number): void => {
    while (drop < to && (total > room(AIM) || drop <= lastNotes || entries[drop]?.message.role === 'tool')) {
      if (drop === 0) total += 2 * notesRoom(state);
      if (removable.has(drop)) trims.set(drop, { place: drop });
      if (removable.has(drop) || !isUsersOwn((entries[drop] as Entry).message)) total -= sizes[drop] ?? 0;
      stubs.delete(drop++);
    }
  };

  const lastStep = Math.max(
    0,
    entries.findLastIndex(({ message }) => message.role === 'assistant'),
  );
  const lastStepEnd = entries.findLastIndex(({ message }) => message.role !== 'user') + 1;
  const before = entries.slice(0, lastStep);
  stub(0, lastStep, AIM);
  if (total > room(ENOUGH) && before.some(({ message }, place) => !isUsersOwn(message) || removable.has(place)))
    summarise(lastStep);
  stub(lastStep, entries.length, ENOUGH);
  if (total > room(MOST)) summarise(Math.max(lastStepEnd, (earlier.at(-1) ?? -1) + 1));
  return {
    stubs: [...stubs.values()],
    dropped: entries.slice(0, drop),
    trims: [...trims.values()],
    isEnough: total <= room(ENOUGH),
  };
}
