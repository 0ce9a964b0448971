import { isObject } from '../../core/base/json.js';
import type { Fields } from '../types.js';
import { type Format, startSessions } from './format.js';
import { messageEntries } from './messages.js';
import { fieldsOf, readName } from './values.js';

/** Events of `pi --mode json` that only repeat what `message_end` gives. */
const REPEATS = /^(message_(start|update)|turn_end|agent_end|tool_execution_(start|update|end))$/;

const isHeader = (record: Fields): boolean => record.type === 'session' && 'id' in record && 'cwd' in record;
const isMessage = (record: Fields): boolean =>
  (record.type === 'message' || record.type === 'message_end') && 'role' in fieldsOf(record.message);
const isCompaction = (record: Fields): boolean => record.type === 'compaction' && 'tokensBefore' in record;
const isRepeat = (record: Fields): boolean =>
  REPEATS.test(readName(record.type) ?? '') &&
  ('toolCallId' in record || 'messages' in record || (isObject(record.message) && 'timestamp' in record.message));

/** The session files of the pi coding agent, and the output of `pi --mode json`. */
export const pi: Format = {
  scope: 'file',
  claims: (record) => isHeader(record) || isMessage(record) || isCompaction(record) || isRepeat(record),
  start(host) {
    const sessions = startSessions(host, 'pi');
    return {
      add(record) {
        if (isHeader(record)) sessions.open(readName(record.id));
        else if (isMessage(record)) sessions.add(messageEntries(fieldsOf(record.message)));
        else if (isCompaction(record)) sessions.add([{ type: 'compacted' }]);
      },
      end: sessions.end,
    };
  },
};
