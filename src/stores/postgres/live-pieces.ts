// A live reply travels as pieces of text that each say where they belong, so a lost or repeated one does no harm.
import type { LiveReply } from '../../core/contracts/conversation.js';

export interface Piece {
  seq: number;
  kind: 'thought' | 'text';
  /** Where the piece begins, and the length of the whole. */
  at: number;
  of: number;
  text: string;
}

/** JSON takes at most six bytes for one of these, and a notification must be shorter than 8,000 bytes. */
const PIECE_LENGTH = 1200;

/** What a reader who has `sent` lacks of `reply`. */
export function piecesOf(reply: LiveReply, sent: LiveReply | undefined): Piece[] {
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
