import { expect, test } from 'vitest';
import { placeholdersIn, placeholderWithin } from '../../src/features/calls/placeholders.js';
import { Run } from '../../src/runtime/run/run.js';
import { calling, setUp, spy, told } from '../support/runs.js';

test.each([
  ['DB=postgres://app:hunter2@db/app\nPORT=1', /hunter2/g, '***', ['app:***']],
  ['Write to ann@x.com or to bob@y.org', /\S+@\S+/g, '[email]', ['[email]']],
  ['key sk_live_123456 is live', /sk_live_\d+/g, 'sk_****', [' sk_****']],
  ['手机号13812345678，请回电', /\d{11}/g, '[已隐藏]', ['[已隐藏]']],
  ['hunter2', /.+/g, '***', ['***']],
  ['**bold** and ***this*** but pin=1234 too', /\d+/g, '***', ['pin=***']],
  [`a\n-----BEGIN\n${'k'.repeat(3000)}\n-----END\nand the rest`, /-----BEGIN.*END/gs, '<key>', ['<key>']],
  ['the pin 1234 was removed from here', /\d+/g, '', []],
])('the placeholders are found in %j', (original, pattern, replacement, found) => {
  expect(placeholdersIn(original, original.replace(pattern, replacement))).toEqual(found);
});

test.each([
  [{ lines: ['url: postgres://app:***@db'] }, 'app:***'],
  [{ user: { password: '***' } }, 'app:***'],
  [{ balances: { '[email]': 1 } }, '[email]'],
  [{ text: 'This is ***important***.', count: 3, none: null }, undefined],
])('%j holds %s', (args, placeholder) => {
  expect(placeholderWithin(args, new Set(['app:***', '[email]']))).toBe(placeholder);
});

test("a text is not written back with a picture's name in place of its data URL", async () => {
  const page = `<img src="data:image/gif;base64,${'R0lG'.repeat(200)}">`;
  const tools = { read: spy('read', () => page), write: spy('write', () => 'saved', { approval: false }) };
  const script = (step, { messages }) =>
    [calling('read'), calling('write', { text: messages.at(-1).content })][step - 1] ?? 'No.';
  const { agent, model } = setUp(script, { tools });
  await agent.run('Tidy the page.');
  expect(told(model, 3)).toContain('REDACTED_VALUE');
  expect(tools.write.seen).toEqual([]);
});

test('a commit that stores nothing leaves its placeholders to the next, which stores them once', async () => {
  const { agent, events } = setUp(['Hello.']);
  const outcome = await agent.run('Hi.');
  const run = new Run(outcome.runId, { guards: [] }, agent.store, { now: Date.now }, false);
  await run.load();
  run.placeholders.note('app:***');
  await run.commit(() => []);
  for (const _ of [1, 2]) await run.commit([{ type: 'doubted', doubts: [] }]);
  expect((await events(outcome)).slice(-2).map(({ placeholders }) => placeholders)).toEqual([['app:***'], undefined]);
});
