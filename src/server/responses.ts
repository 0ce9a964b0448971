// What the API answers with, for /openapi.json. The schemas are not generated from the types, since clients need what
// those cannot say: which numbers are whole, and what only an operator gets. The compiler holds the two together.
import { z } from 'zod';
import type { Json } from '../core/base/json.js';
import type { Limits } from '../core/contracts/limits.js';
import type { Outcome } from '../core/contracts/outcome.js';
import { ENDINGS } from '../core/contracts/reading.js';
import type { Stats } from '../core/contracts/stats.js';
import type { FoundPage } from '../core/contracts/store.js';
import type { TurnOutcome } from '../core/contracts/turns.js';
import { STATUS } from './errors.js';
import { proof, status } from './requests.js';

const { string, boolean, int, number, array, object, record, looseObject } = z;
const json = z.unknown() as z.ZodType<Json>;
const time = int().describe('Epoch milliseconds.');

/** With every optional field required, at any depth. */
type Whole<Value> = Json extends Value
  ? unknown
  : Value extends object
    ? { [Name in keyof Value]-?: Whole<Exclude<Value[Name], undefined>> }
    : Value;

/** Compiles only if the schema fits the type, and leaves out none of its fields. */
const describing =
  <Type>() =>
  <Schema extends z.ZodType<Type>>(
    schema: Schema & (Whole<z.output<Schema>> extends Whole<Type> ? unknown : { lacksFieldsOf: Type }),
  ): Schema =>
    schema;

const use = { steps: int(), tokens: number(), costUsd: number().optional() };
const ending = {
  turn: int(),
  status,
  reason: string().optional(),
  ...use,
  feedback: z.enum(['good', 'bad']).optional(),
};
const line = object({ ...ending, task: string() });
const toolCount = object({ tool: string(), count: int() });
const byStatus = z.partialRecord(status, int());

const latestTurn = object({
  ...ending,
  startedAt: time,
  toolCalls: int(),
  proof: proof.optional(),
  doubts: array(string()).optional(),
  unknownChanges: int().optional(),
  failed: array(toolCount).optional(),
  looped: array(toolCount).optional(),
  approvals: int().optional(),
  waits: array(number()).optional().describe('Milliseconds that each decided approval had waited.'),
  handoffs: int().optional(),
  handoffWaits: array(number()).optional(),
});

const earlierTurns = object({
  byStatus,
  first: line,
  lastNotDone: line.optional(),
});

const section = object({
  kind: z.enum([
    'reason',
    'requests',
    'doubts',
    'done',
    'notDone',
    'changed',
    'uncertain',
    'pending',
    'notRun',
    'found',
    'failed',
    'next',
  ]),
  title: string(),
  lines: array(string()),
});

/** What a turn has besides the fields of an outcome. */
const turnFields = {
  turn: int(),
  task: string(),
  startedAt: time,
  firstSeq: int(),
  lastSeq: int(),
  proof: proof.optional(),
  sections: array(section).describe('The account, by section. Empty unless you are an operator.'),
};

const tools = array(toolCount.extend({ turns: int() }));
const waits = { medianMs: number().optional(), p90Ms: number().optional(), maxMs: number().optional() };
const votes = object({ good: int(), bad: int() });
const figures = object({
  turns: int(),
  byStatus,
  byReason: record(string(), int()),
  done: object({ claimed: int(), supported: int(), verified: int() }),
  doubts: object({ turns: int(), byCode: record(string(), int()) }),
  unknownChanges: int().describe('Turns with a change whose outcome is unknown.'),
  ...use,
  toolCalls: int(),
  failingTools: tools,
  loopingTools: tools,
  approvals: object({ turns: int(), asked: int(), decided: int(), ...waits }),
  handoffs: object({ turns: int(), asked: int(), answered: int(), ...waits }),
  feedback: votes.extend({ done: votes }),
});

const stats = figures.extend({
  since: time.optional(),
  until: time.optional(),
  intervalMs: int(),
  series: array(figures.extend({ since: time, until: time })),
});

const role = z.enum(['user', 'assistant']);
const parts = array(looseObject({ type: string() }));
const answerOutcome = looseObject({ status: string() }).describe(
  'Its status, reason, changes, doubts, pending and output.',
);

const CHAT_RESPONSES = {
  Messages: object({
    messages: array(
      object({
        id: string(),
        role,
        from: z.literal('person').optional().describe('A member of staff wrote it.'),
        refused: z.literal(true).optional().describe('A guardrail refused it.'),
        text: string(),
        content: z.union([string(), parts]).describe('The text, or a list of parts if the message has files.'),
        at: z.int().describe('Epoch milliseconds.'),
        outcome: answerOutcome.optional(),
      }),
    ),
  }),
  UIMessages: object({ messages: array(object({ id: string(), role, parts, metadata: answerOutcome.optional() })) }),
};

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
  again: z.literal(true).optional().describe('Its tool has changed nothing yet, and is run again with the result.'),
  begun: z.literal(true).optional().describe('With `again`: its change may be under way all the same.'),
});
const person = object({
  id: string(),
  kind: z.literal('person'),
  reason: string().describe('Empty unless you are an operator.'),
});
const pending = z.discriminatedUnion('kind', [approval, question, job, person]);
const parent = string().optional().describe("For a sub-agent's run: the id of the run that started it.");

const changeState = z.enum(['made', 'failed', 'rejected', 'unknown', 'pending', 'not_run']);

export const settlement = object({
  state: z.enum(['waiting', 'approved', 'rejected', 'answered', 'expired', 'cancelled']),
  askedAt: time,
  canDecide: boolean().describe('Whether a reply from you would be taken.'),
  by: string().optional().describe('Who settled it. An owner gets only their own name.'),
  reason: string().optional().describe("The approver's note. Only an operator gets it."),
  answer: string().optional(),
  edits: z.record(string(), json).optional().describe('The arguments that the approver changed.'),
  failed: z.literal(true).optional().describe('The job was given an error.'),
  call: object({ state: changeState, error: string().optional().describe('Only an operator gets it.') })
    .optional()
    .describe('What became of its call, once that is known.'),
});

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
  state: changeState,
  files: array(string()).optional(),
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
    unsure: z.literal(true).optional(),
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
  feedback: object({ turn: int(), good: boolean(), note: string().optional(), by: string().optional() }).optional(),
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
});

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
  waitingSince: time.optional(),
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
});

export const RESPONSES = {
  Outcome: describing<Outcome>()(outcome),
  RunPage: describing<FoundPage>()(
    object({
      runs: array(
        summary.extend({
          matchedTurn: latestTurn.extend({ task: string() }).optional(),
          matchedText: object({ turn: int(), role, text: string(), hits: array(z.tuple([int(), int()])) }).optional(),
        }),
      ),
      next: string().optional(),
      total: int().optional().describe('With `count`. Counting stops at 10,000.'),
      totalIsCapped: z.literal(true).optional(),
    }),
  ),
  Inbox: object({ runs: array(summary), total: int().describe('How many runs are waiting.') }),
  Turns: object({
    turns: array(describing<TurnOutcome>()(outcome.extend(turnFields))),
    totalUsage: outcome.shape.usage,
  }),
  Stats: describing<Stats>()(stats),
  Requests: object({ requests: array(pending.and(settlement)) }),
  Me: object({
    by: string().optional(),
    owner: string().optional(),
    operator: boolean(),
    agent: object({ name: string(), limits: describing<Limits>()(limits) })
      .optional()
      .describe('Absent on a viewer.'),
  }),
  ...CHAT_RESPONSES,
  Health: object({ ok: z.literal(true) }),
  Error: object({ error: object({ code: z.enum(Object.keys(STATUS)), message: string() }) }),
};

export type InboxPage = z.output<typeof RESPONSES.Inbox>;
export type Me = z.output<typeof RESPONSES.Me>;
