import type { Json } from '../core/base/json.js';
import type { Spend } from '../core/contracts/events.js';
import type { Finding } from '../core/contracts/guard.js';
import type { Doubt } from '../core/contracts/outcome.js';
import type { Reading } from '../core/contracts/reading.js';
import type { LastTurn } from '../guards/ending.js';

export type FormatName =
  | 'haltwise'
  | 'openai'
  | 'openai-responses'
  | 'anthropic'
  | 'ai-sdk'
  | 'atif'
  | 'otel'
  | 'claude-code'
  | 'codex'
  | 'gemini'
  | 'adk'
  | 'gemini-cli'
  | 'qwen-code'
  | 'bedrock'
  | 'langchain'
  | 'langfuse'
  | 'langsmith'
  | 'mlflow'
  | 'pydantic-ai'
  | 'agentscope'
  | 'pi'
  | 'swe-agent'
  | 'react';

export type Fields = Record<string, unknown>;

export interface RecordedCall {
  id?: string;
  tool: string;
  args: Json;
}

export interface Reply {
  type: 'reply';
  /** Entries with the same id are parts of one reply. */
  id?: string;
  /** A part of the reply before it, unless something else came between them. */
  joins?: boolean;
  /** All that the model wrote, its reasoning included. */
  text?: string;
  /** The part of `text` that the user sees. */
  answer?: string;
  calls?: RecordedCall[];
  /** Input and output together, as reported. */
  tokens?: number;
}

export interface Result {
  type: 'result';
  /** Without one, it answers the last reply's first open call. */
  id?: string;
  text: string;
  ok?: boolean;
}

/** What every other tool's format is turned into. */
export type Entry =
  | Reply
  | Result
  /** The user spoke. */
  | { type: 'user'; text: string }
  /** Instructions or a harness's message: it fills the prompt, and is no reason to repeat a call. */
  | { type: 'context'; text: string }
  /** A reply's tokens, reported just before or after it. */
  | { type: 'usage'; tokens: number }
  /** All results so far have left the prompt. */
  | { type: 'compacted' }
  /** Something here looks like a call, and could not be read as one. */
  | { type: 'unread' };

/** What the guards made of one run. Calls count from 1. */
export interface Score {
  toolCalls: number;
  /** Each call's gain; null where the trace has no result. */
  gains: (number | null)[];
  findings: (Finding & { tool: string })[];
  /** The first call involved in the stop, or else in the first warning. */
  loopFrom: number | null;
  /** The last call before the first refusal or stop. */
  stopAt: number | null;
  callsAfter: number;
  tokens: number;
  /** Those of the replies after the one at which the run would have been stopped. */
  tokensAfter: number;
  /** Some of the tokens were not reported. */
  estimated: boolean;
}

export interface ScoredRun extends Score {
  id: string;
  format: FormatName;
  /** What the facts, and the reading if there is one, hold against the run's ending. */
  doubts: Doubt[];
  reading?: Reading;
  /** What a reader would be given. Our own logs have none, since they keep the doubts that were logged. */
  lastTurn?: LastTurn;
}

export interface AuditedRun extends ScoredRun {
  file: string;
}

/** What came of having a model read the answers. */
export interface ReadingTotals extends Pick<Spend, 'inputTokens' | 'outputTokens' | 'estimated'> {
  model: string;
  read: number;
  unread: number;
  /** Why the latest request that failed did so. */
  problem?: string;
}
