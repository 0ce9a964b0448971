import { hideCredentials, hideValues } from '../core/base/secrets.js';

/** Hides the values of a server's `env`, `headers` and variables in what the server or the network says. */
export interface Secrets {
  add(name: string, value: string): void;
  /** Adds the credentials among a command's arguments, such as `--token=X`, `--token X` or a URL's password. */
  addArguments(args: readonly string[]): void;
  /** Hides every value, since any may be a secret. */
  inError(text: string): string;
  /** Hides only values named like credentials: a result is of no use without its paths and ids. */
  inResult(text: string): string;
  /** As `inResult`, for the text in any JSON. */
  inValue<Value>(value: Value): Value;
  /** For one owner's session, which adds that owner's tokens. */
  copy(): Secrets;
}

const CREDENTIAL = /KEY|TOKEN|SECRET|PASSW|AUTHORIZATION|COOKIE|CREDENTIAL|(?<![a-z])(?:AUTH|PAT|PASS|JWT)(?![a-z])/i;
/** Hiding values such as `1` would only garble the text. */
const SHORTEST = 4;
const SHORTEST_CREDENTIAL = 12;

export function createSecrets(all = new Set<string>(), credentials = new Set<string>()): Secrets {
  const add = (name: string, value: string): void => {
    const [, password] = /:\/\/[^/:@]*:([^/@]+)@/.exec(value) ?? [];
    if (password) add('password', password);
    // A server may echo a token without its scheme.
    for (const form of [value.trim(), value.trim().replace(/^(?:Bearer|Basic|Token)\s+/i, '')]) {
      if (form.length >= SHORTEST) all.add(form);
      if (form.length >= SHORTEST_CREDENTIAL && CREDENTIAL.test(name)) credentials.add(form);
    }
  };
  return {
    add,
    addArguments(args) {
      args.forEach((arg, index) => {
        const flag = /^-[\w-]+$/.exec(args[index - 1] ?? '')?.[0] ?? '';
        const [, name = '', value = ''] = /^([\w-]+)[=:](.*)$/s.exec(arg) ?? [];
        if (CREDENTIAL.test(name)) add(name, value);
        else if (CREDENTIAL.test(flag) && !arg.startsWith('-')) add(flag, arg);
        else if (/:\/\/[^/]*@/.test(arg)) add('url', arg);
      });
    },
    inError: (text) => hideCredentials(hideValues(text, all)),
    inResult: (text) => hideValues(text, credentials),
    inValue: (value) =>
      JSON.parse(JSON.stringify(value), (_, one: unknown) =>
        typeof one === 'string' ? hideValues(one, credentials) : one,
      ),
    copy: () => createSecrets(new Set(all), new Set(credentials)),
  };
}
