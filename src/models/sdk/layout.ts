import type { SharedV4ProviderMetadata } from '@ai-sdk/provider';
import { isObject } from '../../core/base/json.js';
import type { Message } from '../../core/contracts/model.js';

export type AssistantMessage = Extract<Message, { role: 'assistant' }>;

/** One part of a reply. Its words are in the reply's `text` or `reasoning`, so it keeps only their length. */
export type Slot = { metadata?: SharedV4ProviderMetadata } & (
  | { type: 'text' | 'reasoning'; length: number }
  | { type: 'call'; id: string }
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
}

/** The size of the prompt that a reply answered: the server's count, and ours of the pieces of text in it. */
export interface PromptCount {
  tokens: number;
  pieces: number;
}

/** Signatures and ids mean nothing to another model, which may reject them. */
export function layoutOf({ providerData }: AssistantMessage, author: string): Layout | undefined {
  const isOwn = isObject(providerData) && providerData.author === author && Array.isArray(providerData.slots);
  return isOwn ? (providerData as unknown as Layout) : undefined;
}

/** A reply of plain text can be given back without a layout. */
export function isWorthKeeping({ slots, extra, thinkingDropped, prompt }: Layout): boolean {
  return Boolean(extra || thinkingDropped || prompt) || slots.some((slot) => slot.type !== 'text' || slot.metadata);
}
