import type { ModelMessage, ToolResultPart } from 'ai';
import { HaltwiseError } from '../core/base/errors.js';
import type { Doubt } from '../core/contracts/outcome.js';
import { textOf } from '../guards/monitor.js';
import { type DoubtOptions, doubtsOf, type Entry, type Exchange, type ReaderOptions } from './conversation.js';

type RunPrompt = string | readonly ModelMessage[];
type FinishedRun = { readonly responseMessages: readonly ModelMessage[] };

/**
 * What a run's calls hold against its ending. `prompt` is what the run was given: its text, or its messages.
 * For `streamText`, pass `{ responseMessages: await result.responseMessages }`.
 */
export function findDoubts(prompt: RunPrompt, result: FinishedRun, options?: DoubtOptions): Doubt[];
/** With a `reader`, the answer is read too. */
export function findDoubts(prompt: RunPrompt, result: FinishedRun, options: ReaderOptions): Promise<Doubt[]>;
export function findDoubts(
  prompt: RunPrompt,
  result: FinishedRun,
  options?: DoubtOptions | ReaderOptions,
): Doubt[] | Promise<Doubt[]> {
  if ((typeof prompt !== 'string' && !Array.isArray(prompt)) || !Array.isArray(result?.responseMessages)) {
    throw new HaltwiseError(
      'CONFIG',
      'findDoubts needs the prompt and a finished run: findDoubts(prompt, { responseMessages: await result.responseMessages }).',
    );
  }
  const given: readonly ModelMessage[] = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
  return doubtsOf(entriesOf([...given, ...result.responseMessages]), options);
}

function entriesOf(messages: readonly ModelMessage[]): Entry[] {
  /** Some providers use an id again, so a result belongs to the latest call that has it. */
  const latest = new Map<string, Exchange>();
  return messages.flatMap(({ role, content }): Entry[] => {
    const calls: Exchange[] = [];
    let text = typeof content === 'string' ? content : '';
    for (const part of typeof content === 'string' ? [] : content) {
      if (part.type === 'text') text += part.text;
      else if (part.type === 'tool-call') {
        const call = { id: part.toolCallId, tool: part.toolName, args: part.input };
        latest.set(call.id, call);
        calls.push(call);
      } else if (part.type === 'tool-result') {
        const call = latest.get(part.toolCallId);
        if (call) call.result = resultOf(part.output);
      }
    }
    if (role !== 'assistant') return role === 'tool' ? [] : [{ role, text }];
    // A provider runs its own tools inside one reply, which may go on to answer.
    const goesOn = calls.length > 0 && calls.every(({ result }) => result);
    return [{ role, text, calls }, ...(goesOn ? [{ role, text, calls: [] }] : [])];
  });
}

function resultOf(output: ToolResultPart['output']): Exchange['result'] {
  if (output.type === 'execution-denied') return { text: output.reason ?? '', failed: true, rejected: true };
  if (output.type !== 'content') return { text: textOf(output.value), failed: output.type.startsWith('error') };
  return { text: output.value.map((part) => (part.type === 'text' ? part.text : '')).join('\n'), failed: false };
}
