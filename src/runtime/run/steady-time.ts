/** If the wall clock moves further than this from the monotonic clock, someone has set it. */
const TOLERANCE_MS = 100;

/** The wall clock with its jumps removed, so that setting the clock can neither stretch nor shorten a limit. */
export class SteadyTime {
  /** The epoch time at which the monotonic clock read zero. */
  #origin: number;
  /** What is added to the wall clock to undo its jumps. */
  #correction = 0;
  #latest: number;

  constructor(private readonly wallClock: () => number) {
    this.#latest = wallClock();
    this.#origin = this.#latest - performance.now();
  }

  /** Epoch milliseconds, never less than the reading before. */
  now(): number {
    const wall = this.wallClock();
    const error = this.#origin + performance.now() - (wall + this.#correction);
    if (Math.abs(error) > TOLERANCE_MS) this.#correction += Math.round(error);
    this.#latest = Math.max(this.#latest, wall + this.#correction);
    return this.#latest;
  }

  /** Moves forward to a time that is known to have come. */
  reach(time: number): void {
    if (this.now() >= time) return;
    this.#latest = time;
    this.#origin = Math.max(this.#origin, time - performance.now());
  }
}
