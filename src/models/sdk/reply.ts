import type { LanguageModelV4StreamPart, SharedV4ProviderMetadata } from '@ai-sdk/provider';
import { isObject, type Json, type JsonObject, stringify } from '../../core/base/json.js';
import { oneLine } from '../../core/base/text.js';
import {
  ModelError,
  type ModelReply,
  type ModelRequest,
  type ProviderCall,
  type TokenUsage,
} from '../../core/contracts/model.js';
import { isTooDeep } from '../../reply/arguments.js';
import { parseJson } from '../../reply/text-values.js';
import { FILTERED_FINISH } from '../failures.js';
import { type Layout, pausedLayout, type Slot } from './layout.js';
import { billedCost, type Finish, readUsage } from './usage.js';

type Block = Extract<Slot, { length: number }> & { text: string };

/** The key in a finish part's metadata under which our own connections pass a layout's `extra`. */
export const EXTRA = 'haltwise';
/** Other servers' words for a clean stop, which the provider packages report as "other". */
const CLEAN_STOP = /^(?:eos|eos_token|end|end_turn|stop|stop_sequence|tool_use|tool_calls?|complete)$/i;

/** Reads a stream to its end. A stream that broke still shows the calls it had begun, so only a clean finish counts. */
export async function replyFromParts(
  parts: AsyncIterable<LanguageModelV4StreamPart>,
  author: string,
  { onDelta, onProviderCall, signal, messages }: ModelRequest,
): Promise<{ reply: ModelReply; layout: Layout }> {
  const slots: (Block | Exclude<Slot, { length: number }>)[] = [];
  // The result of a call that the provider paused at comes in the next reply.
  const earlier = pausedLayout(messages, author)?.slots ?? [];
  const open = new Map<string, Block>();
  const calls: NonNullable<ModelReply['calls']> = [];
  /** Calls that began to arrive and are not whole yet. */
  const begun = new Set<string>();
  let finish: Finish | undefined;
  for await (const part of parts) {
    signal.throwIfAborted();
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = part.type.startsWith('text') ? 'text' : 'reasoning';
        let block = open.get(type + part.id);
        if (!block || part.type.endsWith('start')) {
          block = { type, length: 0, text: '' };
          open.set(type + part.id, block);
          slots.push(block);
        }
        if (part.providerMetadata) block.metadata = merge(block.metadata, part.providerMetadata);
        if ('delta' in part) {
          block.text += part.delta;
          block.length = block.text.length;
          // Whether commentary is shown as a thought is known only once the reply is whole.
          onDelta(readPhase(block) === 'commentary' ? 'arguments' : type, part.delta);
        }
        break;
      }
      case 'tool-input-start':
        if (!part.providerExecuted) begun.add(part.id);
        onDelta('arguments', '');
        break;
      case 'tool-input-delta':
        onDelta('arguments', part.delta);
        break;
      case 'tool-call':
        begun.delete(part.toolCallId);
        if (part.providerExecuted) {
          const { toolCallId: id, toolName: tool, dynamic, providerMetadata: metadata } = part;
          const input = parseJson(part.input);
          const slot = { type: 'provider_call' as const, id, tool, input: bounded(input ?? {}), dynamic, metadata };
          slots.push(slot);
          // A call of a remote server may change something, so it counts even if the stream breaks now.
          if (dynamic) onProviderCall?.(providerCall(slot));
          break;
        }
        calls.push({ tool: part.toolName, args: part.input });
        slots.push({ type: 'call', id: part.toolCallId, metadata: part.providerMetadata });
        break;
      case 'tool-result': {
        onDelta('arguments', '');
        const { toolCallId: id, toolName: tool, isError, providerMetadata: metadata } = part;
        const call = [...earlier, ...slots].findLast((slot) => slot.type === 'provider_call' && slot.id === id);
        if (call?.type !== 'provider_call' || part.preliminary) break;
        const output = bounded(part.result);
        slots.push({ type: 'provider_result', id, tool, output, isError, metadata });
        onProviderCall?.({ ...providerCall(call), result: { ok: !isError, content: stringify(output) } });
        break;
      }
      case 'finish':
        finish = part;
        break;
      case 'error':
        throw part.error;
      default:
        onDelta('arguments', '');
    }
  }
  if (!finish) throw new ModelError('transient', 'The stream ended before the reply was complete.');
  setCommentaryAside(slots.filter((slot) => 'length' in slot));
  const words = (type: Block['type']): string => slots.map((slot) => (slot.type === type ? slot.text : '')).join('');
  const [text, reasoning] = [words('text'), words('reasoning')];
  throwIfRefused(finish, text);
  const usage = readUsage(finish);
  const costUsd = billedCost(finish, author);
  const truncated = wasTruncated(finish, usage);
  const callsLost = !truncated && calls.length === 0 && (begun.size > 0 || endedForCalls(finish));
  const paused = readFinishReason(finish).raw === 'pause_turn';
  const container = finish.providerMetadata?.anthropic?.container;
  return {
    reply: {
      text,
      calls,
      ...(reasoning && { reasoning }),
      ...(truncated && { truncated }),
      ...(callsLost && { callsLost }),
      ...(paused && { paused }),
      ...(usage && { usage }),
      ...(costUsd !== undefined && { costUsd }),
    },
    layout: {
      author,
      slots: slots.map((slot) => ({ ...slot, text: undefined })),
      extra: finish.providerMetadata?.[EXTRA],
      ...(paused && { paused: isObject(container) ? { container: String(container.id) } : {} }),
    },
  };
}

/** OpenAI marks each message of a reply as `commentary` or as the `final_answer`. */
function readPhase({ metadata }: Slot): unknown {
  return (metadata?.openai ?? metadata?.azure)?.phase;
}

/** Commentary is the reply's text only if the reply has no other. */
function setCommentaryAside(blocks: Block[]): void {
  const commentary = blocks.filter((block) => block.type === 'text' && readPhase(block) === 'commentary');
  if (!blocks.some((block) => block.type === 'text' && block.text.trim() && !commentary.includes(block))) return;
  for (const block of commentary) Object.assign(block, { type: 'reasoning', commentary: true });
}

/** The provider's built-in tools search, or work in a sandbox. What a remote server's `dynamic` tool does is not known. */
function providerCall({ id, tool, input, dynamic }: Extract<Slot, { type: 'provider_call' }>): ProviderCall {
  return { id, tool, args: isObject(input) ? (input as JsonObject) : { input }, effect: dynamic ? 'write' : 'read' };
}

function bounded(value: unknown): Json {
  return isTooDeep(value) ? {} : (value as Json);
}

function merge(old: SharedV4ProviderMetadata | undefined, news: SharedV4ProviderMetadata): SharedV4ProviderMetadata {
  const merged = { ...old };
  for (const [provider, fields] of Object.entries(news)) merged[provider] = { ...merged[provider], ...fields };
  return merged;
}

/** Specification v2 gives only the unified reason. */
function readFinishReason({ finishReason }: Finish): { unified: string; raw: string } {
  return typeof finishReason === 'string'
    ? { unified: finishReason, raw: '' }
    : { unified: finishReason.unified, raw: finishReason.raw ?? '' };
}

function endedForCalls(finish: Finish): boolean {
  const { unified, raw } = readFinishReason(finish);
  return unified === 'tool-calls' || /^tool_(?:use|calls?)$/i.test(raw);
}

function throwIfRefused(finish: Finish, text: string): void {
  const { unified, raw } = readFinishReason(finish);
  if (unified !== 'content-filter' && !FILTERED_FINISH.test(raw)) return;
  const reason = FILTERED_FINISH.test(raw) ? raw : unified;
  const words = text.trim() && ` It wrote: ${oneLine(text, 200)}`;
  throw new ModelError('refused', `The provider's content filter or the model refused to reply (${reason}).${words}`);
}

/** Throws unless the reply ended as the model meant it to, or at the output cap. */
function wasTruncated(finish: Finish, usage: TokenUsage | undefined): boolean {
  const { unified, raw } = readFinishReason(finish);
  if (raw === 'model_context_window_exceeded') {
    const contextWindow = usage?.outputTokens ? usage.inputTokens + usage.outputTokens : undefined;
    throw new ModelError('overflow', 'The prompt and the reply filled the context window.', { contextWindow });
  }
  if (unified === 'length' || /^(?:max_tokens|model_length)$/i.test(raw)) return true;
  if (unified === 'stop' || unified === 'tool-calls' || CLEAN_STOP.test(raw)) return false;
  throw new ModelError('transient', `The stream ended before the reply was complete${raw && ` (${raw})`}.`);
}
