import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { CHINESE, failure, workspace } from './support.js';

test.each([
  ['utf8', '', `${CHINESE} 😀`],
  ['utf8', '\ufeff', CHINESE],
  ['utf16le', '\ufeff', CHINESE],
  ['utf16be', '\ufeff', CHINESE],
  ['utf32le', '\ufeff', CHINESE],
  ['gbk', '', CHINESE],
  ['gb18030', '', `${CHINESE} 😀`],
  ['windows-1252', '', '// Die “Größe” der Datei ist für die Prüfung nicht wichtig – 5 €'],
  ['windows-1251', '', '// Проверьте состояние заказа перед возвратом денег покупателю.'],
  ['shift_jis', '', '// 返金に失敗したときは、まず注文の状態を確認してください。'],
  ['euc-kr', '', '// 환불에 실패하면 먼저 주문의 상태를 확인하고 다시 시도하십시오. 이 파일은 수정하지 마십시오.'],
  ['big5', '', '// 退款失敗的時候，請先檢查訂單的狀態，我們會在一天之內回覆。'],
])('%s text (%j, %s) is decoded, and written back as it was encoded', async (encoding, bom, comment) => {
  for (const end of ['\n', '\r\n', '\r']) {
    const file = (...lines) => iconv.encode(bom + lines.join(end) + end, encoding);
    const { run, bytes } = workspace({ f: file(comment, 'a = 1', 'b = 2') });
    expect((await run('read', { path: 'f' })).replace(/\n\[Decoded from .*/, '')).toBe(`${comment}\na = 1\nb = 2`);
    expect(await run('search', { path: 'f', pattern: comment.slice(3, 5) })).toBe(`f\n1: ${comment}`);

    await run('edit', { path: 'f', old: 'a = 1\nb = 2', new: `a = 3\n${comment}` });
    expect(bytes('f')).toEqual(file(comment, 'a = 3', comment));
    await run('write', { path: 'f', content: `${comment}\nc\n` });
    expect(bytes('f')).toEqual(file(comment, 'c'));
  }
});

test('whatever encoding is guessed, an edit changes only the bytes of its passage, or none', async () => {
  const { run, put, bytes } = workspace();
  const junk = fc.uint8Array({ min: 1, maxLength: 30 });
  const short = fc.constantFrom('gbk', 'big5', 'shift_jis', 'utf8').map((name) => iconv.encode('订单 訂單', name));
  let edits = 0;
  await fc.assert(
    fc.asyncProperty(fc.oneof(junk, short), fc.oneof(junk, short), async (before, after) => {
      const file = (word) => Buffer.concat([before, Buffer.from(` \n ${word} \n `), after]);
      put('f', file('first'));
      const refusal = await run('edit', { path: 'f', old: 'first', new: 'second' }).then(
        () => void edits++,
        ({ code }) => code,
      );
      expect([undefined, 'ENCODING']).toContain(refusal);
      expect(bytes('f')).toEqual(file(refusal ? 'first' : 'second'));
    }),
    { seed: 7, numRuns: 100 },
  );
  expect(edits).toBeGreaterThan(30);
});

test('an edit leaves mixed line ends outside its passage alone', async () => {
  const { run, put, text } = workspace();
  const lines = fc.array(fc.constantFrom('x\n', 'x\r\n', '\r\n', '\n')).map((parts) => parts.join(''));
  await fc.assert(
    fc.asyncProperty(lines, fc.constantFrom('\n', '\r\n'), lines, async (before, end, after) => {
      put('f', `${before}A${end}B${after}`);
      await run('edit', { path: 'f', old: 'A\nB', new: 'C' });
      expect(text('f')).toBe(`${before}C${after}`);
    }),
    { seed: 5, numRuns: 40 },
  );
});

test('text that the encoding cannot hold is refused before anyone is asked', async () => {
  const { asks } = workspace({ latin: iconv.encode('Le café de la gare est fermé x', 'latin1') });
  await expect(asks('edit', { path: 'latin', old: 'x', new: '中' })).rejects.toMatchObject(
    failure('ENCODING', 'which cannot hold "中"'),
  );
});

test('an edit that would damage a broken byte is refused', async () => {
  const { run } = workspace({ f: Buffer.concat([Buffer.from(`\ufeff${CHINESE}\nx`), Buffer.from([0xff])]) });
  expect(await run('read', { path: 'f' })).toBe(`${CHINESE}\nx\ufffd`);
  await expect(run('edit', { path: 'f', old: 'x', new: 'y' })).rejects.toMatchObject(failure('ENCODING'));
});

test.each(['plain x', 'BMI,age x', '\x1b[31mFAIL\x1b[0m x'])('ASCII is changed as UTF-8: %j', async (start) => {
  const { run, text } = workspace({ f: start });
  await run('edit', { path: 'f', old: 'x', new: 'é 中' });
  expect(text('f')).toBe(start.replace('x', 'é 中'));
});

test('a binary file is named as such', async () => {
  const { run } = workspace({
    'a.png': Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'),
    stray: `${'some words '.repeat(5)}\0${'and more '.repeat(5)}`,
    zeros: Buffer.alloc(64),
  });
  await expect(run('read', { path: 'a.png' })).rejects.toMatchObject(failure('BINARY_FILE', 'binary file of 16 bytes'));
  await expect(run('read', { path: 'stray' })).rejects.toMatchObject(failure('BINARY_FILE'));
  await expect(run('read', { path: 'zeros' })).rejects.toMatchObject(failure('BINARY_FILE'));
  await expect(run('write', { path: 'a.png', content: 'x' })).rejects.toMatchObject(failure('BINARY_FILE'));
});
