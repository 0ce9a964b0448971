// An answer as one page is to show it now: the steps in the log, and then the reply that is still being written.
import type { LiveReply } from '../contracts/conversation.js';
import type { Delta } from '../contracts/events.js';
import { localeOfRun, type State } from '../log/state.js';
import { SENTENCES } from '../wording/to-user.js';
import type { AnswerEntry, Conversation } from './conversation.js';
import type { Viewer } from './visible.js';
import { isAsked, type ShownStep } from './work.js';

export interface PageViewer extends Viewer {
  /** The ids of the waiting approvals that they may decide. Without it, they may decide all. */
  decides?: Set<string>;
}

interface Writing extends LiveReply {
  /** The white space at the end of each text. It is added once more words follow. */
  space?: Partial<Record<'thought' | 'text', string>>;
  /** The reply has ended with calls, so its text stands until the log has it. */
  hasEnded?: true;
}

/**
 * The live reply after a delta. It never reads the text so far, so a delta's cost does not grow with the reply. The
 * gate's deltas change nothing, since the log will hold what the gate decides.
 */
export function liveAfter(before: Writing | undefined, state: State, delta: Delta): Writing | undefined {
  if (state.step?.answering) return before;
  const live: Writing = before?.seq === state.seq ? before : { seq: state.seq, thought: '', text: '' };
  const { seq, thought } = live;
  if (delta.type === 'retract') {
    return delta.why === 'thought' ? { ...live, added: undefined, hasEnded: true } : { seq, thought, text: '' };
  }
  if (live.hasEnded) return delta.kind === 'answer' ? { seq, thought, text: delta.text.trim() } : live;
  const kind = delta.kind === 'answer' ? 'text' : 'thought';
  const given = live[kind] ? (live.space?.[kind] ?? '') + delta.text : delta.text.trimStart();
  const text = given.trimEnd();
  const space = { ...live.space, [kind]: given.slice(text.length) };
  return { ...live, [kind]: live[kind] + text, added: { kind, text }, space };
}

/** What follows the steps that the log holds. */
type Tail = Partial<ShownStep> & { sharesStep?: boolean };

/**
 * A live reply is always a new step, and keeps that place once it is stored. So only the last step that a client was
 * sent ever has to be taken back.
 */
export function listSteps(
  conversation: Conversation,
  answer: AnswerEntry,
  viewer: PageViewer,
  live?: LiveReply,
): ShownStep[] {
  const { steps } = answer;
  const standing = live && stillStanding(conversation, answer, live);
  const {
    thought = '',
    text = '',
    calls = [],
    liveSeq,
    sharesStep,
  } = standing ?? buildTail(conversation, answer, viewer);
  const last = steps.at(-1);
  const all = sharesStep && last ? steps.with(-1, { ...last, text }) : [...steps, { thought, text, calls, liveSeq }];
  return all
    .map((step) => (viewer.reasoning ? step : { ...step, thought: '' }))
    .filter((step) => step.thought || step.text || step.calls.length > 0);
}

/** A live reply stands until it is stored. If it is a plain reply, its text stands until the gate has ruled. */
function stillStanding(conversation: Conversation, answer: AnswerEntry, live: LiveReply): Tail | undefined {
  const { seq, thought, text } = live;
  const { state, written } = conversation;
  if (answer !== conversation.answer || state.status !== 'running') return undefined;
  if (seq >= written.last) return { thought, text, liveSeq: seq };
  const { answering, reply } = state.step ?? {};
  const isAtGate = answering && reply?.calls.length === 0 && seq >= written.beforeReply;
  return isAtGate ? { text, sharesStep: Boolean(reply.reasoning?.trim()) } : undefined;
}

/**
 * The calls that wait stand in place of the sentence that says so. If the viewer can settle some of them, the others
 * are left out for now: beside an undecided call, a page would not send its decisions. Someone who cannot decide is
 * told that staff are reviewing the request.
 */
function buildTail(conversation: Conversation, answer: AnswerEntry, { decides }: PageViewer): Tail {
  const { text, outcome, sharesStep } = answer;
  const waiting = answer === conversation.answer && outcome ? conversation.work.waiting : [];
  if (!waiting.some(isAsked)) {
    const approvals = outcome?.pending.filter(({ kind }) => kind === 'approval') ?? [];
    if (!decides || approvals.length === 0 || approvals.some(({ id }) => decides.has(id))) return { text, sharesStep };
    const { awaitsApproval, staffAreReviewing } = SENTENCES[localeOfRun(conversation.state)];
    const lines = text.split('\n').map((line) => (line.startsWith(awaitsApproval) ? staffAreReviewing : line));
    return { text: lines.join('\n'), sharesStep };
  }
  const own = waiting.filter(({ approval, decision }) => !approval || decision || !decides || decides.has(approval.id));
  // The last paragraph says what waits. Before it are the words for the user: a question, or a form's message and link.
  const words = text.slice(0, Math.max(0, text.lastIndexOf('\n\n')));
  return { text: words, calls: own.some(isAsked) ? own : waiting };
}
