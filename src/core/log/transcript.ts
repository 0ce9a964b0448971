import { append, toArray } from '../base/chain.js';
import { estimateTokens } from '../base/tokens.js';
import type { EventOf, ProposedCall, RunConfig, RunEvent } from '../contracts/events.js';
import type { Call, FileRef, Message, Part, TextPart, ToolSpec } from '../contracts/model.js';
import { filesIn, filesOf, isTextType, parts, textOf } from '../contracts/parts.js';
import type { State } from './state.js';
import { type Entry, type Transcript, UNCOUNTED } from './state.js';

const TOKENS_AROUND_A_MESSAGE = 4;

/** `config` already includes the event. */
export function transcriptAfter({ transcript, calls }: State, event: RunEvent, config: RunConfig): Transcript {
  switch (event.type) {
    case 'run_started':
      return (event.history ?? []).reduce(addHistory, transcript);
    case 'configured': {
      const isNewModel = 'model' in event.config || 'contextWindow' in event.config;
      const learnedWindow = isNewModel ? undefined : transcript.learnedWindow;
      const kept = transcript.kept.filter(({ name }) =>
        config.tools.some((tool) => tool.deferred && tool.name === name),
      );
      return { ...transcript, kept, preamble: preambleTokens(config, kept), learnedWindow };
    }
    case 'user_message':
      return event.refused === undefined ? add(transcript, { role: 'user', content: event.content }) : transcript;
    case 'input_received':
      return event.id === calls.question?.id
        ? add(transcript, { role: 'user', content: event.content ?? parts(event.answer ?? '') })
        : transcript;
    case 'notice':
      return add(transcript, { role: 'user', content: parts(event.text), notice: true });
    case 'model_replied':
      return afterReply(transcript, event);
    case 'model_failed':
      return event.contextWindow === undefined ? transcript : afterOverflow(transcript, event.contextWindow);
    case 'call_finished': {
      const { call, tool, ok, shown, content, index, note, files, filesHidden, found } = event;
      const marked = shown === undefined ? transcript : { ...transcript, isCut: true };
      const text = note ? `${note}\n${shown ?? content}` : (shown ?? content);
      const message = { role: 'tool' as const, call, tool, ok, content: text };
      if (found) {
        const names = new Set([...found.tools.map(({ name }) => name), ...found.listed, ...transcript.found]);
        return add({ ...transcript, found: [...names] }, { ...message, found });
      }
      return add(marked, files && !filesHidden ? { ...message, files } : message, index);
    }
    case 'call_corrected':
      return correct(transcript, event);
    case 'files_removed':
      return removeFiles(transcript, event);
    case 'messages_trimmed':
      return trim(transcript, event);
    case 'compacted': {
      const { kept = [] } = event;
      return compact({ ...transcript, isCut: true, kept, preamble: preambleTokens(config, kept) }, event);
    }
    default:
      return transcript;
  }
}

function addHistory(transcript: Transcript, { role, content }: { role: string; content: Part[] }): Transcript {
  if (role === 'user') return add(transcript, { role, content });
  const replied = add(transcript, { role: 'assistant', text: textOf(content), calls: [] });
  // Providers take files only from the user's side.
  const files = filesIn(content);
  return files.length > 0 ? add(replied, { role: 'user', content: files, notice: true }) : replied;
}

function afterReply(transcript: Transcript, reply: EventOf<'model_replied'>): Transcript {
  const { text, reasoning, model, providerData, usage } = reply;
  const isSound = reply.calls.every(
    (call) => !call.defect && !call.effect && !call.real && !call.isSearch && !call.via,
  );
  const calls = isSound ? reply.calls : reply.calls.map(restoreWritten);
  const counted = usage.estimated ? transcript : calibrate(transcript, usage.inputTokens);
  return add(counted, { role: 'assistant', text, calls, reasoning, model, providerData });
}

/** A call as the model wrote it, so that it sees only calls of tools that it is offered. */
function restoreWritten({ id, tool, args, via }: ProposedCall): Call {
  return via ? { id, tool: via, args: { name: tool, arguments: args } } : { id, tool, args };
}

/** The prompt did not fit, so it is at least as large as the window, whatever we had estimated. */
function afterOverflow(transcript: Transcript, learnedWindow: number): Transcript {
  const estimate = transcript.preamble + transcript.tokens;
  const wasTooLow = estimate < learnedWindow || transcript.scale < 1;
  return { ...(wasTooLow ? calibrate(transcript, Math.max(learnedWindow, estimate)) : transcript), learnedWindow };
}

export function messageText(message: Message<FileRef>): string {
  if (message.role === 'user') return textOf(message.content);
  if (message.role === 'tool') return message.content;
  return message.calls.reduce((text, call) => `${text}\n${call.tool} ${JSON.stringify(call.args)}`, message.text);
}

function add(transcript: Transcript, message: Message<FileRef>, index?: number): Transcript {
  const reasoning = message.role === 'assistant' && message.reasoning ? estimateTokens(message.reasoning) : 0;
  const files = filesOf(message).reduce((sum, file) => sum + file.tokens, 0);
  const tokens = estimateTokens(messageText(message)) + reasoning + files + TOKENS_AROUND_A_MESSAGE;
  const entries = append(transcript.entries, { message, tokens, index });
  return { ...transcript, entries, tokens: transcript.tokens + tokens };
}

/** The tokens of a list of tools. All the runs of an agent share one list, so it is counted once. */
const TOOL_TOKENS = new WeakMap<RunConfig['tools'], number>();

function preambleTokens({ instructions, tools }: RunConfig, kept: readonly ToolSpec[]): number {
  const toolTokens = TOOL_TOKENS.get(tools) ?? countToolTokens(tools.filter(({ deferred }) => !deferred));
  TOOL_TOKENS.set(tools, toolTokens);
  return estimateTokens(instructions) + toolTokens + countToolTokens(kept);
}

export function countToolTokens(tools: readonly ToolSpec[]): number {
  const count = (sum: number, { name, description, schema }: ToolSpec): number =>
    sum + estimateTokens(name + description + JSON.stringify(schema));
  return tools.reduce(count, 0);
}

/** The size of the next prompt: the provider's last count, and our estimate of what came since. */
export function promptTokens({ tokens, preamble, counted, scale }: Transcript): number {
  return Math.round(counted.tokens + (preamble + tokens - counted.estimate) * scale);
}

/** Corrects the estimate by a provider's count of the prompt as it stands. An implausibly low count is not believed. */
function calibrate(before: Transcript, reported: number): Transcript {
  const transcript = reweigh(before, reported - promptTokens(before));
  const estimate = transcript.preamble + transcript.tokens;
  const counted = { tokens: Math.max(reported, Math.round(estimate * 0.6)), estimate };
  return { ...transcript, counted, scale: Math.min(2, counted.tokens / estimate) };
}

/** A PDF, a sound or a video is only guessed at. The first count that includes one is taken to differ by its doing. */
function reweigh(transcript: Transcript, error: number): Transcript {
  const isGuessed = ({ mediaType }: FileRef): boolean => !isTextType(mediaType) && !mediaType.startsWith('image/');
  const guessedIn = ({ message }: Entry): number =>
    filesOf(message).reduce((sum, file) => sum + (isGuessed(file) ? file.tokens : 0), 0);
  const unread: Entry[] = [];
  let entries = transcript.entries;
  for (; entries && entries.last.message.role !== 'assistant'; entries = entries.rest) unread.unshift(entries.last);
  const guessed = unread.reduce((sum, entry) => sum + guessedIn(entry), 0);
  if (guessed === 0) return transcript;
  const share = Math.max(-1, error / transcript.scale / guessed);
  let { tokens } = transcript;
  for (const entry of unread) {
    const more = Math.round(guessedIn(entry) * share);
    entries = append(entries, { ...entry, tokens: entry.tokens + more });
    tokens += more;
  }
  return { ...transcript, entries, tokens };
}

export function isUsersOwn(message: Message<FileRef>): boolean {
  return message.role === 'user' && !message.notice;
}

/** Where a rewrite of the messages begins. The provider's last count no longer holds. */
function emptied(transcript: Transcript): Transcript {
  return { ...transcript, entries: undefined, tokens: 0, counted: UNCOUNTED };
}

function trim(transcript: Transcript, { trims }: EventOf<'messages_trimmed'>): Transcript {
  const texts = new Map(trims.map(({ place, text }) => [place, text]));
  let next = emptied(transcript);
  for (const [place, entry] of toArray(transcript.entries).entries()) {
    const text = texts.get(place);
    if (text !== undefined) next = add(next, { role: 'user', content: parts(text) });
    else if (!texts.has(place)) next = keep(next, entry);
  }
  return next;
}

function removeFiles(transcript: Transcript, { why, files }: EventOf<'files_removed'>): Transcript {
  let next = emptied({ ...transcript, isCut: transcript.isCut || why === 'room' });
  for (const [place, entry] of toArray(transcript.entries).entries()) {
    const here = files.filter((file) => file.place === place);
    const noteOr = (file: FileRef): FileRef | string => here.find(({ digest }) => digest === file.digest)?.text ?? file;
    next = here.length > 0 ? add(next, withFilesReplaced(entry.message, noteOr), entry.index) : keep(next, entry);
  }
  return next;
}

/** The message with another file, or a text, in place of each file. */
export function withFilesReplaced<File extends FileRef>(
  message: Message<FileRef>,
  replace: (file: FileRef) => File | string,
): Message<File> {
  if (message.role === 'assistant' || filesOf(message).length === 0) return message as Message<File>;
  const partFor = (part: Part): TextPart | File => {
    const other = part.type === 'file' ? replace(part) : part;
    return typeof other === 'string' ? { type: 'text', text: other } : other;
  };
  if (message.role === 'user') return { ...message, content: message.content.map(partFor) };
  const { files: given = [], ...result } = message;
  const replaced = given.map(partFor);
  const files = filesIn(replaced);
  const content = textOf([...parts(result.content), ...replaced.filter(({ type }) => type === 'text')]);
  return { ...result, content, ...(files.length > 0 && { files }) };
}

/** A model believes a call's own result over a later note, so that result is replaced, though this loses the cache once. */
function correct(transcript: Transcript, { call, ok, shown, content }: EventOf<'call_corrected'>): Transcript {
  return toArray(transcript.entries).reduce<Transcript>(
    (next, entry) =>
      entry.message.role === 'tool' && entry.message.call === call
        ? add(next, { ...entry.message, ok, content: shown ?? content }, entry.index)
        : keep(next, entry),
    emptied(transcript),
  );
}

function keep(transcript: Transcript, entry: Entry): Transcript {
  return { ...transcript, entries: append(transcript.entries, entry), tokens: transcript.tokens + entry.tokens };
}

function compact(
  transcript: Transcript,
  { stubs, summary }: Pick<EventOf<'compacted'>, 'stubs' | 'summary'>,
): Transcript {
  const entries = toArray(transcript.entries);
  const stubbed = new Map(stubs.map((stub) => [stub.call, stub.text]));
  let next = emptied(transcript);
  if (summary) {
    for (const entry of entries.splice(0, summary.drop)) if (isUsersOwn(entry.message)) next = keep(next, entry);
    next = add(next, { role: 'user', content: parts(summary.text), notice: true });
  }
  for (const entry of entries) {
    const { message } = entry;
    const stub = message.role === 'tool' ? stubbed.get(message.call) : undefined;
    if (message.role === 'tool' && stub !== undefined)
      next = add(next, { ...message, content: stub, files: undefined, found: undefined });
    else next = keep(next, entry);
  }
  return next;
}
