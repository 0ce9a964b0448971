// One ledger for a run and its sub-agents: the changes that bind a call, whichever run of the tree made them.
import { toArray } from '../../core/base/chain.js';
import type { OpenCall } from '../../core/log/state.js';
import type { State } from '../../core/log/state.js';
import { childTries } from '../../core/log/tries.js';
import { type Try } from '../../core/log/state.js';
import { isSubAgent } from './delegation.js';

/** A try as the ledger has it. */
export interface LedgerEntry extends Try {
  /** The function that ran, where it is known. Two agents may each have a tool of their own under one name. */
  code?: unknown;
  /** The user has spoken since, so only its key binds. */
  isOld?: boolean;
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
  const { all, beforeUser } = state.calls.tries;
  const others = state.calls.open.filter(({ call, child }) => child && call.id !== open.call.id);
  const tries = [
    ...toArray(all, (all?.length ?? 0) - beforeUser),
    ...others.flatMap((one) => childTries(one, state.at)),
  ];
  return [...above, ...tries.map((one) => ({ ...one, code: findCode(one.result.tool, one.elsewhere?.subAgent) }))];
}

/** The ledger as the sub-agent of `open` gets it. All of it was made elsewhere, and keys bind for the whole run. */
export function ledgerBelow(
  state: State,
  open: OpenCall,
  above: readonly LedgerEntry[],
  findCode: FindCode,
): LedgerEntry[] {
  const keyed = toArray(state.calls.actions)
    .filter(({ effect, result }) => result.ok && (effect === 'write' || !result.pending))
    .map(
      ({ args, result }): LedgerEntry => ({
        state: 'made',
        args,
        signatures: [],
        result: { ...result, at: state.at },
        isOld: true,
      }),
    );
  return [...keyed, ...ledgerFor(state, open, above, findCode)]
    .filter(({ result, elsewhere }) => elsewhere || !isSubAgent(state, result.tool))
    .map((entry) => ({ ...entry, elsewhere: entry.elsewhere ?? { call: entry.result.call } }));
}
