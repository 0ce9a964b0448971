import { duration } from '../../core/base/numbers.js';
import { cut } from '../../core/base/text.js';
import type { Output } from '../../terminal/layout.js';
import { clip, wrap } from '../../terminal/layout.js';
import { createLiveRows } from '../../terminal/progress.js';
import { joined, type Look } from './look.js';
import { inline, safe } from './safe.js';

/** Lines that stay and, on a terminal, a passing view below them of what is happening now. */
export interface Screen {
  print(lines: readonly string[]): void;
  /** Shows what the run is busy with, or nothing. Text streamed so far goes. */
  busy(activity: string | undefined): void;
  stream(text: string): void;
  /** Shows the message that the person is typing. */
  draft(text: string): void;
  /** Takes the passing view away until it is next drawn. */
  clear(): void;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;
const MOST_ROWS = 12;
const KEPT_CHARS = 4000;

export function createScreen(output: Output, look: Look): Screen {
  let timer: NodeJS.Timeout | undefined;
  let streamed = '';
  let typed = '';
  let drawn = false;
  const view = createLiveRows(output);

  function draw(activity: string, ms: number): void {
    const room = Math.max(1, Math.min(MOST_ROWS, (output.rows || 24) - 4));
    const text = safe(streamed).trim();
    const tail = text ? wrap(text, look.columns - 2).slice(-room) : [];
    const mark = SPINNER[Math.floor(ms / FRAME_MS) % SPINNER.length];
    const status = clip(`${mark} ${inline(activity)} ${ms < 1000 ? '' : duration(ms - (ms % 1000))}`, look.columns);
    const rows = [...tail.map((row) => `  ${row}`), look.paint('dim', status)];
    if (typed) rows.push(look.paint('bold', '> ') + clip(safe(typed), look.columns - 2, 'start'));
    // Writing clears a view that is marked as drawn: see `makeWayFor`.
    drawn = false;
    view(rows.join('\n'));
    drawn = true;
  }

  const screen: Screen = {
    print(lines) {
      if (lines.length === 0) return;
      screen.clear();
      output.write(joined(lines));
    },
    busy(activity) {
      clearInterval(timer);
      streamed = '';
      screen.clear();
      if (!look.live || activity === undefined) return;
      const since = Date.now();
      timer = setInterval(() => draw(activity, Date.now() - since), FRAME_MS).unref();
    },
    stream(text) {
      if (!look.live) return;
      streamed += text;
      if (streamed.length > 2 * KEPT_CHARS) streamed = cut(streamed, streamed.length - KEPT_CHARS);
    },
    draft(text) {
      typed = text;
    },
    clear() {
      if (!drawn) return;
      drawn = false;
      view.clear();
    },
  };
  return screen;
}

/** What an agent's own code logs would land inside the passing view, so that is cleared first. */
export function makeWayFor(screen: Screen, streams: readonly NodeJS.WriteStream[]): void {
  for (const stream of streams) {
    const write = stream.write.bind(stream);
    stream.write = ((...args: Parameters<typeof write>) => {
      screen.clear();
      return write(...args);
    }) as typeof write;
  }
}
