import { expect, test } from 'vitest';
import { callGrammar } from '../../src/models/embedded/grammar.js';
import { allows } from './gbnf.js';
import { CASES } from './schemas.js';

const syntax = { between: ' ', after: '' };
const spec = (name, schema) => ({ name, description: '', schema });

test.each(CASES)('the grammar holds arguments to $name', ({ schema, good, bad }) => {
  const grammar = callGrammar([spec('f', schema)], syntax);
  expect([...good, ...bad].filter((args) => allows(grammar, `f ${args}`))).toEqual(good);
});

test("a call names a known tool and takes that tool's arguments", () => {
  const grammar = callGrammar([spec('one', CASES[0].schema), spec('none', CASES[3].schema)], syntax);
  const calls = ['one {"id":"a"}', 'none {}', 'one {}', 'none {"id":"a"}', 'other {}'];
  expect(calls.filter((call) => allows(grammar, call))).toEqual(calls.slice(0, 2));
});

test('the brackets and the line break that end a call are allowed, since one token may hold them all', () => {
  const grammar = callGrammar([spec('f', CASES[0].schema)], { between: ' ', after: '}]' });
  const endings = ['"}}]', '"}}]\n', '"}', '"}}] and'];
  expect(endings.filter((ending) => allows(grammar, `f {"id":"a${ending}`))).toEqual(endings.slice(0, 2));
});

test('a definition that narrows the recursive fields of another gives a small grammar', () => {
  const node = (name) => ({ properties: { left: { $ref: `#/$defs/${name}` }, right: { $ref: `#/$defs/${name}` } } });
  const $defs = { base: node('base'), tree: { allOf: [{ $ref: '#/$defs/base' }, node('tree')] } };
  const grammar = callGrammar([spec('f', { $ref: '#/$defs/tree', $defs })], syntax);
  expect(grammar.split('\n').length).toBeLessThan(100);
  expect(['{"left":{"right":{}}}', '{"left":1}'].map((args) => allows(grammar, `f ${args}`))).toEqual([true, false]);
});
