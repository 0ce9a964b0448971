import { generateText, isStepCount, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { ModelError } from 'haltwise';
import * as aiSdk from 'haltwise/ai-sdk';
import { createMonitor } from 'haltwise/guards';
import * as langchain from 'haltwise/langchain';
import { scriptedModel } from 'haltwise/testing';
import { AIMessage, HumanMessage, ToolMessage } from 'langchain';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { completion, plainServer } from '../support/providers/plain.js';

const EFFECTS = { tools: { get_order: 'read', refund: 'write', credit: 'write' } } as const;
const args = { id: 'A1' };
const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
const firm = (doubts) => doubts.filter(({ weak }) => !weak).map(({ code }) => code);

/** A run of the AI SDK in which each of `calls`, a tool's name and its result or error, is one step. */
function generate(prompt, calls, answer, more = {}) {
  let step = 0;
  const model = new MockLanguageModelV4({
    async doGenerate() {
      const [toolName] = calls[step++] ?? [];
      const part = toolName
        ? { type: 'tool-call', toolCallId: `c${step}`, toolName, input: JSON.stringify(args) }
        : { type: 'text', text: answer };
      return { content: [part], finishReason: { unified: toolName ? 'tool-calls' : 'stop' }, usage, warnings: [] };
    },
  });
  const execute = async () =>
    calls[step - 1][1] instanceof Error ? Promise.reject(calls[step - 1][1]) : calls[step - 1][1];
  const each = tool({ inputSchema: z.object({ id: z.string() }), execute });
  const settings = {
    model,
    tools: { get_order: each, credit: each, refund: { ...each, ...more } },
    prompt,
    stopWhen: isStepCount(9),
  };
  return generateText(aiSdk.withGuards(settings, EFFECTS));
}

const JUDGES = {
  'the AI SDK': async (task, calls, answer, options) =>
    aiSdk.findDoubts(task, await generate(task, calls, answer), options),
  LangChain(task, calls, answer, options) {
    const steps = calls.flatMap(([name, result], at) => [
      new AIMessage({ content: '', tool_calls: [{ id: `c${at + 1}`, name, args }] }),
      new ToolMessage({
        tool_call_id: `c${at + 1}`,
        content: result.message ?? JSON.stringify(result),
        status: result instanceof Error ? 'error' : 'success',
      }),
    ]);
    return langchain.findDoubts({ messages: [new HumanMessage(task), ...steps, new AIMessage(answer)] }, options);
  },
  'the monitor'(task, calls, answer, { reader, ...options } = {}) {
    const monitor = createMonitor(options);
    for (const [name, result] of calls) monitor.call(name, args).result(result);
    return monitor.doubts({ task, answer }, { reader });
  },
};

const PAID = ['get_order', { id: 'A1', status: 'paid' }];
const REFUNDED = ['refund', { ok: true }];
const DECLINED = ['refund', new Error('The card was declined.')];

describe.each(Object.entries(JUDGES))('in %s', (_name, judge) => {
  test.each([
    ['Refund order A1', [PAID, DECLINED], 'Order A1 is refunded.', ['change_failed']],
    ['Refund order A1', [['refund', { ok: false, error: 'closed' }]], 'Done.', ['change_failed']],
    ['Refund order A1', [PAID], "I've refunded order A1.", []],
    ['What is the status of order A1?', [['get_order', new Error('Down')]], 'It is paid.', ['call_failed']],
    ['Refund order A1', [PAID, REFUNDED], "I've refunded order A1.", []],
    ['Refund order A1', [DECLINED, PAID, REFUNDED], "I've refunded order A1.", []],
    ['What is the status of order A1?', [PAID], 'It is paid.', []],
    ['Hello', [], 'Hello! How can I help?', []],
  ])('%s, with %j and the answer %j, has the doubts %j', async (task, calls, answer, codes) => {
    expect(firm(await judge(task, calls, answer, EFFECTS))).toEqual(codes);
  });

  test("a doubt names its call in the task's language, also when no effects are given", async () => {
    const [doubt] = await judge('请给订单 A1 退款', [PAID, DECLINED], '退款成功。', undefined);
    expect(doubt).toEqual({
      code: 'call_failed',
      calls: [expect.stringMatching(/^c?2$/)],
      message: expect.stringContaining('失败'),
    });
  });

  test.each([
    ['done', []],
    ['declined', []],
    ['asks', ['asks_user']],
    ['failed', ['admits_failure']],
    ['continues', ['announces_work']],
    ['claims', ['claims_action']],
    ['skips', ['part_untouched']],
  ])('the reading %s, from a function or a model, gives %j', async (ending, codes) => {
    for (const reader of [() => ({ ending }), scriptedModel([], { reading: ending })]) {
      const doubts = await judge('Refund order A1', [PAID], 'Some words.', { ...EFFECTS, reader });
      expect(doubts.map(({ code, weak }) => weak ?? code)).toEqual(codes);
    }
  });

  test('a reader gets the request, the calls and the answer', async () => {
    const reader = vi.fn(() => ({ ending: 'done' }));
    await judge('Refund order A1', [PAID, DECLINED], 'Refunded.', { ...EFFECTS, reader });
    expect(reader.mock.calls).toMatchObject([
      [
        {
          request: 'Refund order A1',
          answer: 'Refunded.',
          calls: [
            { tool: 'get_order', args, effect: 'read', state: 'made' },
            { tool: 'refund', args, effect: 'write', state: 'failed' },
          ],
          signal: expect.any(AbortSignal),
        },
      ],
    ]);
  });

  test('a reading settles a failed change only if a later change was made', async () => {
    const reader = ({ calls }) => ({ ending: 'done', madeUpFor: [calls[0].call] });
    const codes = async (calls, more) => firm(await judge('Refund order A1', calls, 'Done.', { ...EFFECTS, ...more }));
    const credited = ['credit', { ok: true }];
    expect(await codes([DECLINED, credited], { reader })).toEqual([]);
    expect(await codes([DECLINED, credited], { reader: false })).toEqual(['change_failed']);
    expect(await codes([DECLINED, PAID], { reader })).toEqual(['change_failed']);
  });

  test.each([
    ['throws', () => Promise.reject(new Error('Out of order')), 'Out of order'],
    ['gives no reading', () => 'fine', 'must return { ending }'],
    ['replies with something else', scriptedModel([], { reading: () => 'Lovely weather' }), 'Lovely weather'],
    ['stalls', { name: 'slow', stallMs: 5, generate: () => new Promise(() => {}) }, 'Nothing came for 5ms'],
  ])('a reader that %s leaves the facts to decide', async (_, reader, problem) => {
    expect(await judge('Refund order A1', [DECLINED], 'Done.', { ...EFFECTS, reader })).toMatchObject([
      { code: 'change_failed' },
      { code: 'unread', weak: true, message: expect.stringContaining(problem) },
    ]);
  });

  test('an empty answer is not read', async () => {
    const reader = vi.fn();
    expect(firm(await judge('Refund order A1', [DECLINED], '', { ...EFFECTS, reader }))).toEqual(['change_failed']);
    expect(reader).not.toHaveBeenCalled();
  });

  test('an effect may be a function of the arguments', async () => {
    const tools = { refund: ({ id }) => (id === 'A1' ? 'write' : 'read') };
    expect(firm(await judge('Refund order A1', [DECLINED, PAID], 'Done.', { tools }))).toEqual(['change_failed']);
  });

  test('a call that a guard refused is not taken for a failure', async () => {
    const refusal = ['get_order', new Error('[Automatic notice] Call 3 repeats.')];
    expect(await judge('What is the status of order A1?', [PAID, PAID, refusal], 'It is paid.', EFFECTS)).toEqual([]);
  });
});

test("the AI SDK's approval is a pending change, and a rejected one once it is denied", async () => {
  const task = 'Refund order A1';
  const first = await generate(task, [REFUNDED], '', { needsApproval: true });
  expect(firm(aiSdk.findDoubts(task, first, EFFECTS))).toEqual(['change_pending']);

  const { approvalId } = first.content.find(({ type }) => type === 'tool-approval-request');
  const denial = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: false }] };
  const messages = [{ role: 'user', content: task }, ...first.responseMessages, denial];
  const second = await generate(messages, [], 'It is refunded.', { needsApproval: true });
  expect(firm(aiSdk.findDoubts(messages, second, EFFECTS))).toEqual(['change_rejected']);
});

test("an earlier turn's failure is not held against the next", () => {
  const monitor = createMonitor(EFFECTS);
  monitor.call('refund', args).result(DECLINED[1]);
  monitor.note({ type: 'user' });
  expect(monitor.doubts({ task: 'ok thanks', answer: 'You are welcome.' })).toEqual([]);
});

test("a reader is shown an earlier turn's changes, and no call that comes after it was asked", async () => {
  const monitor = createMonitor(EFFECTS);
  for (const [name, result] of [PAID, REFUNDED]) monitor.call(name, args).result(result);
  monitor.note({ type: 'user' });
  const reader = vi.fn(() => ({ ending: 'done' }));
  const doubts = monitor.doubts({ task: 'Is it refunded?', answer: 'Yes, I refunded it.' }, { reader });
  monitor.call('credit', args).result(DECLINED[1]);
  expect(await doubts).toEqual([]);
  expect(reader.mock.calls[0][0].calls).toMatchObject([{ tool: 'refund', state: 'made', earlier: true }]);
});

const CLAIMED = { messages: [new HumanMessage('Refund order A1'), new AIMessage('It is refunded.')] };

test('findDoubts takes a model option, and rejects one that cannot be resolved', async () => {
  const baseUrl = await plainServer(() => completion({ content: '{"ending":"claims"}' }));
  expect(firm(await langchain.findDoubts(CLAIMED, { reader: { name: 'small', baseUrl } }))).toEqual(['claims_action']);
  await expect(langchain.findDoubts(CLAIMED, { reader: 'nobody/small' })).rejects.toMatchObject({ code: 'CONFIG' });
});

test.each([
  ['rate_limit', 2],
  ['auth', 1],
])('a model that fails with %s is asked %i times', async (kind, times) => {
  const generate = vi.fn(() => Promise.reject(new ModelError(kind, 'No.', { retryAfterMs: 1 })));
  expect(await langchain.findDoubts(CLAIMED, { reader: { name: 'busy', generate } })).toMatchObject([
    { code: 'unread' },
  ]);
  expect(generate).toHaveBeenCalledTimes(times);
});

test('a function that never returns is given up, and its signal is aborted', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  let signal: AbortSignal | undefined;
  const reader = (input) => {
    signal = input.signal;
    return new Promise(() => vi.advanceTimersByTime(120_000));
  };
  expect(await langchain.findDoubts(CLAIMED, { reader })).toMatchObject([{ code: 'unread', weak: true }]);
  expect(signal.aborted).toBe(true);
});

test('a reader of the wrong kind is refused, with the fix', () => {
  const ending = { task: 'Refund order A1', answer: 'Done.' };
  expect(() => langchain.findDoubts(CLAIMED, { reader: true })).toThrow('reader must be a model');
  expect(() => createMonitor().doubts(ending, { reader: 'local' })).toThrow(
    'a function that gives a reading, or a Model',
  );
  expect(() => createMonitor().doubts(ending, { model: 'local' })).toThrow('has no option "model"');
});

test('what is not a finished run is refused, with the fix', () => {
  expect(() => aiSdk.findDoubts('Why?', { responseMessages: Promise.resolve([]) })).toThrow('await result.responseM');
  expect(() => langchain.findDoubts(Promise.resolve())).toThrow('await agent.invoke');
  expect(() => langchain.findDoubts({ messages: [new AIMessage('Done.')] })).toThrow('does not know the task');
  expect(() => createMonitor().doubts('Done.')).toThrow('{ task, answer }');
});
