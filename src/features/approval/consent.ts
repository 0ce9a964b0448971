// The rules on when a person must be asked, and on how long their approval stays valid.

import { keysOfChain, toArray } from '../../core/base/chain.js';
import { canonical, type Json, type JsonObject } from '../../core/base/json.js';
import { inlineArgs, oneLine } from '../../core/base/text.js';
import type { EventBody, MayRepeat } from '../../core/contracts/events.js';
import type { Pending } from '../../core/contracts/outcome.js';
import type { OpenCall, State, Try } from '../../core/log/state.js';
import { sameAs, wasTried } from '../calls/repeats.js';
import { hasProse, rewords } from '../calls/rewording.js';
import { WARNINGS } from './wording.js';

/** What a person is shown, and what their approval is bound to. */
export interface Proposal {
  args: JsonObject;
  impact: Json;
  /** If redaction hid part of them: the real arguments, which are never stored, and a digest of both. */
  hidden?: { args: JsonObject; seal: string };
  mayRepeat?: MayRepeat;
}

/**
 * Whether only a person can let a change run, whatever its tool's `approval` says. That is so after an unknown outcome
 * of the same tool, or of one that this sub-agent may have. It is also so after a note from the gate that could talk
 * the model into a change, since a misreading must not become one, and for a call that may be a repeat.
 */
export function needsPerson({ calls, config, turn }: State, { call: { tool }, effect, mayRepeat }: OpenCall): boolean {
  if (effect === 'read') return false;
  if (mayRepeat || turn.wasPrompted) return true;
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
  if (open.isReplyUnchecked || (now.mayRepeat && now.mayRepeat !== open.mayRepeat)) return false;
  // Nobody read the impact of an automatic approval, so there is nobody to ask again.
  if (input.auto) return !needsPerson(state, open);
  return !differsFromRequest(open, now);
}

function differsFromRequest({ request, seal }: OpenCall, { args, impact, hidden }: Proposal): boolean {
  if (request?.kind !== 'approval') return false;
  if (seal !== undefined && seal !== hidden?.seal) return true;
  // A request without a seal holds the real arguments.
  return canonical([request.args, request.impact]) !== canonical([seal ? args : (hidden?.args ?? args), impact]);
}

export interface Asking extends Proposal {
  open: OpenCall;
  expiresAt: number | undefined;
  /** It is granted at once, without a person. */
  auto: boolean;
}

export function requestEvents(state: State, askings: readonly Asking[]): EventBody[] {
  return askings.flatMap((asking, place): EventBody[] => {
    const { open, args, impact, hidden, expiresAt, auto, mayRepeat } = asking;
    const { call, request: earlier, input } = open;
    const hasChanged = earlier?.kind === 'approval' && input && differsFromRequest(open, asking);
    const warnings = warningsFor(
      state,
      { ...open, mayRepeat },
      hidden?.args ?? args,
      hasChanged ? earlier.impact : undefined,
    );
    const request: Pending = {
      id: `a${state.calls.requests + place + 1}`,
      kind: 'approval',
      tool: call.tool,
      args,
      impact,
      ...(expiresAt !== undefined && { expiresAt }),
      ...(warnings.length > 0 && { warnings }),
    };
    const asked: EventBody = {
      type: 'input_requested',
      call: call.id,
      request,
      ...(hidden && { seal: hidden.seal }),
      ...(mayRepeat && { mayRepeat }),
    };
    return auto ? [asked, { type: 'input_received', id: request.id, approved: true, auto: true }] : [asked];
  });
}

const statesIn = keysOfChain<Try>(({ state }) => [state]);

/** What a person must know before they decide on a call. `before` is what they approved, if that no longer holds. */
function warningsFor(state: State, open: OpenCall, args: JsonObject, before?: Json): string[] {
  const say = WARNINGS[state.config.locale ?? state.turn.locale];
  const { tool } = open.call;
  const { all } = state.calls.tries;
  // In a long run the earlier tries are many, so they are read only if one of them can matter.
  const tries = statesIn(all).has('unknown') || hasProse(args) || wasTried(state, open, args) ? toArray(all) : [];
  const isSame = sameAs(open, args);
  const made = tries.filter((one) => one.state === 'made' && one.result.tool === tool);
  // A later success with the same key settles an idempotent call.
  const isSettled = ({ result }: Try): boolean =>
    result.code !== 'OUTCOME_UNKNOWN' &&
    tries.some((one) => one.state === 'made' && one.result.tool === result.tool && one.result.key === result.key);
  const unknown = tries.filter((one) => one.state === 'unknown' && !isSettled(one));
  const isRecent = (one: Try): boolean => tries.indexOf(one) >= state.calls.tries.beforeUser;
  const repeatable = state.config.tools.some((spec) => spec.name === tool && spec.repeatable === true);

  const about = (
    one: { args: JsonObject; result: { tool: string } } | undefined,
    sentence: (call: string) => string,
  ): string[] => (one ? [sentence(`${one.result.tool}(${oneLine(inlineArgs(one.args), 160)})`)] : []);
  // The change that it may repeat can be in another run's log.
  const elsewhere = (its: MayRepeat) =>
    open.mayRepeat === its ? { args: open.call.args, result: { tool } } : undefined;
  const same = made.findLast(isSame) ?? elsewhere('made');
  return [
    ...(state.inbox.some(({ type }) => type === 'message_queued') ? [say.unheard] : []),
    ...(state.turn.wasPrompted && open.effect !== 'read' ? [say.prompted] : []),
    ...about(
      unknown.findLast(isSame) ?? elsewhere('unknown') ?? unknown.findLast((one) => one.result.tool === tool),
      say.mayHaveLanded,
    ),
    ...about(
      unknown.findLast((one) => one.result.tool !== tool && isRecent(one)),
      say.otherUnknown,
    ),
    ...(repeatable ? [] : about(same, say.made)),
    ...(repeatable || same
      ? []
      : about(
          made.findLast((one) => rewords(one.args, args)),
          say.reworded,
        )),
    ...about(
      tries.findLast((one) => one.state === 'rejected' && isSame(one)),
      say.rejected,
    ),
    ...(before === undefined
      ? []
      : [say.changed(oneLine(typeof before === 'string' ? before : JSON.stringify(before), 300))]),
  ];
}
