import { expect, test } from 'vitest';
import { play, prose } from './support.js';

const LADDER = ['2 repeat warn', '3 repeat refuse', '4 repeat stop'];
const CLEAN = 'On branch main. There is nothing to commit, and the tree is clean.';
const turned = (items, by) => items.map((_, at) => items[(at + by) % items.length]);

test.each([
  ['write', (text) => ({ command: 'ls', description: text })],
  ['write', (text) => ({ 命令: 'ls', 说明: text })],
  ['read', (text) => ({ id: 'A1', reason: text })],
])('a %s that differs only in its remark is a repeat', (effect, argsOf) => {
  expect(play((n) => ({ tool: 't', effect, args: argsOf(prose(n, 4)), text: CLEAN })).ladder).toEqual(LADDER);
});

test.each([true, false])('a remark under any other name does not hide a loop (effects known: %s)', (effects) => {
  const call = (n) => ({ tool: 't', effect: 'write', args: { line: 'git status', aim: prose(n, 4) }, text: CLEAN });
  expect(play(call, { effects }).ladder).toEqual(['4 no_gain warn', '7 no_gain refuse', '8 no_gain stop']);
});

test.each([
  [(text) => ({ ticket: 'T1', comment: text }), 'Your comment is now visible to everyone who follows this ticket.'],
  [(text) => ({ project: 'Spring launch', description: text }), 'ok'],
  [(text) => ({ reason: text }), 'ok'],
])('text that is the content of a change makes it a new change', (argsOf, text) => {
  expect(play((n) => ({ tool: 't', effect: 'write', args: argsOf(prose(n, 4)), text })).ladder).toEqual([]);
});

const hits = Array.from({ length: 7 }, (_, n) => ({ id: n, title: prose(n, 2), tags: ['new', 'sale'] }));
const FORMS = {
  JSON: (items) => JSON.stringify({ hits: items, total: 7 }),
  'indented JSON': (items) => JSON.stringify(items, null, 2),
  strings: (items) => JSON.stringify(items.map(({ title }) => title)),
  lines: (items) => items.map(({ id, title }) => `商品 ${id},${title}`).join('\n'),
  'a numbered list': (items) => items.map(({ title }, at) => `${at + 1}. ${title}`).join('\n'),
};

test.each(Object.entries(FORMS))('the same results in another order are not new: %s', (_name, show) => {
  expect(play((n) => ({ tool: 'find', text: show(turned(hits, n)) })).ladder).toEqual(LADDER);
  const reworded = play((n) => ({ tool: 'find', args: { query: prose(n + 50, 3) }, text: show(turned(hits, n)) }));
  expect(reworded.gains.slice(0, 3)).toEqual([1, 0, 0]);
  expect(reworded.ladder.at(-1)).toBe('8 no_gain stop');
});

test.each([
  ['{"paid":1,"open":2}', '{"paid":2,"open":1}'],
  ['[{"id":"A","state":"paid"},{"id":"B","state":"open"}]', '[{"id":"A","state":"open"},{"id":"B","state":"paid"}]'],
  ['A,paid\nB,open', 'A,open\nB,paid'],
  ['{"position":[1,2]}', '{"position":[2,1]}'],
  ['[[0,1],[0,0]]', '[[0,0],[0,1]]'],
  ['0 1\n0 0', '0 0\n0 1'],
])('values that changed places are a new result: %j', (...texts) => {
  expect(play((n) => ({ tool: 'look', text: texts[n - 1] }), { steps: 2 }).ladder).toEqual([]);
});
