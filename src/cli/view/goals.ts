import { oneLine } from '../../core/base/text.js';
import type { Goal, GoalState } from '../../core/contracts/outcome.js';
import type { Look, Tone } from './look.js';

const MARKS: Record<GoalState, [mark: string, tone: Tone]> = {
  open: ['○', 'dim'],
  blocked: ['⊘', 'red'],
  claimed: ['◐', 'yellow'],
  supported: ['●', 'green'],
  verified: ['●', 'green'],
};

/** A goal with its state, and then its evidence or what holds it up. */
export function goalLines(look: Look, { id, text, state, evidence, note }: Goal): string[] {
  const [mark, tone] = MARKS[state] ?? MARKS.open;
  return [
    ...look.block(`  ${mark} `, `${id} ${state}: ${oneLine(text, 200)}`, 'plain', tone),
    ...evidence.flatMap(({ quote, tool }) => look.block('    ', `"${oneLine(quote, 160)}" (${tool})`, 'dim')),
    ...(note ? look.block('    ', oneLine(note, 300), 'dim') : []),
  ];
}
