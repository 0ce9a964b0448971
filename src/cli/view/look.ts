import { styleText } from 'node:util';
import type { Output } from '../../terminal/layout.js';
import { isLive, wrap } from '../../terminal/layout.js';
import { safe } from './safe.js';

export type Tone = 'plain' | 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** How text is set for one output. Piped text has no colour and is not wrapped. */
export interface Look {
  /** Whether the cursor can be moved. */
  live: boolean;
  /** Where a row wraps: infinite when piped. */
  readonly columns: number;
  /** Where an excerpt is cut. */
  readonly excerpt: number;
  paint(tone: Tone, text: string): string;
  /** Turns untrusted text into safe rows. The first begins with `lead`, and the others are indented to match. */
  block(lead: string, text: string, tone?: Tone, leadTone?: Tone): string[];
}

const PIPED_EXCERPT = 160;

export function chooseLook(output: Output, env: NodeJS.ProcessEnv = process.env): Look {
  const live = isLive(output, env);
  const coloured = live && !env.NO_COLOR && env.FORCE_COLOR !== '0';
  const look: Look = {
    live,
    get columns() {
      return output.isTTY ? Math.max(20, (output.columns || 80) - 1) : Number.POSITIVE_INFINITY;
    },
    get excerpt() {
      return output.isTTY ? look.columns : PIPED_EXCERPT;
    },
    paint: (tone, text) =>
      coloured && tone !== 'plain' && text ? styleText(tone, text, { validateStream: false }) : text,
    block: (lead, text, tone = 'plain', leadTone = tone) =>
      wrap(safe(text), look.columns - lead.length).map(
        (row, place) => (place === 0 ? look.paint(leadTone, lead) : ' '.repeat(lead.length)) + look.paint(tone, row),
      ),
  };
  return look;
}

export function joined(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join('');
}
