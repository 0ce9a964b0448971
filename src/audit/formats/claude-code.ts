import { isObject } from '../../core/base/json.js';
import { startRecorder } from '../recorder.js';
import type { Entry, Fields, FormatName } from '../types.js';
import { type Format, openRuns } from './format.js';
import { withUnread } from './messages.js';
import { anthropicEntries, geminiEntries } from './providers.js';
import { fieldsOf, readName, readRole, readTokens } from './values.js';

/** How many lines' ids are kept: a run's first, to know them again, and side chains' latest, to find their parents. */
const MAX_LINES = 10_000;

/**
 * Claude Code's session files and its `stream-json` output, and Qwen Code's session files, which differ only in their
 * messages. Each session and each side chain is a run.
 */
export const claudeCode: Format = {
  scope: 'file',
  claims: (record) =>
    typeof record.type === 'string' &&
    ('parentUuid' in record ||
      'leafUuid' in record ||
      record.type === 'file-history-snapshot' ||
      (('sessionId' in record || 'session_id' in record) && (isObject(record.message) || 'subtype' in record))),
  start(host) {
    const runs = openRuns(
      () => ({ recorder: startRecorder(host), seen: new Set<string>(), format: 'claude-code' as FormatName }),
      ({ recorder, format }, id) => {
        if (recorder.hasReply()) recorder.end(id, format);
      },
    );
    const chains = new Map<unknown, string>();

    /** Older versions do not name a side chain: its lines only point to their parents. */
    function readChainId(record: Fields): string | undefined {
      if (record.isSidechain !== true) return readName(record.parent_tool_use_id);
      const chain =
        readName(record.agentId) ?? chains.get(record.parentUuid) ?? readName(record.uuid)?.slice(0, 8) ?? 'side';
      if (record.uuid) chains.set(record.uuid, chain);
      if (chains.size > MAX_LINES) chains.delete(chains.keys().next().value);
      return chain;
    }

    return {
      add(record) {
        const chain = readChainId(record);
        const isQwen = isQwenLine(record);
        const entries = withUnread(isQwen ? qwenEntries(record) : lineEntries(record), record.message);
        if (entries.length === 0) return;
        const session = readName(record.sessionId ?? record.session_id) ?? 'session';
        const run = runs.get(chain ? `${session}/${chain}` : session);
        const { recorder, seen } = run;
        if (isQwen) run.format = 'qwen-code';
        // A resumed session writes its earlier lines again. Qwen Code may write one reply as several lines of one id.
        const uuid = isQwen ? undefined : readName(record.uuid);
        if (uuid && seen.has(uuid)) return;
        if (uuid && seen.size < MAX_LINES) seen.add(uuid);
        for (const entry of entries) recorder.add(entry);
      },
      end: runs.endAll,
    };
  },
};

function lineEntries(record: Fields): Entry[] {
  if (record.subtype === 'compact_boundary') return [{ type: 'compacted' }];
  if (record.type !== 'user' && record.type !== 'assistant') return [];
  const message = fieldsOf(record.message);
  return anthropicEntries({ role: record.type, ...message }).map((entry) => {
    // Each block of a reply has a line of its own.
    if (entry.type === 'reply') return { ...entry, id: readName(message.id) };
    if (entry.type === 'user' && (record.isMeta || record.isCompactSummary)) return { ...entry, type: 'context' };
    return entry;
  });
}

/** A line of a Qwen Code session, whose messages are Gemini's contents. */
const isQwenLine = (record: Fields): boolean =>
  Array.isArray(fieldsOf(record.message).parts) || record.subtype === 'chat_compression';

function qwenEntries(record: Fields): Entry[] {
  if (record.subtype === 'chat_compression') return [{ type: 'compacted' }];
  const message = fieldsOf(record.message);
  const { status, error } = fieldsOf(record.toolCallResult);
  const failed = status === 'error' || status === 'cancelled' || Boolean(error);
  return geminiEntries({ ...message, role: readRole(message.role ?? record.type) }).map((entry) => {
    if (entry.type === 'reply')
      return { ...entry, id: readName(record.uuid), tokens: readTokens(record.usageMetadata) };
    if (entry.type === 'user' && (record.type !== 'user' || record.subtype === 'notification'))
      return { ...entry, type: 'context' };
    return entry.type === 'result' && failed ? { ...entry, ok: false } : entry;
  });
}
