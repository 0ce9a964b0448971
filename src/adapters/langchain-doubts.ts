import type { AIMessage, BaseMessage, ToolMessage } from 'langchain';
import { HaltwiseError } from '../core/base/errors.js';
import type { Doubt } from '../core/contracts/outcome.js';
import { type DoubtOptions, doubtsOf, type Entry, type Exchange, type ReaderOptions } from './conversation.js';

type AgentResult = { readonly messages: readonly BaseMessage[] };

/** What the calls hold against the latest ending in an agent's result or state. */
export function findDoubts(result: AgentResult, options?: DoubtOptions): Doubt[];
/** With a `reader`, the answer is read too. */
export function findDoubts(result: AgentResult, options: ReaderOptions): Promise<Doubt[]>;
export function findDoubts(result: AgentResult, options?: DoubtOptions | ReaderOptions): Doubt[] | Promise<Doubt[]> {
  if (!Array.isArray(result?.messages)) {
    throw new HaltwiseError('CONFIG', 'findDoubts needs a finished run: findDoubts(await agent.invoke(input)).');
  }
  let calls: Exchange[] = [];
  const entries = result.messages.flatMap((message: BaseMessage): Entry[] => {
    const { type, text } = message;
    if (type === 'ai') {
      calls = ((message as AIMessage).tool_calls ?? []).map(({ id = '', name, args }) => ({ id, tool: name, args }));
      return [{ role: 'assistant', text, calls }];
    }
    if (type !== 'tool') return [{ role: type === 'human' ? 'user' : 'system', text }];
    const { tool_call_id, status } = message as ToolMessage;
    const call = calls.find(({ id }) => id === tool_call_id);
    if (call) call.result = { text, failed: status === 'error' };
    return [];
  });
  return doubtsOf(entries, options);
}
