import { createAgent, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { connect } from '../support/providers/index.js';

async function run(provider, input, script = []) {
  const { option, requests } = await connect(provider, [...script, { text: 'That is all.' }]);
  const got = [];
  const place = tool({ description: 'Place.', effect: 'read', input, run: (args) => `Placed ${got.push(args)}.` });
  await createAgent({ model: option, tools: { place } }).run('Go.');
  const [sent] = requests[0].body.tools;
  return { got, schema: sent.input_schema ?? sent.parameters ?? sent.function.parameters };
}

const Tree = z.object({
  name: z.string(),
  get kids() {
    return z.array(Tree).optional();
  },
});
const Move = z.discriminatedUnion('op', [
  z.object({ op: z.literal('to'), at: z.tuple([z.number(), z.number()]) }),
  z.object({ op: z.literal('under'), tree: Tree }),
]);

test.each(['anthropic', 'openai responses', 'kimi'])(
  '%s gets no choice at the top, tuple or reference',
  async (name) => {
    const { schema } = await run(name, Move);
    expect(Object.keys(schema)).toEqual(['type', 'properties', 'required']);
    expect(schema.properties.at).toMatchObject({ type: 'array', items: { type: 'number' } });
    expect(schema.properties.tree.properties.kids.items.description).toContain('same form');
    expect(JSON.stringify(schema)).not.toMatch(/\$ref|definitions/);
  },
);

test('arguments are still checked against the schema as it was written', async () => {
  const calls = [{ op: 'to' }, { op: 'to', at: [1, 2] }].map((args) => ({ calls: [{ tool: 'place', args }] }));
  expect((await run('anthropic', Move, calls)).got).toEqual([{ op: 'to', at: [1, 2] }]);
});

test('a schema that every provider accepts goes out as it is', async () => {
  const input = { type: 'object', properties: { day: { type: 'string', format: 'date', title: 'Day' } } };
  expect((await run('anthropic', input)).schema).toEqual(input);
});

test('an argument with a Chinese name is renamed for Claude only, and reaches the tool under its own', async () => {
  const input = { type: 'object', properties: { 城市: { type: 'string' } } };
  expect((await run('qwen', input)).schema).toEqual(input);
  const [name] = Object.keys((await run('anthropic', input)).schema.properties);
  expect(name).toMatch(/^\w+$/);
  const { got } = await run('anthropic', input, [{ calls: [{ tool: 'place', args: { [name]: '杭州' } }] }]);
  expect(got).toEqual([{ 城市: '杭州' }]);
});

const withReference = ($ref) => {
  const input = { type: 'object', properties: { to: { $ref } }, $defs: { City: { $anchor: 'city', type: 'string' } } };
  const place = tool({ description: 'Place.', effect: 'read', input, run: () => 'Placed.' });
  return createAgent({ model: scriptedModel(['Hello.']), tools: { place } }).run('Hi.');
};

test.each(['#/$defs/Town', 'other.json'])('the broken reference %s is refused at the start', async ($ref) => {
  await expect(withReference($ref)).rejects.toMatchObject({
    code: 'CONFIG',
    message: expect.stringContaining(`"place" is not a usable schema: $ref "${$ref}"`),
  });
});

test.each(['#/$defs/City', '#city', '#'])('the reference %s is sound', async ($ref) => {
  expect((await withReference($ref)).status).toBe('done');
});
