// The rules on when a person must be asked, and on how long their approval stays valid.

import { canonical, type Json, type JsonObject } from '../base/json.js';
import type { EventBody } from '../contracts/events.js';
import type { Pending } from '../contracts/outcome.js';
import type { OpenCall } from '../log/calls.js';
import type { State } from '../log/state.js';
import { warningsFor } from './warnings.js';

/** What a person is shown, and what their approval is bound to. */
export interface Proposal {
  args: JsonObject;
  impact: Json;
  /** If redaction hid part of them: the real arguments, which are never stored, and a digest of both. */
  hidden?: { args: JsonObject; seal: string };
}

/**
 * Whether only a person can let a change run, whatever its tool's `approval` says. That is so after an unknown outcome
 * of the same tool, or of one that this sub-agent may have. It is also so after a note from the gate that could talk
 * the model into a change, since a misreading must not become one.
 */
export function needsPerson({ calls, config, turn }: State, { call: { tool }, effect }: OpenCall): boolean {
  if (effect === 'read') return false;
  if (turn.wasPrompted) return true;
  const unknown = calls.toolsWithUnknownOutcome;
  if (unknown.length === 0) return false;
  const { subAgent, changesWith } = config.tools.find(({ name }) => name === tool) ?? {};
  return unknown.some((name) => name === tool || (subAgent && (changesWith?.includes(name) ?? true)));
}

/** Whether a call's approval still holds. `now` is what its request would show if it were made again. */
export function approvalHolds(state: State, open: OpenCall, now: Proposal): boolean {
  const { request, input, heldBy } = open;
  // Someone who approved before an earlier call's outcome was lost has not been warned of it.
  if (request?.kind !== 'approval' || input?.approved !== true || heldBy) return false;
  if (open.isReplyUnchecked) return false;
  // Nobody read the impact of an automatic approval, so there is nobody to ask again.
  if (input.auto) return !needsPerson(state, open);
  return !differsFromRequest(open, now);
}

function differsFromRequest({ request, seal }: OpenCall, { args, impact, hidden }: Proposal): boolean {
  if (request?.kind !== 'approval') return false;
  if (seal !== undefined && seal !== hidden?.seal) return true;
  // A request without a seal holds the real arguments. Older releases stored them so even where `redact` matched.
  const comparable = seal === undefined && hidden ? hidden.args : args;
  return canonical([request.args, request.impact]) !== canonical([comparable, impact]);
}

export interface Asking extends Proposal {
  open: OpenCall;
  expiresAt: number | undefined;
  /** It is granted at once, without a person. */
  auto: boolean;
}

export function requestEvents(state: State, askings: readonly Asking[]): EventBody[] {
  return askings.flatMap((asking, place): EventBody[] => {
    const { open, args, impact, hidden, expiresAt, auto } = asking;
    const { call, request: earlier, input } = open;
    const hasChanged = earlier?.kind === 'approval' && input && differsFromRequest(open, asking);
    const warnings = warningsFor(state, open, hidden?.args ?? args, hasChanged ? earlier.impact : undefined);
    const request: Pending = {
      id: `a${state.calls.requests + place + 1}`,
      kind: 'approval',
      tool: call.tool,
      args,
      impact,
      ...(expiresAt !== undefined && { expiresAt }),
      ...(warnings.length > 0 && { warnings }),
    };
    const asked: EventBody = { type: 'input_requested', call: call.id, request, ...(hidden && { seal: hidden.seal }) };
    return auto ? [asked, { type: 'input_received', id: request.id, approved: true, auto: true }] : [asked];
  });
}
