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
const SHAPES = new RegExp(
  [
    // A provider's key.
    /\b(?:sk-|[sr]k_(?:live|test)_|gsk_|xai-|hf_|AIza|gh[opsu]_|github_pat_|xox[abp]-)[\w*.-]{12,}/,
    /(?<=Bearer )[\w*.~+/=-]{12,}/,
    // The password in a URL, and a credential in a query or a connection string.
    /(?<=:\/\/[^\s:/@]{0,200}:)[^\s/"]{1,200}(?=@)/,
    /(?<=(?:[Pp]assword|PASSWORD|[Pp]wd|[Ss]ecret|SECRET|[_?&]token|TOKEN|[Aa]pi[_-]?[Kk]ey|API_KEY)=)[^\s&;,"']+/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

/** Hides what has the shape of a credential, and the credentials among the environment's variables. */
export function hideCredentials(text: string): string {
  const variables = Object.entries(typeof process === 'undefined' ? {} : process.env);
  const values = variables.flatMap(([name, value = '']) =>
    SECRET_VARIABLE.test(name) && value.trim().length >= SHORTEST ? value.trim() : [],
  );
  return hideValues(text, values).replace(SHAPES, HIDDEN);
}
