import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import stringWidth from 'string-width';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { busy, chat, command, fileOf, folderOf, jsonLines, linesOf, stuck } from './support.js';

test('--json prints a line per run and nothing else', async () => {
  const file = fileOf(busy('a'), stuck('b'));
  const { code, stdout, stderr } = await command([file], { json: true });
  const [first, second] = linesOf(stdout);
  expect([code, stderr]).toEqual([0, '']);
  expect(first).toEqual({ file, id: 'a', format: 'openai', toolCalls: 1, stopAt: null, findings: [], doubts: [] });
  expect(second.findings[0]).toEqual({ guard: 'repeat', level: 'warn', call: 2, message: expect.any(String) });
  expect(second.stopAt).toBe(second.findings.at(-1).call - 1);
});

test('with no path it reads standard input', async () => {
  const stdin = vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([gzipSync(jsonLines([busy('a')]))]));
  onTestFinished(() => stdin.mockRestore());
  expect(linesOf((await command([], { json: true })).stdout)).toMatchObject([{ file: '-', id: 'a' }]);
});

test('a folder is read to any depth and once, but not its other files nor what its links point to', async () => {
  const folder = folderOf({
    'b/deep.jsonl': jsonLines([busy('b')]),
    'a.gz': gzipSync(jsonLines([busy('a')])),
    'notes.md': '# Notes',
  });
  symlinkSync(fileOf(busy('outside')), join(folder, 'link.jsonl'));
  const { code, stdout, stderr } = await command([folder, join(folder, 'a.gz')], { json: true });
  expect([code, linesOf(stdout).map(({ id }) => id)]).toEqual([0, ['a', 'b']]);
  expect(stderr).toBe(`${folder}/link.jsonl: skipped (a link)\n${folder}/notes.md: skipped (unknown format)\n`);
});

describe('exit codes', () => {
  test.each([
    [busy('a'), 'warn', 0],
    [stuck('a', 2), 'stop', 0],
    [stuck('a', 2), 'warn', 3],
    [stuck('a'), 'stop', 3],
    [stuck('a'), undefined, 0],
  ])('--fail-on, case %#', async (run, failOn, code) => {
    expect((await command([fileOf(run)], { failOn })).code).toBe(code);
  });

  test('a broken line is named by file and line, the rest is reported, and the code is 2', async () => {
    const file = join(
      folderOf({ 'runs.jsonl': `${jsonLines([busy('a')])}{"id\n${jsonLines([busy('b')])}` }),
      'runs.jsonl',
    );
    const { code, stdout, stderr } = await command([file], { json: true });
    expect([code, linesOf(stdout).length, stderr]).toEqual([2, 2, `${file}:2: not valid JSON; the line was skipped\n`]);
  });

  test.each([['{"name":"x"}'], ['a,b\n1,2\n'], [''], ['\x89PNG\0\0\0']])(
    'the unknown file %j gets the known formats',
    async (content) => {
      const folder = folderOf({ file: content });
      for (const path of [join(folder, 'file'), folder]) {
        expect(await command([path])).toEqual({
          code: 2,
          stdout: '',
          stderr: expect.stringMatching(/known formats are .*ATIF.*ReAct/),
        });
      }
    },
  );

  test('bad usage is refused before anything is read', async () => {
    const file = fileOf(busy('a'));
    await expect(command([file, `${file}.gone`])).rejects.toThrow(/Cannot read .*gone: no such file/);
    await expect(command([file], { failOn: 'all' })).rejects.toThrow('Use warn, stop or doubt.');
  });
});

describe('a doubtful ending', () => {
  const messages = [
    { role: 'user', content: 'Refund order A1.' },
    ...chat([['refund_order', { id: '<A1>' }, 'Error: the card has expired']]).slice(1),
    { role: 'assistant', content: 'I have refunded order A1.' },
  ];
  const doubtful = { id: 'refund', messages };

  test('is in the table, the page and the JSON', async () => {
    const [file, html] = [fileOf(doubtful, busy('b')), join(folderOf(), 'audit.html')];
    const { stdout } = await command([file], { html });
    expect(stdout).toMatch(/ {2}refund .*\n {4}doubt \(call_failed\): refund_order/);
    expect(stdout).toContain('Doubtful endings: 1 of 2 (50%)');
    expect(readFileSync(html, 'utf8')).toMatch(/data-doubted="yes".*doubt \(call_failed\).*&#60;A1&#62;/);
    expect(linesOf((await command([file], { json: true })).stdout).map(({ doubts }) => doubts)).toEqual([
      [{ code: 'call_failed', message: expect.stringContaining('refund_order'), calls: ['c0'] }],
      [],
    ]);
  });

  test.each([
    ['warn', doubtful, 0],
    ['stop', doubtful, 0],
    ['doubt', doubtful, 3],
    ['doubt', stuck('a'), 0],
    ['stop,doubt', doubtful, 3],
    ['stop,doubt', stuck('a'), 3],
  ])('meets --fail-on only where that names doubt: %s, case %#', async (failOn, run, code) => {
    expect((await command([fileOf(run)], { failOn })).code).toBe(code);
  });
});

describe('the table', () => {
  test('aligns Chinese, and ends with totals and the tools that loop', async () => {
    const { stdout } = await command([fileOf(busy('plain'), stuck('退款'.repeat(30), 12, '查询订单'), busy('订单🚚'))]);
    const rows = stdout.split('\n').filter((line) => /^(Run | {2}(plain|退款|订单))/.test(line));
    expect(rows.map((row) => stringWidth(row))).toEqual(Array(4).fill(rows[0].length));
    expect(rows[2]).toMatch(/ 12 +1 +\d+ +\d+ +~[\d,]+$/);
    expect(stdout).toContain('3 runs: 1 would have been stopped, 0 only warned.');
    expect(stdout).toMatch(/Tools that loop most.*\n {2}查询订单 +1 +1 +\d+\n/);
  });

  test.each([{}, { json: true }])('shows terminal escapes as text (%j)', async (options) => {
    const { stdout } = await command([fileOf(stuck('\x1b[2J\x9b\u202e', 12, 'a\x1b]0;x\x07\r'))], options);
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout).toContain('\\u001b[2J\\u009b\\u202e');
  });
});

describe('--html', () => {
  test('is one page with a plot per run, in which traces stay text', async () => {
    const markup = '"></script><img src=x onerror=alert(1)>';
    const folder = folderOf();
    const many = Array.from({ length: 300 }, (_, n) => busy(n));
    await command([fileOf(stuck(markup, 12, markup), ...many)], { html: join(folder, 'out/audit.html') });
    const page = readFileSync(join(folder, 'out/audit.html'), 'utf8');
    expect(page.match(/<svg/g)).toHaveLength(301);
    expect(page.match(/<\/script>/g)).toHaveLength(1);
    expect(page).not.toMatch(/<img|<link|https?:/);
    expect(page).toContain('&#60;img src=x');
    expect(readdirSync(join(folder, 'out'))).toEqual(['audit.html']);
  });

  test('never overwrites a trace', async () => {
    const file = fileOf(busy('a'));
    await expect(command([file], { html: file })).rejects.toThrow('does not end in .html');
    expect(readFileSync(file, 'utf8')).toBe(jsonLines([busy('a')]));
  });
});

test('a warning goes to standard error, also with --json, and leaves the exit code at 0', async () => {
  const file = fileOf(busy('a'), { type: 'tool.call' });
  const { code, stdout, stderr } = await command([file], { json: true });
  expect([code, linesOf(stdout).length]).toEqual([0, 1]);
  expect(stderr).toBe(`${file}: warning: the file seems to hold tool calls that were not read (in 1 place).\n`);
});
