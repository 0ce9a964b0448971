// The fields of a case as users write them. Short forms are expanded here, so that the rest sees one form.
import { z } from 'zod';
import { messageOf } from '../core/base/errors.js';
import { isObject, type Json, type JsonObject } from '../core/base/json.js';
import type { Content } from '../core/contracts/model.js';
import { ENDINGS } from '../core/contracts/reading.js';
import { holdsText, patternsIn } from './match.js';

const must = (what: string) => ({
  error: ({ input }: { input?: unknown }) =>
    input === undefined ? `is missing. It must be ${what}` : `must be ${what}`,
});

/** Fields that users guess, and the names that they stand for. */
function renamed(value: unknown, aliases: Record<string, string>): unknown {
  if (!isObject(value)) return value;
  const nameOf = (key: string): string =>
    Object.hasOwn(aliases, key) && !(`${aliases[key]}` in value) ? `${aliases[key]}` : key;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [nameOf(key), item]));
}

function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape).join(', ');
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `has no field ${JSON.stringify(issue.keys[0])}. Its fields are ${known}`
        : `must be an object with the fields ${known}`,
  });
}

/** A list, or its only item. */
function listSchema<Item extends z.ZodType>(item: Item, least = 0) {
  const list = z.array(item).min(least, 'is an empty list. Fill it or remove it');
  return z.preprocess((value) => (Array.isArray(value) ? value : [value]), list);
}

const oneOf = <const Value extends string>(...values: Value[]) =>
  z.enum(values, {
    error: ({ input }) => `cannot be ${JSON.stringify(input) ?? 'left out'}. Use one of ${values.join(', ')}`,
  });
const flag = z.boolean(must('true or false'));

/** A whole number is taken as its digits, since YAML reads `129` as a number. */
const words = z.preprocess(
  (value) => (Number.isSafeInteger(value) ? String(value) : value),
  z.string(must('text. Put it in quotes')).regex(/\S/, 'is empty'),
);

/** Reports what `read` throws as a fault of the field. */
function readable<Value>(read: (value: Value) => unknown) {
  return (value: Value, context: z.RefinementCtx): void => {
    try {
      read(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: `has a pattern that cannot be read: ${messageOf(error)}` });
    }
  };
}

const hasHugeNumber = (value: unknown): boolean =>
  typeof value === 'object' && value !== null
    ? Object.values(value).some(hasHugeNumber)
    : Number.isInteger(value) && !Number.isSafeInteger(value);
const json = z.custom<Json>((value) => !hasHugeNumber(value), 'has a number too long to keep whole. Put it in quotes');
const object = json.pipe(z.custom<JsonObject>(isObject, must('an object')));
const argsPattern = object.superRefine(readable(patternsIn));

/** The agent checks the parts. A file's `path` was replaced by its `data` when the case was read. */
const task = z.preprocess(
  (value) => (Number.isSafeInteger(value) ? String(value) : value),
  z.custom<Content>(
    (value) => (Array.isArray(value) ? value.length > 0 : typeof value === 'string' && value.trim() !== ''),
    must('text, or a list of parts. In YAML, put text that holds a colon in quotes'),
  ),
);

const goal = z.preprocess(
  (value) => (isObject(value) ? value : { text: value }),
  fields({ text: words, check: words.optional(), bare: flag.optional() }),
);

const DECISIONS = new Map<unknown, boolean>([
  [true, true],
  ['approve', true],
  [false, false],
  ['reject', false],
]);

const reply = z.preprocess(
  (value) => (DECISIONS.has(value) ? { approved: DECISIONS.get(value) } : renamed(value, { approve: 'approved' })),
  fields({
    approved: flag.optional(),
    answer: words.optional(),
    result: json.optional(),
    error: z.union([words, object], must('text, or { message, code }')).optional(),
    say: words.optional(),
    handBack: flag.optional(),
    tool: words.optional(),
    when: argsPattern.optional(),
    id: words.optional(),
    always: flag.optional(),
    by: words.optional(),
    reason: words.optional(),
    args: object.optional(),
  })
    .refine(
      ({ approved, answer, result, error, say, handBack }) =>
        [approved, answer, result, error, say ?? handBack].filter((one) => one !== undefined).length === 1,
      'must have exactly one of approved (for an approval), answer (for a question), result or error (for a job), and say or handBack (for a hand-over)',
    )
    .refine(
      ({ approved, always, reason }) => approved !== undefined || (always ?? reason) === undefined,
      'is not a decision on an approval, so it cannot have always or reason',
    )
    .refine(
      ({ approved, args }) => approved || !args,
      "has args, which are an approver's edit and need approved: true. To choose a request by its arguments, use when",
    )
    .refine(
      ({ answer, tool, when }) => !answer || !(tool ?? when),
      'answers a question, so it cannot have tool or when',
    ),
);

const textRule = z
  .preprocess(
    (value) => (isObject(value) ? value : { contains: value }),
    fields({ contains: words.optional(), matches: words.optional(), not: words.optional() }).refine(
      (rule) => Object.keys(rule).length === 1,
      'must have exactly one of contains, matches and not',
    ),
  )
  .transform(({ contains, matches, not }) => ({
    text: contains ?? not ?? `/${matches}/i`,
    ...(not && { absent: true }),
  }))
  .superRefine(readable(({ text }) => holdsText('', text)));

const call = { tool: words, args: argsPattern.optional() };
const named = (value: unknown): unknown => (typeof value === 'string' ? { tool: value } : value);
const state = oneOf('made', 'failed', 'rejected', 'unknown', 'pending', 'not_run');

const expectation = z.preprocess(
  (value) => renamed(value, { checks: 'check', ending: 'reading' }),
  fields({
    status: listSchema(oneOf('done', 'stopped', 'waiting', 'failed'), 1).optional(),
    reason: listSchema(words, 1).optional(),
    reading: listSchema(oneOf(...ENDINGS), 1).optional(),
    text: listSchema(textRule, 1).optional(),
    answer: listSchema(textRule, 1).optional(),
    changes: listSchema(z.preprocess(named, fields({ ...call, state: state.optional() }))).optional(),
    calls: listSchema(z.preprocess(named, fields(call)), 1).optional(),
    output: json.superRefine(readable(patternsIn)).optional(),
    check: listSchema(words, 1).optional(),
    judge: listSchema(words, 1).optional(),
  }),
);

const recorded = z
  .preprocess(
    (value) =>
      isObject(value) && typeof value.error === 'string'
        ? { ...value, error: { error_code: 'FAILED', message: value.error } }
        : value,
    fields({
      tool: words.optional(),
      args: argsPattern.optional(),
      asked: flag.optional(),
      result: json.optional(),
      pending: flag.optional(),
      job: json.optional(),
      handoff: words.optional(),
      error: object.optional(),
      check: words.optional(),
      passed: flag.optional(),
    }),
  )
  .refine(
    ({ check, passed, ...call }) =>
      check === undefined
        ? call.tool !== undefined &&
          passed === undefined &&
          [call.result, call.error, call.job, call.handoff].filter((one) => one !== undefined).length <= 1
        : passed !== undefined && Object.keys(call).length === 0,
    'must be { tool, args, result }, { tool, args, error }, { tool, args, job }, { tool, args, handoff } or { check, passed }',
  );

const turn = {
  task,
  goals: listSchema(goal).optional(),
  replies: listSchema(reply).optional(),
  expect: expectation.optional(),
};

const shared = {
  name: words.optional(),
  description: z.string(must('text')).optional(),
  context: object.optional(),
  owner: words.optional(),
  history: listSchema(fields({ role: oneOf('user', 'assistant'), content: task })).optional(),
  limits: object.optional(),
  recorded: listSchema(recorded).optional(),
  liveReads: flag.optional(),
};

const TURN_ALIASES = { expected: 'expect', message: 'task' };
const CASE_ALIASES = { ...TURN_ALIASES, id: 'name' };

const listedTurn = z.preprocess(
  (value) => (typeof value === 'string' ? { task: value } : renamed(value, TURN_ALIASES)),
  fields({ ...turn, keepPending: flag.optional() }),
);

export const ONE_TURN = z
  .preprocess((value) => renamed(value, CASE_ALIASES), fields({ ...turn, ...shared }))
  .transform(({ task, goals, replies, expect, ...rest }) => ({ ...rest, turns: [{ task, goals, replies, expect }] }));

export const SEVERAL_TURNS = z.preprocess(
  (value) => renamed(value, { id: 'name' }),
  fields({ turns: listSchema(listedTurn, 1), ...shared }),
);
