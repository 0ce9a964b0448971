import { append } from '../base/chain.js';
import { HaltwiseError } from '../base/errors.js';
import { type EventBody, FORMAT, type RunEvent } from '../contracts/events.js';
import { allowanceAfter } from './allowance.js';
import { callsAfter } from './calls.js';
import { configAfter } from './config.js';
import { filesAfter } from './files.js';
import { headerAfter } from './header.js';
import { inboxAfter } from './inbox.js';
import { lifecycleAfter } from './lifecycle.js';
import { INITIAL, type State } from './state.js';
import { repliesAfter, stepAfter } from './step.js';
import { tallyAfter } from './tally.js';
import { transcriptAfter } from './transcript.js';
import { turnAfter } from './turn.js';
import { usageAfter } from './usage.js';

/**
 * The state after an event. Each part of the state has its own fold, which reads the state before the event.
 * It is pure and does not see the agent's options, so an old log always folds the same way.
 */
export function apply(state: State, event: RunEvent): State {
  checkKnown(event);
  const { status, halt, takeovers } = lifecycleAfter(state, event);
  const config = configAfter(state.config, event);
  const usage = usageAfter(state, event);
  return {
    seq: event.seq,
    // Mail is dated by its sender's clock, and the run's time is measured by its writer's.
    at: event.mail ? state.at : event.at,
    status,
    halt,
    takeovers,
    header: headerAfter(state.header, event),
    config,
    usage,
    transcript: transcriptAfter(state, event, config),
    replies: repliesAfter(state.replies, event),
    step: stepAfter(state, event),
    calls: callsAfter(state, event),
    files: filesAfter(state, event),
    inbox: inboxAfter(state.inbox, event),
    turn: turnAfter(state, event, usage),
    allowance: allowanceAfter(state, event, usage),
    tally: tallyAfter(state, event),
    feedback: event.type === 'feedback' ? append(state.feedback, event) : state.feedback,
  };
}

/** The state that a run will have once these events are stored. */
export function applyAhead(state: State, bodies: readonly EventBody[]): State {
  return bodies.reduce((before, body) => apply(before, { ...body, seq: before.seq + 1, at: before.at }), state);
}

export function fold(events: readonly RunEvent[]): State {
  return events.reduce(apply, INITIAL);
}

const KINDS: Record<RunEvent['type'], true> = {
  run_started: true,
  configured: true,
  user_message: true,
  message_queued: true,
  file_stored: true,
  files_removed: true,
  queued: true,
  resumed: true,
  notice: true,
  model_replied: true,
  model_failed: true,
  call_started: true,
  call_parked: true,
  child_reported: true,
  call_edited: true,
  hook_decided: true,
  call_finished: true,
  call_corrected: true,
  person_said: true,
  guardrail_decided: true,
  feedback: true,
  goals_changed: true,
  finding: true,
  answer_read: true,
  doubted: true,
  unanswered: true,
  verifier_replied: true,
  input_requested: true,
  input_received: true,
  messages_trimmed: true,
  compacted: true,
  halted: true,
};

function checkKnown(event: RunEvent): void {
  if (KINDS[event.type] !== true) throw tooNew(`an event of the unknown kind "${event.type}"`);
  if (event.type === 'run_started' && !(event.format <= FORMAT)) {
    throw tooNew(`format ${event.format}, and this version reads up to ${FORMAT}`);
  }
}

function tooNew(what: string): HaltwiseError {
  return new HaltwiseError('FORMAT', `This run has ${what}. Upgrade Haltwise to open it.`);
}
