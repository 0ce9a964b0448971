import { toArray } from '../base/chain.js';
import { beginsTurn } from '../context/compaction.js';
import { parseFailure } from '../contracts/tool.js';
import type { Observation } from '../log/calls.js';
import { type State, turnObservations } from '../log/state.js';
import { messageText } from '../log/transcript.js';
import { stateOf } from '../outcome/changes.js';
import { withoutFileLabels } from '../wording/files.js';
import { RETURNS_AN_ERROR } from '../wording/patterns.js';
import { claimsChange } from './doubts/actions.js';
import { readingOf } from './doubts/reading.js';
import type { Ending, EndingCall } from './ending.js';

/** How far back into earlier turns the gate looks, so that its work does not grow with the run. */
const EARLIER_CALLS = 50;
const EARLIER_MESSAGES = 60;
/** A read that did not run for one of these reasons counts as failed. */
const READ_IS_MISSING = new Set([
  'INVALID_ARGUMENTS',
  'UNKNOWN_TOOL',
  'REJECTED',
  'DEPTH_LIMIT',
  'HOOK_REFUSED',
  'HOOK_FAILED',
]);

/** The turn as the gate's rules read it. */
export function endingOf(state: State, answer: string): Ending {
  const { turn, config } = state;
  const own = turnObservations(state);
  const cancelled = new Set(own.flatMap(({ result }) => (result.code === 'CANCELLED' ? result.call : [])));
  const earlier = toArray(state.calls.observations, own.length + EARLIER_CALLS).slice(0, -own.length || undefined);
  const messages = toArray(state.transcript.entries, EARLIER_MESSAGES).map(({ message }) => message);
  const before = messages.slice(
    0,
    Math.max(
      0,
      messages.findLastIndex((one) => beginsTurn(state, one)),
    ),
  );
  const ending: Ending = {
    task: withoutFileLabels(turn.task),
    replies: own.flatMap(({ result }) => (result.source === 'user' ? result.content : [])),
    answer,
    calls: own
      .filter(({ inChild }) => !(inChild?.state === 'not_run' && cancelled.has(inChild.by)))
      .flatMap(endingCall),
    earlierCalls: earlier.flatMap(endingCall),
    background: [config.instructions, ...before.filter(({ role }) => role !== 'tool').map(messageText)].join('\n'),
    tools: config.tools.filter(({ effect }) => effect),
  };
  // The turn does not owe a change that its message left unknown, as by giving a job up, unless the answer claims it.
  const claimed = turn.cutShort
    .flatMap(endingCall)
    .filter((call) => call.state === 'unknown' && claimsChange(readingOf(ending), call));
  return claimed.length > 0 ? { ...ending, calls: [...claimed, ...ending.calls] } : ending;
}

function endingCall(seen: Observation): EndingCall[] {
  const { args, effect, step, result, subAgent, inChild } = seen;
  // The child's own gate has found this put right: by a later try, or by a read which showed that it was made.
  if (inChild?.settled && inChild.state !== 'pending' && inChild.state !== 'unknown') return [];
  // A read that the runtime held back did not fail: the run has its result already, or is ending.
  const isHeldBack = result.attempts === 0 && !READ_IS_MISSING.has(result.code ?? '');
  // Nor is a call owed any longer once the user's own message has cancelled it.
  if (result.source === 'user' || result.code === 'CANCELLED' || (effect === 'read' && isHeldBack)) return [];
  const failure = result.ok ? undefined : parseFailure(result.content);
  return [
    {
      id: result.call,
      tool: result.tool,
      args,
      step,
      effect,
      state: stateForGate(seen),
      ...(subAgent && { subAgent: true }),
      refused: result.code === 'HOOK_REFUSED',
      expired: result.code === 'APPROVAL_EXPIRED',
      text: failure ? `${failure.error_code}: ${failure.message}` : result.content,
    },
  ];
}

function stateForGate(seen: Observation): EndingCall['state'] {
  const { result, subAgent, inChild } = seen;
  if (subAgent && seen.effect === 'read') return subAgent === 'done' && result.ok ? 'made' : 'failed';
  if (result.code === 'ALREADY_DONE' || inChild?.settled) return 'made';
  return RETURNS_AN_ERROR.test(result.content) && result.ok ? 'failed' : stateOf(seen);
}
