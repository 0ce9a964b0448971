import type { LiveReply } from '../../core/contracts/conversation.js';
import type { Store } from '../../core/contracts/store.js';
import { liveChannelOf } from '../../stores/live.js';
import { KEEP_ALIVE_MS, type Streams } from '../streams.js';

/** Each live reply holds the whole text so far, so a reader that falls behind needs only the newest ones. */
const MOST_REPLIES = 64;

/** Tells one reader that a run has news. It takes one of the server's streams until it is closed. */
export class Feed {
  /** The live replies that have not been read yet, oldest first. */
  readonly replies: LiveReply[] = [];
  /** The log may have grown. The reader clears this before it reads. */
  hasEvents = true;
  isClosed = false;
  private onWake = (): void => {};
  private readonly stops: (() => void)[];

  constructor(store: Store, streams: Streams, runId: string) {
    const onAppend = (): void => {
      this.hasEvents = true;
      this.onWake();
    };
    const onReply = (reply: LiveReply): void => {
      if (this.replies.push(reply) > MOST_REPLIES) this.replies.shift();
      this.onWake();
    };
    this.stops = [streams.reserve(onAppend), store.watch(runId, onAppend), liveChannelOf(store).watch(runId, onReply)];
  }

  /** False if nothing came before a keep-alive fell due. */
  async news(): Promise<boolean> {
    if (this.hasEvents || this.isClosed) return true;
    let timer: NodeJS.Timeout | undefined;
    const hasNews = await new Promise<boolean>((resolve) => {
      this.onWake = () => resolve(true);
      timer = setTimeout(resolve, KEEP_ALIVE_MS, false);
    });
    clearTimeout(timer);
    return hasNews;
  }

  close(): void {
    this.isClosed = true;
    this.replies.length = 0;
    for (const stop of this.stops.splice(0)) stop();
    this.onWake();
  }
}
