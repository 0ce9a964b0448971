import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { failure, workspace } from './support.js';

const PROJECT = {
  'src/a.ts': 'const x = 1;\r\nrun(x);\r\n',
  'src/b.js': 'run(2);\n--version\n',
  '.github/ci.yml': 'run: test\n',
  '.gitignore': 'dist\n',
  '.git/config': 'run\n',
  'dist/a.js': 'run(x);\n',
  'a.bin': Buffer.from('\0run'),
};

test('matches come by file and line, without ignored, binary or git files', async () => {
  expect(await workspace(PROJECT).run('search', { pattern: '^run' })).toBe(
    '.github/ci.yml\n1: run: test\nsrc/a.ts\n2: run(x);\nsrc/b.js\n1: run(2);',
  );
});

test.each([
  [{ pattern: 'run', glob: '*.ts' }, 'src/a.ts\n2: run(x);'],
  [{ pattern: 'run', glob: 'src/*.js' }, 'src/b.js\n1: run(2);'],
  [{ pattern: '(?i)RUN.*x.;$', glob: '**/*' }, 'src/a.ts\n2: run(x);'],
  [{ pattern: 'run', path: 'dist' }, 'dist/a.js\n1: run(x);'],
  [{ pattern: '--version', path: '' }, 'src/b.js\n2: --version'],
  [{ pattern: '', glob: '*.{ts,js}' }, 'src/a.ts\nsrc/b.js'],
  [{ pattern: 'absent' }, 'No matches.'],
])('search %j', async (args, expected) => {
  expect(await workspace(PROJECT).run('search', args)).toBe(expected);
});

test('a pattern that is not a regular expression is taken as text, and other bad input fails', async () => {
  const { run } = workspace(PROJECT);
  expect(await run('search', { pattern: 'run(2' })).toMatch(/^src\/b.js\n1: run\(2\);\n\[.*plain text/);
  expect(await run('search', { pattern: 'run(2', path: 'src/b.js' })).toMatch(/^src\/b.js\n1: run\(2\);/);
  await expect(run('search', { pattern: 'a', glob: '{a' })).rejects.toMatchObject(failure('BAD_GLOB'));
  await expect(run('search', { pattern: 'a\nb' })).rejects.toMatchObject(failure('BAD_PATTERN'));
  await expect(run('search', { pattern: 'a', path: 'nope' })).rejects.toMatchObject(failure('NOT_FOUND'));
});

test('a folder search reads UTF-8 and UTF-16, and the ASCII of other encodings', async () => {
  const { run } = workspace({
    'latin.txt': iconv.encode('id café', 'windows-1252'),
    'utf16.txt': iconv.encode('\ufeffid 退款失败', 'utf16le'),
    'utf8.txt': 'id 退款 café',
  });
  const unicode = 'utf16.txt\n1: id 退款失败\nutf8.txt\n1: id 退款 café';
  expect(await run('search', { pattern: 'id' })).toBe(`latin.txt\n1: id caf\ufffd\n${unicode}`);
  expect(await run('search', { pattern: '退款' })).toBe(unicode);
});

test('many matches and long lines are cut, and the result says so', async () => {
  const { run } = workspace({ 'a.txt': `hit ${'x'.repeat(5000)}\n${'hit\n'.repeat(200_000)}` });
  for (const path of ['.', 'a.txt']) {
    const result = await run('search', { pattern: 'hit', path });
    expect(result.length).toBeLessThan(2000);
    expect(result).toMatch(/\n100: hit\n\[Only the first 100 are shown/);
  }
});

test('a file too large for a folder search is named, and can be searched alone', async () => {
  const { run } = workspace({ 'big.log': `${'x'.repeat(33 * 2 ** 20)}\nneedle\n` });
  expect(await run('search', { pattern: 'needle' })).toBe(
    'No matches.\n[Skipped big.log (33 MB); give it as path to search it.]',
  );
  expect(await run('search', { pattern: 'needle', path: 'big.log' })).toBe(
    'big.log\n2: needle\n[Only the first 4000000 characters of a line were searched.]',
  );
});
