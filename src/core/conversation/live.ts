// The reply that is still being written. It is made from deltas, and shown after what the log holds.
import type { LiveReply } from '../contracts/conversation.js';
import type { Delta } from '../contracts/events.js';
import type { State } from '../log/state.js';
import type { AnswerEntry, Conversation } from './conversation.js';
import type { ShownStep } from './work.js';

/** The live reply after a delta. The gate's deltas change nothing, since the log will hold what the gate decides. */
export function liveAfter(before: LiveReply | undefined, state: State, delta: Delta): LiveReply | undefined {
  if (state.step?.answering) return before;
  const live = before?.seq === state.seq ? before : { seq: state.seq, thought: '', text: '' };
  if (delta.type === 'retract') return { ...live, text: '' };
  return delta.kind === 'answer'
    ? { ...live, text: live.text + delta.text }
    : { ...live, thought: live.thought + delta.text };
}

/** What follows the steps that the log holds. */
interface Tail {
  thought?: string;
  text: string;
  sharesStep?: boolean;
}

/**
 * The steps of an answer as they are to be shown now. A live reply is always a new step, and keeps that place once it is
 * stored. So only the last step that a client was sent ever has to be taken back.
 */
export function stepsOf(conversation: Conversation, answer: AnswerEntry, live?: LiveReply): ShownStep[] {
  const { steps } = answer;
  const standing = live && answer === conversation.answer ? stillStanding(conversation.state, live) : undefined;
  const { thought = '', text, sharesStep }: Tail = standing ?? { text: textOf(answer), sharesStep: answer.sharesStep };
  if (!thought && !text) return steps;
  const last = steps.at(-1);
  return sharesStep && last ? steps.with(-1, { ...last, text }) : [...steps, { thought, calls: [], text }];
}

/** A live reply stands until the next event. If that is a plain reply, its text stands until the gate has ruled. */
function stillStanding(state: State, live: LiveReply): Tail | undefined {
  if (state.status !== 'running') return undefined;
  if (state.seq === live.seq) return { thought: live.thought.trim(), text: live.text.trim() };
  const { answering, reply } = state.step ?? {};
  const isAtGate = answering && reply?.seq === live.seq + 1 && reply.calls.length === 0;
  return isAtGate ? { text: live.text.trim(), sharesStep: Boolean(reply.reasoning?.trim()) } : undefined;
}

/** A call that shows its request for approval needs no text to say that the run waits. */
function textOf({ steps, text, outcome }: AnswerEntry): string {
  const asks = steps.at(-1)?.calls.some(({ approval, decision, result }) => approval && !decision && !result);
  return asks && outcome?.reason.code === 'approval' ? '' : text;
}
