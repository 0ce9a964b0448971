import { codeOf, HaltwiseError, messageOf } from '../core/base/errors.js';
import { safe } from './view/safe.js';

/** Bad usage or input. The message names the cause and the fix. */
export function usage(message: string): HaltwiseError {
  return new HaltwiseError('CONFIG', message);
}

export function chooseExitCode(error: unknown): number {
  const code = codeOf(error);
  return code === undefined || code === 'STORE' || code === 'FORMAT' ? 1 : 2;
}

/** The flags for the options that the library's errors name. */
const FLAGS: Record<string, string> = { price: '--price IN,OUT' };

/** One line on standard error. Where the error names an option, the flag for it is added. */
export function complain(problem: unknown): void {
  const line = messageOf(problem)
    .trim()
    .replace(/\s*\n\s*/g, ' ');
  const flag = codeOf(problem) && FLAGS[(problem as HaltwiseError).option ?? ''];
  process.stderr.write(`haltwise: ${safe(line)}${flag ? ` On the command line, that option is ${flag}.` : ''}\n`);
}
