import { expect, test } from 'vitest';
import { callGrammar } from '../../src/models/embedded/grammar.js';
import { allows } from './gbnf.js';
import { CASES } from './schemas.js';

const spec = (name, schema) => ({ name, description: '', schema });

test.each(CASES)('the grammar holds arguments to $name', ({ schema, good, bad }) => {
  const grammar = callGrammar([spec('f', schema)], ' ');
  expect([...good, ...bad].filter((args) => allows(grammar, `f ${args}`))).toEqual(good);
});

test("a call names a known tool and takes that tool's arguments", () => {
  const grammar = callGrammar([spec('one', CASES[0].schema), spec('none', CASES[3].schema)], ' ');
  const calls = ['one {"id":"a"}', 'none {}', 'one {}', 'none {"id":"a"}', 'other {}'];
  expect(calls.filter((call) => allows(grammar, call))).toEqual(calls.slice(0, 2));
});
