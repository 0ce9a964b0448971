// What a request may hold. The same schemas validate it and describe it in /openapi.json.
import { z } from 'zod';
import type { Json } from '../core/base/json.js';
import { LONGEST_SEARCH } from '../core/search/terms.js';
import { MOST_GOALS } from '../features/endings/goals.js';
import { Refusal } from './errors.js';

const text = z.string().regex(/\S/, 'must not be blank');
const count = z.int().min(1);

export const status = z.enum(['queued', 'running', 'waiting', 'done', 'stopped', 'failed']);

const limits = z
  .strictObject({
    steps: count,
    toolCalls: z.int().min(0),
    time: z.union([z.number().positive(), z.string().max(40)]).describe('Milliseconds, or text such as "30s".'),
    failures: count,
    tokens: count,
    costUsd: z.number().positive(),
    total: z
      .strictObject({ tokens: count, costUsd: z.number().positive() })
      .partial()
      .describe('Over all turns of the run. An owner can only lower it.'),
  })
  .partial();

const goals = z
  .array(z.union([text, z.strictObject({ text, check: text.optional() })], 'must be text or { text, check }'))
  .max(MOST_GOALS);

const edits = z
  .record(z.string(), z.unknown() as z.ZodType<Json>)
  .describe("The approver's edit. These fields replace the call's, and the others stay. null removes an optional one.");

const jobResult = z
  .unknown()
  .refine((value) => value !== undefined)
  .describe('What came of a job. Only an operator may send it, unless the job has `ownerMayReply`.');
const jobError = z
  .union([text, z.looseObject({ message: text, code: z.string().optional(), hint: z.string().optional() })])
  .describe('The job failed, and changed nothing.');

const reply = z.union(
  [
    z.strictObject({ id: text, approved: z.literal(true), reason: z.string().optional(), args: edits.optional() }),
    z.strictObject({ id: text, approved: z.literal(false), reason: z.string().optional() }),
    z.strictObject({ id: text, answer: text }),
    z.strictObject({ id: text, result: jobResult }),
    z.strictObject({ id: text, error: jobError }),
    z.strictObject({
      id: text,
      say: text.describe('For operators: words to the user, during a hand-over.'),
      handBack: z.boolean().optional(),
    }),
    z.strictObject({ id: text, handBack: z.literal(true).describe('For operators: the agent goes on.') }),
  ],
  'must be { id, approved: true, reason?, args? }, { id, approved: false, reason? }, { id, answer }, { id, result }, { id, error }, { id, say } or { id, handBack: true }',
);

const part = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('text'), text: z.string() }),
  z.strictObject({
    type: z.literal('file'),
    mediaType: z.string().describe('Such as "image/png" or "application/pdf".'),
    data: z.string().describe('Base64, or a data: URL. At most 10 MB a file and 20 MB a message, before encoding.'),
    name: z.string().optional(),
    filename: z.string().optional().describe('Another word for name.'),
  }),
]);

const content = z.union(
  [text, z.array(part).min(1)],
  "must be text that is not blank, or a list of { type: 'text', text } and { type: 'file', mediaType, data, name? }",
);

export const startBody = z.strictObject({
  task: content,
  goals: goals.optional(),
  id: z
    .string()
    .max(128)
    .regex(/^(?!\.+$)[^\s~]+$/, 'must be text without spaces or "~", and more than dots')
    .refine((id) => !/[\p{Cc}\p{Cs}]/u.test(id), 'must be printable')
    .optional()
    .describe('Makes the request safe to send again: an id of yours that exists starts no second run.'),
  limits: limits.optional().describe("None may be above the agent's."),
});

export const ownId = startBody.pick({ id: true });

export const resumeBody = z.strictObject({
  replies: z.array(reply).optional(),
  message: content.optional().describe('The next turn. It cancels the requests that nobody has decided yet.'),
  keepPending: z
    .boolean()
    .optional()
    .describe('The model hears the message, and the approvals and jobs go on waiting.'),
  goals: goals.optional().describe("That turn's goals."),
  messageId: text.max(128).optional().describe('Makes the message, or a `say`, safe to send again.'),
  limits: limits.optional().describe("None may be above the agent's. Alone, even empty, it continues a stopped run."),
  aboveAgent: z.boolean().optional().describe("For operators: the given limits may be above the agent's."),
});

export const feedbackBody = z.strictObject({
  turn: count.optional().describe("Default: the latest. A chat's answer has it in its metadata."),
  good: z.boolean(),
  note: z.string().max(2000).optional(),
});

export const emptyBody = z.strictObject({});

const seq = z.string().regex(/^\d{1,15}$/, "must be an event's id");
export const eventsQuery = z.strictObject({ after: seq.optional().describe('Like Last-Event-ID, which wins.') });
export const eventsHeaders = z.object({ 'Last-Event-ID': seq.optional().describe('Only later events are sent.') });

const FROM_THE_HOOK = ['by', 'owner', 'context'];

export function parse<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  throw new Refusal('BAD_REQUEST', result.error.issues.slice(0, 3).map(explain).join(' '));
}

function explain(issue: z.core.$ZodIssue): string {
  const where = issue.path.join('.');
  if ((issue.code === 'invalid_type' || issue.code === 'invalid_union') && issue.input === undefined)
    return `${where} is required.`;
  if (issue.code === 'invalid_type' && where === '') return 'The body must be a JSON object.';
  if (issue.code !== 'unrecognized_keys') return `${where}: ${issue.message}.`;
  const [key = ''] = issue.keys;
  const name = JSON.stringify([...issue.path, key.slice(0, 80)].join('.'));
  return FROM_THE_HOOK.includes(key)
    ? `${name} cannot be sent: it comes from the server's authenticate hook.`
    : `${name} is not a field of this request. See /openapi.json.`;
}

// The parameters of the routes that look at many runs.

const flag = z.stringbool({ truthy: ['true', '1'], falsy: ['false', '0'], error: 'must be true or false' });
const TIME = 'A time ago such as 7d, a date or ISO time (in UTC unless it names a zone), or epoch milliseconds.';

export const proof = z.enum(['claimed', 'supported', 'verified']);

const whose = {
  agent: text.optional(),
  owner: text.optional().describe("Only an operator finds another owner's runs."),
};

const period = {
  since: text.optional().describe(`Turns that began then or later. ${TIME}`),
  until: text.optional().describe(`Turns that began before then. ${TIME}`),
};

export const listQuery = z.strictObject({
  q: z
    .string()
    .max(LONGEST_SEARCH)
    .optional()
    .describe("Words that are all in the user's messages or the answers, or a run's id."),
  status: status.optional().describe('Of any turn. One and the same turn must meet all the filters on turns.'),
  reason: text.optional().describe('A reason code, such as "cycle" or "approval".'),
  latest: flag.optional().describe("With true, `status` and `reason` are those of the run's latest turn."),
  ...whose,
  ...period,
  proof: proof.optional().describe('A turn is done, and this is the state of its weakest goal.'),
  doubts: flag.optional().describe('Whether a turn has a doubt that stands.'),
  doubt: text.optional().describe('A turn has a doubt with this code.'),
  unknown: flag.optional().describe('Whether a turn has a change whose outcome is unknown.'),
  failedTool: text.optional().describe('A call of this tool ran and failed.'),
  loopedTool: text.optional().describe('A guard found this tool in a loop.'),
  approvals: flag.optional().describe('Whether a turn put an approval to a person.'),
  decided: flag.optional().describe('Whether a person approved or rejected a call of a turn.'),
  handoffs: flag.optional().describe('Whether a turn was handed over to a person.'),
  feedback: z.enum(['good', 'bad']).optional().describe('The last feedback on a turn.'),
  count: flag.optional().describe('Asks for `total`: how many runs match, on all pages.'),
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: text.optional().describe("The last page's `next`."),
});

/** Whether this parameter is true or false. */
export function isFlag(name: string): boolean {
  return Object.entries(listQuery.shape).some(([own, schema]) => own === name && schema.unwrap() === flag);
}

export const inboxQuery = z.strictObject({ ...whose, limit: z.coerce.number().int().min(1).max(1000).default(50) });

export const statsQuery = z.strictObject({
  ...whose,
  ...period,
  interval: z.enum(['hour', 'day', 'week']).optional().describe('Of the series. By default it fits the period.'),
  utcOffset: z.coerce
    .number()
    .int()
    .min(-840)
    .max(840)
    .optional()
    .describe('Where days begin, in minutes east of UTC.'),
});
