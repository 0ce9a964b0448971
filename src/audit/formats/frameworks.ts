// The messages that frameworks keep: the AI SDK, LangChain, Pydantic AI, AgentScope, pi and OpenTelemetry.

import { isObject } from '../../core/base/json.js';
import type { Entry, Fields, Reply, Result } from '../types.js';
import { openaiEntries } from './providers.js';
import {
  fieldsOf,
  listOf,
  OUTPUT_TOOL,
  plainEntry,
  readCall,
  readName,
  readRole,
  readText,
  readTokens,
  readWords,
  unpack,
} from './values.js';

export function isAiSdkMessage(message: Fields): boolean {
  const isOurs = (part: Fields): boolean => 'toolCallId' in part || 'toolInvocation' in part;
  return Array.isArray(message.toolInvocations) || listOf(message.parts ?? message.content).some(isOurs);
}

/** A model message or a UI message, in today's field names or those of version 4. */
export function aiSdkEntries(message: Fields): Entry[] {
  const parts = listOf(message.parts ?? message.content);
  if (message.role === 'tool') return parts.filter((part) => part.type === 'tool-result').map(readResult);
  if (message.role !== 'assistant') return [plainEntry(message.role, message.parts ?? message.content)];
  const invocations = parts.some((part) => 'toolInvocation' in part) ? [] : listOf(message.toolInvocations);
  return splitSteps([...parts, ...invocations.map((toolInvocation) => ({ toolInvocation }))]).flatMap(stepEntries);
}

/** A UI message holds a whole turn. Its steps are marked by a part, or by a number on each invocation. */
function splitSteps(parts: Fields[]): Fields[][] {
  const steps: Fields[][] = [[]];
  let number: unknown;
  for (const part of parts) {
    const { step } = fieldsOf(part.toolInvocation);
    if (part.type === 'step-start' || (step !== undefined && number !== undefined && step !== number)) {
      steps.push([]);
      number = undefined;
    }
    number = step ?? number;
    if (part.type !== 'step-start') steps.at(-1)?.push(fieldsOf(part.toolInvocation ?? part));
  }
  return steps.filter((step) => step.length > 0);
}

function stepEntries(parts: Fields[]): Entry[] {
  const tools = parts.filter((part) => 'toolCallId' in part && !readName(part.type)?.startsWith('tool-approval-'));
  const calls = tools
    .filter((part) => 'state' in part || (part.type !== 'tool-result' && part.type !== 'tool-error'))
    .map((part) =>
      readCall(
        part.toolCallId,
        part.toolName ?? readName(part.type)?.replace(/^tool-/, ''),
        part.input ?? part.args ?? part.rawInput,
      ),
    );
  const answered = tools.filter((part) => (part.output ?? part.result ?? part.errorText ?? part.error) !== undefined);
  return [{ type: 'reply', ...readWords(parts), calls }, ...answered.map(readResult)];
}

function readResult(part: Fields): Result {
  const wrapper = part.type === 'tool-result' ? fieldsOf(part.output) : {};
  const kind = readName(wrapper.type) ?? '';
  const error = part.errorText ?? part.error ?? undefined;
  const failed = error !== undefined || part.isError === true || /^error-|^execution-denied$/.test(kind);
  const value = kind && 'value' in wrapper ? wrapper.value : (error ?? part.output ?? part.result);
  return { type: 'result', id: readName(part.toolCallId), text: readText(value), ok: !failed };
}

const KIND = /^(human|ai|system|tool|function|chat)(message(chunk)?)?$/i;

/** A message of LangChain's: plain, under `data` as a history stores it, or under `kwargs` as `dumpd` writes it. */
function unwrapped(record: Fields): Fields | undefined {
  const serialized = record.type === 'constructor' && Array.isArray(record.id);
  const kind = KIND.exec(readName(serialized ? (record.id as unknown[]).at(-1) : record.type) ?? '')?.[1];
  if (!kind) return 'role' in record && 'additional_kwargs' in record ? record : undefined;
  const body = serialized ? fieldsOf(record.kwargs) : isObject(record.data) ? record.data : record;
  // Claude Code has lines of the type `system` too.
  return 'content' in body && !('subtype' in body || 'parentUuid' in body) ? { role: kind, ...body } : undefined;
}

export const isLangChainMessage = (record: Fields): boolean => unwrapped(record) !== undefined;

export function langChainEntries(record: Fields): Entry[] {
  const message = fieldsOf(unwrapped(record));
  const extra = fieldsOf(message.additional_kwargs);
  // The same calls may stand in three places: parsed, as the provider sent them, and among the content's blocks.
  const calls = [
    [...listOf(message.tool_calls), ...listOf(message.invalid_tool_calls)],
    listOf(extra.tool_calls),
    listOf(message.content).filter(({ type }) => type === 'tool_call' || type === 'tool_use'),
  ].find((list) => list.length > 0);
  // A tool that the provider runs is only among the blocks, and so is its result.
  const blocks = listOf(message.content);
  const served = blocks.filter(({ type }) => type === 'server_tool_call' || type === 'server_tool_use');
  const results = blocks.flatMap((block): Entry[] => {
    const id = readName(block.tool_call_id ?? block.tool_use_id);
    if (!served.some((call) => call.id === id)) return [];
    return [{ type: 'result', id, text: readText(block.output ?? block.content), ok: block.status !== 'error' }];
  });
  const entries = openaiEntries({
    ...extra,
    ...message,
    role: readRole(message.role),
    tool_calls: [...served, ...(calls ?? [])],
    usage: message.usage_metadata ?? fieldsOf(message.response_metadata).token_usage,
  }).map((entry) => (entry.type === 'result' && message.status === 'error' ? { ...entry, ok: false } : entry));
  return [...entries, ...results];
}

/** A request or a response of Pydantic AI's `all_messages_json()`. */
export const isPydanticMessage = ({ kind, parts }: Fields): boolean =>
  (kind === 'request' || kind === 'response') && Array.isArray(parts);

export function pydanticEntries({ kind, parts: given, usage }: Fields): Entry[] {
  const parts = listOf(given).map((part): Fields => ({ ...part, type: part.part_kind }));
  const isOutput = (part: Fields): boolean => part.tool_kind === 'output' || OUTPUT_TOOL.test(readText(part.tool_name));
  const isCall = (part: Fields): boolean => readText(part.type).endsWith('tool-call');
  const results = parts
    .filter((part) => part.tool_name && !isCall(part) && !isOutput(part))
    .map(({ type, tool_call_id, content, outcome = 'success' }): Entry => {
      const ok = type !== 'retry-prompt' && outcome === 'success';
      return { type: 'result', id: readName(tool_call_id), text: readText(content), ok };
    });
  if (kind === 'request') {
    // A prompt that travels with results holds the files that the tools returned.
    const said = parts.flatMap(({ type, tool_name, content }): Entry[] =>
      tool_name
        ? []
        : [{ type: type === 'user-prompt' && results.length === 0 ? 'user' : 'context', text: readText(content) }],
    );
    return [...results, ...said];
  }
  const calls = parts
    .filter((part) => isCall(part) && !isOutput(part))
    .map((part) => readCall(part.tool_call_id, part.tool_name, part.args));
  const output = parts.find((part) => isCall(part) && isOutput(part));
  const tokens = readTokens(usage) ?? readTokens({ total: fieldsOf(usage).total_tokens });
  const answer = output && { answer: readText(unpack(output.args)) };
  return [{ type: 'reply', ...readWords(parts), ...answer, calls, tokens }, ...results];
}

/** AgentScope's results have an `output`. Its version 1 writes calls as Anthropic does, in a message with a name. */
export function isAgentScopeMessage(message: Fields): boolean {
  return listOf(message.content).some(
    (block) =>
      (block.type === 'tool_result' && 'output' in block) ||
      (block.type === 'tool_call' && 'input' in block) ||
      (block.type === 'tool_use' && 'name' in message && 'timestamp' in message),
  );
}

/** From version 2 on, one message holds all the steps of a turn, and one count of their tokens, which they share. */
export function agentScopeEntries(message: Fields): Entry[] {
  const entries: Entry[] = [];
  const replies: [Reply, Fields[]][] = [];
  for (const block of listOf(message.content)) {
    if (block.type === 'hint') entries.push({ type: 'context', text: readText(block.hint) });
    else if (block.type === 'tool_result') {
      const ok = block.state === undefined || block.state === 'running' ? undefined : block.state === 'success';
      entries.push({ type: 'result', id: readName(block.id), text: readText(block.output), ok });
    } else if (entries.at(-1)?.type === 'reply') replies.at(-1)?.[1].push(block);
    else {
      const reply: Reply = { type: 'reply' };
      entries.push(reply);
      replies.push([reply, [block]]);
    }
  }
  const tokens = readTokens(message.usage);
  for (const [reply, blocks] of replies) {
    const calls = blocks
      .filter(({ type }) => type === 'tool_call' || type === 'tool_use')
      .map(({ id, name, input }) => readCall(id, name, input));
    Object.assign(reply, readWords(blocks), { calls, tokens: tokens && tokens / replies.length });
  }
  return entries;
}

const piCalls = (message: Fields): Fields[] => listOf(message.content).filter(({ type }) => type === 'toolCall');
const isPiResult = (message: Fields): boolean => readName(message.role)?.toLowerCase() === 'toolresult';

export const isPiMessage = (message: Fields): boolean => isPiResult(message) || piCalls(message).length > 0;

export function piEntries(message: Fields): Entry[] {
  if (isPiResult(message))
    return [
      { type: 'result', id: readName(message.toolCallId), text: readText(message.content), ok: !message.isError },
    ];
  const calls = piCalls(message).map((call) => readCall(call.id, call.name, call.arguments));
  return [{ type: 'reply', ...readWords(message.content), calls, tokens: readTokens(message.usage) }];
}

const isOtelCall = (part: Fields): boolean => part.type === 'tool_call';
const isOtelResponse = (part: Fields): boolean => part.type === 'tool_call_response';

export function isOtelMessage(message: Fields): boolean {
  return listOf(message.parts).some((part) => isOtelCall(part) || isOtelResponse(part));
}

/** A message of `gen_ai.input.messages` or `gen_ai.output.messages`. */
export function otelEntries(message: Fields): Entry[] {
  const parts = listOf(message.parts);
  const results = parts
    .filter(isOtelResponse)
    .map((part): Entry => ({ type: 'result', id: readName(part.id), text: readText(part.response ?? part.result) }));
  const calls = parts.filter(isOtelCall).map((part) => readCall(part.id, part.name, part.arguments));
  if (calls.length > 0) return [{ type: 'reply', ...readWords(parts), calls }, ...results];
  return results.length > 0 ? results : [plainEntry(message.role, parts)];
}
