// Carries live replies between processes with NOTIFY. Readers say which runs they want, and a writer sends only those.
// So a run that nobody follows costs no query. Any role may listen to any channel, so notices are encrypted, with a
// secret that is kept in a table beside the runs.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import type { LiveChannel, LiveReply } from '../../core/contracts/conversation.js';
import { createLocalChannel } from '../live.js';
import { createPoller } from '../watchers.js';
import type { Connection } from './connection.js';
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
/** A notification must be shorter than 8,000 bytes. JSON takes up to six for a character, and base64 a third more. */
const PIECE_LENGTH = 900;
const KEYS_AT_ONCE = 200;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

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
  /** Read whenever the line connects. Until then nothing is sent or heard. */
  let secret: Buffer | undefined;
  const line = createNoticeLine(db, `${db.schema}_live`, onOpen, onNotice);
  const sender = createPoller(SEND_EVERY_MS, () => writing.size > 0, sendPieces);
  const reminder = createPoller(
    REMIND_EVERY_MS,
    () => reading.size > 0,
    () => want([...reading.keys()], false),
  );

  function send(notices: Notice[]): Promise<void> {
    line.open();
    const key = secret;
    return line.send(key ? notices.map((notice) => seal(notice, key)) : []);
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
      for (const piece of cutPieces(run.reply, run.sent)) notices.push({ type: 'piece', key, ...piece });
      run.sent = run.reply;
    }
    return send(notices);
  }

  async function onOpen(): Promise<void> {
    const [row] = await db.use(
      ({ query }) => query<{ secret: string }>(`SELECT secret FROM ${db.schema}.live_secret`),
      0,
    );
    secret = row && createHash('sha256').update(row.secret).digest();
    void send([{ type: 'hello' }]);
    void want([...reading.keys()], true);
  }

  function onNotice(payload: string): void {
    try {
      const notice = unseal(payload, secret as Buffer);
      if (notice.type === 'hello') void want([...reading.keys()], true);
      if (notice.type === 'want') onWant(notice.keys, notice.whole);
      if (notice.type === 'piece') onPiece(notice.key, notice);
    } catch {
      // Whoever sent it does not have the secret.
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
      const key = keys.get(runId) ?? hashRunId(runId);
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
      const key = hashRunId(runId);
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

function hashRunId(runId: string): string {
  return createHash('sha256').update(JSON.stringify(runId)).digest('base64url').slice(0, 20);
}

export function seal(notice: Notice, secret: Buffer): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', secret, nonce);
  const sealed = [nonce, cipher.update(JSON.stringify(notice)), cipher.final(), cipher.getAuthTag()];
  return Buffer.concat(sealed).toString('base64');
}

/** Throws for a payload that was not sealed with this secret. */
export function unseal(payload: string, secret: Buffer): Notice {
  const bytes = Buffer.from(payload, 'base64');
  const cipher = createDecipheriv('aes-256-gcm', secret, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
  cipher.setAuthTag(bytes.subarray(-TAG_BYTES));
  return JSON.parse(Buffer.concat([cipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), cipher.final()]).toString());
}

// A live reply travels as pieces of text that each say where they belong, so a lost or repeated one does no harm.

interface Piece {
  seq: number;
  kind: 'thought' | 'text';
  /** Where the piece begins, and the length of the whole. */
  at: number;
  of: number;
  text: string;
}

/** What a reader who has `sent` lacks of `reply`. */
export function cutPieces(reply: LiveReply, sent: LiveReply | undefined): Piece[] {
  const pieces: Piece[] = [];
  for (const kind of ['thought', 'text'] as const) {
    const whole = reply[kind];
    const before = sent?.seq === reply.seq ? sent[kind] : '';
    if (whole === before) continue;
    let at = whole.startsWith(before) ? before.length : 0;
    do {
      pieces.push({ seq: reply.seq, kind, at, of: whole.length, text: whole.slice(at, at + PIECE_LENGTH) });
      at += PIECE_LENGTH;
    } while (at < whole.length);
  }
  return pieces;
}

/** Undefined if an earlier piece is missing. */
export function withPiece(before: LiveReply | undefined, { seq, kind, at, of, text }: Piece): LiveReply | undefined {
  const reply = before?.seq === seq ? before : { seq, thought: '', text: '' };
  if (at > reply[kind].length) return undefined;
  const whole = reply[kind].slice(0, at) + text;
  // A reply that is sent again for a new reader must not shrink for the others.
  return whole.length < of && reply[kind].startsWith(whole) ? reply : { ...reply, [kind]: whole };
}
