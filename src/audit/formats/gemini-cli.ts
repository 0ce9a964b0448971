import { isObject } from '../../core/base/json.js';
import type { Entry, Fields } from '../types.js';
import { type Format, startSessions } from './format.js';
import { geminiEntries, geminiResults } from './providers.js';
import { fieldsOf, listOf, readCall, readName, readText, readTokens, readWords } from './values.js';

/** Early versions of Qwen Code wrote this format too. */
const MODELS = new Set<unknown>(['gemini', 'qwen']);
/** How many messages wait for a newer copy of themselves, and how many ids of older ones are kept. */
const MAX_HELD = 20;
const MAX_IDS = 10_000;

const isHeader = (record: Fields): boolean => 'sessionId' in record && 'projectHash' in record;
const isMessage = (record: Fields): boolean =>
  'id' in record && 'timestamp' in record && 'content' in record && (record.type === 'user' || MODELS.has(record.type));

/** Gemini CLI's sessions. As JSON Lines, a message is written again under its id whenever it changes. */
export const geminiCli: Format = {
  scope: 'list',
  claims: (record) =>
    (isMessage(record) && !('role' in record)) ||
    (isHeader(record) && !('messages' in record)) ||
    isObject(record.$set),
  start(host) {
    const sessions = startSessions(host, 'gemini-cli');
    const held = new Map<unknown, Fields>();
    const done = new Set<unknown>();

    function release(keep: number): void {
      for (const [id, message] of held) {
        if (held.size <= keep) return;
        held.delete(id);
        if (done.size < MAX_IDS) done.add(id);
        sessions.add(messageEntries(message));
      }
    }

    return {
      add(record) {
        if (isHeader(record)) {
          release(0);
          sessions.open(readName(record.sessionId));
        }
        for (const message of [record, ...listOf(fieldsOf(record.$set).messages)].filter(isMessage)) {
          if (!done.has(message.id)) held.set(message.id, message);
          release(MAX_HELD);
        }
      },
      end(id) {
        release(0);
        sessions.end(id);
      },
    };
  },
};

const partsOf = (content: unknown): Fields[] =>
  listOf([content].flat().map((part) => (typeof part === 'string' ? { text: part } : part)));

function messageEntries(message: Fields): Entry[] {
  const parts = partsOf(message.content);
  if (message.type === 'user') return geminiEntries({ role: 'user', parts });
  const made = listOf(message.toolCalls);
  const [reply] = geminiEntries({ role: 'assistant', parts });
  const calls = made.map((call) => readCall(call.id, call.name, call.args));
  const thoughts = listOf(message.thoughts).map(({ description }) => ({ text: description }));
  const results = made.flatMap(({ id, result, status }): Entry[] => {
    if (result === undefined || result === null) return [];
    const text = geminiResults(partsOf(result))[0]?.text ?? readText(result);
    return [{ type: 'result', id: readName(id), text, ok: status !== 'error' && status !== 'cancelled' }];
  });
  const inParts = reply?.type === 'reply' ? reply.calls : undefined;
  const tokens = readTokens(message.tokens);
  return [
    { type: 'reply', ...readWords(parts, thoughts), calls: calls.length > 0 ? calls : inParts, tokens },
    ...results,
  ];
}
