// AI SDK 5 and 6 are not installed here, so these tests call the adapter as those versions do.
import { execFileSync } from 'node:child_process';
import { findDoubts, fromAiSdk, withGuards } from 'haltwise/ai-sdk';
import { expect, test } from 'vitest';
import { callInfo } from '../tools/support.js';

test('a repeated call is refused, though its tool gets the messages from before prepareStep', async () => {
  const { tools, prepareStep } = withGuards({ tools: { look: { execute: () => 'same' } } });
  const steps = [];
  const loop = async () => {
    while (steps.length < 6) {
      const messages = [{ role: 'user', content: 'Go' }];
      for (const { content } of steps) messages.push({ role: 'tool', content });
      await prepareStep({ steps, messages });
      const output = tools.look.execute({}, { messages });
      steps.push({ text: '', content: [{ type: 'tool-result', toolName: 'look', input: {}, output }] });
    }
  };
  await expect(loop()).rejects.toThrow('repeats');
});

test('doubts are found in response.messages', () => {
  const call = { toolCallId: 'c1', toolName: 'refund' };
  const output = { type: 'error-text', value: 'Refused.' };
  const messages = [
    { role: 'assistant', content: [{ type: 'tool-call', ...call, input: {} }] },
    { role: 'tool', content: [{ type: 'tool-result', ...call, output }] },
    { role: 'assistant', content: 'Refunded.' },
  ];
  const doubts = findDoubts('Refund A1', { response: { messages } });
  expect(doubts).toEqual(findDoubts('Refund A1', { responseMessages: messages }));
  expect(doubts).not.toEqual([]);
});

test("a tool gets experimental_context, and a provider's tool is refused", async () => {
  const { who } = fromAiSdk({ who: { execute: (_, options) => options.experimental_context } }, { who: 'read' });
  expect(await who.run({}, { ...callInfo(), context: { user: 'ada' } })).toEqual({ user: 'ada' });
  expect(() => fromAiSdk({ web: { type: 'provider-defined', execute() {} } }, { web: 'read' })).toThrow("provider's");
});

test('beside AI SDK 5, toModelOutput gets the output alone', () => {
  const toUrl = (code) => JSON.stringify(`data:text/javascript,${encodeURIComponent(code)}`);
  const sdk = toUrl('export const stepCountIs = 0;');
  const hook = toUrl(`export const resolve = (name, about, next) => next(name === 'ai' ? ${sdk} : name, about);`);
  const script = `(await import('node:module')).register(${hook});
    const { fromAiSdk } = await import('haltwise/ai-sdk');
    const user = { execute: () => ({ name: 'Ada' }), toModelOutput: ({ name }) => ({ type: 'text', value: name }) };
    console.log(await fromAiSdk({ user }, { user: 'read' }).user.run({}, {}));`;
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' })).toBe('Ada\n');
});
