// What a small sample can and cannot show. Pure.

const Z_95 = 1.959964;

export type Interval = [low: number, high: number];

/** Wilson's 95% interval of a share that was seen in a sample of this size. */
export function interval(share: number, size: number): Interval {
  if (size === 0) return [0, 1];
  const weight = Z_95 ** 2 / size;
  const middle = (share + weight / 2) / (1 + weight);
  const half = Math.sqrt(weight * share * (1 - share) + weight ** 2 / 4) / (1 + weight);
  return [share === 0 ? 0 : middle - half, share === 1 ? 1 : middle + half];
}

/** In how many runs of a case something happened. */
export interface Sample {
  hits: number;
  runs: number;
}

/**
 * The chance that the later samples have this few hits in all, or fewer, if nothing has changed. It is Fisher's exact
 * test, one-sided, with each pair as a stratum: a case is compared only with itself.
 */
export function chanceOfDrop(pairs: readonly [before: Sample, after: Sample][]): number {
  const seen = pairs.reduce((sum, [, after]) => sum + after.hits, 0);
  // The chance of each total of later hits. Totals above the one seen do not matter.
  let chances = [1];
  for (const [before, after] of pairs) {
    const own = hypergeometric(before.runs + after.runs, before.hits + after.hits, after.runs);
    const next = new Array<number>(Math.min(chances.length + own.length - 1, seen + 1)).fill(0);
    for (const [total, chance] of chances.entries()) {
      for (const [hits, ownChance] of own.entries()) {
        if (total + hits <= seen) next[total + hits] = (next[total + hits] as number) + chance * ownChance;
      }
    }
    chances = next;
  }
  return Math.min(
    1,
    chances.reduce((sum, chance) => sum + chance),
  );
}

/** The chance of 0, 1, 2 and more hits among `drawn` of `runs` runs, of which `hits` are hits. */
function hypergeometric(runs: number, hits: number, drawn: number): number[] {
  const logFactorials = [0];
  for (let n = 1; n <= runs; n++) logFactorials.push((logFactorials[n - 1] as number) + Math.log(n));
  const logFactorial = (n: number): number => logFactorials[n] ?? Number.POSITIVE_INFINITY;
  const logWays = (n: number, k: number): number =>
    k > n ? Number.NEGATIVE_INFINITY : logFactorial(n) - logFactorial(k) - logFactorial(n - k);
  return Array.from({ length: drawn + 1 }, (_none, count) =>
    Math.exp(logWays(hits, count) + logWays(runs - hits, drawn - count) - logWays(runs, drawn)),
  );
}
