// What follows from the decisions of `beforeMessage` and `beforeAnswer`.

import { isObject } from '../../core/base/json.js';
import { detectLocale } from '../../core/base/locale.js';
import { isText } from '../../core/base/options.js';
import type { EventBody, StoredMessage } from '../../core/contracts/events.js';
import type { Part } from '../../core/contracts/model.js';
import { filesIn, parts, taskOf, textOf, wordsOf } from '../../core/contracts/parts.js';
import { applyAhead } from '../../core/log/apply.js';
import { openGoal } from '../../core/log/goal-records.js';
import type { State } from '../../core/log/state.js';
import { buildHalt, haltAgain } from '../../core/outcome/halt.js';
import { SENTENCES } from '../../core/wording/to-user.js';
import { abandonCalls } from '../calls/results.js';
import { GATE_FAILURES } from '../endings/wording.js';
import { hashOfMessage } from '../mailbox/messages.js';
import { answerWasRefused } from './wording.js';

export type Decided = Extract<EventBody, { type: 'guardrail_decided' }>;
export type Decision = Pick<Decided, 'decision' | 'reason' | 'text'>;

export interface CheckedMessage {
  decided: EventBody[];
  message: { content: Part[] } & Pick<StoredMessage, 'sent' | 'refused'>;
}

const MOST_SEND_BACKS = 2;

export function readDecision(returned: unknown): Decision {
  if (returned === undefined || returned === null) return { decision: 'passed' };
  const { refuse, text } =
    isObject(returned) && Object.keys(returned).length === 1 ? returned : ({} as Record<string, unknown>);
  if (isText(refuse)) return { decision: 'refused', reason: refuse };
  if (isText(text)) return { decision: 'replaced', text };
  throw new Error("A guardrail must return nothing, { refuse: 'the reason' } or { text: 'other words' }.");
}

export function isRefusal({ decision }: Decision): boolean {
  return decision === 'refused' || decision === 'failed';
}

/** The files of a refused message are not kept, since a model could recall them. */
export function messageAfter(state: State, content: Part[], { text, ...event }: Decided): CheckedMessage {
  const decided = [event];
  if (event.decision === 'passed') return { decided, message: { content } };
  const sent = hashOfMessage(content);
  if (text !== undefined) return { decided, message: { content: [...parts(text), ...filesIn(content)], sent } };
  const locale = state.config.locale ?? detectLocale(wordsOf(content), state.turn.locale);
  const refused = event.decision === 'refused' ? event.reason : SENTENCES[locale].wentWrong;
  return { decided, message: { content: parts(textOf(content)), sent, refused } };
}

/**
 * Stores a refused message as a turn that has stopped. If the run has work in hand, that goes on as if the message had
 * not come, and only its sender is answered.
 */
export function refusedMessageEvents(
  state: State,
  { decided, message }: CheckedMessage,
  messageId?: string,
): EventBody[] {
  const { halt, calls, inbox, turn } = state;
  const stored = { ...message, messageId, goals: [] };
  if (turn.task !== '' && (!halt || calls.open.length > 0 || calls.person || inbox.length > 0)) {
    const events: EventBody[] = [...decided, { type: 'message_queued', ...stored }];
    return halt?.status === 'waiting'
      ? [...events, { ...haltAgain(state, halt, ''), answer: message.refused as string }]
      : events;
  }
  const goals = [{ ...openGoal(1, taskOf(message.content)), bare: true as const }];
  const events: EventBody[] = [
    ...(halt ? [{ type: 'resumed' } as const] : []),
    ...decided,
    { type: 'user_message', ...stored, goals },
  ];
  const detail = (decided[0] as Decided).reason;
  return [
    ...events,
    { ...buildHalt(applyAhead(state, events), { code: 'guardrail', detail }), answer: message.refused as string },
  ];
}

/** Sends a refused answer back or, if that can no longer help, ends the turn without it. */
export function refusedAnswerEvents(state: State, decided: Decided): EventBody[] {
  const { told, wrapUp } = state.allowance;
  const events = [decided, ...abandonCalls(state, GATE_FAILURES.answerRefused())];
  const sentBack = told.filter((about) => about === 'guardrail').length;
  if (decided.decision === 'failed' || wrapUp || sentBack >= MOST_SEND_BACKS)
    return [
      ...events,
      buildHalt(applyAhead(state, events), wrapUp?.cause ?? { code: 'guardrail', detail: decided.reason }),
    ];
  const text = answerWasRefused(decided.reason ?? '');
  return [
    ...events,
    { type: 'notice', kind: 'sent_back', about: 'guardrail', text, ...(state.turn.holdsDraft && { keeps: true }) },
  ];
}
