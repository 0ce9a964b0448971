import { symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { readAgentsFile, workspaceTools } from 'haltwise/tools';
import { describe, expect, test, vi } from 'vitest';
import { readPage } from '../../src/tools/read.js';
import { failure, workspace } from './support.js';

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1} of the file`);

describe('read', () => {
  test('a short file comes back bare, and an empty one is named as such', async () => {
    const { run } = workspace({ 'a.txt': 'one\n\ttwo\n', 'empty.txt': '' });
    expect(await run('read', { path: 'a.txt' })).toBe('one\n\ttwo');
    expect(await run('read', { path: 'empty.txt' })).toBe('[empty.txt is empty.]');
  });

  test('offset and limit pick lines, and the note says how to go on', async () => {
    const { run } = workspace({ 'a.txt': 'a\nb\nc\nd' });
    expect(await run('read', { path: 'a.txt', offset: 2, limit: 2 })).toBe(
      'b\nc\n[Showing lines 2-3 of 4. Continue with offset 4.]',
    );
    expect(await run('read', { path: 'a.txt', offset: 4 })).toBe('d\n[Showing lines 4-4 of 4.]');
    await expect(run('read', { path: 'a.txt', offset: 5 })).rejects.toMatchObject(failure('PAST_END', 'only 4 lines'));
  });

  test('following the notes pages through every line once', async () => {
    const lines = numbered(9000);
    const { run } = workspace({ 'a.txt': lines.join('\r\n') });
    const seen = [];
    for (let offset = 1; offset; ) {
      const page = await run('read', { path: 'a.txt', offset });
      expect(page.length).toBeLessThan(21_000);
      seen.push(...page.split('\n').slice(0, -1));
      offset = Number(/offset (\d+)/.exec(page)?.[1]);
    }
    expect(seen).toEqual(lines);
  });

  test('a file too large to count gives its size, and can be read far in but not changed', async () => {
    const { run } = workspace({ 'big.log': numbered(500_000).join('\n') });
    expect(await run('read', { path: 'big.log', offset: 499_000, limit: 1 })).toBe(
      'line 499000 of the file\n[Showing lines 499000-499000. Continue with offset 499001. The file is 11.3 MB.]',
    );
    await expect(run('write', { path: 'big.log', content: '' })).rejects.toMatchObject(failure('TOO_LARGE'));
  });

  test('a line of megabytes is cut, and the next can still be reached', async () => {
    const { run } = workspace({ 'min.js': `${'x'.repeat(3e6)}\nlast` });
    const page = await run('read', { path: 'min.js' });
    expect(page.slice(1e6)).toBe(
      '\n[Showing lines 1-1 of 2. Continue with offset 2. The line is cut at 1000000 characters.]',
    );
    expect(await run('read', { path: 'min.js', offset: 2 })).toMatch(/^last\n/);
  });

  test('a page is the same however the text arrives', async () => {
    const pieces = fc.array(fc.string({ unit: fc.constantFrom('a', 'b', '\n') }));
    await fc.assert(
      fc.asyncProperty(
        pieces,
        fc.integer({ min: 1, max: 9 }),
        fc.integer({ min: 1, max: 9 }),
        async (chunks, offset, limit) => {
          const lines = (chunks.join('').match(/.*\n|.+/g) ?? []).map((line) => line.trimEnd());
          expect(await readPage(chunks, { offset, limit, count: true })).toEqual({
            lines: lines.slice(offset - 1, offset - 1 + limit),
            total: lines.length,
            cut: false,
          });
        },
      ),
      { seed: 4 },
    );
  });

  test('a folder is listed in pages', async () => {
    const { run } = workspace({ 'b.txt': '', 'a/x.txt': '', 'c.txt': '' });
    expect(await run('read', { path: '.', limit: 2 })).toBe(
      'a/\nb.txt\n[Showing entries 1-2 of 3. Continue with offset 3.]',
    );
  });

  test('a missing file is a failure with a hint', async () => {
    await expect(workspace().run('read', { path: 'no/such.txt' })).rejects.toMatchObject({
      ...failure('NOT_FOUND', 'no/such.txt'),
      hint: expect.stringContaining('search'),
    });
  });
});

describe('AGENTS.md', () => {
  test('is decoded, and undefined when absent or blank', async () => {
    const { cwd, put } = workspace();
    expect(await readAgentsFile(cwd)).toBeUndefined();
    put('AGENTS.md', ' \n');
    expect(await readAgentsFile(cwd)).toBeUndefined();
    put('AGENTS.md', Buffer.from('\ufeff# 规则\r\nUse tabs.\r\n', 'utf16le'));
    expect(await readAgentsFile(cwd)).toBe('# 规则\nUse tabs.');
  });

  test('is cut when long, with a pointer to the rest', async () => {
    const text = await readAgentsFile(workspace({ 'AGENTS.md': numbered(5000).join('\n') }).cwd);
    expect(text.length).toBeLessThan(20_100);
    expect(text).toMatch(/^line 1 of the file\n.*\[AGENTS.md goes on/s);
  });

  test('is left out, with a warning, when it links out of the folder', async () => {
    const { cwd, path } = workspace();
    symlinkSync('../outside/secret.txt', path('AGENTS.md'));
    const warn = vi.spyOn(process, 'emitWarning').mockImplementationOnce(() => {});
    expect(await readAgentsFile(cwd)).toBeUndefined();
    expect(warn.mock.calls[0][0]).toContain('outside the working folder');
  });
});

test.each([
  [{ cwd: '/no/such/folder' }, 'not a folder'],
  [{ allow: 'npm test' }, 'allow must be a list'],
  [{ allow: ['edit:/etc/**'] }, 'inside the working folder'],
  [{ commandTimeout: 'soon' }, 'commandTimeout'],
  [{ network: 'false' }, 'network must be true or false'],
])('the option %j is refused at once', (options, message) => {
  expect(() => workspaceTools(options)).toThrow(message);
});
