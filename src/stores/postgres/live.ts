// Carries live replies between processes with NOTIFY. Readers say which runs they want, and a writer sends only those.
// So a run that nobody follows costs no query.
import { createHash } from 'node:crypto';
import type { LiveChannel, LiveReply } from '../../core/contracts/conversation.js';
import { createLocalChannel } from '../live.js';
import { createPoller } from '../polling.js';
import type { Connection } from './connection.js';
import { type Piece, piecesOf, withPiece } from './live-pieces.js';
import { createNoticeLine } from './notices.js';

/** A run is named by a short key, so that many fit in one notification. */
type Notice =
  /** A writer has connected, and has missed what the readers said before. */
  | { type: 'hello' }
  /** With `whole`, the readers lack the beginning of these replies. */
  | { type: 'want'; keys: string[]; whole: boolean }
  | ({ type: 'piece'; key: string } & Piece);

const SEND_EVERY_MS = 50;
const REMIND_EVERY_MS = 5000;
const WANTED_FOR_MS = 3 * REMIND_EVERY_MS;
const KEYS_AT_ONCE = 300;

export function createLiveRelay(db: Connection): LiveChannel & { close(): Promise<void> } {
  const own = createLocalChannel();
  const heard = createLocalChannel();
  /** By key: the replies that are written here, and how much of each has been sent. */
  const writing = new Map<string, { reply: LiveReply; sent?: LiveReply }>();
  const keys = new Map<string, string>();
  /** By key: when another process last asked for the run. The oldest comes first. */
  const wanted = new Map<string, number>();
  /** By key: the runs that are followed here. */
  const reading = new Map<string, { readers: number; reply?: LiveReply; hasGap?: boolean }>();
  const line = createNoticeLine(db, `${db.schema}_live`, onOpen, onNotice);
  const sender = createPoller(SEND_EVERY_MS, () => writing.size > 0, sendPieces);
  const reminder = createPoller(
    REMIND_EVERY_MS,
    () => reading.size > 0,
    () => want([...reading.keys()], false),
  );

  function send(notices: Notice[]): Promise<void> {
    line.open();
    return line.send(notices.map((notice) => JSON.stringify(notice)));
  }

  function want(all: string[], whole: boolean): Promise<void> {
    const notices: Notice[] = [];
    while (all.length > 0) notices.push({ type: 'want', keys: all.splice(0, KEYS_AT_ONCE), whole });
    return send(notices);
  }

  /** While one batch is on its way, the next one grows. So a slow database builds no backlog. */
  function sendPieces(): Promise<void> {
    const notices: Notice[] = [];
    for (const [key, run] of writing) {
      if (!(performance.now() - (wanted.get(key) ?? Number.NaN) < WANTED_FOR_MS)) continue;
      for (const piece of piecesOf(run.reply, run.sent)) notices.push({ type: 'piece', key, ...piece });
      run.sent = run.reply;
    }
    return send(notices);
  }

  function onOpen(): void {
    void send([{ type: 'hello' }]);
    void want([...reading.keys()], true);
  }

  function onNotice(payload: string): void {
    try {
      const notice = JSON.parse(payload) as Notice;
      if (notice.type === 'hello') void want([...reading.keys()], true);
      if (notice.type === 'want') onWant(notice.keys, notice.whole);
      if (notice.type === 'piece') onPiece(notice.key, notice);
    } catch {
      // Another program may use a channel of the same name.
    }
  }

  function onWant(asked: string[], whole: boolean): void {
    const now = performance.now();
    for (const key of asked) {
      wanted.delete(key);
      wanted.set(key, now);
      const run = writing.get(key);
      if (run && whole) run.sent = undefined;
    }
    for (const [key, at] of wanted) {
      if (now - at < WANTED_FOR_MS) break;
      wanted.delete(key);
    }
  }

  function onPiece(key: string, piece: Piece): void {
    const run = reading.get(key);
    if (!run) return;
    const reply = withPiece(run.reply, piece);
    if (!reply && !run.hasGap) void want([key], true);
    run.hasGap = !reply;
    if (!reply || reply === run.reply) return;
    run.reply = reply;
    heard.publish(key, reply);
  }

  return {
    publish(runId, reply) {
      own.publish(runId, reply);
      const key = keys.get(runId) ?? keyOf(runId);
      if (!reply) {
        keys.delete(runId);
        writing.delete(key);
        return;
      }
      keys.set(runId, key);
      writing.set(key, { reply, sent: writing.get(key)?.sent });
      sender.start();
    },
    watch(runId, onReply) {
      const key = keyOf(runId);
      const run = reading.get(key) ?? { readers: 0 };
      reading.set(key, run);
      if (run.readers++ === 0) void want([key], true);
      reminder.start();
      const stops = [own.watch(runId, onReply), heard.watch(key, onReply)];
      return () => {
        if (stops.length === 0) return;
        for (const stop of stops.splice(0)) stop();
        if (--run.readers > 0) return;
        reading.delete(key);
        heard.publish(key, undefined);
      };
    },
    close() {
      sender.stop();
      reminder.stop();
      return line.close();
    },
  };
}

function keyOf(runId: string): string {
  return createHash('sha256').update(JSON.stringify(runId)).digest('base64url').slice(0, 20);
}
