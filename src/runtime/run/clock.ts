import { lazyField } from '../../core/base/lazy.js';

/** `cut` says why the work was given up: `timeout`, `stalled`, `aborted`, or what it passed to `Scope.cut`. */
export type Settled<Value> = { value: Value } | { error: unknown } | { cut: string };

export interface Bounds {
  /** The work is given up as `stalled` if `Scope.heard` is not called for this long. */
  idleMs?: number;
  /** After an abort, the work has this long to end by itself. */
  graceMs?: number;
}

const LONGEST_TIMER = 2 ** 31 - 1;

/** The deadline and the abort signal of one piece of work, such as a tool, a hook or a model call. */
export class Scope {
  #controller: AbortController | undefined;
  #deadline: number;
  #stallsAt = Number.POSITIVE_INFINITY;
  #aborted = false;

  constructor(
    private readonly now: () => number,
    ms: number,
    private readonly bounds: Bounds,
    private readonly end: (ending: { cut: string }) => void,
  ) {
    this.#deadline = this.now() + ms;
    this.heard();
  }

  /** Making a signal is the slowest part of a quick call, so it is made on first use. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  get due(): number {
    return Math.min(this.#deadline, this.#stallsAt);
  }

  heard(): void {
    if (this.bounds.idleMs !== undefined) this.#stallsAt = this.now() + this.bounds.idleMs;
  }

  cut(why: string): void {
    this.end({ cut: why });
    this.#fire(why === 'timeout' ? new DOMException('The time ran out.', 'TimeoutError') : undefined);
  }

  expire(): void {
    if (this.#aborted) this.cut('aborted');
    else this.cut(this.#stallsAt < this.#deadline ? 'stalled' : 'timeout');
  }

  abort(): void {
    this.#aborted = true;
    this.#deadline = this.now() + (this.bounds.graceMs ?? 0);
    if (this.bounds.graceMs) this.#fire(undefined);
    else this.cut('aborted');
  }

  #fire(reason: unknown): void {
    this.#controller ??= new AbortController();
    this.#controller.abort(reason);
  }
}

const addSignal = lazyField('signal');

/** Gives `target` the scope's signal, which is made only if it is read. */
export function withSignal<Target extends object>(target: Target, scope: Scope): Target & { signal: AbortSignal } {
  return addSignal(target, () => scope.signal);
}

/** Bounds all the work of one run with one timer, which is set again only for a deadline earlier than its own. */
export class Clock {
  aborted = false;
  /** It is replaced when one ends, so it can be walked while they do. */
  #scopes: readonly Scope[] = [];
  #timer: NodeJS.Timeout | undefined;
  #firesAt = Number.POSITIVE_INFINITY;
  readonly #time: SteadyTime;

  constructor(wallClock: () => number) {
    this.#time = new SteadyTime(wallClock);
  }

  /** Epoch milliseconds. The runtime reads the time from nowhere else. */
  readonly now = (): number => this.#time.now();

  /** Runs `work` for at most `ms`, or until the run is aborted, whether or not it heeds its signal. Never rejects. */
  within<Value>(
    ms: number,
    work: (scope: Scope) => Value | PromiseLike<Value>,
    bounds: Bounds = {},
  ): Promise<Settled<Value>> {
    if (this.aborted) return Promise.resolve({ cut: 'aborted' });
    return new Promise((resolve) => {
      const end = (ending: Settled<Value>): void => {
        this.#scopes = this.#scopes.filter((other) => other !== scope);
        resolve(ending);
      };
      const scope = new Scope(this.now, ms, bounds, end);
      this.#scopes = this.#scopes.concat(scope);
      this.#arm(scope.due);
      try {
        Promise.resolve(work(scope)).then(
          (value) => end({ value }),
          (error: unknown) => end({ error }),
        );
      } catch (error) {
        end({ error });
      }
    });
  }

  /** Waits, unless the run is aborted first. */
  async pause(ms: number): Promise<void> {
    if (ms > 0) await this.within(ms, () => new Promise<never>(() => {}));
  }

  abort(): void {
    if (this.aborted) return;
    this.aborted = true;
    for (const scope of this.#scopes) scope.abort();
    this.#look();
  }

  /** Lets the process exit once no work is under way. */
  stop(): void {
    this.#look();
  }

  #arm(due: number): void {
    if (due >= this.#firesAt) return;
    clearTimeout(this.#timer);
    this.#firesAt = due;
    const now = this.now();
    const wait = Math.ceil(Math.min(Math.max(0, due - now), LONGEST_TIMER));
    this.#timer = setTimeout(() => {
      // The timer shows that this much time has passed, even where a test has faked the timers but not the clock.
      this.#time.reach(now + wait);
      this.#look();
    }, wait);
  }

  #look(): void {
    clearTimeout(this.#timer);
    this.#firesAt = Number.POSITIVE_INFINITY;
    for (const scope of this.#scopes) {
      if (scope.due <= this.now()) scope.expire();
      else this.#arm(scope.due);
    }
  }
}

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
