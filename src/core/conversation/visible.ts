// What the owner of a run may see: their own words, the answers, the calls, the results of calls that succeeded, and
// plain facts. Every route and stream goes by these lists. A field or an event that is not listed is not sent.

import { isSubAgent } from '../../features/sub-agents/delegation.js';
import { findLast } from '../base/chain.js';
import type { ErrorCode } from '../base/errors.js';
import type { Locale } from '../base/locale.js';
import { isControlCall, isControlTool } from '../contracts/control-names.js';
import type {
  CallResult,
  ChildChange,
  ChildReport,
  EventOf,
  GoalRecord,
  ProposedCall,
  RunConfig,
  RunEvent,
  StreamItem,
} from '../contracts/events.js';
import type { FileRef } from '../contracts/model.js';
import type { Aborter, Change, Doubt, Feedback, Outcome, Pending, Progress, Reason } from '../contracts/outcome.js';
import type { Reading } from '../contracts/reading.js';
import type { FoundRun } from '../contracts/store.js';
import type { TurnOutcome } from '../contracts/turns.js';
import { localeOfRun, type State } from '../log/state.js';
import { upgrade } from '../log/upgrade.js';
import { DOUBTS } from '../wording/doubts.js';
import { failure } from '../wording/results.js';
import { CALL_FAILED, reasonForOwner } from './to-owner.js';

export interface Viewer {
  /** Their own name is shown where it was recorded, and nobody else's. */
  by?: string;
  /** The app has opted in to showing the model's reasoning. */
  reasoning?: boolean;
}

/** An event is shown with the state of its run, of which only the configuration and the language are read. */
type Following = Viewer & { state: State };
type Show<Value, Context = Viewer> = (value: Value, viewer: Context) => Value;
type Reduced<Value, Context> = {
  [Name in keyof Value]?: (field: NonNullable<Value[Name]>, viewer: Context, whole: Value) => Value[Name];
};

/** Keeps the `whole` fields as they are, gives the `reduced` ones through their functions, and drops all others. */
function only<Value extends object, Context = Viewer>(
  whole: readonly NoInfer<keyof Value>[],
  reduced: NoInfer<Reduced<Value, Context>> = {},
): Show<Value, Context> {
  return (value, viewer) => {
    const shown: Partial<Value> = {};
    for (const name of Object.keys(value) as (keyof Value)[]) {
      const field = value[name];
      const kept = whole.includes(name) || field === undefined ? field : reduced[name]?.(field as never, viewer, value);
      if (kept !== undefined) shown[name] = kept;
    }
    return shown as Value;
  };
}

const each =
  <Value, Context>(show: Show<Value, Context>) =>
  (values: readonly Value[], viewer: Context): Value[] =>
    values.map((value) => show(value, viewer));
const blank = (): string => '';
const none = (): never[] => [];
const ifOwn = (by: string, viewer: Viewer): string | undefined => (by === viewer.by ? by : undefined);

export function isOwn({ by }: Feedback, viewer: Viewer): boolean {
  return by !== undefined && by === viewer.by;
}

/** The runtime's own sentence comes before any detail, and is in the run's language. */
function localeOfSentence(message: string): Locale {
  return /^(?:(?!\. ).)*?[。：]/s.test(message) ? 'zh' : 'en';
}

/** The stored message may quote an exception or a provider. */
export const visibleReason = only<Reason>(['code', 'recoverable'], {
  message: (message, _viewer, { code }) => reasonForOwner(code, localeOfSentence(message)),
});

const doubt = only<Doubt>(['code', 'calls', 'weak'], {
  message(message, _viewer, { code, calls }) {
    const words = Object.hasOwn(DOUBTS, code) ? DOUBTS[code as keyof typeof DOUBTS] : undefined;
    return words?.[localeOfSentence(message)](calls.join(', ')).replace(/[:：] ?$/, '') ?? '';
  },
});

const goal = only<GoalRecord>(['id', 'text', 'state', 'check', 'bare', 'refused'], { evidence: none });

const CHANGE = ['call', 'tool', 'args', 'state', 'files'] as const;
const reading = only<Reading>(['ending', 'madeUpFor', 'unmet']);
const feedback = <Given extends Feedback>(given: Given, viewer: Viewer): Given =>
  only<Given>(isOwn(given, viewer) ? ['turn', 'good', 'note', 'by'] : [])(given, viewer);
const aborter = only<Aborter>(['role'], { by: ifOwn });

const REQUESTS: { [Kind in Pending['kind']]?: Show<Extract<Pending, { kind: Kind }>> } = {
  approval: only(['id', 'kind', 'tool', 'args', 'impact', 'warnings', 'expiresAt']),
  question: only(['id', 'kind', 'question']),
  person: only(['id', 'kind'], { reason: blank }),
  job: only(['id', 'kind', 'tool', 'args', 'info', 'expiresAt', 'ownerMayReply', 'again', 'begun']),
};

export function visibleRequest(request: Pending, viewer: Viewer = {}): Pending {
  const show = (REQUESTS[request.kind] as Show<Pending> | undefined) ?? only<Pending>(['id', 'kind']);
  return show(request, viewer);
}

type SettledField = 'state' | 'askedAt' | 'canDecide' | 'answer' | 'edits' | 'failed';
const settlement = only<Partial<Record<SettledField, unknown>> & { by?: string; call?: { state: string } }>(
  ['state', 'askedAt', 'canDecide', 'answer', 'edits', 'failed'],
  { by: ifOwn, call: ({ state }) => ({ state }) },
);

/** A request together with what became of it. */
export function visibleAsked<Asked extends Pending>(asked: Asked, viewer: Viewer): Asked {
  return { ...visibleRequest(asked, viewer), ...settlement(asked as object, viewer) } as Asked;
}

const turn = only<TurnOutcome>(
  [
    ...(['runId', 'owner', 'parent', 'status', 'answer', 'output', 'usage'] as const),
    ...(['goalComplete', 'loopTerminated', 'runCompleted', 'canAnswer', 'canContinue'] as const),
    ...(['turn', 'task', 'startedAt', 'firstSeq', 'lastSeq', 'proof'] as const),
  ],
  {
    reason: visibleReason,
    aborter,
    account: blank,
    sections: none,
    reading,
    feedback: (given, viewer) => (isOwn(given, viewer) ? feedback(given, viewer) : undefined),
    text: (text, _viewer, { answer }) => (answer.includes(text) ? text : ''),
    goals: each(goal),
    changes: each(only<Change>(CHANGE)),
    doubts: each(doubt),
    progress: only<Progress>(['evidenceGain', 'retryCount', 'failures', 'availableTools'], { latestSummary: blank }),
    pending: each(visibleRequest),
  },
);

export function visibleOutcome<Shown extends Outcome>(outcome: Shown, viewer: Viewer = {}): Shown {
  return turn(outcome as Outcome as TurnOutcome, viewer) as Outcome as Shown;
}

/** A row of a list. Its turns hold only tasks, codes and counts, and a search covers only messages and answers. */
export const visibleRun = only<FoundRun>(
  [
    ...(['runId', 'agent', 'owner', 'parent', 'task', 'latestTask', 'status', 'reason', 'seq'] as const),
    ...(['goalsMet', 'goalsTotal', 'steps', 'toolCalls', 'tokens', 'costUsd'] as const),
    ...(['createdAt', 'updatedAt', 'wakeAt', 'waitingSince'] as const),
    ...(['latestTurn', 'earlierTurns', 'matchedTurn', 'matchedText'] as const),
  ],
  { pending: each(visibleRequest) },
);

/**
 * Of a failure, only the code is shown. The runtime's own results may quote a failure or a hook, and a sub-agent's
 * holds its account.
 */
export function visibleResult(
  { tool, ok, source, content, code = 'FAILED' }: Pick<CallResult, 'tool' | 'ok' | 'source' | 'content' | 'code'>,
  state: State,
): string {
  if (!ok) return JSON.stringify(failure(code, CALL_FAILED[localeOfRun(state)]));
  return source === 'user' || (source === 'tool' && !isControlTool(tool) && !isSubAgent(state, tool)) ? content : '';
}

/** A call that a sub-agent has begun or finished. `id` is the parent's call and then the sub-agent's, as in `c1.c2`. */
export interface SubAgentProgress {
  id: string;
  tool: string;
  state: 'running' | 'done' | 'failed';
}

/** Of a sub-agent's work, only its calls are shown. Its words are for its parent, and have passed no guardrail. */
export function visibleProgress(parentCall: string, item: StreamItem): SubAgentProgress[] {
  if ('item' in item) return visibleProgress(`${parentCall}.${item.call}`, item.item);
  if (item.type === 'model_replied') {
    const calls = item.calls.filter((call) => !isControlCall(call));
    return calls.map(({ id, tool }) => ({ id: `${parentCall}.${id}`, tool, state: 'running' }));
  }
  if (item.type !== 'call_finished' || item.index === undefined) return [];
  return [{ id: `${parentCall}.${item.call}`, tool: item.tool, state: item.ok ? 'done' : 'failed' }];
}

/** Whether a file is the user's or came with a call's result. A job's reply may hold others, which `afterCall` withheld. */
export function isVisibleFile({ calls }: State, digest: string): boolean {
  const has = (parts: readonly object[] = []): boolean =>
    parts.some((part) => 'digest' in part && part.digest === digest);
  const isOfJob = findLast(calls.inputs, ({ answer, content }) => answer === undefined && has(content));
  return !isOfJob || findLast(calls.observations, ({ result }) => has(result.files)) !== undefined;
}

const config = only<Partial<RunConfig>>(
  [
    'model',
    'limits',
    'planning',
    'locale',
    'contextWindow',
    'assumedWindow',
    'compactAt',
    'unattended',
    'reader',
    'verifier',
    'checksAnswers',
  ],
  {
    tools: each(
      only<RunConfig['tools'][number]>(['name', 'effect', 'subAgent', 'deferred'], {
        description: blank,
        schema: () => ({}),
      }),
    ),
  },
);

/** The arguments of the runtime's own tools hold drafts of the answer and quotes of results. */
const call = only<ProposedCall>(['id', 'tool', 'effect', 'isSearch'], {
  args: (args, _viewer, { tool }) => (isControlTool(tool) ? {} : args),
});

const child = only<ChildReport>(['runId', 'seq', 'status', 'usage', 'toolCalls', 'holdsResult'], {
  changes: each(only<ChildChange>([...CHANGE, 'code', 'settled', 'waits'], { text: blank })),
});

const RESULT = [
  ...(['call', 'tool', 'index', 'batch', 'ok', 'source', 'json', 'files', 'changed'] as const),
  ...(['attempts', 'ms', 'code', 'retryable', 'pending', 'refusedBy', 'gain'] as const),
];
const resultContent = (_content: string, { state }: Following, result: CallResult): string =>
  visibleResult(result, state);

/** A field that the fold needs is blanked and not dropped, so that an owner's events can still be folded. */
const EVENTS: { [Type in RunEvent['type']]?: Show<EventOf<Type>, Following> } = {
  run_started: only(['format', 'runId', 'agent', 'owner', 'parent', 'history']),
  configured: only(['unset'], { config }),
  user_message: only(['content', 'messageId', 'joins', 'wasQueued', 'refused'], { goals: each(goal) }),
  message_queued: only(['content', 'messageId', 'refused'], { goals: each(goal) }),
  person_said: only(['id', 'text'], { by: ifOwn }),
  guardrail_decided: only(['hook', 'decision']),
  feedback,
  // Its name comes with the message or the result that holds it, if that is shown.
  file_stored: only([], { file: only<FileRef>(['type', 'mediaType', 'digest', 'size', 'tokens'], { text: blank }) }),
  files_removed: only(['why', 'files']),
  queued: only(['fresh']),
  resumed: only(['fresh']),
  notice: only(['kind', 'about', 'keeps'], { text: blank, cause: ({ code, tools }) => ({ code, tools }) }),
  // The text is a draft. What has passed the gate and the hooks comes with `halted`.
  model_replied: only(['model', 'truncated', 'paused', 'direct', 'usage', 'ms'], {
    text: blank,
    calls: each(call),
    reasoning: (text, viewer) => (viewer.reasoning && !viewer.state.config.checksAnswers ? text : undefined),
  }),
  model_failed: only(['model', 'kind', 'usage', 'contextWindow'], { message: blank }),
  call_started: only(['call', 'effect', 'args', 'child'], { key: blank }),
  call_parked: only(['call', 'attempts', 'ms', 'wakeAt', 'keeps']),
  child_reported: only(['call', 'spent'], { child }),
  hook_decided: only(['call', 'hook', 'decision']),
  call_edited: only(['call', 'args'], { note: blank, by: ifOwn }),
  call_finished: only(RESULT, { content: resultContent }),
  call_corrected: only(RESULT, { content: resultContent }),
  goals_changed: only([], { goals: each(goal) }),
  finding: only(['guard', 'level', 'call', 'calls'], { message: blank }),
  answer_read: only(['model', 'usage', 'ms'], { reading }),
  doubted: only([], { doubts: each(doubt) }),
  verifier_replied: only(['model', 'accepted', 'usage', 'ms'], { answer: blank, reason: blank }),
  input_requested: only(['call'], { request: visibleRequest }),
  // A job's result has not passed `afterCall` yet. The owner gets it with the call's result.
  input_received: only(['id', 'approved', 'args', 'answer', 'messageId', 'auto', 'handBack'], {
    by: ifOwn,
    content: (content, _viewer, { answer }) => (answer === undefined ? undefined : content),
  }),
  compacted: only(['tokensBefore'], {
    stubs: (stubs) => stubs.map(({ call }) => ({ call, text: '' })),
    summary: ({ drop, usage }) => ({ drop, usage, text: '' }),
  }),
  messages_trimmed: only([], { trims: (trims) => trims.map(({ place, text }) => ({ place, text: text && '' })) }),
  halted: only(['status', 'output', 'answer'], {
    aborter,
    reason: visibleReason,
    account: blank,
    text: (text, _viewer, { answer }) => (answer.includes(text) ? text : ''),
  }),
};

export function visibleEvent(event: RunEvent, viewer: Following): RunEvent {
  const { seq, at, type, mail } = event;
  const show = EVENTS[type] as Show<RunEvent, Following> | undefined;
  return { seq, at, type, ...(mail && { mail }), ...show?.(upgrade(event), viewer) } as RunEvent;
}

/** The library's own messages may quote an exception or name a member of staff, so an owner gets these. */
const ERRORS: Partial<Record<ErrorCode, string>> = {
  RUN_NOT_FOUND: 'There is no such run. Check its id.',
  RUN_BUSY: 'The run is busy. Try again when it has ended or waits.',
  WRONG_AGENT: 'The run belongs to another agent, or is a part of another run. Use that one.',
  BAD_REPLY:
    'The reply fits no request that is waiting, or its arguments are not valid. Read the requests of the run again.',
  NOT_APPROVER: 'You may not settle this request. It goes on waiting for someone who may.',
  APPROVAL_EXPIRED: 'The request has expired. Ask again in a new message.',
  ABORTED_BY_OPERATOR: 'An operator has stopped this run, so only an operator can resume it. Start a new one.',
  CONFLICT: 'This id was already used for other content. Send it with a new id.',
};

export function visibleError(code: ErrorCode | undefined): string {
  return (code && ERRORS[code]) ?? 'The request could not be carried out.';
}
