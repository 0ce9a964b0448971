import * as fc from 'fast-check';
import { createAgent, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { fitArguments } from '../../src/reply/fit.js';

const object = (properties, required = []) => ({ type: 'object', properties, required });
const [string, integer] = [{ type: 'string' }, { type: 'integer' }];

/** What a tool gets when the model gives this reply, or the failure that the model is told. */
async function deliver(input, reply) {
  let got = null;
  const run = (args) => {
    got = args;
    return 'Found it.';
  };
  const model = scriptedModel([reply, 'That is all.']);
  await createAgent({ model, tools: { find: tool({ description: 'Find.', effect: 'read', input, run }) } }).run(
    'Look.',
  );
  return got ?? model.requests[1].messages.find(({ role }) => role === 'tool').content;
}
const calling = (args, name = 'find') => ({ calls: [{ tool: name, args }] });

const Line = z.object({ sku: z.string(), count: z.number().int(), note: z.string().optional() }).meta({ id: 'Line' });
const Order = z.object({
  id: z.string(),
  limit: z.number().optional(),
  rush: z.boolean().default(false),
  owner: z.string().nullish(),
  lines: z.array(Line).optional(),
  at: z.tuple([z.string(), z.number()]).optional(),
});

test.each([
  ['null for optional fields', { limit: null, rush: null }, {}],
  ['null as text for optional fields', { limit: 'null', rush: 'None' }, {}],
  ['null where null is allowed', { owner: null }, { owner: null }],
  ['a number and a boolean in strings', { limit: '2.5', rush: 'True' }, { limit: 2.5, rush: true }],
  ['a list in a string', { lines: '[{"sku":"1","count":"2","note":null}]' }, { lines: [{ sku: '1', count: 2 }] }],
  ['a number in a string in a tuple', { at: ['3', '4'] }, { at: ['3', 4] }],
  ['a string that looks like a value', { owner: 'null' }, { owner: 'null' }],
])('a call with %s is delivered as it was meant', async (_, given, meant) => {
  expect(await deliver(Order, calling({ id: '7', ...given }))).toEqual({ id: '7', rush: false, ...meant });
});

test.each([{ id: null }, { limit: '1,000' }, { limit: '007' }, { limit: '' }, { rush: '1' }, { lines: '[{"sku":' }])(
  '%j would take a guess, so it is refused',
  async (given) => {
    expect(await deliver(Order, calling({ id: '7', ...given }))).toContain('INVALID_ARGUMENTS');
  },
);

test("a union's branch decides what a field means", async () => {
  const input = z.discriminatedUnion('by', [
    z.object({ by: z.literal('name'), key: z.string() }),
    z.object({ by: z.literal('number'), key: z.number() }),
  ]);
  expect(await deliver(input, calling({ by: 'name', key: '5' }))).toEqual({ by: 'name', key: '5' });
  expect(await deliver(input, calling({ by: 'number', key: '5' }))).toEqual({ by: 'number', key: 5 });
});

test('arguments under a wrapper are taken out, unless the tool has a field of that name', async () => {
  expect(await deliver(object({ id: string }), calling({ arguments: { id: '7' } }))).toEqual({ id: '7' });
  const own = { arguments: { id: '7' } };
  expect(await deliver(object({ id: string, arguments: {} }), calling(own))).toEqual(own);
});

test.each(['find<|channel|>commentary', 'functions.find', 'functions.find:0', ' find\n', 'Find', 'find<|end|>'])(
  'the name %j means the tool',
  async (name) => {
    expect(await deliver(object({}), calling({}, name))).toEqual({});
  },
);

test.each(['finds', 'find all', 'other.find'])('the name %j does not', async (name) => {
  expect(await deliver(object({}), calling({}, name))).toContain('UNKNOWN_TOOL');
});

const ID = '9007199254740993123';

test.each([
  calling(`{"id": ${ID}}`),
  calling(`{"id": "${ID}"}`),
  calling(`{id: ${ID}.0,}`),
  `{"name": "find", "arguments": {"id": ${ID}}}`,
  `<function=find><parameter=id>${ID}</parameter></function>`,
  `Action: find[${ID}]`,
])('a long id in %j arrives exactly or not at all', async (reply) => {
  expect(await deliver(object({ id: string }), reply)).toEqual({ id: ID });
  expect(await deliver(z.object({ id: z.coerce.bigint() }), reply)).toEqual({ id: BigInt(ID) });
  expect(await deliver(object({ id: integer }), reply)).toContain('too long to reach this tool exactly');
  expect(await deliver(z.object({ id: z.coerce.number() }), reply)).toContain('too long to reach this tool exactly');
});

test('a long id that a provider has already rounded is refused', async () => {
  expect(await deliver(object({ ids: { type: 'array' } }), calling({ ids: [Number(ID)] }))).toContain('ids.0: write');
});

test('round amounts, fractions and digits inside strings are left alone', async () => {
  const text = `{"a": 1000000000000000000, "b": 0.12345678901234567, "c": 1.2345678901234567e30, "d": "id ${ID}"}`;
  expect(await deliver(object({}), calling(text))).toEqual(JSON.parse(text));
});

test('arguments that fit their schema are never changed', () => {
  const schemaOf = (value) => {
    if (Array.isArray(value)) return { type: 'array', items: { anyOf: value.map(schemaOf) } };
    if (value === null || typeof value !== 'object') return { type: value === null ? 'null' : typeof value };
    return object(Object.fromEntries(Object.entries(value).map(([name, item]) => [name, schemaOf(item)])));
  };
  const leaf = fc.constantFrom(null, 1, 1.5, true, '1', 'true', 'null', '[]', '{}', '');
  const key = fc.constantFrom('a', 'b', 'args');
  const { args } = fc.letrec((tie) => ({
    args: fc.dictionary(key, tie('value')),
    value: fc.oneof({ maxDepth: 3 }, leaf, fc.array(tie('value'), { maxLength: 3 }), tie('args')),
  }));
  const property = fc.property(args, (given) => {
    expect(fitArguments(given, schemaOf(given))).toEqual({ args: given });
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a schema that refers to itself without end repairs nothing', () => {
  const schema = { ...object({ a: { $ref: '#/$defs/a' } }), $defs: { a: { anyOf: [{ $ref: '#/$defs/a' }, integer] } } };
  expect(fitArguments({ a: '1' }, schema)).toEqual({ args: { a: '1' } });
});

test.each([
  'find</arg_value>',
  'find<tool_call|>',
  '[TOOL_CALLS]find[ARGS]',
  'default_api:find',
  'assistant<|channel|>commentary to=functions.find',
])('the marks of a chat format are taken off the name %j', async (name) => {
  expect(await deliver(object({ id: string }), calling({ id: '7' }, name))).toEqual({ id: '7' });
});

test('a long id that a provider has parsed and printed again is asked for as a string', async () => {
  const reprinted = JSON.stringify(JSON.parse('{"id": 1234567890123456789}'));
  expect(await deliver(object({ id: string }), calling(reprinted))).toContain('as a string');
  const quoted = '{"id": "1234567890123456800"}';
  expect(await deliver(object({ id: string }), calling(quoted))).toEqual({ id: '1234567890123456800' });
});
