import type { Json, JsonObject } from '../base/json.js';
import type { Locale } from '../base/locale.js';
import type { Finding } from './guard.js';
import type { Limits } from './limits.js';
import type { Call, FileRef, FoundTools, Part, PromptForm, ProviderCall, TokenUsage, ToolSpec } from './model.js';
import type {
  Aborter,
  Change,
  Doubt,
  EndStatus,
  Feedback,
  Goal,
  Pending,
  Reason,
  ReasonCode,
  RunStatus,
} from './outcome.js';
import type { Reading } from './reading.js';
import type { Effect, Failure } from './tool.js';

/** The log's format. A reader refuses a higher one, and any kind of event that it does not know. */
export const FORMAT = 3;

export type Planning = 'auto' | 'upfront' | 'off';

/** All that a prompt or a decision depends on besides the other events. */
export interface RunConfig {
  model: string;
  /** As they are sent to the model: the agent's instructions, followed by any that the runtime adds. */
  instructions: string;
  /**
   * The runtime's own tools have no `effect`, and one whose calls each have their own is a `write` here. A tool marked `whenCut` is offered only after a result was cut or the
   * prompt was compacted.
   */
  tools: (ToolSpec & {
    effect?: Effect;
    whenCut?: true;
    /** It is not offered, and must be searched for. Its description and schema are left empty here. */
    deferred?: true;
    /** Marks the two tools of tool search: the one that finds tools, and the one that calls them. */
    role?: 'search' | 'call';
    staleAfterMs?: number;
    repeatable?: true | 'guarded';
    subAgent?: true;
    /** For a sub-agent: the tools at or below it that make changes. Absent if a `tools` function decides that. */
    changesWith?: string[];
  })[];
  limits: Limits;
  planning: Planning;
  /** When absent, each turn follows its task. */
  locale?: Locale;
  contextWindow?: number;
  /** A guess at the window of a model whose own is not known. */
  assumedWindow?: number;
  /** The share of the window at which the prompt is compacted. */
  compactAt: number;
  /** Nobody can be asked a question. */
  unattended?: true;
  /** The name of the model that reads answers, or `function`. Absent if the facts alone decide. */
  reader?: string;
  /** The name of the model that verifies answers. */
  verifier?: string;
  /** The agent has `beforeAnswer`, so only an answer that has passed it may be shown, and none of the model's other words. */
  checksAnswers?: true;
  /** The most reads that run at once, if the agent sets it. */
  parallelReads?: number;
}

export interface Spend extends TokenUsage {
  costUsd?: number;
  estimated?: true;
}

export interface ProposedCall extends Call {
  /** What must run, if `redact` hid part of `args`. Only the store and an export have it; listeners do not. */
  real?: JsonObject;
  /** Set if its tool's `effect` is a function. */
  effect?: Effect;
  /** It is a search for tools. The name cannot tell, since an agent may have a `search_tools` of its own. */
  isSearch?: true;
  /** The model wrote it inside a call of this tool, `call_tool`, and later prompts show it so. */
  via?: string;
  /** Set when the call can never run: the reply was cut off, or `args` could not be read (they are then empty). */
  defect?: { code: 'REPLY_TRUNCATED' | 'INVALID_ARGUMENTS'; message: string };
}

/** A goal as the log holds it. A `bare` goal, such as the task itself, needs an answer but no evidence. */
export interface GoalRecord extends Goal {
  bare?: true;
  /** The model's evidence for it was refused, so no reading closes it until another call has succeeded. */
  refused?: true;
}

export type NoticeKind =
  | 'goals'
  | 'plan'
  | 'budget'
  | 'warning'
  | 'withdrawn'
  | 'retry'
  | 'nudge'
  | 'sent_back'
  | 'late_result'
  | 'crossed'
  | 'staff'
  | 'wrap_up'
  | 'go_on';

/** What the gate told the model of: a reading's ending, or the verifier's objection. Formats 1 and 2 have the last two. */
export type Question = 'continues' | 'claims' | 'skips' | 'guardrail' | 'verifier' | 'doubt' | 'goals';

/** The state of an earlier change that a call may repeat. Only a person can then let the call run. */
export type MayRepeat = 'made' | 'unknown';

/** What the events that hold a user's message share. */
export interface StoredMessage {
  messageId?: string;
  /** A hash of the message as it was sent, if `beforeMessage` left another content. It tells a retry from a conflict. */
  sent?: number;
  /** `beforeMessage` refused it with this answer. No model sees it. */
  refused?: string;
}

export type EventBody =
  | {
      type: 'run_started';
      format: number;
      runId: string;
      /** Random, and part of the run's keys. It is set if the caller chose the id, which may be used again. */
      nonce?: string;
      agent: string;
      owner?: string;
      /** For a sub-agent's run: the run that started it, and the way down from the run that takes its replies. */
      parent?: string;
      lineage?: Lineage;
      context?: Json;
      history?: { role: 'user' | 'assistant'; content: Part[] }[];
    }
  /** Whole at the start; later, only the fields that changed. */
  | {
      type: 'configured';
      config: Partial<RunConfig>;
      unset?: (
        | 'locale'
        | 'contextWindow'
        | 'assumedWindow'
        | 'unattended'
        | 'reader'
        | 'verifier'
        | 'parallelReads'
        | 'checksAnswers'
      )[];
    }
  /**
   * The task, or a later message. Each begins a turn with its own goals and allowance, unless it `joins` the turn
   * before. One that `joins` or `wasQueued` has been stored before, as `message_queued`.
   */
  | ({ type: 'user_message'; content: Part[]; goals: GoalRecord[]; joins?: true; wasQueued?: true } & StoredMessage)
  /** A message that waits for the model's next call. It then joins the running turn, or begins the next. */
  | ({ type: 'message_queued'; content: Part[]; goals: GoalRecord[] } & StoredMessage)
  /** What a person who has taken over wrote to the user. `id` is their request's. */
  | { type: 'person_said'; id: string; text: string; by?: string; messageId?: string }
  /** What a guardrail decided. `text` is the answer that `beforeAnswer` put in place of the model's. */
  | {
      type: 'guardrail_decided';
      hook: 'beforeMessage' | 'beforeAnswer';
      decision: 'passed' | 'refused' | 'replaced' | 'failed';
      reason?: string;
      text?: string;
    }
  /** It replaces earlier feedback on the same turn. */
  | ({ type: 'feedback' } & Feedback)
  /** The one copy of a file in the run. `data` is base64. Only the store and an export have it; listeners do not. */
  | { type: 'file_stored'; file: FileRef; data?: string }
  /** Files leave the prompt, each for a `text`. `place` counts the prompt's messages from 0. */
  | { type: 'files_removed'; why: 'room' | 'refused'; files: { place: number; digest: string; text: string }[] }
  /** The run has work to do and no writer. `fresh` grants a new allowance. */
  | { type: 'queued'; fresh?: true }
  /** A writer took the run up. The time since the event before is not active time. */
  | { type: 'resumed'; fresh?: true }
  /**
   * The runtime's words to the model, as sent. A `wrap_up` has its cause.
   * A `sent_back` has the answer as `draft`, and as `shown` the part of it that the user may read, if that is less. With
   * `keeps` that part stands, and the model's next words are added to it.
   */
  | {
      type: 'notice';
      kind: NoticeKind;
      text: string;
      cause?: Cause;
      draft?: string;
      shown?: string;
      about?: Question;
      keeps?: true;
      /** What it tells could lead the model to a change that the user did not ask for, so changes then need a person. */
      holdsChanges?: true;
    }
  | {
      type: 'model_replied';
      model: string;
      text: string;
      reasoning?: string;
      calls: ProposedCall[];
      truncated?: true;
      /** The provider paused in the midst of its own calls, so the reply is no answer. */
      paused?: true;
      providerCalls?: ProviderCall[];
      usage: Spend;
      ms: number;
      providerData?: Json;
      /** No model wrote it: it holds the one call of `agent.call`, and is no step. */
      direct?: true;
      /** How the model rewrote the prompt before sending it. Format 1 did not record this. */
      promptForms?: readonly PromptForm[];
    }
  /** One attempt that gave no usable reply. After an overflow, `contextWindow` is what the run learned. */
  | {
      type: 'model_failed';
      model: string;
      kind: string;
      message: string;
      usage?: Spend;
      contextWindow?: number;
      providerCalls?: ProviderCall[];
    }
  /** Stored before any call that changes something or was approved, so that a crash cannot hide it. */
  | {
      type: 'call_started';
      call: string;
      effect: Effect;
      key: string;
      /** What the tool gets, if its schema has added or changed something. */
      args?: JsonObject;
      /** The id of the run that a sub-agent makes for this call. */
      child?: string;
    }
  /**
   * The call has begun and goes on without the loop: its tool has started a job, or its sub-agent has halted. What it
   * waits for follows as `input_requested`. Of its earlier requests, only those in `keeps` still wait.
   * For a tool that runs again, `real` is the job's info as it was given, if the agent has `redact`.
   */
  | { type: 'call_parked'; call: string; attempts: number; ms: number; wakeAt?: number; keeps?: string[]; real?: Json }
  /**
   * Where a call's sub-agent stands. It replaces the call's earlier report. `spent` names the limit of this run that
   * the child has used up.
   */
  | { type: 'child_reported'; call: string; child: ChildReport; spent?: ReasonCode }
  /**
   * What a hook decided. For `beforeCall`, `result` is what the call gets in place of running. An `afterCall` is stored
   * with the call's result, and only if it changed that.
   */
  | {
      type: 'hook_decided';
      call: string;
      hook: 'beforeCall' | 'afterCall';
      decision: 'passed' | 'refused' | 'replaced' | 'failed';
      reason?: string;
      result?: Omit<CallResult, 'call' | 'tool' | 'index' | 'shown' | 'gain'>;
    }
  /** An approver changed a call's arguments to these. Their approval follows it. `note` is what the model is told. */
  | { type: 'call_edited'; call: string; args: JsonObject; real?: JsonObject; note: string; by?: string }
  | ({ type: 'call_finished' } & CallResult)
  /** A job's result came after its call had been given up. It replaces the call's result. */
  | ({ type: 'call_corrected' } & CallResult)
  /** Goals that were added or changed, whole. */
  | { type: 'goals_changed'; goals: GoalRecord[] }
  | ({ type: 'finding' } & Finding)
  /** How the latest answer ends its turn. If the reader failed, there is no `reading`, and `problem` says why. */
  | { type: 'answer_read'; model: string; reading?: Reading; problem?: string; usage?: Spend; ms: number }
  /** All that the gate holds against the latest answer. It replaces the doubts before it. */
  | { type: 'doubted'; doubts: Doubt[] }
  /** No model could reply to the gate's question, so the gate rules on the answer that it has. */
  | { type: 'unanswered' }
  /** `accepted` is absent if the verifier gave no verdict on `answer`. */
  | {
      type: 'verifier_replied';
      model: string;
      answer: string;
      accepted?: boolean;
      reason: string;
      usage?: Spend;
      ms: number;
    }
  /** `call` is empty for a question that the model asked in a plain reply, and for a hand-over. */
  /** `seal` is a digest of the real arguments and impact, if `redact` hid part of them. */
  | { type: 'input_requested'; call: string; request: Pending; seal?: string; mayRepeat?: MayRepeat }
  /** `auto` marks an approval that no person gave. */
  | {
      type: 'input_received';
      id: string;
      approved?: boolean;
      /** The person who had taken over has handed the run back. */
      handBack?: true;
      /** The fields that the approver changed. */
      args?: JsonObject;
      answer?: string;
      /** For a sub-agent's call that was edited: what its own log is to record. */
      edited?: { args: JsonObject; real?: JsonObject; note: string };
      /** What came of a job. It has one of these, or neither if it succeeded and gave nothing. */
      result?: Json;
      /** For a tool that runs again with it: the result as it was given, if `redact` hid part of it. */
      real?: Json;
      error?: Failure;
      /** The whole reply, if it holds files. `answer` is then its text. */
      content?: Part[];
      /** Of the message that was taken as the reply to a plain question. */
      messageId?: string;
      sent?: number;
      by?: string;
      reason?: string;
      auto?: true;
    }
  | {
      type: 'compacted';
      /** Results replaced by a short text. */
      stubs: { call: string; text: string }[];
      /** The prompt's first `drop` messages, except the user's own, are replaced by these notes. */
      summary?: { drop: number; text: string; usage?: Spend };
      tokensBefore: number;
      /** Tools that searches had found, which are offered until the next compaction. */
      kept?: ToolSpec[];
    }
  /**
   * Comes just before a `compacted` that needs the room of the user's earlier messages. `place` counts the prompt's
   * messages from 0. A message is replaced by `text`, or else removed and left to the summary.
   */
  | { type: 'messages_trimmed'; trims: { place: number; text?: string }[] }
  /** The loop let go of the run: at its end, or to wait for a person. */
  | {
      type: 'halted';
      aborter?: Aborter;
      status: EndStatus;
      reason: Reason;
      answer: string;
      /** Formats 1 and 2 stored none. Their `answer` held it, after `text`. */
      account?: string;
      /** Set when such an event is read, and never stored: `answer` is now `text`, without the runtime's sentences. */
      isBare?: true;
      text: string;
      output?: Json;
    };

export interface Lineage {
  /** The run at the top, which no agent started. */
  root: string;
  /** The calls that lead from there to this run, one for each level. */
  calls: string[];
  /** That run's nonce, which is part of each job's address. */
  nonce?: string;
}

/** What a parent's log keeps of a sub-agent's run. */
export interface ChildReport {
  runId: string;
  /** The number of the child's last event. */
  seq: number;
  status: RunStatus;
  /** All that it has used so far, with its own sub-agents. */
  usage: Spend;
  toolCalls?: number;
  changes: ChildChange[];
  /** It was aborted after a job's result had come, and has yet to read that result. */
  holdsResult?: true;
}

export interface ChildChange extends Change {
  /** The start of its result. It is empty while there is none. */
  text: string;
  code?: string;
  /** The key that its tool's `key` function gave it. */
  key?: string;
  /** It was not made, and the child's gate found that something later put it right. */
  settled?: true;
  /** It is pending only because it has not been started yet. */
  waits?: true;
}

/** Why a run must stop. `detail` is a guard's finding, an error's text or the model's reason for a hand-off. */
export interface Cause {
  code: ReasonCode;
  detail?: string;
  /** The tools that it concerns. */
  tools?: string[];
}

export interface CallResult {
  call: string;
  tool: string;
  /** Its place among the run's calls of the caller's tools, as findings count. Absent for the runtime's own tools. */
  index?: number;
  /**
   * The id of the first call of its batch. Reads with the same `batch` ran together, and the guards admitted them all
   * before seeing any of their results.
   */
  batch?: string;
  ok: boolean;
  /** The whole result; for a failure, the JSON of its `Failure`. */
  content: string;
  /** What the model was shown, when `content` was too long. */
  shown?: string;
  /** The files that the tool returned. `content` names them. */
  files?: FileRef[];
  /** For a search for tools. */
  found?: FoundTools;
  /** `content` is the JSON of a value that was not a string. */
  json?: true;
  /** The tool has asked a person to take over, for this reason. */
  handoff?: string;
  /** The paths that the tool said it has changed. */
  changed?: string[];
  /** The files were too large for the window, so the model was not shown them. */
  filesHidden?: true;
  /** What the model was told before the result: that an approver changed the arguments. */
  note?: string;
  /** Who wrote `content`. What the runtime wrote is never evidence. */
  source: 'tool' | 'user' | 'runtime';
  /** How often the tool was run: 0 if the call was refused, more than 1 after retries. */
  attempts: number;
  ms: number;
  code?: string;
  retryable?: true;
  pending?: true;
  /** The guard that refused it. */
  refusedBy?: string;
  /** The share of the result that was new to the run, from 0 to 1. */
  gain?: number;
  /** The idempotency key of a call that changes something or has a `key`. */
  key?: string;
}

/** `seq` counts from 1 without gaps; `at` is in epoch milliseconds. */
export type RunEvent = EventBody & {
  seq: number;
  at: number;
  /** It came from outside while another writer had the run. */
  mail?: true;
  /** Placeholders that `redact` used for the first time in this run, here or in the events stored with this one. */
  placeholders?: string[];
};
export type EventOf<Type extends EventBody['type']> = Extract<RunEvent, { type: Type }>;

/** Streamed, never stored. `retract` takes back the answer streamed so far: it was a thought, or was sent back. */
export type Delta =
  | { type: 'delta'; kind: 'thought' | 'answer'; text: string }
  | { type: 'retract'; why: 'thought' | 'sent_back' | 'retry' };

/** What a sub-agent streams, in its parent's stream. It adds nothing to the parent's text. */
export interface ChildProgress {
  type: 'delta';
  kind: 'progress';
  text: '';
  /** The parent's call, its tool and the sub-agent's run. */
  call: string;
  tool: string;
  runId: string;
  item: StreamItem;
}

export type StreamItem = RunEvent | Delta | ChildProgress;
