import { simpleCommands } from './shell-words.js';

const LOOKING = new Set(
  'basename cat cd cmp cut df diff dirname du echo egrep fgrep find grep head id ls nl printf ps pwd readlink realpath rg sort stat tail test tr true type uname wc which whoami'.split(
    ' ',
  ),
);
const GIT_LOOKING =
  /^(?:--no-pager |-C \S+ )*(?:blame|cat-file|describe|diff|grep|log|ls-files|rev-parse|show|status)(?: |$)/;
/** The options with which one of these writes a file or runs another program. */
const ACTING: Record<string, RegExp> = {
  find: /^-(?:delete|exec|ok|fprint|fls)/,
  git: /^(?:--output|--open|--ext|-\w*O)/,
  rg: /^--(?:pre|hostname-bin)/,
  sort: /^(?:-\w*o|--o|--comp)/,
};

/**
 * Whether every command on a line is known only to look. It decides what is listed as a change, and never what may run
 * without approval.
 */
export function onlyReads(line: string): boolean {
  const looks = ([program = '', ...words]: string[]): boolean => {
    const rest = words.join(' ');
    if (program === 'sed') return /^-n [\d,]+p(?: [^-]\S*)*$/.test(rest);
    const isKnown = program === 'git' ? GIT_LOOKING.test(rest) : LOOKING.has(program);
    return isKnown && !words.some((word) => ACTING[program]?.test(word));
  };
  return simpleCommands(line)?.every(looks) ?? false;
}
