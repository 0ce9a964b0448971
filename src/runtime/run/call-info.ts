import { type Chain, toArray } from '../../core/base/chain.js';
import { type Json, toJson } from '../../core/base/json.js';
import type { CallInfo } from '../../core/contracts/tool.js';
import type { Entry, State } from '../../core/log/state.js';
import { type Scope, withSignal } from './clock.js';

/** A registered symbol, since a tool's adapter and its agent may come from different copies of this module. */
const ENTRIES = Symbol.for('haltwise.entries');

/** What a tool, an approval or a check is told of its run. Each gets its own copy of the context. */
export function callInfo<More extends object>(
  { header: { context, runId, owner }, transcript }: State,
  scope: Scope,
  more: More,
): CallInfo<Json> & More {
  const info = withSignal({ context: toJson(context), runId, owner, ...more }, scope);
  return Object.defineProperty(info, ENTRIES, { value: transcript.entries });
}

/** The messages that the model had been sent when it made the call that this info is for. */
export function buildPrompt(info: CallInfo<unknown>): Entry['message'][] {
  const messages = toArray((info as { [ENTRIES]?: Chain<Entry> })[ENTRIES]).map(({ message }) => message);
  return messages.slice(
    0,
    messages.findLastIndex(({ role }) => role === 'assistant'),
  );
}
