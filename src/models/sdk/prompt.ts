import type {
  LanguageModelV4,
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4TextPart,
  LanguageModelV4ToolResultOutput,
  SharedV4ProviderOptions,
} from '@ai-sdk/provider';
import type { Call, FilePart, Message, Prompt } from '../../core/contracts/model.js';
import { isTextType } from '../../core/contracts/parts.js';
import { notice } from '../../core/wording/to-model.js';
import { textInFile } from '../../features/context/files.js';
import type { Loads } from './found-tools.js';
import { type AssistantMessage, pausedLayout, readLayout, type Slot } from './layout.js';

type ToolMessage = Extract<Message, { role: 'tool' }>;
type AssistantPart = Extract<LanguageModelV4Message, { role: 'assistant' }>['content'][number];

/** Stand-ins where a provider refuses an empty message, or two in a row from one side. */
const FILLER = { user: '(continue)', assistant: '(no reply)', empty: '(empty)' };
/** Comes before the files that a protocol takes only from the user's side. */
const FILES_OF_RESULTS = 'These files are part of the tool results above. They are not from the user.';

export interface PromptStyle {
  author: string;
  /** Mistral refuses a user message straight after a tool result, and call ids of any other form than ours. */
  mistral: boolean;
  files: FileStyle;
  /** Options for a whole assistant message, from the `extra` of its layout. */
  messageOptions?: ((extra: unknown, message: AssistantMessage) => SharedV4ProviderOptions) | undefined;
}

/**
 * A prompt in the order that the strictest provider accepts: it starts and ends on the user's side, the sides take
 * turns, nothing is empty, and results come in the order of their calls. A message's form depends only on those
 * before it, so each prompt extends the last. A paused reply is the exception: it may end the prompt, and the next
 * reply follows it directly. `dropThinking` leaves out the thinking of every reply so far.
 */
export function toSdkPrompt(
  { instructions, tools, messages }: Prompt,
  style: PromptStyle,
  dropThinking = false,
  loads?: Loads['results'],
): LanguageModelV4Prompt {
  const prompt: LanguageModelV4Prompt = instructions.trim() ? [{ role: 'system', content: clean(instructions) }] : [];
  const results = new Map(messages.flatMap((message) => (message.role === 'tool' ? [[message.call, message]] : [])));
  const offered = new Set(tools.map((tool) => tool.name));
  const abandoned = abandonedCalls(messages, style.author);
  const usedIds = new Set<string>();
  const takeTurn = (place: number): void => {
    const role = prompt.at(-1)?.role;
    if (role === 'assistant' && pausedLayout(messages.slice(place - 1, place), style.author)) return;
    if (role !== 'user' && role !== 'tool') addUserPart(prompt, { type: 'text', text: FILLER.user });
  };
  const addUser = (parts: UserPart[]): void => {
    if (style.mistral && prompt.at(-1)?.role === 'tool') {
      prompt.push({ role: 'assistant', content: [{ type: 'text', text: FILLER.assistant }] });
    }
    for (const part of parts) addUserPart(prompt, part);
  };
  const keepsThinkingFrom = dropThinking
    ? messages.length
    : messages.findLastIndex(
        (message) => message.role === 'assistant' && readLayout(message, style.author)?.thinkingDropped,
      );
  for (const [place, message] of messages.entries()) {
    if (message.role === 'user') {
      const parts = message.content
        .filter(({ text }) => text.trim())
        .flatMap((part) => (part.type === 'text' ? part : userParts(part, style.files, part.name !== undefined)));
      addUser(parts.length > 0 ? parts : [{ type: 'text', text: FILLER.empty }]);
    } else if (message.role === 'assistant') {
      takeTurn(place);
      const layout = readLayout(message, style.author);
      const keepsThinking = place >= keepsThinkingFrom;
      const slots = fitSlots(layout?.slots ?? [], message).filter((slot) =>
        slot.type === 'provider_call' ? !abandoned.has(slot.id) : keepsThinking || slot.type !== 'reasoning',
      );
      const issued = slots.filter((slot) => slot.type === 'call');
      const calls = message.calls.map((call, index) => ({
        toolCallId: wireId(call, style.mistral ? undefined : issued[index]?.id, usedIds),
        // A name that the model made up may hold characters that a provider refuses.
        toolName: offered.has(call.tool) ? call.tool : call.tool.replace(/[^\w-]/g, '_').slice(0, 64) || '_',
      }));
      prompt.push({
        role: 'assistant',
        content: assistantParts(message, slots, calls),
        providerOptions: style.messageOptions?.(keepsThinking ? layout?.extra : undefined, message),
      });
      const content = calls.map((call, index) => ({
        type: 'tool-result' as const,
        ...call,
        output: toToolOutput(results.get((message.calls[index] as Call).id), style.files),
        ...loads?.get((message.calls[index] as Call).id)?.result,
      }));
      if (content.length > 0) prompt.push({ role: 'tool', content });
      const loaded = message.calls.flatMap(({ id }) => loads?.get(id)?.after ?? []);
      if (loaded.length > 0) addUser(loaded.map((text) => ({ type: 'text', text: notice(text) })));
      const after = message.calls.flatMap(({ id }) => filesAfter(results.get(id), style.files));
      if (after.length > 0) {
        addUser([
          { type: 'text', text: FILES_OF_RESULTS },
          ...after.flatMap((file) => userParts(file, style.files, true)),
        ]);
      }
    }
  }
  takeTurn(messages.length);
  return prompt;
}

/** The provider's own calls that never got a result. It refuses those, unless it is about to go on with them. */
function abandonedCalls(messages: readonly Message[], author: string): Set<string> {
  const ids = new Set<string>();
  const latest = messages.findLast(({ role }) => role !== 'tool');
  for (const message of messages) {
    const layout = message.role === 'assistant' ? readLayout(message, author) : undefined;
    for (const slot of layout?.slots ?? []) {
      if (slot.type === 'provider_call' && message !== latest) ids.add(slot.id);
      if (slot.type === 'provider_result') ids.delete(slot.id);
    }
  }
  return ids;
}

/** Half a surrogate pair, left where a text was cut, makes a request invalid JSON to some providers. */
function clean(text: string): string {
  return text.replace(/\p{Cs}/gu, '\uFFFD');
}

function addUserPart(prompt: LanguageModelV4Prompt, given: UserPart): void {
  const part = given.type === 'text' ? { type: given.type, text: clean(given.text) } : given;
  const message = prompt.at(-1);
  const last = message?.role === 'user' ? message.content.at(-1) : undefined;
  if (message?.role !== 'user') prompt.push({ role: 'user', content: [part] });
  else if (last?.type === 'text' && part.type === 'text') last.text += `\n\n${part.text}`;
  else message.content.push(part);
}

function toToolOutput(result: ToolMessage | undefined, style: FileStyle): LanguageModelV4ToolResultOutput {
  const files = result?.files ?? [];
  const texts = files.filter(({ mediaType }) => isTextType(mediaType)).map(textInFile);
  const text = clean([result?.content.trim() ? result.content : FILLER.empty, ...texts].join('\n'));
  const inside = files.filter((file) => fitsInResult(file, style)).map((file) => sdkFile(file, style));
  if (inside.length > 0) return { type: 'content', value: [{ type: 'text', text }, ...inside] };
  return { type: result?.ok ? 'text' : 'error-text', value: text };
}

/** The files of a result that cannot travel inside it. */
function filesAfter(result: ToolMessage | undefined, style: FileStyle): FilePart[] {
  return result?.files?.filter((file) => !isTextType(file.mediaType) && !fitsInResult(file, style)) ?? [];
}

/** The provider's own id where it will do. Otherwise nine letters and digits, the one form that all of them accept. */
function wireId(call: Call, issued: string | undefined, used: Set<string>): string {
  let id = issued && /^[!-~]+$/.test(issued) ? issued : call.id.replace(/[^a-z\d]/gi, '').padStart(9, 'x');
  for (let attempt = used.size; used.has(id); attempt++) id = `y${String(attempt).padStart(8, '0')}`;
  used.add(id);
  return id;
}

/** The runtime may have changed a reply since, by taking calls out of its text. A signature fits only the original. */
function fitSlots(slots: Slot[], { text, reasoning = '', calls }: AssistantMessage): Slot[] {
  const size = (type: Slot['type']): number =>
    slots.reduce((sum, slot) => (slot.type !== type ? sum : sum + ('length' in slot ? slot.length : 1)), 0);
  const fits = {
    text: size('text') === text.length,
    reasoning: size('reasoning') === reasoning.length,
    call: size('call') === calls.length,
    provider_call: true,
    provider_result: true,
  };
  const kept = slots.filter((slot) => fits[slot.type]);
  if (!fits.call) kept.push(...calls.map((): Slot => ({ type: 'call', id: '' })));
  const firstCall = kept.findIndex((slot) => slot.type === 'call');
  if (!fits.text) kept.splice(firstCall < 0 ? kept.length : firstCall, 0, { type: 'text', length: text.length });
  return kept;
}

function assistantParts(
  message: AssistantMessage,
  slots: Slot[],
  calls: { toolCallId: string; toolName: string }[],
): AssistantPart[] {
  const offset = { text: 0, reasoning: 0, call: 0 };
  const parts = slots.flatMap((slot): AssistantPart[] => {
    const providerOptions = slot.metadata;
    if (slot.type === 'call') {
      const index = offset.call++;
      const call = calls[index] as (typeof calls)[number];
      return [{ type: 'tool-call', ...call, input: message.calls[index]?.args, providerOptions }];
    }
    if (slot.type === 'provider_call' || slot.type === 'provider_result') {
      const call = { toolCallId: slot.id, toolName: slot.tool, providerOptions };
      if (slot.type === 'provider_call')
        return [{ type: 'tool-call', ...call, input: slot.input, providerExecuted: true }];
      return [
        { type: 'tool-result', ...call, output: { type: slot.isError ? 'error-json' : 'json', value: slot.output } },
      ];
    }
    const text = (message[slot.type] ?? '').slice(offset[slot.type], offset[slot.type] + slot.length);
    offset[slot.type] += slot.length;
    return slot.type === 'text' && !text.trim() && !slot.metadata
      ? []
      : [{ type: slot.commentary ? 'text' : slot.type, text: clean(text), providerOptions }];
  });
  return parts.some(({ type }) => type.startsWith('tool-')) || message.text.trim()
    ? parts
    : [{ type: 'text', text: FILLER.assistant }];
}

/**
 * Where a provider that caches only on request should: after the instructions, at the end of this prompt, and at the
 * end of the one before, which its own look-back misses after a reply with many calls.
 */
export function cachePoints<Item extends { role: string }>(messages: readonly Item[]): Item[] {
  const lastReply = messages.findLastIndex((message) => message.role === 'assistant');
  const points = [messages.find((message) => message.role === 'system'), messages[lastReply - 1], messages.at(-1)];
  return [...new Set(points)].filter((message) => message !== undefined);
}

type UserPart = LanguageModelV4TextPart | LanguageModelV4FilePart;

interface FileStyle {
  /** AI SDK 5 and 6 take the base64 itself, and 7 takes it in an object. */
  bareData: boolean;
  /** The protocol takes pictures and PDFs inside a tool's result. Otherwise they follow it, from the user's side. */
  inResults: boolean;
}

export function chooseFileStyle({ provider, specificationVersion }: LanguageModelV4): FileStyle {
  const bareData = specificationVersion !== 'v4';
  return { bareData, inResults: !bareData && /^google|anthropic|^(?:openai|azure)\.responses$/.test(provider) };
}

function fitsInResult({ mediaType }: FilePart, style: FileStyle): boolean {
  return style.inResults && (mediaType.startsWith('image/') || mediaType === 'application/pdf');
}

/** A text file goes as text, which every provider takes. `named` puts the file's name before it. */
function userParts(file: FilePart, style: FileStyle, named: boolean): UserPart[] {
  if (isTextType(file.mediaType)) return [{ type: 'text', text: textInFile(file) }];
  return [...(named ? [{ type: 'text' as const, text: file.text }] : []), sdkFile(file, style)];
}

function sdkFile({ mediaType, data, name = '' }: FilePart, { bareData }: FileStyle): LanguageModelV4FilePart {
  // OpenAI tells a PDF by its name.
  const filename = mediaType === 'application/pdf' && !/\.pdf$/i.test(name) ? `${name || 'file'}.pdf` : name;
  const tagged = { type: 'data' as const, data };
  return { type: 'file', mediaType, data: bareData ? (data as never) : tagged, ...(filename && { filename }) };
}
