import { describe, expect, test } from 'vitest';
import { lines, play, prose } from './support.js';

const LADDER = ['4 no_gain warn', '7 no_gain refuse', '8 no_gain stop'];
const search = (n, text) => ({ tool: 'search', args: { query: `refund policy ${prose(n, 2)}` }, text });
const write = (n, text) => ({ tool: 'save', args: { id: n }, effect: 'write', text });

describe.each([true, false])('with effects known: %s', (effects) => {
  const ladder = (script, steps = 19) => play(script, { effects, steps }).ladder;

  test.each([
    ['in English', (n) => `Error: no account matches user${n}@example.com`],
    ['in Chinese', (n) => `查询失败：用户 user${n}@example.com 不存在`],
  ])('the same error %s, while the arguments vary, is stopped', (_, text) => {
    const ok = effects ? false : undefined;
    expect(ladder((n) => ({ tool: 'find', args: { mail: `user${n}@example.com` }, ok, text: text(n) }))).toEqual(
      LADDER,
    );
  });

  test.each([
    '403 Forbidden',
    'HTTP 429 Too Many Requests',
    '{"success":false,"msg":"bad id"}',
    '权限不足',
    '未查询到相关记录',
    'Error: no such column: c@',
    '错误：订单 c@ 不存在',
  ])('the failure %j is stopped, though it is only text', (text) => {
    const query = (n) => ({ tool: 'db', args: { sql: `select c${n} from t` }, text: text.replace('@', n) });
    expect(ladder(query)).toEqual(LADDER);
  });

  test.each(['Error: the text was not found', 'curl: (7) no route\nexit code 7'])(
    'a write that keeps answering %j is stopped',
    (text) => {
      expect(ladder((n) => write(n, text))).toEqual(LADDER);
    },
  );

  test.each([
    ['a known passage', (query) => `Results for "${query}":\n${lines(1, 9)}`],
    ['nothing', (query) => JSON.stringify({ query, results: [] })],
  ])('searches whose answers quote the query above %s are stopped', (_, text) => {
    expect(ladder((n) => search(n, text(search(n).args.query)))).toEqual(LADDER);
  });

  test.each([
    ['two fields', (from) => ({ path: 'a.ts', from, to: from + 50 })],
    ['an offset and a limit', (offset) => ({ path: 'a.ts', limit: 50, offset })],
    ['a command', (from) => ({ command: `sed -n '${from},${from + 50}p' a.ts` })],
  ])('a range in %s that creeps along a file is stopped', (_, args) => {
    expect(ladder((n) => ({ tool: 'read', args: args(n * 3), text: lines(n * 3, n * 3 + 50) }))).toEqual(LADDER);
  });

  test.each([
    ['ranges that meet', (n) => ({ table: 't', from: n * 20, to: n * 20 + 20 })],
    ['an offset', (n) => ({ table: 't', offset: n * 20, limit: 20 })],
    ['a page and a cursor', (n) => ({ table: 't', page: n, after: n * 20 })],
  ])('pages that look alike are progress, by %s', (_, args) => {
    expect(ladder((n) => ({ tool: 'list', args: args(n), text: `${lines(1, 50)}\n${prose(99 + n, 24)}` }))).toEqual([]);
  });

  test.each([
    ['a long answer', (n) => ({ sku: `S${n}` }), prose(0)],
    [
      'a long answer in Chinese',
      (n) => ({ sku: `S${n}` }),
      '该商品目前有货，预计明天发出，支持七天无理由退货，运费由商家承担',
    ],
    ['a long answer, by numeric id', (n) => ({ kind: 'user', id: n }), prose(0)],
    ['a bare answer, by name', (n) => ({ name: prose(n, 2) }), 'active'],
    ['an empty list, by id', (n) => ({ userId: `U${n}` }), '[]'],
    ['a clean bill in Chinese', (n) => ({ host: `h${n}` }), '无异常，未发现错误，失败：0'],
  ])('many records may have the same answer: %s', (_, args, text) => {
    expect(ladder((n) => ({ tool: 'get', args: args(n), text }))).toEqual([]);
  });

  test.each([
    'null',
    '{"error":0,"msg":"ok"}',
    `Your message has been accepted. ${prose(0, 30)}`,
    '消息已成功加入发送队列，系统将在五分钟之内完成投递，请耐心等待',
  ])('many messages that each answer %j are progress', (text) => {
    expect(ladder((n) => ({ ...write(n, text), args: { body: prose(n, 5) } }))).toEqual([]);
  });

  test.each([
    ['the same passage', prose(0)],
    ['nothing', '[]'],
    ['no results', 'No results found.'],
  ])('reworded searches that find %s are stopped', (_, text) => {
    expect(ladder((n) => search(n, text))).toEqual(LADDER);
  });

  test('reading a file again in shifted ranges is stopped', () => {
    const read = (from, to) => ({
      tool: 'read',
      args: { path: 'a.ts', from },
      text: `[from ${from}]\n${lines(from, to)}`,
    });
    expect(ladder((n) => (n === 1 ? read(1, 100) : read(n, n + 60)))).toEqual(LADDER);
  });

  test('paging is progress, even under much boilerplate', () => {
    const page = (n) => ({
      tool: 'list',
      args: { q: 'open', page: n },
      text: `${lines(1, 200)}\n${prose(1000 + n, 30)}`,
    });
    expect(ladder(page, 29)).toEqual([]);
  });

  test.each(['ok', '', '{"ok":true,"error":null}', 'Saved with 0 errors.', 'Edited src/errors.ts'])(
    'many writes that each answer %j are progress',
    (text) => {
      expect(ladder((n) => write(n, text), 200)).toEqual([]);
    },
  );

  test('twenty reads of files that are much alike are allowed', () => {
    expect(ladder((n) => ({ tool: 'read', args: { path: `f${n}` }, text: `// f${n}\n${lines(1, 50)}` }), 20)).toEqual(
      [],
    );
  });

  test('the same failing test after each edit is allowed', () => {
    const run = { tool: 'terminal', args: { command: 'npm test' }, effect: 'write', text: 'Exit code 1.\n1 failed' };
    expect(ladder((n) => (n % 2 ? write(n, 'ok') : run), 60)).toEqual([]);
  });

  test('looking at a known passage after each edit is allowed', () => {
    const look = (n) => ({ tool: 'read', args: { path: 'a.ts', from: n }, text: lines(n, n === 1 ? 99 : n + 9) });
    expect(ladder((n) => (n % 2 ? look(n) : write(n, 'ok')), 60)).toEqual([]);
  });

  test('the same short answer about many records is allowed', () => {
    expect(ladder((n) => ({ tool: 'stock', args: { sku: `S${n}` }, text: 'in stock' }), 29)).toEqual([]);
  });

  test('a fruitless search now and then does not add up over a long run of writes', () => {
    expect(ladder((n) => (n % 5 ? write(n, 'ok') : search(n, '[]')), 100)).toEqual([]);
  });

  test('a search that finds something every other time is allowed', () => {
    expect(ladder((n) => search(n, n % 2 ? '[]' : prose(n)), 29)).toEqual([]);
  });
});

test('a known write is progress whatever its answer speaks of, but a command that exits badly is not', () => {
  expect(play((n) => write(n, 'The failure report was filed.')).ladder).toEqual([]);
  expect(play((n) => write(n, 'Exit code 127.\nnpx: not found')).ladder).toEqual(LADDER);
});

test('a finding names the calls that brought nothing', () => {
  const [warning] = play((n) => search(n, '[]')).findings;
  expect(warning.calls).toEqual([2, 3, 4]);
  expect(warning.message).toContain('Nothing new came of calls 2 to 4 (search)');
});

test('a wide batch that finds nothing is not many mistakes', () => {
  const batch = Array.from({ length: 12 }, (_, n) => search(n, '[]'));
  expect(play((n) => (n === 1 ? batch : search(n + 20, prose(n))), { steps: 5 }).ladder).toEqual([]);
});

test('another tool is not refused, and a refused model that finds something goes on', () => {
  const other = (n) => ({ tool: 'read', args: { n }, text: prose(n) });
  expect(play((n) => (n < 7 ? search(n, '[]') : other(n))).ladder).toEqual(['4 no_gain warn']);
  expect(play((n) => search(n, n < 8 ? '[]' : prose(n))).ladder).toEqual(LADDER.slice(0, 2));
});

test('eager stops sooner', () => {
  expect(play((n) => search(n, '[]'), { guards: 'eager' }).ladder.at(-1)).toBe('7 no_gain stop');
});
