import { type Json, toJson } from '../../core/base/json.js';
import type { CallInfo } from '../../core/contracts/tool.js';
import type { State } from '../../core/log/state.js';
import type { Scope } from './clock.js';

/** What a tool, an approval or a check is told of its run. Each gets its own copy of the context. */
export function callInfo<More extends object>(
  { header: { context, runId, owner } }: State,
  scope: Scope,
  more: More,
): CallInfo<Json> & More {
  return { context: toJson(context), runId, owner, signal: scope.signal, ...more };
}
