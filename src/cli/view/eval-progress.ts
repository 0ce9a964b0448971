import type { Attempt, Verdict } from '../../eval/attempt.js';
import type { Output } from '../../terminal/layout.js';
import { createProgress } from '../../terminal/progress.js';
import { dotted } from './figures.js';

import { inline } from './safe.js';

export const VERDICTS: Record<Verdict, string> = {
  solved: 'solved',
  unsolved: 'not solved',
  false_done: 'false done',
  unmeasured: 'not measured',
};

export interface EvalProgress {
  add(name: string, attempt: Attempt): void;
  end(): void;
}

/** A bar on a terminal. Anywhere else, a line for each run. */
export function evalProgress(output: Output, total: number): EvalProgress {
  const bar = createProgress(output);
  const counts = new Map<Verdict, number>();
  let ended = 0;
  bar.show(0, `0/${total}`);
  return {
    add(name, { verdict }) {
      counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
      const place = `${++ended}/${total}`;
      bar.show(ended / total, dotted(place, ...[...counts].map(([each, count]) => `${count} ${VERDICTS[each]}`)));
      if (!bar.live) output.write(`[${place}] ${inline(name)}: ${VERDICTS[verdict]}\n`);
    },
    end: bar.clear,
  };
}
