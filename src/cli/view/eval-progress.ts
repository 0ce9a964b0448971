import type { Attempt, Verdict } from '../../eval/attempt.js';
import type { Output } from '../output.js';
import { dotted } from './figures.js';
import { clip } from './layout.js';
import { lookOf } from './look.js';
import { inline } from './safe.js';

const WIDTH = 24;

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
  const look = lookOf(output);
  const counts = new Map<Verdict, number>();
  let ended = 0;
  const draw = (): void => {
    const bar = '█'.repeat(Math.floor((ended / total) * WIDTH)).padEnd(WIDTH, '░');
    const figures = dotted(
      `${ended}/${total}`,
      ...[...counts].map(([verdict, count]) => `${count} ${VERDICTS[verdict]}`),
    );
    output.write(`\r${clip(`${bar} ${figures}`, look.columns)}\x1b[K`);
  };
  if (look.live) draw();
  return {
    add(name, { verdict }) {
      ended++;
      counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
      if (look.live) draw();
      else output.write(`[${ended}/${total}] ${inline(name)}: ${VERDICTS[verdict]}\n`);
    },
    end() {
      if (look.live) output.write('\r\x1b[K');
    },
  };
}
