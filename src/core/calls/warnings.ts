import { keysOfChain, toArray } from '../base/chain.js';
import type { Json, JsonObject } from '../base/json.js';
import { inlineArgs, oneLine } from '../base/text.js';
import type { OpenCall } from '../log/calls.js';
import type { State } from '../log/state.js';
import type { Try } from '../log/tries.js';
import { WARNINGS } from '../wording/warnings.js';
import { sameAs, wasTried } from './once.js';
import { hasProse, rewords } from './rewording.js';

const statesIn = keysOfChain<Try>(({ state }) => [state]);

/** What a person must know before they decide on a call. `before` is what they approved, if that no longer holds. */
export function warningsFor(state: State, open: OpenCall, args: JsonObject, before?: Json): string[] {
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

  const about = (one: Try | undefined, sentence: (call: string) => string): string[] =>
    one ? [sentence(`${one.result.tool}(${oneLine(inlineArgs(one.args), 160)})`)] : [];
  const same = made.findLast(isSame);
  return [
    ...(state.turn.wasPrompted && open.effect !== 'read' ? [say.prompted] : []),
    ...about(unknown.findLast(isSame) ?? unknown.findLast((one) => one.result.tool === tool), say.mayHaveLanded),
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
