import { generateText, isStepCount, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import * as aiSdk from 'haltwise/ai-sdk';
import { createMonitor } from 'haltwise/guards';
import * as langchain from 'haltwise/langchain';
import { AIMessage, HumanMessage, ToolMessage } from 'langchain';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';

const EFFECTS = { tools: { get_order: 'read', refund: 'write' } } as const;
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
    tools: { get_order: each, refund: { ...each, ...more } },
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
  'the monitor'(task, calls, answer, options) {
    const monitor = createMonitor(options);
    for (const [name, result] of calls) monitor.call(name, args).result(result);
    return monitor.doubts({ task, answer });
  },
};

const PAID = ['get_order', { id: 'A1', status: 'paid' }];
const REFUNDED = ['refund', { ok: true }];
const DECLINED = ['refund', new Error('The card was declined.')];

describe.each(Object.entries(JUDGES))('in %s', (_name, judge) => {
  test.each([
    ['Refund order A1', [PAID, DECLINED], 'Order A1 is refunded.', ['change_failed']],
    ['Refund order A1', [['refund', { ok: false, error: 'closed' }]], 'Done.', ['change_failed']],
    ['Refund order A1', [PAID], "I've refunded order A1.", ['claims_action']],
    ['请给订单 A1 退款', [], '我已经为您退款。', ['claims_action']],
    ['Refund my order', [], 'Which order do you mean?', ['action_not_made', 'asks_user']],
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
      code: 'change_failed',
      calls: [expect.stringMatching(/^c?2$/)],
      message: expect.stringContaining('失败'),
    });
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

test('what is not a finished run is refused, with the fix', () => {
  expect(() => aiSdk.findDoubts('Why?', { responseMessages: Promise.resolve([]) })).toThrow('await result.responseM');
  expect(() => langchain.findDoubts(Promise.resolve())).toThrow('await agent.invoke');
  expect(() => langchain.findDoubts({ messages: [new AIMessage('Done.')] })).toThrow('does not know the task');
  expect(() => createMonitor().doubts('Done.')).toThrow('{ task, answer }');
});
