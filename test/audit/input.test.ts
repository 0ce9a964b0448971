import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { startCoverage } from '../../src/audit/coverage.js';
import { startFinder } from '../../src/audit/finder.js';
import { readJson } from '../../src/audit/input/json.js';
import { MAX_RECORD_BYTES } from '../../src/audit/input/limits.js';
import { resolveGuards } from '../../src/guards/watch.js';
import { audit, busy, chat, fixture, jsonLines, stuck } from './support.js';

const idsOf = ({ runs }) => runs.map(({ id }) => id);
const [a, b, c] = ['a', 'b', 'c'].map((id) => JSON.stringify(busy(id)));
const pretty = (value) => JSON.stringify(value, null, 2);

describe.each(['openai.json', 'claude-code.jsonl', 'react.txt'])('%s reads the same', (name) => {
  test.each([
    ['with a byte-order mark', (text) => `\ufeff${text}`],
    ['with CRLF and blank lines around', (text) => `\n\n${text}\n\n`.replaceAll('\n', '\r\n')],
    ['without a last line end', (text) => text.trimEnd()],
    ['in UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['in big-endian UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['gzipped, in UTF-16', (text) => gzipSync(Buffer.from(`\ufeff${text}`, 'utf16le'))],
  ])('%s', async (_, save) => {
    const { seen, problems } = await audit(save(fixture(name)));
    expect(problems).toEqual([]);
    expect(seen).toEqual((await audit(fixture(name))).seen);
  });
});

test('UTF-8 is read wherever the head of the file ends, also after a long stretch of ASCII', async () => {
  for (const text of [0, 1, 2, 70_000].map((ascii) => 'x'.repeat(ascii) + '已经发货'.repeat(8000))) {
    const { seen } = await audit(chat([['find', {}, text]]));
    expect(seen[0][1] === `1 find {} -> ${text}`).toBe(true);
  }
});

test('UTF-16 without a mark is refused for its encoding', async () => {
  expect(await audit(Buffer.from(fixture('openai.json'), 'utf16le'))).toMatchObject({ unknown: 'not UTF-8 text' });
});

test('Chinese in GBK is read, with a warning, also when it begins after the head', async () => {
  const text = '这个订单已经从上海的仓库发出，我们会在三天以内送到您的家中。'.repeat(3);
  const warnings = ['some of it is not UTF-8, and may have been misread; save it as UTF-8'];
  const saved = (result) => audit(iconv.encode(JSON.stringify(chat([['find', {}, result]])), 'gbk'));
  expect(await saved(text)).toMatchObject({ seen: [['user', `1 find {} -> ${text}`]], warnings });
  expect(await saved('x'.repeat(300_000) + text)).toMatchObject({ warnings });
});

test.each([
  ['pretty-printed records in a row', `${pretty(busy('a'))}\n\ufeff${b}\n${c}`],
  ['records on one line', a + b + c],
  ['JSON Lines', `${a}\n\ufeff${b}\n${c.replace('order?', 'order?\u2028')}`],
  ['an array with a record a line', `[\n${a},\n${b},\n${c}\n]`],
  ['an array with leading commas', `[${a}\n,${b}\n,${c}\n]`],
])("%s are read, with Python's NaN and the marks of joined files", async (_, text) => {
  const found = await audit(text.replace('{"id":"c"', '{"reward": NaN, "id":"c"'));
  expect([idsOf(found), found.problems]).toEqual([['a', 'b', 'c'], []]);
});

describe('a broken line is reported with its number, and the rest is read', () => {
  test('wherever a line of JSON Lines is cut', async () => {
    for (let length = 1; length < b.length; length++) {
      const found = await audit(`${a}\n${b.slice(0, length)}\n${c}\n${a}\n`);
      expect([length, idsOf(found), found.problems]).toEqual([
        length,
        ['a', 'c', 'a'],
        ['2: not valid JSON; the line was skipped'],
      ]);
    }
  });

  test('wherever the first or the last line is cut', async () => {
    for (let length = 1; length < b.length; length += 2) {
      const found = await audit(`${b.slice(0, length)}\n${a}\n${c}\n${b.slice(0, length)}`);
      expect([length, idsOf(found), found.problems.map(Number.parseFloat)]).toEqual([length, ['a', 'c'], [1, 4]]);
    }
  });

  test.each([
    ['log text', `Starting up\n${a}\n${c}`, 1],
    ['a comment above an array', `// Exported today\n${pretty([busy('a'), busy('c')])}`, 1],
    ['bad syntax', `${a}\n\n{"id": oops}\n${c}`, 3],
  ])('%s', async (_, text, line) => {
    const found = await audit(text);
    expect([idsOf(found), found.problems]).toEqual([['a', 'c'], [`${line}: not valid JSON; the line was skipped`]]);
  });

  test('a document is read up to its first fault', async () => {
    const found = await audit(`[\n${a},\noops,\n${c}\n]`);
    expect([idsOf(found), found.problems]).toEqual([['a'], ['3: not valid JSON; the rest of the file was not read']]);
  });

  test('a pretty-printed file that was cut short gives what it has', async () => {
    const text = pretty(stuck('a', 3));
    const { runs, problems } = await audit(text.slice(0, text.lastIndexOf('{')));
    expect(runs).toMatchObject([{ id: 'a', toolCalls: 3 }]);
    expect(problems).toEqual([expect.stringContaining('the file ends inside the JSON that begins on line 1')]);
  });

  test('a gzip file that was cut short gives what it has', async () => {
    const zipped = gzipSync(jsonLines(Array.from({ length: 3000 }, (_, n) => busy(n))));
    const { runs, problems } = await audit(zipped.subarray(0, zipped.length / 2));
    expect(runs.length).toBeGreaterThan(1000);
    expect(problems[0]).toContain('the gzip data is damaged');
  });

  test('past twenty, problems are counted', async () => {
    const { problems } = await audit(`${a}\n${'oops\n'.repeat(50)}`);
    expect([problems.length, problems.at(-1)]).toEqual([21, '-: 30 more problems like these']);
  });
});

describe('limits', () => {
  test('a line nested too deep is refused', async () => {
    const found = await audit(`${a}\n${'['.repeat(100_000)}${']'.repeat(100_000)}\n${c}`);
    expect([idsOf(found), found.problems]).toEqual([
      ['a', 'c'],
      ['2: nesting is over the limit of 200 levels; the line was skipped'],
    ]);
  });

  test('a document nested too deep is read up to there', async () => {
    const found = await audit(`[\n${a},\n${'['.repeat(100_000)}${']'.repeat(100_001)}`);
    expect([idsOf(found), found.problems]).toEqual([
      ['a'],
      ['3: nesting is over the limit of 200 levels; the rest of the file was not read'],
    ]);
  });

  test('arguments nested too deep stay text', async () => {
    const messages = chat([['find', {}, 'ok']]);
    messages[1].tool_calls[0].function.arguments = '['.repeat(50_000) + ']'.repeat(50_000);
    expect(await audit(messages, resolveGuards())).toMatchObject({ runs: [{ toolCalls: 1 }], problems: [] });
  });

  test('a record that is too large is refused', async () => {
    const found = await audit(`${a}\n{"role":"user","content":"${'x'.repeat(MAX_RECORD_BYTES)}"}\n${c}`);
    expect(idsOf(found)).toEqual(['a', 'c']);
    expect(found.problems).toEqual(['2: a record is over the limit of 64 MB; the line was skipped']);
  });
});

describe('streaming', () => {
  async function* chunksOf(text, size) {
    const characters = [...text];
    for (let at = 0; at < characters.length; at += size) yield characters.slice(at, at + size).join('');
  }

  async function read(text, chunkBytes, wholeBytes) {
    const found = [];
    const problem = (line, message) => found.push({ line, message });
    const finder = startFinder({
      guards: resolveGuards(),
      emit: (run) => found.push(run),
      problem,
      coverage: startCoverage(),
    });
    for await (const pieces of readJson(chunksOf(text, chunkBytes), problem, wholeBytes)) pieces.forEach(finder.add);
    finder.end();
    return found;
  }

  const documents = [
    ...[
      'openai.json',
      'openai-responses.json',
      'anthropic.json',
      'ai-sdk-ui.json',
      'atif.json',
      'claude-code.jsonl',
      'codex.jsonl',
      'otel.jsonl',
      'adk.json',
      'gemini-cli.jsonl',
      'langfuse.json',
      'langsmith.jsonl',
      'swe-agent.traj',
    ]
      .map(fixture)
      // JSON Lines are never opened, so they are made a document.
      .map((text) => (/}\n{/.test(text) ? `[${text.trim().replaceAll('\n', ',\n')}]` : text)),
    pretty({ runs: [stuck('a', 5), { messages: busy('').messages, id: 'named last' }] }),
    JSON.stringify([busy('a'), busy('b')]),
    JSON.stringify({ first: { messages: busy('').messages }, second: { messages: busy('').messages } }),
  ];

  test('a file gives the same runs however it is chunked, and whichever containers are opened', async () => {
    for (const text of documents) {
      const whole = await read(text, 1e6, 1e6);
      expect(whole.length).toBeGreaterThan(0);
      for (const chunkBytes of [7, 300]) {
        for (const wholeBytes of [1, 160, 600, 1600, 3600])
          expect(await read(text, chunkBytes, wholeBytes)).toEqual(whole);
      }
    }
  });

  test("an endless array's first runs are given before it ends", async () => {
    async function* endless() {
      yield '{"runs":[';
      for (;;) yield `${a},`.repeat(100);
    }
    const ids = [];
    const finder = startFinder({
      guards: [],
      emit: ({ id }) => ids.push(id),
      problem: expect.unreachable,
      coverage: startCoverage(),
    });
    for await (const pieces of readJson(endless(), expect.unreachable, 100_000)) {
      pieces.forEach(finder.add);
      if (ids.length >= 2) break;
    }
    expect(ids.slice(0, 2)).toEqual(['a', 'a']);
  });

  test('no field of the wrong type stops a file from being read', async () => {
    const odd = [null, 7, 'x', [null], { toString: 1 }, [{ type: { toString: 1 } }]];
    for (const text of documents) {
      for (let place = 0; place < 13; place++) {
        for (const value of odd) {
          let n = 0;
          const damaged = JSON.parse(text, (key, item) => (key && n++ % 13 === place ? value : item));
          await expect(read(jsonLines([damaged]), 1e6, 1e6)).resolves.toBeInstanceOf(Array);
        }
      }
    }
  });
});
