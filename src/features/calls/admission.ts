// The first rules on whether a call may run. Those on repeats are in repeats.ts, on approval in approval/consent.ts.

import type { JsonObject } from '../../core/base/json.js';
import { entryFor } from '../../core/base/maps.js';
import { isControlCall } from '../../core/contracts/control-names.js';
import type { Finding } from '../../core/contracts/guard.js';
import type { Effect } from '../../core/contracts/tool.js';
import { budgetLeft, timeLeft } from '../../core/log/budget.js';
import type { OpenCall } from '../../core/log/state.js';
import { effectOf, type State } from '../../core/log/state.js';
import { hasExpired, nextCall } from '../../core/log/waiting.js';
import { FAILURES } from '../../core/wording/results.js';
import { needsPerson } from '../approval/consent.js';
import { APPROVAL_FAILURES } from '../approval/wording.js';
import { countDepth, isSubAgent, MOST_DEPTH } from '../sub-agents/delegation.js';
import { SUB_AGENT_FAILURES } from '../sub-agents/wording.js';
import { nameOfRole } from '../tool-search/offer.js';
import { failed, type Refusal, refusal, unknownOutcome } from './results.js';

/** What the rules need to know and the state does not hold. */
export interface Circumstances {
  now: number;
  /** Undefined if the agent has no such tool. */
  tool: { effect: Effect; schema: JsonObject; pollForMs: number } | undefined;
  /** What the guards say against the call. */
  finding: Finding | undefined;
  /** The limit on calls that is used up, if one is: the run's own, or that of a run above it. */
  spentLimit: number | undefined;
}

/** The reasons against a call that need none of the tool's own code. Undefined if there are none. */
export function screen(state: State, open: OpenCall, circumstances: Circumstances): Refusal | undefined {
  if (open.started) return screenInterrupted(state, open, circumstances);
  const { now, tool, finding, spentLimit } = circumstances;
  const { call, input } = open;
  const { limits } = state.config;
  const { wrapUp, stop, streaks, polls } = state.allowance;

  if (input?.approved === false) return refusal(APPROVAL_FAILURES.rejected(input.reason));
  if (hasExpired(open, now)) return refusal(APPROVAL_FAILURES.expired());
  if (wrapUp || (stop && stop.code !== 'tool_calls') || timeLeft(state, now) <= 0) return refusal(FAILURES.ending());
  if (isHeld(state, open)) return refusal(FAILURES.held(open.heldBy));

  const withdrawn = (streaks.get(call.tool) ?? 0) >= limits.failures ? FAILURES.withdrawn(call.tool) : undefined;
  if (finding) return { result: failed(withdrawn ?? FAILURES.refused(finding), { refusedBy: finding.guard }), finding };
  if (withdrawn) return refusal(withdrawn);

  if (call.defect?.code === 'REPLY_TRUNCATED') return refusal(FAILURES.truncated());
  if (!tool) return unknownTool(state, open);
  if (call.defect) return refusal(FAILURES.invalidArguments(call.defect.message, tool.schema));
  if (countDepth(state) >= MOST_DEPTH && isSubAgent(state, call.tool))
    return refusal(SUB_AGENT_FAILURES.tooDeep(MOST_DEPTH));
  if (spentLimit !== undefined) return refusal(FAILURES.toolCallLimit(spentLimit));
  const poll = entryFor(polls, call);
  return poll && now - poll.since >= tool.pollForMs ? refusal(FAILURES.pollTimeout(tool.pollForMs)) : undefined;
}

/** The model chose this change before it knew that an earlier one was lost. A call of the same tool goes to a person. */
export function isHeld(state: State, open: OpenCall): open is OpenCall & { heldBy: string } {
  return open.heldBy !== undefined && !needsPerson(state, open);
}

/** A call that was started and has no result runs again only if that is safe: it reads, or is still idempotent. */
function screenInterrupted(state: State, open: OpenCall, { now, tool }: Circumstances): Refusal | undefined {
  const effect = open.started?.effect;
  if (effect === 'read' || (tool && open.jobReply?.begun)) return tool ? undefined : unknownTool(state, open);
  const isSafe = effect === 'idempotent' && tool?.effect === 'idempotent';
  return isSafe && timeLeft(state, now) > 0 ? undefined : { result: unknownOutcome(open) };
}

function unknownTool({ config, transcript }: State, { call }: OpenCall): Refusal {
  if (call.defect && call.tool === nameOfRole(config, 'call'))
    return refusal(FAILURES.invalidArguments(call.defect.message));
  const search = nameOfRole(config, 'search');
  const names = search
    ? transcript.found.filter((found) => config.tools.some(({ name }) => name === found)).slice(0, 10)
    : config.tools.flatMap(({ name, effect }) => (effect ? [name] : []));
  return refusal(FAILURES.unknownTool(call.tool, names, search));
}

const PARALLEL_READS = 10;

/** The calls to run now. That is the next call and, if it is a read, the reads that directly follow it. */
export function nextBatch(state: State, now = state.at): OpenCall[] {
  const first = nextCall(state, now);
  if (!first) return [];
  if (!mayShare(state, first)) return [first];
  const batch: OpenCall[] = [];
  for (const open of state.calls.open) {
    if (open.parked?.requests.length && open.effect === 'read') continue;
    if (!mayShare(state, open) || batch.length >= (state.config.parallelReads ?? PARALLEL_READS)) break;
    // A call of the runtime's own tools, such as `recall`, does not end a batch. It is answered after the batch.
    if (!isControlCall(open.call)) batch.push(open);
  }
  return batch.length > 0 ? batch : [first];
}

function mayShare(state: State, { call, request, started, parked }: OpenCall): boolean {
  if (call.tool === 'ask_user' || request || started || parked || effectOf(state, call) !== 'read') return false;
  if (!isSubAgent(state, call.tool)) return true;
  // Under a limit on tokens or cost, sub-agents take turns, and each gets what the one before has left.
  const { tokens, costUsd } = budgetLeft(state);
  return tokens === undefined && costUsd === undefined;
}
