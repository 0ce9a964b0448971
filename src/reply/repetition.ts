/** The longest passage that can be noticed. A power of two. */
const MEMORY = 8192;
const MASK = MEMORY - 1;
/** Most replies are shorter than this, and cost nothing. */
const GRACE = 256;
const MIN_REPEATS = 6;
/** How far exact repetition may run, in UTF-8 bytes for prose and in characters for anything else. */
const PROSE_LIMIT = 1_200;
const DATA_LIMIT = 12_000;

/**
 * Feed it a stream's deltas: it answers true once the stream repeats one passage without end.
 * Rows, rules and data repeat for good reasons, so they may go on ten times as long as prose.
 */
export function repetitionDetector(): (delta: string) => boolean {
  let skipped = 0;
  let watch: ((delta: string) => boolean) | undefined;
  let repeating = false;
  return (delta) => {
    if (!watch) {
      skipped += delta.length;
      if (skipped < GRACE) return false;
      watch = periodWatcher();
    }
    repeating ||= watch(delta);
    return repeating;
  };
}

/** Guesses the period from where the latest characters were last seen, and holds the guess while it predicts. */
function periodWatcher(): (delta: string) => boolean {
  const recent = new Uint16Array(MEMORY);
  const lastSeen = new Uint32Array(MEMORY);
  let position = 0;
  let hash = 0;
  let period = 0;
  let run = 0;
  let limit = 0;
  return (delta) => {
    for (let index = 0; index < delta.length; index++) {
      const code = delta.charCodeAt(index);
      position++;
      // The shift forgets all but the last 32 characters.
      hash = ((hash << 1) + Math.imul(code, 0x9e3779b1)) | 0;
      const slot = Math.imul(hash, 0x85ebca6b) >>> 19;
      if (period > 0 && recent[(position - period) & MASK] === code) {
        run++;
      } else {
        const distance = position - (lastSeen[slot] as number);
        period = distance < MEMORY ? distance : 0;
        run = 0;
      }
      recent[position & MASK] = code;
      lastSeen[slot] = position;
      if (run === 0 || run < period * MIN_REPEATS) continue;
      if (run === period * MIN_REPEATS) {
        const codes = Array.from({ length: period }, (_, back) => recent[(position - back) & MASK] as number);
        limit = limitFor(String.fromCharCode(...codes.reverse()));
      }
      if (run >= limit) return true;
    }
    return false;
  };
}

function limitFor(passage: string): number {
  const bytes = Buffer.byteLength(passage);
  const letters = passage.match(/\p{L}/gu)?.length ?? 0;
  const hasWords = /\p{L} \p{L}|\p{Script=Han}{2}/u.test(passage);
  const isProse = hasWords && letters > passage.length * 0.6 && !/[|\t{}<>=]/.test(passage);
  return isProse ? (PROSE_LIMIT * passage.length) / bytes : DATA_LIMIT;
}
