import { type Chain, findLast, toArray } from '../base/chain.js';
import type { Locale } from '../base/locale.js';
import type { ProposedCall, RunConfig } from '../contracts/events.js';
import type { FileRef, Prompt, ToolSpec } from '../contracts/model.js';
import type { Feedback, Usage } from '../contracts/outcome.js';
import type { Effect } from '../contracts/tool.js';
import { type Allowance, newAllowance } from './allowance.js';
import { type Calls, NO_CALLS, type Observation } from './calls.js';
import { NO_CONFIG } from './config.js';
import { type Files, NO_FILES } from './files.js';
import { type Header, NO_HEADER } from './header.js';
import type { Inbox } from './inbox.js';
import type { Lifecycle } from './lifecycle.js';
import type { Step } from './step.js';
import { NO_TALLY, type Tally } from './tally.js';
import { EMPTY_TRANSCRIPT, type Transcript } from './transcript.js';
import { NO_TURN, type Turn } from './turn.js';
import { NOTHING_USED } from './usage.js';

/** All that is known of a run. It is folded from the log by `apply`, never changed in place and never stored. */
export interface State extends Lifecycle {
  /** The last event's number and time. */
  seq: number;
  at: number;
  header: Header;
  config: RunConfig;
  /** Over all turns. A turn's and an allowance's use are measured from where they began. */
  usage: Usage;
  transcript: Transcript;
  replies: number;
  step: Step | undefined;
  calls: Calls;
  files: Files;
  inbox: Inbox;
  turn: Turn;
  allowance: Allowance;
  tally: Tally;
  feedback: Chain<Feedback>;
}

export const INITIAL: State = {
  seq: 0,
  at: 0,
  status: 'queued',
  halt: undefined,
  takeovers: 0,
  header: NO_HEADER,
  config: NO_CONFIG,
  usage: NOTHING_USED,
  transcript: EMPTY_TRANSCRIPT,
  replies: 0,
  step: undefined,
  calls: NO_CALLS,
  files: NO_FILES,
  inbox: [],
  turn: NO_TURN,
  allowance: newAllowance(NOTHING_USED),
  tally: NO_TALLY,
  feedback: undefined,
};

/** The prompt that a model would be sent in this state, without the bytes of its files. */
export function promptOf(state: State): Prompt<FileRef> {
  const { config } = state;
  return {
    instructions: config.instructions,
    tools: offeredTools(state),
    messages: toArray(state.transcript.entries).map((entry) => entry.message),
  };
}

/** This turn's results of the caller's tools and answers from the user, oldest first. */
export function turnObservations(state: State, most = Number.POSITIVE_INFINITY): Observation[] {
  const made = (state.calls.observations?.length ?? 0) - state.turn.observationsBefore;
  return toArray(state.calls.observations, Math.min(made, most));
}

export function offeredTools({ config, transcript }: State): ToolSpec[] {
  return config.tools
    .filter(({ whenCut }) => !whenCut || transcript.isCut)
    .map(({ name, description, schema }) => ({ name, description, schema }));
}

export function feedbackOn(state: State, turn: number): Feedback | undefined {
  const { good, note, by } = findLast(state.feedback, (given) => given.turn === turn) ?? {};
  return good === undefined ? undefined : { turn, good, ...(note && { note }), ...(by && { by }) };
}

export function localeOfRun({ config, turn }: State): Locale {
  return config.locale ?? turn.locale;
}

export function hasTools(state: State): boolean {
  return state.config.tools.length > 0;
}

export function observationsByCall(state: State): Map<string, Observation> {
  return new Map(toArray(state.calls.observations).map((seen) => [seen.result.call, seen]));
}

/**
 * The call with this idempotency key that has succeeded, if any. A pending write counts as a success, because running
 * it again would make the change twice.
 */
export function succeeded(state: State, tool: string, key: string): Observation | undefined {
  return findLast(
    state.calls.actions,
    ({ effect, result }) =>
      result.tool === tool && result.key === key && result.ok && (effect === 'write' || !result.pending),
  );
}

export function effectOf(state: State, { tool, effect }: Pick<ProposedCall, 'tool' | 'effect'>): Effect {
  return effect ?? state.config.tools.find(({ name }) => name === tool)?.effect ?? 'read';
}

/** Whether the turn, with `steps` replies made, is at its planning step. */
export function isPlanning(state: State, steps = 0): boolean {
  const { config, turn, usage, allowance } = state;
  if (config.planning !== 'upfront' || usage.steps - turn.from.steps !== steps) return false;
  return hasTools(state) && !allowance.wrapUp && turn.goals.every((goal) => goal.bare);
}

/** True if the result came from a tool or the user, and false if the call did not run. */
export function isObserved({ result }: Observation): boolean {
  return result.attempts > 0 || result.source === 'user';
}
