import type { Entry, Fields, Result } from '../types.js';
import { callOf, fieldsOf, listOf, nameOf, plainEntry, textOf, wordsOf } from './values.js';

export function isAiSdkMessage(message: Fields): boolean {
  const isOurs = (part: Fields): boolean => 'toolCallId' in part || 'toolInvocation' in part;
  return Array.isArray(message.toolInvocations) || listOf(message.parts ?? message.content).some(isOurs);
}

/** A model message or a UI message, in today's field names or those of version 4. */
export function aiSdkEntries(message: Fields): Entry[] {
  const parts = listOf(message.parts ?? message.content);
  if (message.role === 'tool') return parts.filter((part) => part.type === 'tool-result').map(resultOf);
  if (message.role !== 'assistant') return [plainEntry(message.role, message.parts ?? message.content)];
  const invocations = parts.some((part) => 'toolInvocation' in part) ? [] : listOf(message.toolInvocations);
  return stepsOf([...parts, ...invocations.map((toolInvocation) => ({ toolInvocation }))]).flatMap(stepEntries);
}

/** A UI message holds a whole turn. Its steps are marked by a part, or by a number on each invocation. */
function stepsOf(parts: Fields[]): Fields[][] {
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
  const tools = parts.filter((part) => 'toolCallId' in part && !nameOf(part.type)?.startsWith('tool-approval-'));
  const calls = tools
    .filter((part) => 'state' in part || (part.type !== 'tool-result' && part.type !== 'tool-error'))
    .map((part) =>
      callOf(
        part.toolCallId,
        part.toolName ?? nameOf(part.type)?.replace(/^tool-/, ''),
        part.input ?? part.args ?? part.rawInput,
      ),
    );
  const answered = tools.filter((part) => (part.output ?? part.result ?? part.errorText ?? part.error) !== undefined);
  return [{ type: 'reply', ...wordsOf(parts), calls }, ...answered.map(resultOf)];
}

function resultOf(part: Fields): Result {
  const wrapper = part.type === 'tool-result' ? fieldsOf(part.output) : {};
  const kind = nameOf(wrapper.type) ?? '';
  const error = part.errorText ?? part.error ?? undefined;
  const failed = error !== undefined || part.isError === true || /^error-|^execution-denied$/.test(kind);
  const value = kind && 'value' in wrapper ? wrapper.value : (error ?? part.output ?? part.result);
  return { type: 'result', id: nameOf(part.toolCallId), text: textOf(value), ok: !failed };
}
