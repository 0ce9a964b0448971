// What a hook's decision makes of a call's result. A hook chooses what the model reads, never what became of a change.

import type { Json } from '../../core/base/json.js';
import { isObject } from '../../core/base/json.js';
import { type Effect, type Failure, parseFailure } from '../../core/contracts/tool.js';
import { failed, type Result } from '../calls/results.js';
import { isSuspension } from '../jobs/suspend.js';
import type { HookCall, HookDecision, Hooks } from './types.js';
import { HOOK_FAILURES, withheld } from './wording.js';

/** The result of a call that `beforeCall` answered in the tool's place. `answer` is read like a value of a read. */
export function answeredResult(effect: Effect, answer: Result): Result {
  // The answer stands for the read in every way: it is evidence, the guards weigh it, and it counts against the limit.
  if (effect === 'read') return { ...answer, attempts: 1 };
  return failed(HOOK_FAILURES.answered(jsonIn(answer)));
}

/** The result of a call that ran, with the content that `afterCall` gave it. */
export function replacedResult(effect: Effect, original: Result, replacement: Result): Result {
  const { attempts, ms, key, pending, changed } = original;
  const facts = { attempts, ms, ...(key !== undefined && { key }), ...(changed && { changed }) };
  if (effect === 'read') return { ...replacement, ...facts, ...(pending && replacement.ok && { pending }) };
  if (!original.ok) {
    const given = jsonIn(replacement);
    const fields = typeof given === 'object' && given !== null && !Array.isArray(given) ? given : {};
    const message = typeof fields.message === 'string' ? fields.message : replacement.content;
    return stillFailed(original, { ...fields, message });
  }
  const { code: _code, retryable: _retryable, pending: _pending, ...content } = replacement;
  return { ...content, ok: true, ...facts, ...(pending && { pending }) };
}

/** The result of a call that ran, with nothing of what its tool said. */
export function withheldResult(effect: Effect, original: Result, reason: string): Result {
  if (!original.ok) return stillFailed(original, { message: HOOK_FAILURES.withheld(reason).message });
  if (effect === 'read') return replacedResult(effect, original, failed(HOOK_FAILURES.withheld(reason)));
  return replacedResult(effect, original, {
    ok: true,
    content: withheld(reason),
    source: 'runtime',
    attempts: 0,
    ms: 0,
  });
}

/** The same failure in other words. Its code stays, since that says whether a change may have landed. */
function stillFailed(original: Result, words: { message: string; [field: string]: Json }): Result {
  const hint = original.source === 'runtime' ? parseFailure(original.content)?.next_hint : undefined;
  const failure = {
    next_hint: hint ?? null,
    ...words,
    ok: false,
    error_code: original.code,
    retryable: original.retryable === true,
  } as Failure;
  return { ...original, content: JSON.stringify(failure) };
}

function jsonIn({ content }: Result): Json {
  return parseFailure(content) ?? content;
}

export type Verdict =
  | { decision: 'passed' }
  | { decision: 'refused' | 'failed'; reason: string }
  | { decision: 'replaced'; value: unknown };

export function verdictIn(returned: unknown): Verdict {
  if (returned === undefined || returned === null) return { decision: 'passed' };
  if (isObject(returned) && Object.keys(returned).length === 1) {
    if (isSuspension(returned.result)) throw new Error('A hook cannot start a job. Return suspend() from the tool.');
    if ('result' in returned) return { decision: 'replaced', value: returned.result };
    if (typeof returned.refuse === 'string' && returned.refuse.trim() !== '')
      return { decision: 'refused', reason: returned.refuse };
  }
  throw new Error("A hook must return nothing, { refuse: 'the reason' } or { result }.");
}

/** The hooks of a sub-agent. Its parent has the first word on a call, and the last on a result. */
export function chainHooks(parent: Hooks<Json>, child: Hooks<Json>): Hooks<Json> {
  const chain = <Call extends HookCall<Json>>(
    first: ((call: Call) => HookDecision | Promise<HookDecision>) | undefined,
    second: typeof first,
  ): typeof first => {
    if (!first || !second || first === second) return first ?? second;
    return async (call) => {
      const decision = await first(call);
      const verdict = verdictIn(decision);
      if (verdict.decision === 'replaced' && 'result' in call) call.result = verdict.value;
      else if (verdict.decision !== 'passed') return decision;
      return (await second(call)) ?? decision;
    };
  };
  return {
    ...child,
    beforeCall: chain(parent.beforeCall, child.beforeCall),
    afterCall: chain(child.afterCall, parent.afterCall),
  };
}
