import type { ChildReport } from '../contracts/events.js';
import type { Observation } from './calls.js';

/** A sub-agent's changes as observations of its parent, so that the account, the goals and the gate read them too. */
export function childObservations(child: ChildReport | undefined, by: string, step: number): Observation[] {
  return (child?.changes ?? []).map(({ call, tool, args, state, text, code, key, settled, files, waits }) => ({
    args,
    effect: 'write',
    step,
    inChild: { by, state, settled: settled === true, waits },
    result: {
      call,
      tool,
      ok: state === 'made' || state === 'pending',
      content: text,
      source: 'tool',
      attempts: state === 'rejected' || state === 'not_run' ? 0 : 1,
      ms: 0,
      code,
      key,
      changed: files,
      ...(state === 'pending' && { pending: true }),
    },
  }));
}
