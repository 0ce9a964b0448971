// What a model is told of a sub-agent that did not finish.
import type { Failure } from '../../core/contracts/tool.js';
import { failure } from '../../core/wording/results.js';

export const SUB_AGENT_FAILURES = {
  subAgentStopped: (account: string) => failure('SUB_AGENT_STOPPED', account),
  tooDeep: (levels: number) =>
    failure(
      'DEPTH_LIMIT',
      `Not run: sub-agents may be at most ${levels} levels deep.`,
      'Do the work yourself, or say that you cannot.',
    ),
} satisfies Record<string, (...args: never[]) => Failure>;

export const CHILD_IS_GONE = "the sub-agent's run was deleted.";
