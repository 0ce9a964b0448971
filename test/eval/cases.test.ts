import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { afterAll, describe, expect, test } from 'vitest';
import { readText, withCases } from '../../src/eval/document.js';
import { preflight } from '../../src/eval/preflight.js';
import { readCases } from '../../src/eval/read-cases.js';
import { shop } from './support.js';

const folder = mkdtempSync(join(tmpdir(), 'haltwise-cases-'));
afterAll(() => rmSync(folder, { recursive: true }));

const plain = (cases) => JSON.parse(JSON.stringify(cases));
const A = '{"name":"a","task":"请给这个订单退款","expect":{"status":"done"}}';
const B = '{"task":"Total?","expect":{"text":129}}';
const YAML =
  '- name: a # first\n  task: 请给这个订单退款\n  expect:\n    status: done\n- task: Total?\n  expect: { text: 129 }\n';
const READ = [
  { name: 'a', turns: [{ task: '请给这个订单退款', expect: { status: ['done'] } }] },
  { name: 'Total?', turns: [{ task: 'Total?', expect: { text: [{ text: '129' }] } }] },
];
const FORMS = [
  ['list.json', `[${A},${B}]`],
  ['comments.json', `// first\n{ "cases": [${A}, /* next */ ${B},], }`],
  ['lines.jsonl', `${A}\n\n// first\n${B}`],
  ['lines.json', `${A}\n${B}\n`],
  ['list.yaml', YAML],
  ['unnamed', YAML],
  ['cases.yml', `# first\nx-done: &done { status: done }\ncases:\n${YAML.replace('status: done', '<<: *done')}`],
  ['documents.yaml', `---\n${A}\n---\n${B}\n`],
];

describe('a file of cases', () => {
  test.each([
    ...FORMS,
    ['aliases.json', `[${A.replace('name', 'id').replace('expect', 'expected')},${B}]`],
    ['windows.yaml', Buffer.from(`\ufeff${YAML.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['notepad.jsonl', `\ufeff${A}\r\n${B}\r\n`],
  ])('is read from %s', async (file, content) => {
    writeFileSync(join(folder, file), content);
    expect(plain(readCases(await readText(join(folder, file), file), file))).toEqual(READ);
  });

  test.each([
    ...FORMS,
    ['new.json', ''],
    ['new.jsonl', ''],
    ['new.yaml', '# first\n'],
    ['empty.yaml', 'cases: []'],
    ['inside.yaml', `cases:\n${YAML.replace(/^(?=.)/gm, '  ')}description: Last`],
  ])('keeps its cases and comments when one is added to %s', (file, text) => {
    const added = { name: 'c', task: 'no: 007\n\n  "x"\n', expect: { changes: [] } };
    const after = withCases(text, file, [added, { ...added, name: 'd' }]);
    expect(plain(readCases(after, file))).toEqual([
      ...(text.includes('Total') ? READ : []),
      ...['c', 'd'].map((name) => ({ name, turns: [{ task: added.task, expect: { changes: [] } }] })),
    ]);
    expect(after.includes('first')).toBe(text.includes('first'));
  });

  test.each([
    ['task: Where is order #88?', 1, '#88?'],
    ['task: Go\nexpect:\n  text: Order # A88 is here', 3, '# A88 is here'],
    ['task: Go\nexpect:\n  text:\n    - #88\n    - here', 4, '#88'],
    ['task: Go\nexpect: { text: Order #88 }', 2, '#88 }'],
    ['task: Go\ncontext:\n  colour: #ff0000\n  size: 2', 3, '#ff0000'],
    ['task: Go\nowner: #7', 2, '#7'],
    ['task: 订单 #八十八 在哪里', 1, '#八十八 在哪里'],
    ['task: Where is order\n  #88 now?\nname: a', 2, '#88 now?'],
  ])('is refused when YAML would cut a value at "#": %j', (text, line, lost) => {
    expect(() => readCases(text, 'c.yaml')).toThrow(`c.yaml:${line}: YAML takes "${lost}" for a comment. If it is`);
  });

  test.each(['gbk', 'utf16le'])('is refused in %s without a mark', async (encoding) => {
    writeFileSync(join(folder, 'c.yaml'), iconv.encode(YAML, encoding));
    await expect(readText(join(folder, 'c.yaml'), 'c.yaml')).rejects.toThrow('c.yaml: It is not UTF-8 text. Save it');
  });

  test('may have comments after its values', () => {
    const text = [
      'name: C# or F#  # 2nd try',
      'task: "Order #88" #quoted',
      '#goals: [later]',
      'expect: #below',
      '  status: done # as before',
      '  text: |',
      '    Order #88',
    ].join('\n');
    expect(plain(readCases(text, 'c.yaml'))).toEqual([
      {
        name: 'C# or F#',
        turns: [{ task: 'Order #88', expect: { status: ['done'], text: [{ text: 'Order #88\n' }] } }],
      },
    ]);
  });

  test('numbers the cases that share a task and have no name', () => {
    expect(readCases(`[${B},${B}]`, 'c.json').map(({ name }) => name)).toEqual(['Total?', 'Total? (2)']);
  });

  test('takes a file part from a path beside it', () => {
    writeFileSync(join(folder, 'note.txt'), 'hello');
    const text =
      '- task: [{ type: text, text: Read }, { path: note.txt, mediaType: text/plain }]\n  expect: { status: done }';
    const [{ name, turns }] = readCases(text, 'c.yaml', folder);
    expect(name).toBe('Read');
    expect(turns[0].task[1]).toEqual({ type: 'file', name: 'note.txt', mediaType: 'text/plain', data: btoa('hello') });
    expect(() => readCases(text, 'c.yaml', join(folder, 'none'))).toThrow(
      'c.yaml:1: Case "Read": Cannot read note.txt',
    );
  });

  test('keeps a case from running tools when its recording was emptied', () => {
    expect(readCases('task: Go\nexpect: { status: done }\nrecorded:\n', 'c.yaml')[0].recorded).toEqual([]);
  });

  test('of the refund example is valid', () => {
    expect(readCases(readFileSync('examples/refund/cases.yaml', 'utf8'), 'cases.yaml')).toHaveLength(4);
  });
});

describe('a fault is named with its line and case, before any model is asked', () => {
  const second = (lines) => `- { name: a, task: Go, expect: { status: done } }\n- name: b\n  task: Go\n  ${lines}`;
  test.each([
    ['', 'c.yaml: It has no cases.'],
    ['cases: []', 'c.yaml: It has no cases.'],
    ['repeat: 3\ncases: []', 'c.yaml:1: The file has no field "repeat".'],
    ['- hello', 'c.yaml:1: Case 1 is not an object.'],
    ['- expect: { status: done }', 'c.yaml:1: Case 1: task is missing.'],
    ['- task: a\n\texpect: {}', 'Indent with spaces, not tabs.'],
    ['- task: a: b', 'c.yaml:1: This is not valid YAML'],
    [second(''), 'c.yaml:2: Case "b": It expects nothing.'],
    [second('expect: {}'), 'c.yaml:4: Case "b": It expects nothing.'],
    [second('expcet: { status: done }'), 'c.yaml:4: Case "b": It has no field "expcet". Its fields are task,'],
    [second('expect:\n    txt: a'), 'c.yaml:5: Case "b": expect has no field "txt". Its fields are status,'],
    [second('status: done'), 'c.yaml:4: Case "b": "status" belongs under "expect".'],
    [second('turns: [Go]'), '"task" belongs in one of the "turns"'],
    [second('expect: { status: ok }'), 'cannot be "ok". Use one of done, stopped, waiting, failed.'],
    [second('expect: { text: 48.50 }'), 'must be text. Put it in quotes.'],
    [second('expect: { text: { matches: "(" } }'), 'has a pattern that cannot be read'],
    [second('context: { id: 12345678901234567890 }'), 'context has a number too long to keep whole.'],
    [second('replies: [{ tool: refund }]'), 'replies[0] must have exactly one of approved'],
    [second('expect: { check: paid }'), 'c.yaml:4: Case "b": The agent has no check "paid". It has no checks.'],
    [second('expect: { changes: [pay] }'), 'c.yaml:4: Case "b": The agent has no tool "pay". Its tools are get_order,'],
    [second('expect: { changes: [get_order] }'), 'get_order is a read'],
    [
      second('expect: { changes: [] }\n  replies: [{ tool: pay, approved: true }]'),
      'c.yaml:5: Case "b": The agent has no tool',
    ],
    [second('expect: { changes: [] }\n  limits: { step: 1 }'), 'Case "b": Unknown limit "step".'],
    [second('expect: { changes: [] }\n  goals: [{ text: Paid, check: paid }]'), 'Case "b": There is no check "paid".'],
    [
      second('expect: { changes: [] }').replace('name: b', 'name: a'),
      'c.yaml:2: Case "a": An earlier case has the same name.',
    ],
  ])('%j', async (text, message) => {
    const { agent, model, touched } = shop([]);
    await expect(async () => await preflight(agent, readCases(text, 'c.yaml'))).rejects.toThrow(message);
    expect([...model.requests, ...touched]).toEqual([]);
  });

  test.each([
    [`${A}\n{"task": "Go" "expect": {}}`, 'c.jsonl:2: This is not valid JSON: comma expected.'],
    [`${A}\n\n{"task": "Go", "task": "Stop"}`, 'c.jsonl:3: The field "task" is given twice.'],
    [`${A}\n{"task": "Go", "expect": {"txt": 1}}`, 'c.jsonl:2: Case "Go": expect has no field "txt".'],
  ])('%j', (text, message) => expect(() => readCases(text, 'c.jsonl')).toThrow(message));
});
