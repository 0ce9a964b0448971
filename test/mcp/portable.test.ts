import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toolNames } from '../../src/mcp/tool.js';
import { portableInput } from '../../src/models/portable-schema.js';

const string = { type: 'string' };
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });

test('names are legal, distinct and the same in any order', () => {
  const name = fc.oneof(
    fc.constantFrom('finish', 'read', 's_read'),
    fc.string({ unit: fc.constantFrom(...'s._1中'), maxLength: 3 }),
    fc.string({ minLength: 60, maxLength: 70 }),
  );
  const origins = fc.uniqueArray(fc.record({ server: fc.constantFrom('s', 's.', '中'), tool: name }), {
    selector: (origin) => JSON.stringify(origin),
  });
  fc.assert(
    fc.property(origins, (list) => {
      const names = toolNames(list, ['read']);
      for (const found of names) expect(found).toMatch(/^(?!finish$|read$)[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/);
      expect(new Set(names).size).toBe(list.length);
      expect(toolNames(list.toReversed(), ['read']).toReversed()).toEqual(names);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  ['a bare object', { $schema: 'x', type: 'object' }, object({})],
  ['an array without items', object({ a: { type: 'array' } }), object({ a: { type: 'array', items: {} } })],
  [
    'references, one of them recursive and one remote',
    object(
      { a: { $ref: '#/$defs/n' }, b: { $ref: 'other.json' } },
      { $defs: { n: object({ next: { $ref: '#/$defs/n' } }) } },
    ),
    object({ a: object({ next: { description: 'Has the same form as the value that holds it.' } }), b: {} }),
  ],
  [
    'allOf at the top',
    { allOf: [object({ a: string }, { required: ['a'] }), object({ b: string }, { required: ['b'] })] },
    object({ a: string, b: string }, { required: ['a', 'b'] }),
  ],
  [
    'a choice at the top',
    {
      oneOf: [
        object({ kind: { const: 'id' }, id: string }, { required: ['kind', 'id'] }),
        object({ kind: { const: 'url' }, url: string }, { required: ['kind', 'url'] }),
      ],
    },
    object({ kind: { anyOf: [{ enum: ['id'] }, { enum: ['url'] }] }, id: string, url: string }, { required: ['kind'] }),
  ],
  [
    "other dialects' keywords",
    object({
      a: { ...string, nullable: true },
      b: { type: 'number', minimum: 0, exclusiveMinimum: true, 'x-unit': 'kg' },
      c: { ...string, pattern: '(?P<n>a)', format: 'uri', required: true },
      d: { type: 'array', items: [string, string] },
    }),
    object({
      a: { anyOf: [string, { type: 'null' }] },
      b: { type: 'number', minimum: 0 },
      c: { ...string, description: 'Format: uri.' },
      d: { type: 'array', items: {}, description: 'Items in order: {"type":"string"}, {"type":"string"}.' },
    }),
  ],
  [
    'properties named like keywords',
    object({ format: string, const: string }),
    object({ format: string, const: string }),
  ],
])('a schema with %s is made portable', (_kind, schema, expected) => {
  expect(portableInput(schema).schema).toEqual(expected);
});

test('references that multiply stay bounded', () => {
  const level = (n) => object({ a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } });
  const $defs = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [n, level(n)]));
  expect(JSON.stringify(portableInput({ ...level(0), $defs }).schema).length).toBeLessThan(20_000);
});
