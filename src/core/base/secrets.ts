const HIDDEN = '[hidden]';

/** Hides each value, also where it is quoted in JSON or in a URL. */
export function hideValues(text: string, values: Iterable<string>): string {
  const forms = [...values].flatMap((value) => {
    const quoted = JSON.stringify(value).slice(1, -1);
    const inForm = new URLSearchParams({ '': value }).toString().slice(1);
    return [value, quoted, quoted.replaceAll('/', '\\/'), inForm, encodeURIComponent(value)];
  });
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return longestFirst.reduce((rest, form) => rest.replaceAll(form, HIDDEN), text);
}

const SECRET_VARIABLE = /(?:KEY|TOKEN|SECRET|PASSWORD)$/i;
/** A shorter value may be a common word. */
const SHORTEST = 12;
/** Names of credentials. A page's token is none. */
const NAME = `(?:passw(?:or)?d|pwd|secret|(?<!(?:page|next|sync|continuation)[_-]?)token|(?:api|access|account|secret)[_-]?key|(?<=[?&])key)`;
/** What stands before a secret, and the secret. Short words with no digit are not taken for a key. */
const SHAPES: [before: string, secret: string][] = [
  [
    String.raw`\b(?=sk-|[sr]k_(?:live|test)_|gsk_|xai-|hf_|AIza|gh[opsu]_|github_pat_|xox[abp]-)`,
    String.raw`(?=[\w*.-]{0,99}(?:[\d*]|[a-z]{16}))[\w*.-]{15}[\w*.~+/=-]*`,
  ],
  [String.raw`\b(?:Bearer|Basic) `, String.raw`(?=[a-z]{0,99}[\d_*=]|[a-z]{16}|\w{1,99}[.+/-]\w)[\w*.~+/=-]{12,}`],
  [String.raw`://[^\s:/@]{0,200}:(?!\d+[/?#])`, String.raw`[^\s"]{1,200}(?=@)`],
  [String.raw`${NAME}(?:\\?["']: ?|=)\\?["']`, String.raw`[^"'\\]+`],
  [`(?:${NAME}=|x-api-key: ?)`, String.raw`[^\s&;,"'\\]+`],
];
const PATTERNS = SHAPES.map(([before, secret]) => new RegExp(`(${before})${secret}`, 'gi'));

/** Hides what has the shape of a credential, and the credentials among the environment's variables. */
export function hideCredentials(text: string): string {
  const variables = Object.entries(typeof process === 'undefined' ? {} : process.env);
  const values = variables.flatMap(([name, value = '']) =>
    SECRET_VARIABLE.test(name) && value.trim().length >= SHORTEST ? value.trim() : [],
  );
  return PATTERNS.reduce((rest, pattern) => rest.replace(pattern, `$1${HIDDEN}`), hideValues(text, values));
}
