// A run's log, arranged by step for the timeline and the charts.
import type { EventOf, ProposedCall, RunEvent, Spend } from '../../core/contracts/events.js';
import type { Finding } from '../../core/contracts/guard.js';
import type { Doubt, Pending } from '../../core/contracts/outcome.js';
import { apply } from '../../core/log/apply.js';
import { INITIAL, type State } from '../../core/log/state.js';
import { promptTokens } from '../../core/log/transcript.js';

export interface CallEntry {
  call: ProposedCall;
  step: number;
  /** As findings count. Absent for the runtime's own tools. */
  index?: number;
  request?: Pending;
  input?: EventOf<'input_received'>;
  /** The id of its sub-agent's run. */
  child?: string;
  result?: EventOf<'call_finished' | 'call_corrected'>;
  findings: Finding[];
}

export type Note =
  | EventOf<'user_message' | 'message_queued' | 'model_failed' | 'verifier_replied' | 'queued' | 'resumed'>
  | EventOf<'files_removed' | 'answer_read' | 'person_said' | 'guardrail_decided'>
  /** A hand-over. */
  | EventOf<'input_requested'>
  /** The reply to a question that the model asked in plain words, or a hand-back. */
  | EventOf<'input_received'>
  /** With the doubts that sent an answer back, or that stood at the end. */
  | (EventOf<'notice' | 'halted'> & { doubts: readonly Doubt[] })
  | (EventOf<'compacted'> & { tokensAfter: number });

export interface Step {
  /** From 1, over all turns. */
  number: number;
  /** What came between the step before and this reply. */
  notes: Note[];
  reply: EventOf<'model_replied'>;
  calls: CallEntry[];
  /** States share nearly all that they hold, so keeping two a step costs little. */
  before: State;
  after: State;
}

/** Grows in place, so that an event costs the same however long the run is. */
export interface Story {
  /** The format of the log, from its first event. */
  format: number;
  events: RunEvent[];
  state: State;
  steps: Step[];
  /** What came after the last reply. */
  notes: Note[];
  calls: Map<string, CallEntry>;
  /** The calls of the agent's own tools, by `index` less one. */
  traced: CallEntry[];
  findings: Finding[];
  /** What each sub-agent's run has used. */
  children: Map<string, Spend>;
}

export function newStory(): Story {
  return {
    format: 0,
    events: [],
    state: INITIAL,
    steps: [],
    notes: [],
    calls: new Map(),
    traced: [],
    findings: [],
    children: new Map(),
  };
}

export function extend(story: Story, event: RunEvent): void {
  const before = story.state;
  const after = apply(before, event);
  const step = story.steps.at(-1);
  story.state = after;
  story.events.push(event);
  switch (event.type) {
    case 'model_replied':
      beginStep(story, event, before);
      return;
    case 'input_requested':
      if (event.request.kind === 'person') story.notes.push(event);
      // A job leaves the approval of its call in view.
      if (event.request.kind !== 'job' || !story.calls.get(event.call)?.input)
        Object.assign(story.calls.get(event.call) ?? {}, { request: event.request, input: undefined });
      break;
    case 'input_received':
      if (event.id === before.calls.question?.id || event.handBack) {
        story.notes.push(event);
        return;
      }
      Object.assign(step?.calls.find(({ request }) => request?.id === event.id) ?? {}, { input: event });
      break;
    case 'call_started':
      Object.assign(story.calls.get(event.call) ?? {}, { child: event.child });
      break;
    case 'child_reported':
      story.children.set(event.child.runId, event.child.usage);
      break;
    case 'call_finished':
    case 'call_corrected':
      Object.assign(story.calls.get(event.call) ?? {}, { result: event });
      break;
    case 'finding':
      story.findings.push(event);
      (story.traced[event.call - 1] ?? step?.calls.at(-1))?.findings.push(event);
      break;
    case 'compacted':
      story.notes.push({ ...event, tokensAfter: promptTokens(after.transcript) });
      return;
    case 'halted':
      if (event.status !== 'waiting') story.notes.push({ ...event, doubts: after.turn.doubts });
      break;
    case 'queued':
    case 'resumed':
      if (event.fresh) story.notes.push(event);
      return;
    case 'notice':
      // A warning is shown at the call that earned it, and staff's words have their own notes.
      if (event.kind === 'warning' || event.kind === 'staff') return;
      story.notes.push({
        ...event,
        doubts: event.kind === 'sent_back' || event.kind === 'nudge' ? after.turn.doubts : [],
      });
      return;
    case 'user_message': {
      // A message that was queued is shown only once, where it came.
      const isQueued = (note: Note): boolean => note.type === 'message_queued' && note.refused === undefined;
      const queued = event.joins || event.wasQueued ? story.notes.findIndex(isQueued) : -1;
      story.notes[queued < 0 ? story.notes.length : queued] = event;
      return;
    }
    case 'guardrail_decided':
      if (event.decision !== 'passed') story.notes.push(event);
      return;
    case 'person_said':
    case 'message_queued':
    case 'files_removed':
    case 'model_failed':
    case 'answer_read':
    case 'verifier_replied':
      story.notes.push(event);
      return;
    case 'run_started':
      story.format = event.format;
      return;
    case 'configured':
    case 'feedback':
      return;
  }
  // A new turn or allowance has its own goals and budget, which are no part of the step before it.
  if (step?.after.allowance.from === after.allowance.from) step.after = after;
}

function beginStep(story: Story, reply: EventOf<'model_replied'>, before: State): void {
  const number = story.steps.length + 1;
  const calls = story.state.calls.open.map(
    ({ call, index }): CallEntry => ({ call, index, step: number, findings: [] }),
  );
  for (const entry of calls) {
    story.calls.set(entry.call.id, entry);
    if (entry.index !== undefined) story.traced[entry.index - 1] = entry;
  }
  story.steps.push({ number, notes: story.notes, reply, calls, before, after: story.state });
  story.notes = [];
}
