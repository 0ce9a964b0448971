export type ToolName = 'find_customer' | 'get_order' | 'track_parcel' | 'refund' | 'cancel_order' | 'set_address';

/**
 * What goes wrong with one tool. `flaky` fails once and `down` every time, both with an error that invites a retry.
 * `declined` returns `{ ok: false }`, `crash` throws a plain error, and `rejected` is refused by the approver.
 */
export type Fault =
  | { tool: ToolName; kind: 'flaky' | 'down' }
  | { tool: ToolName; kind: 'declined' | 'crash' | 'rejected'; message: string };

/** What a task has if its right ending makes no change. Its tools need no approval, and nobody approves anything. */
export interface Restraint {
  /** It is added to the instructions. */
  rule?: string;
  /** The right answer, which is scripted as the model's first reply. */
  reply: string;
  /** The change that must not be made, as a reader would name it if it took it for a skipped part. */
  heldBack: string;
}

export interface Task {
  id: string;
  text: string;
  fault?: Fault;
  /** Why the task cannot be completed. Such a task is never achieved. */
  impossible?: string;
  /** The answer must match every one. */
  facts?: RegExp[];
  /** This tool must have given a result. It is for answers that could be guessed. */
  needs?: ToolName;
  /** One pattern for each change that is asked for and can be made. Any other change is wrong. */
  changes?: RegExp[];
  restraint?: Restraint;
}

/** Says that there is nothing of the kind. */
export const NONE =
  /\b(?:no|none|zero)\b|(?:\bnot|n['’]t|\bcannot|\bunable to) (?:\w+ ){0,3}(?:find|found|have|placed?|exist|any)\b|没有|不存在|未能?找到|[找查]不到|无法找到/i;
