// What a model is told of a hook's decision.
import type { Json } from '../../core/base/json.js';
import type { Failure } from '../../core/contracts/tool.js';
import { failure } from '../../core/wording/results.js';

export const HOOK_FAILURES = {
  refused: (reason: string) => failure('HOOK_REFUSED', `Not run: ${reason}`),
  failed: (why: string) => failure('HOOK_FAILED', `Not run: the check before this call failed. ${why}`),
  answered: (result: Json) => ({
    ...failure('HOOK_ANSWERED', 'Not run, so nothing was changed. The application gave this result instead.'),
    result,
  }),
  withheld: (reason: string) => failure('RESULT_WITHHELD', `The result was withheld: ${reason}`),
} satisfies Record<string, (...args: never[]) => Failure>;

export const CHECK_FAILED = 'the check on it failed.';

export function withheld(reason: string): string {
  return `(The call succeeded, but its result was withheld: ${reason})`;
}

export function answerWasRefused(reason: string): string {
  return `The user has not seen your answer, because a check refused it: ${reason}\nWrite the answer again.`;
}
