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
