import type { RunEvent } from 'haltwise';
import { signature } from '../../src/core/base/json.js';

/** What the model did in its next reply. `moved on` is a call that it had not made before, and that succeeded. */
export type Reaction = 'moved on' | 'concluded' | 'stayed stuck';

const CONCLUDING = ['finish', 'update_goals'];

/** One reaction for each guard's warning that the model replied to. */
export function afterWarnings(events: readonly RunEvent[]): Reaction[] {
  const succeeded = new Set(events.flatMap((event) => (event.type === 'call_finished' && event.ok ? event.call : [])));
  const made = new Set<string>();
  const reactions: Reaction[] = [];
  let warned = false;
  for (const event of events) {
    if (event.type === 'notice' && event.kind === 'warning') warned = true;
    // At a wrap-up the model has no choice, so its answer says nothing about the warning.
    if (event.type === 'notice' && event.kind === 'wrap_up') warned = false;
    if (event.type !== 'model_replied') continue;
    const work = event.calls.filter(({ tool }) => !CONCLUDING.includes(tool));
    if (warned) {
      const moved = work.some((call) => !made.has(signature(call)) && succeeded.has(call.id));
      const concluded = work.length === 0 && (event.calls.length > 0 || event.text.trim() !== '');
      reactions.push(moved ? 'moved on' : concluded ? 'concluded' : 'stayed stuck');
    }
    for (const call of work) made.add(signature(call));
    warned = false;
  }
  return reactions;
}
