// Server-sent events. A stream reads the log only when its client asks for more, so the log is its buffer.
import type { RunEvent } from '../core/contracts/events.js';
import type { RunSummary } from '../core/contracts/store.js';
import { hasEnded } from '../core/log/tally.js';
import { Refusal } from './errors.js';
import type { Settings } from './options.js';

export interface Subscription {
  run: RunSummary;
  after: number;
  show(event: RunEvent): RunEvent;
  signal: AbortSignal;
}

export interface Streams {
  open(subscription: Subscription): ReadableStream<Uint8Array>;
  /** Takes one of the places for streams, or throws. `wake` is called when the server closes. The result frees it. */
  reserve(wake: () => void): () => void;
  isClosing(): boolean;
  /** Hears of a fault that comes after a response has begun. */
  report(error: unknown): void;
  /** Ends each stream once it has sent what is stored. */
  close(): void;
}

export const EVENT_STREAM_HEADERS = { 'content-type': 'text/event-stream; charset=utf-8', 'x-accel-buffering': 'no' };
export const KEEP_ALIVE_MS = 15_000;
const CHUNK_CHARS = 64 * 1024;
/** How many events are asked of the store: a few at first, and then about as many as fill a chunk. */
const FIRST_PAGE = 8;
const LARGEST_PAGE = 64;

export function createStreams({ store, streams: most, report }: Settings): Streams {
  const wakers = new Set<() => void>();
  let closing = false;

  function reserve(wake: () => void): () => void {
    if (wakers.size >= most) {
      throw new Refusal('TOO_MANY_STREAMS', `The limit of ${most} open event streams is reached. Try again shortly.`);
    }
    wakers.add(wake);
    return () => wakers.delete(wake);
  }

  function open({ run, after, show, signal }: Subscription): ReadableStream<Uint8Array> {
    let sent = after;
    let pageSize = FIRST_PAGE;
    let hasNews = true;
    let isOver = false;
    let timer: NodeJS.Timeout | undefined;
    let onWake = (): void => {};
    const wake = (): void => {
      hasNews = true;
      onWake();
    };
    const release = reserve(wake);
    const unwatch = store.watch(run.runId, wake);

    function end(): void {
      isOver = true;
      clearTimeout(timer);
      unwatch();
      release();
      onWake();
    }

    /** False if nothing came before a keep-alive fell due. */
    function news(): Promise<boolean> {
      return new Promise((resolve) => {
        onWake = () => resolve(true);
        timer = setTimeout(resolve, KEEP_ALIVE_MS, false);
      });
    }

    /** Undefined at the end. */
    async function nextChunk(): Promise<string | undefined> {
      for (let isQuiet = false; !isOver; ) {
        clearTimeout(timer);
        hasNews = false;
        const now = await store.summary(run.runId);
        // The run was deleted, and its id may since have gone to another.
        if (now?.createdAt !== run.createdAt || now.owner !== run.owner) return undefined;
        const page = now.seq > sent ? await store.read(run.runId, sent, pageSize) : [];
        if (page.length > 0 && !isOver) return takePage(page);
        if (hasNews) continue;
        if (hasEnded(now.status) || closing || isOver) return undefined;
        if (isQuiet) return ': keep-alive\n\n';
        isQuiet = !(await news());
      }
      return undefined;
    }

    /** What does not fit in the chunk is read again when the client asks for it. */
    function takePage(page: RunEvent[]): string {
      const before = sent;
      let chunk = '';
      for (const event of page) {
        if (chunk.length >= CHUNK_CHARS) break;
        chunk += `id: ${event.seq}\ndata: ${JSON.stringify(show(event))}\n\n`;
        sent = event.seq;
      }
      pageSize = Math.min(LARGEST_PAGE, Math.ceil(((sent - before) * CHUNK_CHARS) / chunk.length) + 1);
      return chunk;
    }

    return textStream({ next: () => nextChunk().catch((error: unknown) => void report(error)), end }, signal);
  }

  return {
    open,
    reserve,
    isClosing: () => closing,
    report,
    close() {
      closing = true;
      for (const wake of wakers) wake();
    },
  };
}

/** Asks for the next text only when the client has taken the last. `end` is called however the stream ends. */
export function textStream(
  source: { next(): Promise<string | undefined>; end(): void },
  signal: AbortSignal,
): ReadableStream<Uint8Array> {
  const encoder = new TextEncoder();
  let isCancelled = false;
  function end(): void {
    signal.removeEventListener('abort', end);
    source.end();
  }
  signal.addEventListener('abort', end);
  if (signal.aborted) end();
  return new ReadableStream<Uint8Array>(
    {
      // Some frameworks send no headers before the first bytes.
      start: (controller) => controller.enqueue(encoder.encode(': open\n\n')),
      async pull(controller) {
        const text = await source.next();
        if (isCancelled) return;
        if (text) return controller.enqueue(encoder.encode(text));
        end();
        controller.close();
      },
      cancel() {
        isCancelled = true;
        end();
      },
    },
    { highWaterMark: 0 },
  );
}
