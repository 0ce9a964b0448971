// What the API answers with, for /openapi.json. The compiler holds each schema to the type that it describes.
import { z } from 'zod';
import type { Json } from '../core/base/json.js';
import type { Limits } from '../core/contracts/limits.js';
import type { Outcome } from '../core/contracts/outcome.js';
import { ENDINGS } from '../core/contracts/reading.js';
import type { RunPage } from '../core/contracts/store.js';
import type { TurnOutcome } from '../core/contracts/turns.js';
import { type Asked, REQUEST_STATES } from './asked.js';
import { CHAT_RESPONSES } from './chat/responses.js';
import { STATUS } from './errors.js';
import { status } from './requests.js';
import { earlierTurns, latestTurn, stats, turnFields } from './turn-schemas.js';

const { string, boolean, int, number, array, object } = z;
const json = z.unknown() as z.ZodType<Json>;
const time = int().describe('Epoch milliseconds.');

const approval = object({
  id: string(),
  kind: z.literal('approval'),
  tool: string(),
  args: z.record(string(), json),
  impact: json,
  expiresAt: time.optional(),
  warnings: array(string()).optional().describe('What the approver must know. Show it with the request.'),
});
const question = object({ id: string(), kind: z.literal('question'), question: string() });
const job = object({
  id: string(),
  kind: z.literal('job'),
  tool: string(),
  args: z.record(string(), json),
  info: json.describe('What the tool gave to `suspend`.'),
  expiresAt: time,
  ownerMayReply: z.literal(true).optional().describe("Without it, only an operator may give the job's result."),
});
const pending = z.discriminatedUnion('kind', [approval, question, job]);
const parent = string().optional().describe("For a sub-agent's run: the id of the run that started it.");

const settlement = {
  state: z.enum(REQUEST_STATES),
  askedAt: time,
  canDecide: boolean().describe('Whether a reply from you would be taken.'),
  by: string().optional().describe('Who settled it.'),
  reason: string().optional(),
  answer: string().optional(),
  edits: z.record(string(), json).optional().describe('The arguments that the approver changed.'),
};
const asked = z.discriminatedUnion('kind', [
  approval.extend(settlement),
  question.extend(settlement),
  job.extend(settlement),
]) satisfies z.ZodType<Asked>;

const goal = object({
  id: string(),
  text: string(),
  state: z.enum(['open', 'blocked', 'claimed', 'supported', 'verified']),
  evidence: array(object({ quote: string(), call: string(), tool: string() })),
  note: string().optional(),
  check: string().optional(),
});

const change = object({
  call: string(),
  tool: string(),
  args: z.record(string(), json),
  state: z.enum(['made', 'failed', 'rejected', 'unknown', 'pending', 'not_run']),
});

const doubt = object({ code: string(), message: string(), calls: array(string()), weak: z.literal(true).optional() });

const outcome = object({
  runId: string(),
  owner: string().optional(),
  parent,
  aborter: object({ role: z.enum(['operator', 'owner']), by: string().optional() })
    .optional()
    .describe("Who aborted the run, while it stays aborted. Only an operator can undo an operator's abort."),
  status,
  reason: object({ code: string(), message: string(), recoverable: boolean() }),
  goalComplete: boolean(),
  loopTerminated: boolean(),
  runCompleted: boolean(),
  canAnswer: boolean(),
  canContinue: boolean(),
  answer: string().describe('Safe to show to whoever asked.'),
  account: string().describe('For the developer. Empty unless you are an operator.'),
  reading: object({
    ending: z.enum(ENDINGS),
    about: string().optional().describe('What is claimed or skipped. Only an operator gets it.'),
    madeUpFor: array(string()).optional(),
    unmet: array(string()).optional(),
  })
    .optional()
    .describe('How the reader found that the answer ends the turn.'),
  text: string().describe("The model's own words. If `answer` withholds some, only an operator gets them."),
  output: json.optional(),
  goals: array(goal),
  changes: array(change),
  doubts: array(doubt),
  progress: object({
    latestSummary: string(),
    evidenceGain: number(),
    retryCount: int(),
    failures: int(),
    availableTools: array(string()),
  }),
  pending: array(pending),
  usage: object({
    steps: int(),
    toolCalls: int(),
    inputTokens: number(),
    outputTokens: number(),
    cachedInputTokens: number().optional(),
    costUsd: number().optional(),
    ms: number(),
    estimated: z.literal(true).optional(),
  }),
}) satisfies z.ZodType<Outcome>;

const summary = object({
  runId: string(),
  agent: string(),
  owner: string().optional(),
  parent,
  task: string(),
  status,
  reason: string().optional(),
  goalsMet: int(),
  goalsTotal: int(),
  steps: int(),
  toolCalls: int(),
  tokens: number(),
  costUsd: number().optional(),
  pending: array(pending),
  wakeAt: time.optional(),
  createdAt: time,
  updatedAt: time,
  seq: int(),
  latestTurn: latestTurn.optional(),
  latestTask: string().optional(),
  earlierTurns: earlierTurns.optional().describe('Only in a run of several turns.'),
});

const limits = object({
  steps: int(),
  toolCalls: int(),
  time: number(),
  failures: int(),
  tokens: int().optional(),
  costUsd: number().optional(),
  total: object({ tokens: int().optional(), costUsd: number().optional() }).optional(),
}) satisfies z.ZodType<Limits>;

export const RESPONSES = {
  Outcome: outcome,
  RunPage: object({ runs: array(summary), next: string().optional() }) satisfies z.ZodType<RunPage>,
  Inbox: object({ runs: array(summary), total: int().describe('How many runs are waiting.') }),
  Turns: object({
    turns: array(outcome.extend(turnFields) satisfies z.ZodType<TurnOutcome>),
    totalUsage: outcome.shape.usage,
  }),
  Stats: stats,
  Requests: object({ requests: array(asked) }),
  Me: object({
    by: string().optional(),
    owner: string().optional(),
    operator: boolean(),
    agent: object({ name: string(), limits }).optional().describe('Absent on a viewer.'),
  }),
  ...CHAT_RESPONSES,
  Health: object({ ok: z.literal(true) }),
  Error: object({ error: object({ code: z.enum(Object.keys(STATUS)), message: string() }) }),
};

export type InboxPage = z.output<typeof RESPONSES.Inbox>;
export type Me = z.output<typeof RESPONSES.Me>;
