import { duration, plural } from '../../core/base/numbers.js';
import { cut } from '../../core/base/text.js';
import type { CallResult, ProposedCall } from '../../core/contracts/events.js';
import { parseFailure } from '../../core/contracts/tool.js';
import { clip } from '../../terminal/layout.js';
import { dotted } from './figures.js';
import type { Look } from './look.js';
import { inline, safe } from './safe.js';

const RESULT_LINES = 3;
const SLOW_MS = 1000;

export function callLine(look: Look, { tool, args }: ProposedCall): string {
  const name = clip(inline(tool), 64);
  const fields = Object.entries(args).map(([key, value]) => `${key}: ${cut(JSON.stringify(value), 0, 1000)}`);
  const shown = clip(inline(fields.join(', ')), Math.max(8, look.excerpt - name.length - 6));
  return `  ${look.paint('cyan', '→')} ${look.paint('bold', name)}(${shown})`;
}

/** How a call ended and how much of it was new, over the first lines of its result or all of them. */
export function resultLines(look: Look, result: CallResult, full: boolean): string[] {
  const { ok, gain, attempts, ms, pending } = result;
  // A guard's finding has just said why it refused.
  const text = result.refusedBy && !full ? '' : (ok ? result.content : failureText(result.content)).trimEnd();
  const lines = text === '' ? [] : text.split(/\r?\n/);
  const shown = full ? lines : lines.filter((line) => line.trim()).slice(0, RESULT_LINES);
  const facts = dotted(
    gain !== undefined && attempts > 0 && `gain ${Math.round(gain * 100)}%`,
    attempts > 1 && `${attempts} attempts`,
    ms >= SLOW_MS && duration(ms),
    lines.length > shown.length && plural(lines.length, 'line'),
  );
  const verdict = ok
    ? look.paint(pending ? 'yellow' : 'green', pending ? '… pending' : '✓ ok')
    : look.paint('red', `✗ ${clip(inline(result.code ?? 'failed'), 64)}`);
  const rows = (line: string): string[] =>
    full || !ok
      ? look.block('      ', full ? line : clip(cut(line, 0, 1000), 300), 'dim')
      : [`      ${look.paint('dim', clip(safe(cut(line, 0, 1000)).replaceAll('\t', '  '), look.excerpt - 6))}`];
  return [`    ${verdict}${look.paint('dim', facts && ` · ${facts}`)}`, ...shown.flatMap(rows)];
}

export function failureText(content: string): string {
  const message = parseFailure(content)?.message;
  return typeof message === 'string' ? message : content;
}
