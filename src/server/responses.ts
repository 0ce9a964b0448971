// What the API answers with, for /openapi.json. The compiler holds each schema to the type that it describes.
import { z } from 'zod';
import type { Json } from '../core/base/json.js';
import type { Limits } from '../core/contracts/limits.js';
import type { Outcome } from '../core/contracts/outcome.js';
import type { RunPage } from '../core/contracts/store.js';
import { STATUS } from './errors.js';
import { status } from './requests.js';

const { string, boolean, int, number, array, object } = z;
const json = z.unknown() as z.ZodType<Json>;
const time = int().describe('Epoch milliseconds.');

const pending = z.discriminatedUnion('kind', [
  object({
    id: string(),
    kind: z.literal('approval'),
    tool: string(),
    args: z.record(string(), json),
    impact: json,
    expiresAt: time.optional(),
  }),
  object({ id: string(), kind: z.literal('question'), question: string() }),
]);

const goal = object({
  id: string(),
  text: string(),
  state: z.enum(['open', 'blocked', 'claimed', 'supported', 'verified']),
  evidence: array(object({ quote: string(), call: string(), tool: string() })),
  note: string().optional(),
  check: string().optional(),
});

const outcome = object({
  runId: string(),
  status,
  reason: object({ code: string(), message: string(), recoverable: boolean() }),
  goalComplete: boolean(),
  loopTerminated: boolean(),
  runCompleted: boolean(),
  canAnswer: boolean(),
  canContinue: boolean(),
  answer: string(),
  text: string(),
  output: json.optional(),
  goals: array(goal),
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
});

const limits = object({
  steps: int(),
  toolCalls: int(),
  time: number(),
  failures: int(),
  tokens: int().optional(),
  costUsd: number().optional(),
}) satisfies z.ZodType<Limits>;

export const RESPONSES = {
  Outcome: outcome,
  RunPage: object({ runs: array(summary), next: string().optional() }) satisfies z.ZodType<RunPage>,
  Me: object({
    by: string().optional(),
    owner: string().optional(),
    operator: boolean(),
    agent: object({ name: string(), limits }).optional().describe('Absent on a viewer.'),
  }),
  Health: object({ ok: z.literal(true) }),
  Error: object({ error: object({ code: z.enum(Object.keys(STATUS)), message: string() }) }),
};

export type Me = z.output<typeof RESPONSES.Me>;
