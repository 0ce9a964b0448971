// What a turn changed, and what is held against its answer.

import { inlineArgs, oneLine } from '../../core/base/text.js';
import type { Change, ChangeState, Outcome } from '../../core/contracts/outcome.js';
import { plural } from './figures.js';
import type { Look, Tone } from './look.js';
import { inline } from './safe.js';

const MOST_CHANGES = 8;
const MARKS: Record<ChangeState, [mark: string, tone: Tone]> = {
  made: ['✓', 'green'],
  failed: ['✗', 'red'],
  rejected: ['✗', 'red'],
  not_run: ['✗', 'dim'],
  unknown: ['?', 'red'],
  pending: ['…', 'yellow'],
};

const isFile = ({ tool, args }: Change): boolean => ['write', 'edit'].includes(tool) && typeof args.path === 'string';
const isCommand = ({ tool, args }: Change): boolean => tool === 'terminal' && typeof args.command === 'string';

/** Every file that the workspace tools changed, and the latest of the other changes. */
export function changeLines(look: Look, { changes, status }: Outcome): string[] {
  const made = changes.filter(({ state }) => state === 'made');
  const files = new Set(made.filter(isFile).map(({ args }) => inline(String(args.path)).replace(/^\.\//, '')));
  const commands = made.filter(isCommand).length;
  const ran = `${plural(commands, 'command')} ran. Files that a command changed are not listed.`;
  // The answer of a run that stopped or failed lists its changes already, and a request is shown whole.
  const isTold = ({ state }: Change): boolean =>
    status === 'stopped' || status === 'failed' || (status === 'waiting' && state === 'pending');
  const others = changes.filter((one) => !isTold(one) && (one.state === 'unknown' || !(isFile(one) || isCommand(one))));
  const hidden = others.length - MOST_CHANGES;
  return [
    ...(files.size > 0 ? ['  Files changed:', ...[...files].flatMap((file) => look.block('    ', file))] : []),
    ...(commands > 0 ? look.block('  ', ran, 'dim') : []),
    ...(hidden > 0 ? look.block('  ', `${plural(hidden, 'earlier change')}; --json lists all.`, 'dim') : []),
    ...others.slice(-MOST_CHANGES).flatMap(({ tool, args, state }) => {
      const [mark, tone] = MARKS[state];
      return look.block(
        `  ${mark} `,
        inline(`${state.replace('_', ' ')}: ${tool}(${oneLine(inlineArgs(args), 80)})`),
        'plain',
        tone,
      );
    }),
  ];
}

/** The doubts that the answer does not tell of: the weak ones, and all those of a run that is still going. */
export function doubtLines(look: Look, { doubts, status }: Outcome): string[] {
  return doubts
    .filter(({ weak }) => weak || status === 'running')
    .flatMap(({ message }) => look.block('  ? ', `doubt: ${inline(message)}`, 'plain', 'yellow'));
}
