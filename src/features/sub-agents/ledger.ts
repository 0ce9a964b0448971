// One ledger for a run and its sub-agents: the changes that bind a call, whichever run of the tree made them.
import { toArray } from '../../core/base/chain.js';
import type { OpenCall, State, Try } from '../../core/log/state.js';
import { childTries } from '../../core/log/tries.js';
import { isSubAgent } from './delegation.js';

/** A try as the ledger has it. */
export interface LedgerEntry extends Try {
  /** The function that ran, where it is known. Two agents may each have a tool of their own under one name. */
  code?: unknown;
  /** The user has spoken since, so only its key binds. */
  isOld?: boolean;
  /** A message has joined the turn since. It may ask for the change again, or only ask how things are going. */
  isBeforeMessage?: boolean;
}

/** Gives the function behind a tool of the run, or of one of its sub-agents. */
export type FindCode = (tool: string, subAgent?: string) => unknown;

/**
 * What binds the call `open`, oldest first: the entries from `above`, this run's own tries since the user last spoke,
 * and those of its other sub-agents that have not ended.
 */
export function ledgerFor(
  state: State,
  open: OpenCall,
  above: readonly LedgerEntry[],
  findCode: FindCode,
): LedgerEntry[] {
  const { all, beforeUser, beforeJoined = 0 } = state.calls.tries;
  const own = toArray(all, (all?.length ?? 0) - beforeUser).map((one, place) => ({
    ...one,
    isBeforeMessage: beforeUser + place < beforeJoined,
  }));
  const entries: LedgerEntry[] = [...keyedChanges(state), ...own, ...triesOfOtherChildren(state, open)];
  return [...above, ...entries.map((one) => ({ ...one, code: findCode(one.result.tool, one.elsewhere?.subAgent) }))];
}

/** The tries of the run's sub-agents that have not ended, apart from that of `open`. */
export function triesOfOtherChildren({ calls, at }: State, open: OpenCall): Try[] {
  const others = calls.open.filter(({ call, child }) => child && call.id !== open.call.id);
  return others.flatMap((one) => childTries(one, at));
}

/** A key binds for the whole run. */
function keyedChanges({ calls, at }: State): LedgerEntry[] {
  const actions = toArray(calls.actions);
  const tools = new Map(actions.map(({ result }) => [result.call, result.tool]));
  return actions
    .filter(({ effect, result }) => result.ok && (effect === 'write' || !result.pending))
    .map(({ args, result, inChild }) => ({
      state: 'made',
      args,
      signatures: [],
      result: { ...result, at },
      isOld: true,
      elsewhere: inChild && { call: inChild.by, subAgent: tools.get(inChild.by) },
    }));
}

/** The ledger as the sub-agent of `open` gets it. All of it was made elsewhere. */
export function ledgerBelow(
  state: State,
  open: OpenCall,
  above: readonly LedgerEntry[],
  findCode: FindCode,
): LedgerEntry[] {
  return ledgerFor(state, open, above, findCode)
    .filter(({ result, elsewhere }) => elsewhere || !isSubAgent(state, result.tool))
    .map((entry) => ({ ...entry, elsewhere: entry.elsewhere ?? { call: entry.result.call } }));
}
