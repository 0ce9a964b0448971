// What can be known of a command line without running it.

const HARMLESS_REDIRECTION = String.raw`(?<=[ \t])(?:2>&1|[12]?>[ \t]*/dev/null)(?=$|[ \t\n;|]|&&)`;
const SEPARATOR = String.raw`&&|\|\||[;|\n]`;
/** Windows' shell has other rules for quotes, and expands `%`. */
const WORD =
  process.platform === 'win32'
    ? String.raw`[\p{L}\p{N}_\-./:=@,+*?\\]+`
    : String.raw`(?:[\p{L}\p{N}_\-./:=@,+*?%^~]|'[^']*'|"[^"$\\!\x60]*")+`;
const TOKEN = new RegExp(`[ \\t]+|${HARMLESS_REDIRECTION}|(?<separator>${SEPARATOR})|(?<word>${WORD})`, 'guy');

/**
 * The words of each command on a line. It knows only plain words, quotes and separators: a line with
 * anything else (a substitution, a variable, a redirection, a subshell) gives undefined.
 */
export function simpleCommands(line: string): string[][] | undefined {
  const commands: string[][] = [[]];
  let understood = 0;
  for (const { 0: token, groups } of line.matchAll(TOKEN)) {
    understood += token.length;
    if (groups?.separator) commands.push([]);
    if (groups?.word) commands.at(-1)?.push(token.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  }
  return understood === line.length ? commands.filter((words) => words.length > 0) : undefined;
}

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
