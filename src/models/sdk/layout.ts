import type { SharedV4ProviderMetadata } from '@ai-sdk/provider';
import { isObject, type Json } from '../../core/base/json.js';
import type { Message } from '../../core/contracts/model.js';

export type AssistantMessage = Extract<Message, { role: 'assistant' }>;

/** One part of a reply. Its words are in the reply's `text` or `reasoning`, so it keeps only their length. */
export type Slot = {
  metadata?: SharedV4ProviderMetadata;
} /** `commentary` was text to the provider. It is kept with the reasoning, since it is no part of the answer. */ & (
  | { type: 'text' | 'reasoning'; length: number; commentary?: true }
  | { type: 'call'; id: string }
  /** A call that the provider ran on its side, and its result. These keep their own content. */
  | { type: 'provider_call'; id: string; tool: string; input: Json; dynamic?: boolean | undefined }
  | { type: 'provider_result'; id: string; tool: string; output: Json; isError?: boolean | undefined }
);

/** Our `providerData`: what it takes to give a reply back to its author in the order and with the signatures it had. */
export interface Layout {
  author: string;
  slots: Slot[];
  /** What belongs to the message as a whole. */
  extra?: unknown;
  /** The provider refused the thinking of earlier replies, so this reply was made without it, as later ones must be. */
  thinkingDropped?: true;
  prompt?: PromptCount;
  /** The provider goes on from this reply if it is the end of the next prompt, in the same container if it has one. */
  paused?: { container?: string };
}

/** The size of the prompt that a reply answered: the server's count, and ours of the pieces of text in it. */
export interface PromptCount {
  tokens: number;
  pieces: number;
}

/** Signatures and ids mean nothing to another model, which may reject them. */
export function readLayout({ providerData }: AssistantMessage, author: string): Layout | undefined {
  const isOwn = isObject(providerData) && providerData.author === author && Array.isArray(providerData.slots);
  return isOwn ? (providerData as unknown as Layout) : undefined;
}

/** The layout of the last message, if that is a reply which its author paused. */
export function pausedLayout(messages: readonly Message[], author: string): Layout | undefined {
  const last = messages.at(-1);
  const layout = last?.role === 'assistant' ? readLayout(last, author) : undefined;
  return layout?.paused && layout;
}

/** A reply of plain text can be given back without a layout. */
export function isWorthKeeping({ slots, extra, thinkingDropped, prompt, paused }: Layout): boolean {
  return (
    Boolean(extra || thinkingDropped || prompt || paused) || slots.some((slot) => slot.type !== 'text' || slot.metadata)
  );
}
