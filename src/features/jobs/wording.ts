// What a model is told of a job that gave no result.
import type { Failure } from '../../core/contracts/tool.js';
import { failure } from '../../core/wording/results.js';

export const JOB_FAILURES = {
  jobExpired: () =>
    failure('TIMEOUT', 'The job gave no result before its deadline.', 'Tell the user, or try another way.'),
} satisfies Record<string, (...args: never[]) => Failure>;

export const JOB_GAVE_NO_RESULT = 'its job gave no result before the deadline.';
