import { cut } from '../../core/base/text.js';
import type { ChildChange, ChildReport, EventBody } from '../../core/contracts/events.js';
import type { ReasonCode } from '../../core/contracts/outcome.js';
import { countUsed } from '../../core/log/budget.js';
import type { OpenCall, State } from '../../core/log/state.js';
import { openCall } from '../../core/log/state.js';
import { hasReply } from '../../core/log/waiting.js';
import { finishedChanges, listChanges } from '../endings/facts/changes.js';
import { unsettledChanges } from '../endings/facts/settling.js';
import { collectFacts } from '../endings/facts/turn-facts.js';

/** The child's own log has the whole result. */
const LONGEST_TEXT = 2000;

/** Tells a parent's log where the sub-agent of one of its calls stands. None if it knows already. */
export function reportEvents({ call, child: known }: OpenCall, child: State, spent?: ReasonCode): EventBody[] {
  if (child.seq === 0 || child.seq === known?.seq) return [];
  const { inputTokens, outputTokens, cachedInputTokens, costUsd, estimated } = child.usage;
  const report: ChildReport = {
    runId: child.header.runId,
    seq: child.seq,
    status: child.status,
    usage: { inputTokens, outputTokens, cachedInputTokens, costUsd, estimated },
    toolCalls: countUsed(child, child.at).toolCalls,
    changes: changesIn(child).map((change) => ({ ...change, call: `${call.id}.${change.call}` })),
    ...(child.status === 'stopped' && child.calls.open.some(hasReply) && { holdsResult: true }),
  };
  return [{ type: 'child_reported', call: call.id, child: report, ...(spent && { spent }) }];
}

function changesIn(child: State): ChildChange[] {
  const results = new Map(finishedChanges(child).map((seen) => [seen.result.call, seen]));
  const standing = unsettledChanges(collectFacts(child), child.turn.madeUpFor).map(({ call }) => call);
  const isOpen = (id: string): boolean => child.calls.open.some(({ call }) => call.id === id.split('.')[0]);
  return listChanges(child).map((change): ChildChange => {
    const seen = results.get(change.call);
    const open = openCall(child, change.call);
    const { content = '', code, key = open?.started?.key } = seen?.result ?? {};
    const waits = change.state === 'pending' && (open ? !open.started : seen?.inChild?.waits);
    // A child that is still running was not seen to halt, so what it was doing may have happened.
    const state = change.state === 'pending' && !waits && child.status === 'running' ? 'unknown' : change.state;
    const settled = state !== 'made' && !isOpen(change.call) && !standing.includes(change.call);
    // A key that the runtime made begins with the run's id, and no other run can have it.
    const named = key !== undefined && !key.startsWith(`${child.header.runId}:`) && { key };
    return {
      ...change,
      state,
      text: cut(content, 0, LONGEST_TEXT),
      code,
      ...named,
      ...(settled && { settled }),
      ...(waits && { waits }),
    };
  });
}
