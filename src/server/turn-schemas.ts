// Turns and statistics, for /openapi.json. The compiler holds each schema to the type that it describes.
import { z } from 'zod';
import type { Stats } from '../core/contracts/stats.js';
import type { AccountSection, EarlierTurns, TurnSummary } from '../core/contracts/turns.js';
import { proof } from './queries.js';
import { status } from './requests.js';

const { string, int, number, array, object, record } = z;
const time = int().describe('Epoch milliseconds.');
const use = { steps: int(), tokens: number(), costUsd: number().optional() };
const ending = { turn: int(), status, reason: string().optional(), ...use };
const line = object({ ...ending, task: string() });
const toolCount = object({ tool: string(), count: int() });
const byStatus = z.partialRecord(status, int());

export const latestTurn = object({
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
}) satisfies z.ZodType<TurnSummary>;

export const earlierTurns = object({
  byStatus,
  first: line,
  lastNotDone: line.optional(),
}) satisfies z.ZodType<EarlierTurns>;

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
}) satisfies z.ZodType<AccountSection>;

/** What a turn has besides the fields of an outcome. */
export const turnFields = {
  turn: int(),
  task: string(),
  startedAt: time,
  firstSeq: int(),
  lastSeq: int(),
  proof: proof.optional(),
  sections: array(section).describe('The account, by section. Empty unless you are an operator.'),
};

const tools = array(toolCount.extend({ turns: int() }));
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
  approvals: object({
    turns: int(),
    asked: int(),
    decided: int(),
    medianMs: number().optional(),
    p90Ms: number().optional(),
    maxMs: number().optional(),
  }),
});

export const stats = figures.extend({
  since: time.optional(),
  until: time.optional(),
  intervalMs: int(),
  series: array(figures.extend({ since: time, until: time })),
}) satisfies z.ZodType<Stats>;
