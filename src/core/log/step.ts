import type { EventOf, RunEvent } from '../contracts/events.js';
import type { State } from './state.js';

/** The model's latest reply. It is dropped when it is sent back, or when the turn ends or the user speaks. */
export interface Step {
  reply: EventOf<'model_replied'>;
  /** The reply offers an answer, and the gate has not ruled on it. */
  answering: boolean;
  /** Since the answer was written, a call in the same reply failed or is pending, or the user replied. */
  answerIsStale: boolean;
  /** The reader has had this answer, so a resume does not ask it again. */
  isRead?: true;
  /** What `beforeAnswer` made of this answer, so that a resume does not ask it again. */
  checked?: EventOf<'guardrail_decided'>;
}

export function stepAfter({ step, allowance, turn, calls }: State, event: RunEvent): Step | undefined {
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
export function repliesAfter(replies: number, event: RunEvent): number {
  return event.type === 'model_replied' || (event.type === 'model_failed' && event.usage) ? replies + 1 : replies;
}
