import type { Change } from '../../core/contracts/outcome.js';
import type { Look } from './look.js';
import { inline } from './safe.js';

const isFile = ({ tool, args }: Change): boolean => ['write', 'edit'].includes(tool) && typeof args.path === 'string';
const isCommand = ({ tool, args }: Change): boolean => tool === 'terminal' && typeof args.command === 'string';

/** Every file that the workspace tools changed, once. An account lists calls, and only a few of many. */
export function changedFileLines(look: Look, changes: readonly Change[]): string[] {
  const made = changes.filter((change) => change.state === 'made' && isFile(change));
  const files = new Set(made.map(({ args }) => inline(String(args.path)).replace(/^\.\//, '')));
  if (files.size === 0) return [];
  return [
    '  Files changed:',
    ...[...files].flatMap((file) => look.block('    ', file)),
    ...(changes.some(isCommand) ? look.block('  ', 'Files that a command changed are not listed.', 'dim') : []),
  ];
}
