import type { Entry, Fields } from '../types.js';
import { callOf, listOf, nameOf, textOf, tokensOf, wordsOf } from './values.js';

const callsIn = (message: Fields): Fields[] => listOf(message.content).filter(({ type }) => type === 'toolCall');
const isResult = (message: Fields): boolean => nameOf(message.role)?.toLowerCase() === 'toolresult';

export const isPiMessage = (message: Fields): boolean => isResult(message) || callsIn(message).length > 0;

export function piEntries(message: Fields): Entry[] {
  if (isResult(message))
    return [{ type: 'result', id: nameOf(message.toolCallId), text: textOf(message.content), ok: !message.isError }];
  const calls = callsIn(message).map((call) => callOf(call.id, call.name, call.arguments));
  return [{ type: 'reply', ...wordsOf(message.content), calls, tokens: tokensOf(message.usage) }];
}
