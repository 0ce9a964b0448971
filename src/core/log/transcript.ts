import { append, type Chain, toArray } from '../base/chain.js';
import { estimateTokens } from '../base/tokens.js';
import type { EventOf, RunConfig } from '../contracts/events.js';
import type { Message, ToolSpec } from '../contracts/model.js';
import { parts, textOf } from '../contracts/parts.js';

/** The messages of the next prompt, and how large they are. */
export interface Transcript {
  entries: Chain<Entry>;
  /** Our estimate of the messages, and of the instructions and tools before them. */
  tokens: number;
  preamble: number;
  /** The last prompt that a provider counted: its count, and our estimate of the same prompt. */
  counted: { tokens: number; estimate: number };
  /** The provider's tokens to one of ours. */
  scale: number;
}

export interface Entry {
  message: Message;
  tokens: number;
  /** For a result: its call's place in the guards' trace. */
  index?: number;
}

const UNCOUNTED = { tokens: 0, estimate: 0 };
const TOKENS_AROUND_A_MESSAGE = 4;

export const EMPTY_TRANSCRIPT: Transcript = {
  entries: undefined,
  tokens: 0,
  preamble: 0,
  counted: UNCOUNTED,
  scale: 1,
};

export function messageText(message: Message): string {
  if (message.role === 'user') return textOf(message.content);
  if (message.role === 'tool') return message.content;
  return message.calls.reduce((text, call) => `${text}\n${call.tool} ${JSON.stringify(call.args)}`, message.text);
}

export function add(transcript: Transcript, message: Message, index?: number): Transcript {
  const reasoning = message.role === 'assistant' && message.reasoning ? estimateTokens(message.reasoning) : 0;
  const tokens = estimateTokens(messageText(message)) + reasoning + TOKENS_AROUND_A_MESSAGE;
  const { entries, preamble, counted, scale } = transcript;
  return {
    entries: append(entries, { message, tokens, index }),
    tokens: transcript.tokens + tokens,
    preamble,
    counted,
    scale,
  };
}

/** An agent's runs all share one list of tools. */
const TOOL_TOKENS = new WeakMap<RunConfig['tools'], number>();

export function preambleTokens({ instructions, tools }: RunConfig): number {
  const count = (sum: number, { name, description, schema }: ToolSpec): number =>
    sum + estimateTokens(name + description + JSON.stringify(schema));
  const toolTokens = TOOL_TOKENS.get(tools) ?? tools.reduce(count, 0);
  TOOL_TOKENS.set(tools, toolTokens);
  return estimateTokens(instructions) + toolTokens;
}

/** The size of the next prompt: the provider's last count, and our estimate of what came since. */
export function promptTokens({ tokens, preamble, counted, scale }: Transcript): number {
  return Math.round(counted.tokens + (preamble + tokens - counted.estimate) * scale);
}

/** Corrects the estimate by a provider's count of the prompt as it stands. An implausibly low count is not believed. */
export function calibrate({ entries, tokens, preamble }: Transcript, reported: number): Transcript {
  const estimate = preamble + tokens;
  const counted = { tokens: Math.max(reported, Math.round(estimate * 0.6)), estimate };
  return { entries, tokens, preamble, counted, scale: Math.min(2, counted.tokens / estimate) };
}

export function isUsersOwn(message: Message): boolean {
  return message.role === 'user' && !message.notice;
}

export function compact(
  transcript: Transcript,
  { stubs, summary }: Pick<EventOf<'compacted'>, 'stubs' | 'summary'>,
): Transcript {
  const entries = toArray(transcript.entries);
  const stubbed = new Map(stubs.map((stub) => [stub.call, stub.text]));
  let next: Transcript = { ...transcript, entries: undefined, tokens: 0, counted: UNCOUNTED };
  const keep = (entry: Entry): void => {
    next = { ...next, entries: append(next.entries, entry), tokens: next.tokens + entry.tokens };
  };
  if (summary) {
    for (const entry of entries.splice(0, summary.drop)) if (isUsersOwn(entry.message)) keep(entry);
    next = add(next, { role: 'user', content: parts(summary.text), notice: true });
  }
  for (const entry of entries) {
    const { message } = entry;
    const stub = message.role === 'tool' ? stubbed.get(message.call) : undefined;
    if (message.role === 'tool' && stub !== undefined) next = add(next, { ...message, content: stub });
    else keep(entry);
  }
  return next;
}
