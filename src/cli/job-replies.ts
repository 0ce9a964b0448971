import type { Reply } from '../agent/types.js';
import { findLast } from '../core/base/chain.js';
import type { State } from '../core/log/state.js';
import { pendingOf } from '../core/log/waiting.js';
import { usage } from './failure.js';

/** `--result` and `--error` take `ID=TEXT`. The id may be left out while one job is pending. */
export function jobReplies(
  flags: { result?: string[]; error?: string[] },
  state: State,
  by: string | undefined,
): Reply[] {
  const jobs = pendingOf(state).flatMap(({ id, kind }) => (kind === 'job' ? id : []));
  const read = (flag: string, given: string): { id: string; text: string } => {
    const [, named, text = ''] = /^((?:c\d+\.)*j\d+)=(.*)$/s.exec(given) ?? [];
    if (named !== undefined) return { id: named, text };
    if (jobs.length === 1) return { id: jobs[0] as string, text: given };
    if (jobs.length > 1) throw usage(`Several jobs are pending: ${jobs.join(', ')}. Use ${flag} ID=TEXT.`);
    const last = findLast(state.calls.asked, ({ kind }) => kind === 'job');
    throw usage(last ? `This run no longer waits for the job ${last.id}.` : 'This run is not waiting for a job.');
  };
  return [
    ...(flags.result ?? []).map((given) => read('--result', given)).map(({ id, text }) => ({ id, result: text, by })),
    ...(flags.error ?? []).map((given) => read('--error', given)).map(({ id, text }) => ({ id, error: text, by })),
  ];
}
