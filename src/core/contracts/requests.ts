import type { JsonObject } from '../base/json.js';
import type { RunEvent } from './events.js';
import type { LimitOptions } from './limits.js';
import type { Content, InputPart, Part } from './model.js';

export interface DriveOptions {
  limits?: LimitOptions;
  /** Ends the run as `stopped`, reason `aborted`. It can be resumed. */
  signal?: AbortSignal;
  /** Hands the run over: it finishes its step and is left `queued` for any process to resume. */
  drain?: AbortSignal;
  /** Hears every event once it is stored. */
  onEvent?: (event: RunEvent) => void;
  /** Grants approvals without a person, except for a tool with a call of unknown outcome. */
  autoApprove?: boolean;
}

/** `check` names one of the agent's checks. A `bare` goal is met by the answer alone, as an unlisted task is. */
export type GoalOption = string | { text: string; check?: string; bare?: boolean };

export interface RunOptions<Context = JsonObject> extends DriveOptions {
  goals?: readonly GoalOption[];
  /** JSON that is stored and given to tools, approvals, checks and instructions. The model never sees it. */
  context?: Context;
  owner?: string;
  /** An earlier conversation. It is never evidence. */
  history?: readonly {
    role: 'user' | 'assistant';
    content: string | readonly (InputPart | Part)[];
    refused?: boolean;
  }[];
  /** If a run has this id already, no second one starts: you get that run's outcome. */
  id?: string;
  /** The id of the task among the run's `messages`. */
  messageId?: string;
}

export type Reply =
  | {
      id: string;
      approved: boolean;
      by?: string;
      reason?: string;
      /** The approver's edit. These fields replace the call's, and the others stay. `null` removes an optional one. */
      args?: JsonObject;
    }
  | { id: string; answer: string; by?: string }
  /** What came of a job. It is read like a value that the tool returned. */
  | { id: string; result: unknown; by?: string }
  /** The job failed. For a change, this also says that nothing was changed. */
  | { id: string; error: string | { message: string; code?: string; hint?: string }; by?: string }
  /** From a person who has taken over: words for the user, any number of times, and then the hand-back. */
  | { id: string; say: string; handBack?: boolean; by?: string }
  | { id: string; handBack: true; by?: string };

export interface OwnerOptions {
  /** Acts for this owner: any other run is `RUN_NOT_FOUND`. Without it, the caller is an operator. */
  owner?: string;
}

export interface ResumeOptions extends DriveOptions, OwnerOptions {
  replies?: readonly Reply[];
  /** The next turn. It cancels the approvals that nobody has decided yet, unless the run is busy or queued. */
  message?: Content;
  /** The model hears `message`, but the approvals go on waiting and the turn goes on. */
  keepPending?: boolean;
  /** The goals of that turn. */
  goals?: readonly GoalOption[];
  /** Makes `message` safe to send again: an id that the run has seen starts no new turn. */
  messageId?: string;
  /** For workers: goes on only with a run that is queued, interrupted, or waiting on a request that has expired. */
  onlyIfDue?: boolean;
}
