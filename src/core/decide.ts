import { nextBatch } from '../features/calls/admission.js';
import { abandonCalls } from '../features/calls/results.js';
import { needsCompaction } from '../features/context/compaction.js';
import { causeToWaitForPerson, staffEvents } from '../features/handoff/person.js';
import { wakeEvent } from '../features/jobs/parking.js';
import { deliveryEvents } from '../features/mailbox/messages.js';
import { isControlCall } from './contracts/control-names.js';
import type { Cause, EventBody } from './contracts/events.js';
import { withdrawnTools } from './log/allowance.js';
import { countUsed, exhausted, nearlyExhausted, runsLow, type Used } from './log/budget.js';
import type { OpenCall, State, Step } from './log/state.js';
import { hasReply, isDue, isWaiting, listPending, nextCall } from './log/waiting.js';
import { FAILURES, lateResults } from './wording/results.js';
import * as toModel from './wording/to-model.js';

export type Action =
  /** One call of the caller's tools, or reads that may run together. */
  | { type: 'run_calls'; calls: OpenCall[] }
  /** A call of one of the runtime's own tools. */
  | { type: 'run_control_call'; call: OpenCall }
  | { type: 'judge_answer'; step: Step }
  | { type: 'notify'; notice: EventBody }
  /** Gives the model a message that was stored while calls were open. */
  | { type: 'deliver'; events: EventBody[] }
  /** The one call of `agent.call` has its result. */
  | { type: 'judge_call' }
  | { type: 'compact' }
  | { type: 'ask_model' }
  | { type: 'drain' }
  | { type: 'halt'; cause: Cause };

/** What `decide` needs besides the state. The limits and the guards' findings are already in the state. */
export interface Moment {
  now: number;
  aborted: boolean;
  draining: boolean;
}

/** If a run's process dies this many times in a row with no progress, the run is probably the cause. */
const MOST_TAKEOVERS = 5;

/** What a running run does next. Pure. */
export function decide(state: State, { now, aborted, draining }: Moment): Action {
  if (aborted) return { type: 'halt', cause: { code: 'aborted' } };
  if (state.takeovers >= MOST_TAKEOVERS) return { type: 'halt', cause: { code: 'crashed' } };

  // All the calls of a reply get their results first, so no notice comes between a call and its result.
  const next = nextCall(state, now);
  if (next?.parked && !isDue(next.parked, now)) return { type: 'halt', cause: { code: reasonToWait(state) } };
  // Once a person has been asked to take over, the rest of the reply is dropped.
  if (next && state.calls.person && !next.started && !next.parked && !hasReply(next))
    return { type: 'deliver', events: abandonCalls(state, FAILURES.ending(), [next]) };
  const wake = next && wakeEvent(next, now);
  if (wake) return { type: 'deliver', events: [wake] };
  // A sub-agent that was handed over is taken up by the next writer.
  if (draining && next?.started?.child !== undefined) return { type: 'drain' };
  if (next?.request && isWaiting(next, now)) return { type: 'halt', cause: { code: next.request.kind } };
  if (next && isControlCall(next.call)) return { type: 'run_control_call', call: next };
  if (next) return { type: 'run_calls', calls: nextBatch(state, now) };
  if (state.calls.person) return { type: 'halt', cause: causeToWaitForPerson(state, state.calls.person) };
  if (state.header.directCall) return { type: 'judge_call' };
  const [unheard] = state.inbox;
  if (unheard && unheard.type !== 'message_queued') return { type: 'deliver', events: staffEvents(state, unheard) };
  // An answer that was written while a message came in is judged first, and the message then begins the next turn.
  if (unheard && !(unheard.mail && state.step?.answering))
    return { type: 'deliver', events: deliveryEvents(state, unheard) };
  if (state.step?.answering) return { type: 'judge_answer', step: state.step };
  if (state.calls.question) return { type: 'halt', cause: { code: 'question' } };

  const { wrapUp, stop } = state.allowance;
  const used = countUsed(state, now);
  const spent = wrapUp?.replied ? wrapUp.cause : exhausted(state, used);
  if (spent) return { type: 'halt', cause: wrapUp?.cause ?? stop ?? spent };
  if (draining) return { type: 'drain' };

  const notice = wrapUp ? undefined : dueNotice(state, used);
  if (notice) return { type: 'notify', notice };
  return needsCompaction(state) ? { type: 'compact' } : { type: 'ask_model' };
}

/** A request that a person can answer says more than a job does. */
function reasonToWait(state: State): Cause['code'] {
  return listPending(state).find(({ kind }) => kind !== 'job')?.kind ?? 'job';
}

function dueNotice(state: State, used: Used): EventBody | undefined {
  const { stop, warnings, announced, toldLow } = state.allowance;
  const { corrected } = state.calls;
  if (corrected.length > 0) return { type: 'notice', kind: 'late_result', text: lateResults(corrected) };
  const cause = stop ?? nearlyExhausted(state, used);
  if (cause) return { type: 'notice', kind: 'wrap_up', text: toModel.wrapUp(state, cause), cause };
  const tools = withdrawnTools(state).filter((tool) => !announced.includes(tool));
  if (tools.length > 0) {
    return {
      type: 'notice',
      kind: 'withdrawn',
      text: toModel.withdrawn(state, tools),
      cause: { code: 'failures', tools },
    };
  }
  if (warnings.length > 0) return { type: 'notice', kind: 'warning', text: toModel.warning(state, warnings, used) };
  if (!toldLow && runsLow(state, used)) return { type: 'notice', kind: 'budget', text: toModel.budgetLow(state, used) };
  return undefined;
}
