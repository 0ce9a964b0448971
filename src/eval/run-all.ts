import type { Attempt } from './attempt.js';

/** After this many runs in a row that could not be measured, no more are started. */
const GIVE_UP_AFTER = 5;

export interface Plan<Item> {
  cases: readonly Item[];
  repeat: number;
  concurrency: number;
  /** Once it fires, no more runs are started. */
  signal?: AbortSignal;
  attempt(one: Item): Promise<Attempt>;
  onAttempt?(one: Item, attempt: Attempt): void;
}

/** The attempts of each case. Every case runs once before any runs twice, so an early end leaves an even sample. */
export async function runAll<Item>(plan: Plan<Item>): Promise<Attempt[][]> {
  const { cases, repeat, concurrency, signal } = plan;
  const attempts = cases.map((): Attempt[] => []);
  const total = cases.length * repeat;
  let started = 0;
  let unmeasuredInRow = 0;
  const work = async (): Promise<void> => {
    while (started < total && unmeasuredInRow < GIVE_UP_AFTER && !signal?.aborted) {
      const index = started++ % cases.length;
      const attempt = await plan.attempt(cases[index] as Item);
      unmeasuredInRow = attempt.verdict === 'unmeasured' ? unmeasuredInRow + 1 : 0;
      attempts[index]?.push(attempt);
      plan.onAttempt?.(cases[index] as Item, attempt);
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, total) }, work));
  return attempts;
}
