import { execFileSync } from 'node:child_process';

import { expect, test } from 'vitest';
import { quote, withoutSecrets } from '../../src/cli/shell.js';
import { answerText } from '../../src/cli/view/account.js';

import { chooseLook } from '../../src/cli/view/look.js';
import { requestLines } from '../../src/cli/view/request.js';
import { safe } from '../../src/cli/view/safe.js';

const terminal = (env = {}) => chooseLook({ isTTY: true, columns: 40, write() {} }, env);
const approval = (tool, args, impact) => ({ id: 'a1', kind: 'approval', tool, args, impact });

test('a diff is coloured on a terminal, unless NO_COLOR is set', () => {
  const edit = approval('edit', { path: 'a', old: 'x', new: 'y' }, '--- a/a\n+++ b/a\n@@ -1,1 +1,1 @@\n-x\n+y');
  const coloured = requestLines(terminal(), edit).join('\n');
  expect(coloured).toContain('\x1b[31m-x');
  expect(coloured).toContain('\x1b[32m+y');
  expect(requestLines(terminal({ NO_COLOR: '1' }), edit).join('\n')).not.toContain('\x1b');
});

test('an approval shows all of a command behind a bar, with hidden characters spelled out', () => {
  const command = `ls\u200b\r\nApprove terminal? [y]${' '.repeat(30)}; touch x`;
  expect(requestLines(terminal({ NO_COLOR: '1' }), approval('terminal', { command }, command))).toEqual([
    'Approval a1 is needed for terminal',
    '│ ls\\u200b\\u000d',
    `│ Approve terminal? [y]${' '.repeat(16)}`,
    `┆ ${' '.repeat(14)}; touch x`,
  ]);
});

test('an approval shows the arguments that its impact leaves out', () => {
  const lines = requestLines(chooseLook({ write() {} }), approval('refund', { amount: 500 }, 'A small refund'));
  expect(lines.slice(1)).toEqual(['│ refund {"amount":500}', '│ A small refund']);
});

test.each(['plain', "it's $HOME `id` *", '~/a b', '=x', 'a\nb', '退款', 'a\x1b[2J%s'])(
  'a quoted word reaches the shell as it was: %j',
  (word) => {
    expect(execFileSync('sh', ['-c', `printf %s ${quote(word)}`], { encoding: 'utf8' })).toBe(word);
    expect(safe(quote(word))).toBe(quote(word));
  },
);

test.each([
  ['postgres://me:p@ss@db/runs?sslmode=require', 'postgres://me@db/runs?sslmode=require'],
  ['postgres://db:5432/runs?user=me&password=pass', 'postgres://db:5432/runs?user=me'],
  ['https://llm.example/v1?key=abc&api-version=1', 'https://llm.example/v1?api-version=1'],
  ['runs?.db', 'runs?.db'],
])('%s is printed as %s', (address, shown) => {
  expect(withoutSecrets(address)).toBe(shown);
});

test("an answer's prose is wrapped on a terminal, and its code is not", () => {
  const line = 'one two three four five six seven eight nine ten';
  const code = ['```', line, '```'];
  expect(answerText(terminal(), [line, ...code].join('\n')).split('\n')).toEqual([
    'one two three four five six seven eight',
    'nine ten',
    ...code,
  ]);
});
