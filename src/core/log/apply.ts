import { append } from '../base/chain.js';
import { HaltwiseError } from '../base/errors.js';
import { type EventBody, FORMAT, type RunConfig, type RunEvent, type Spend } from '../contracts/events.js';
import type { Usage } from '../contracts/outcome.js';
import { parts, taskOf } from '../contracts/parts.js';
import { allowanceAfter } from './allowance.js';
import { callsAfter } from './calls.js';
import { filesAfter } from './files.js';
import { type Header, INITIAL, type Inbox, type Lifecycle, type State, type Step } from './state.js';
import { tallyAfter } from './tally.js';
import { transcriptAfter } from './transcript.js';
import { turnAfter } from './turn.js';
import { upgrade } from './upgrade.js';

/**
 * The state after an event. Each part of the state has its own fold, which reads the state before the event.
 * It is pure and does not see the agent's options, so an old log always folds the same way.
 */
export function apply(state: State, stored: RunEvent): State {
  const event = upgrade(stored);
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

function lifecycleAfter(before: Lifecycle, event: RunEvent): Lifecycle {
  const { status, halt, takeovers } = before;
  switch (event.type) {
    case 'run_started':
      return { status: 'running', halt, takeovers };
    case 'queued':
      return { status: 'queued', halt: undefined, takeovers };
    case 'resumed':
      return { status: 'running', halt: undefined, takeovers: takeovers + (status === 'running' ? 1 : 0) };
    case 'user_message':
    case 'model_replied':
    case 'call_finished':
      return { status, halt, takeovers: 0 };
    case 'halted':
      return { status: event.status, halt: event, takeovers: 0 };
    default:
      return before;
  }
}

function headerAfter(header: Header, event: RunEvent): Header {
  if (event.type === 'run_started') {
    const { runId, nonce, agent, owner, parent, lineage, context, at } = event;
    return { ...header, runId, nonce, agent, owner, parent, lineage, context: context ?? {}, createdAt: at };
  }
  if (event.type === 'model_replied' && event.direct) return { ...header, directCall: event.calls[0] };
  if (event.type === 'person_said' && event.messageId !== undefined)
    return { ...header, messages: append(header.messages, { id: event.messageId, content: parts(event.text) }) };
  if (event.type !== 'user_message' && event.type !== 'message_queued' && event.type !== 'input_received')
    return header;
  const { messageId: id, sent } = event;
  if (id === undefined && header.task) return header;
  const content = event.content ?? parts(('answer' in event && event.answer) || '');
  const messages = id === undefined ? header.messages : append(header.messages, { id, content, sent });
  return header.task
    ? { ...header, messages }
    : { ...header, messages, task: taskOf(content), first: { content, sent } };
}

export function configAfter(before: RunConfig, event: RunEvent): RunConfig {
  if (event.type !== 'configured') return before;
  const config = { ...before, ...event.config };
  for (const name of event.unset ?? []) config[name] = undefined;
  return config;
}

/** The run's usage over all turns. The time before a `resumed` or `queued` event was spent waiting, and is left out. */
function usageAfter(state: State, event: RunEvent): Usage {
  const isActive = state.status === 'running' && !event.mail && event.type !== 'resumed' && event.type !== 'queued';
  const usage = isActive && event.at > state.at ? plus(state.usage, { ms: event.at - state.at }) : state.usage;
  switch (event.type) {
    case 'model_replied':
      return plus(usage, event.usage, event.direct ? 0 : 1);
    case 'model_failed':
    case 'answer_read':
    case 'verifier_replied':
      return event.usage ? plus(usage, event.usage) : usage;
    case 'compacted':
      return event.summary?.usage ? plus(usage, event.summary.usage) : usage;
    case 'child_reported': {
      const counted = state.calls.open.find(({ call }) => call.id === event.call)?.child?.usage;
      return plus(usage, spentSince(event.child.usage, counted));
    }
    case 'call_finished':
      return event.attempts > 0 ? plus(usage, { toolCalls: 1 }) : usage;
    default:
      return usage;
  }
}

/** A report holds all that a sub-agent has used, so only what is new since its last report is added. */
function spentSince(total: Spend, counted: Spend | undefined): Spend {
  const since = { ...total };
  for (const name of ['inputTokens', 'outputTokens', 'cachedInputTokens', 'costUsd'] as const) {
    if (total[name] !== undefined) since[name] = total[name] - (counted?.[name] ?? 0);
  }
  return since;
}

function plus(usage: Usage, more: Partial<Usage>, steps = 0): Usage {
  const isPartlyPriced =
    Boolean(more.inputTokens && usage.inputTokens) && (more.costUsd === undefined) !== (usage.costUsd === undefined);
  const sum = (a: number | undefined, b: number | undefined): number | undefined =>
    b === undefined ? a : (a ?? 0) + b;
  return {
    steps: usage.steps + steps,
    toolCalls: usage.toolCalls + (more.toolCalls ?? 0),
    inputTokens: usage.inputTokens + (more.inputTokens ?? 0),
    outputTokens: usage.outputTokens + (more.outputTokens ?? 0),
    cachedInputTokens: sum(usage.cachedInputTokens, more.cachedInputTokens || undefined),
    costUsd: sum(usage.costUsd, more.costUsd),
    ms: usage.ms + (more.ms ?? 0),
    // A cost that leaves out a model with no price is too low.
    estimated: usage.estimated ?? more.estimated ?? (isPartlyPriced || undefined),
  };
}

function stepAfter({ step, allowance, turn, calls }: State, event: RunEvent): Step | undefined {
  switch (event.type) {
    case 'model_replied': {
      // With the answer already written, a reply that only closes goals offers that answer again.
      const onlyCloses = turn.holdsDraft && event.calls.every((call) => call.tool === 'update_goals');
      const answering = event.calls.length === 0 || onlyCloses || event.calls.some((call) => call.tool === 'finish');
      return { reply: event, answering: answering && !event.paused, answerIsStale: false };
    }
    case 'call_finished': {
      if (step && event.tool === 'finish') return { ...step, answering: false };
      const isNews = (event.index !== undefined && !event.ok) || event.pending || event.source === 'user';
      return step && isNews ? { ...step, answerIsStale: true } : step;
    }
    case 'answer_read':
      return step && { ...step, isRead: true };
    case 'guardrail_decided':
      return step && event.hook === 'beforeAnswer' && calls.open.every(({ call }) => call.tool === 'finish')
        ? { ...step, checked: event }
        : step;
    case 'unanswered': {
      // It is judged as an empty reply, which leaves the draft as it was.
      const usage = { inputTokens: 0, outputTokens: 0 };
      const reply = { ...event, type: 'model_replied' as const, model: '', text: '', calls: [], usage, ms: 0 };
      return { reply, answering: true, answerIsStale: false };
    }
    case 'user_message':
      return undefined;
    case 'input_requested':
      return event.call === '' ? undefined : step;
    case 'notice':
      return event.kind === 'sent_back' || event.kind === 'nudge' ? undefined : step;
    case 'queued':
    case 'resumed':
      // A wrap-up was forced on the model, so with a fresh allowance it must not count as the answer.
      return event.fresh && allowance.wrapUp ? undefined : step;
    case 'halted': {
      const isPaused = event.status === 'waiting' || event.status === 'failed' || event.reason.code === 'aborted';
      return isPaused ? step : undefined;
    }
    default:
      return step;
  }
}

/** Counts the model's replies for `ModelRequest.step`. Replies that were thrown away count too. */
function repliesAfter(replies: number, event: RunEvent): number {
  return event.type === 'model_replied' || (event.type === 'model_failed' && event.usage) ? replies + 1 : replies;
}

function inboxAfter(inbox: Inbox, event: RunEvent): Inbox {
  switch (event.type) {
    case 'message_queued':
      return event.refused === undefined ? [...inbox, event] : inbox;
    case 'person_said':
      return [...inbox, event];
    case 'input_received':
      return event.handBack ? [...inbox, event] : inbox;
    case 'user_message':
      return event.joins || event.wasQueued ? inbox.slice(1) : inbox;
    case 'notice':
      return event.kind === 'staff' ? inbox.slice(1) : inbox;
    default:
      return inbox;
  }
}
