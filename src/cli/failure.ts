import { codeOf, HaltwiseError, messageOf } from '../core/base/errors.js';
import { safe } from './view/safe.js';

/** Bad usage or input. The message names the cause and the fix. */
export function usage(message: string): HaltwiseError {
  return new HaltwiseError('CONFIG', message);
}

export function exitCodeOf(error: unknown): number {
  const code = codeOf(error);
  return code === undefined || code === 'STORE' || code === 'FORMAT' ? 1 : 2;
}

/** One line on standard error. Where the library advises an option, the flag for it is named. */
export function complain(problem: unknown): void {
  const line = messageOf(problem)
    .trim()
    .replace(/\s*\n\s*/g, ' ')
    .replace('Give the agent price: { input, output }', 'Add --price IN,OUT');
  process.stderr.write(`haltwise: ${safe(line)}\n`);
}
