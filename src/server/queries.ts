// The parameters of the routes that look at many runs.
import { z } from 'zod';
import { LONGEST_SEARCH } from '../core/search/terms.js';
import { status } from './requests.js';

const text = z.string().regex(/\S/, 'must not be blank');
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
