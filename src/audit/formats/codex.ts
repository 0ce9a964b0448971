import { looksLikeCall } from '../coverage.js';
import type { Entry, Fields } from '../types.js';
import { type Format, startSessions } from './format.js';
import { isResponsesItem, responsesEntries } from './providers.js';
import { fieldsOf, readCall, readName, readProse, readText, readTokens, readWords, unpack } from './values.js';

const ROLLOUT = new Set<unknown>(['session_meta', 'response_item', 'event_msg', 'turn_context', 'compacted']);
const EXEC = new Set<unknown>(['thread.started', 'turn.started', 'item.started', 'item.updated', 'item.completed']);

/** Codex CLI's session files and the output of `codex exec --json`. */
export const codex: Format = {
  scope: 'file',
  claims: (record) => (ROLLOUT.has(record.type) && 'payload' in record) || EXEC.has(record.type),
  start(host) {
    const sessions = startSessions(host, 'codex');
    let lastTotal: number | undefined;
    /** The calls of `codex exec` that have begun. One that never completes was still made. */
    const begun = new Map<unknown, Fields>();

    function addUnfinished(): void {
      for (const item of begun.values()) sessions.add(execEntries(item));
      begun.clear();
    }

    /** The same count is written again whenever rate limits are. */
    function readUsage(info: Fields): Entry[] {
      const total = readTokens(info.total_token_usage);
      const tokens = readTokens(info.last_token_usage);
      const isNew = !total || total !== lastTotal;
      lastTotal = total ?? lastTotal;
      return tokens && isNew ? [{ type: 'usage', tokens }] : [];
    }

    return {
      add(record) {
        const payload = fieldsOf(record.payload);
        if (record.type === 'session_meta') lastTotal = undefined;
        const item = fieldsOf(record.item);
        if (record.type === 'item.started' && readArguments(item) !== undefined) begun.set(item.id, item);
        if (record.type === 'item.completed') begun.delete(item.id);
        if (record.type === 'thread.started' || record.type === 'turn.started') addUnfinished();
        sessions.open(readName(record.type === 'session_meta' ? payload.id : record.thread_id));
        sessions.add(payload.type === 'token_count' ? readUsage(fieldsOf(payload.info)) : lineEntries(record, payload));
      },
      end(id) {
        addUnfinished();
        sessions.end(id);
      },
    };
  },
};

function lineEntries(record: Fields, payload: Fields): Entry[] {
  if (record.type === 'compacted') return [{ type: 'compacted' }];
  if (record.type === 'turn.started') return [{ type: 'user', text: '' }];
  if (record.type === 'item.completed') return execEntries(fieldsOf(record.item));
  if (record.type !== 'response_item') return [];
  return !isResponsesItem(payload) && looksLikeCall(payload)
    ? [{ type: 'unread' }]
    : responsesEntries(payload).map(unwrapped);
}

const CHUNK_ID = /^Chunk ID: \w+\n/;
/** The exit code in the lines that stand over a command's output. */
const EXIT_CODE = /^(?:Wall time: .*\nProcess exited with code (-?\d+)|Exit code: (-?\d+)\nWall time: )/;

/** A command's output comes with its exit code and duration: in JSON, or under lines whose id is new each time. */
function unwrapped(entry: Entry): Entry {
  if (entry.type !== 'result') return entry;
  const text = entry.text.replace(CHUNK_ID, '');
  const exit = EXIT_CODE.exec(text);
  if (exit) return { ...entry, text, ok: (exit[1] ?? exit[2]) === '0' };
  const { output, metadata } = fieldsOf(unpack(text));
  const code = fieldsOf(metadata).exit_code;
  return typeof output === 'string' && typeof code === 'number'
    ? { ...entry, text: output, ok: code === 0 }
    : { ...entry, text };
}

function execEntries(item: Fields): Entry[] {
  if (item.type === 'agent_message') return [{ type: 'reply', joins: true, ...readWords(item.text) }];
  if (item.type === 'reasoning') return [{ type: 'reply', joins: true, text: readProse(item.text) }];
  const args = readArguments(item);
  if (args === undefined) return looksLikeCall(item) ? [{ type: 'unread' }] : [];
  const reply: Entry = { type: 'reply', joins: true, calls: [readCall(item.id, item.tool ?? item.type, args)] };
  const output = item.aggregated_output ?? item.error ?? item.result ?? item.agents_states;
  const ok = item.status !== 'failed' && item.status !== 'declined';
  if (item.status === 'in_progress' || (output === undefined && ok)) return [reply, { type: 'context', text: '' }];
  return [reply, { type: 'result', id: readName(item.id), text: readText(output), ok }];
}

/** Undefined for an item that is no call. */
function readArguments(item: Fields): unknown {
  if (item.type === 'mcp_tool_call') return item.arguments ?? {};
  if (item.type === 'collab_tool_call') return { prompt: item.prompt ?? null, agents: item.receiver_thread_ids ?? [] };
  return item.command ?? item.arguments ?? item.changes ?? item.query;
}
