import { createLogUpdate } from 'log-update';
import { clip, isLive, type Output } from './layout.js';

const WIDTH = 24;
const EVERY_MS = 100;

export interface Progress {
  /** False where nothing is drawn, as in a pipe. */
  readonly live: boolean;
  /** `share` is from 0 to 1, or undefined for the label alone. It may be called often. */
  show(share: number | undefined, label: string): void;
  /** Wipes the bar, at the end or to make way for other output. The next `show` brings it back. */
  clear(): void;
}

/** Rows that each call replaces. The cursor stays visible, so that no exit has to restore it. */
export function createLiveRows(output: Output): ReturnType<typeof createLogUpdate> {
  // A terminal that does not know its size reports 0.
  const sized = {
    write: (text: string) => output.write(text),
    get columns() {
      return output.columns || undefined;
    },
    get rows() {
      return output.rows || undefined;
    },
  };
  return createLogUpdate(sized as NodeJS.WriteStream, { showCursor: true });
}

export function createProgress(output: Output): Progress {
  const live = isLive(output);
  const draw = createLiveRows(output);
  let drawnAt = 0;
  let timer: NodeJS.Timeout | undefined;
  return {
    live,
    show(share, label) {
      if (!live) return;
      const bar = share === undefined ? '' : `${'█'.repeat(Math.min(1, share) * WIDTH).padEnd(WIDTH, '░')} `;
      const paint = (): void => {
        drawnAt = Date.now();
        draw(clip(bar + label, (output.columns || 80) - 1));
      };
      clearTimeout(timer);
      if (Date.now() - drawnAt >= EVERY_MS) paint();
      else timer = setTimeout(paint, EVERY_MS).unref();
    },
    clear() {
      clearTimeout(timer);
      drawnAt = 0;
      draw.clear();
    },
  };
}
