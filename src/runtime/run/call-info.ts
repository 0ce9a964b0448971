import { type Json, toJson } from '../../core/base/json.js';
import type { CallInfo } from '../../core/contracts/tool.js';
import type { State } from '../../core/log/state.js';
import type { Scope } from './clock.js';

/**
 * Has a `signal` that is made on first use. The property is its own, so that spreading the object keeps it, and the
 * getter is shared, because V8 gives an object with a getter of its own a slow layout.
 */
export class Signalled {
  declare readonly signal: AbortSignal;
  readonly #scope: Scope;

  static readonly #SIGNAL = {
    enumerable: true,
    get(this: Signalled): AbortSignal {
      return this.#scope.signal;
    },
  };

  constructor(scope: Scope) {
    this.#scope = scope;
    Object.defineProperty(this, 'signal', Signalled.#SIGNAL);
  }
}

/** What a tool, an approval or a check is told of its run. Each gets its own copy of the context. */
export function callInfo<More extends object>(
  { header: { context, runId, owner } }: State,
  scope: Scope,
  more: More,
): CallInfo<Json> & More {
  return Object.assign(new Signalled(scope), { context: toJson(context), runId, owner }, more);
}
