import { HaltwiseError, messageOf } from '../../core/base/errors.js';

/** Network errors, and the states of a server that is restarting, is out of connections or ended our transaction. */
const PASSING_CODE =
  /^(E(CONN|HOST|NET|PIPE|TIMEDOUT|NOTFOUND|AI_AGAIN|NOENT).*|08...|57P0[1235]|53300|25P03|40001|40P01)$/;
/** The driver gives these no code. */
const PASSING_MESSAGE = /^Connection terminated|^timeout e|^Query read timeout|is not queryable/;

/** By the error's code and message. The first that matches is given. */
const TLS_ADVICE: readonly [sign: RegExp, advice: string][] = [
  [/^ENOENT .*, open '/, 'Check the paths that the URL gives in sslrootcert, sslcert and sslkey.'],
  [/^ERR_TLS_CERT_ALTNAME_INVALID/, "Connect by the host name that the server's TLS certificate holds."],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the server's TLS certificate, or correct this machine's clock."],
  [
    /^(\w*SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER|VERIFY))/,
    "The server's TLS certificate is not trusted. Save your provider's CA certificate and add sslmode=verify-full&sslrootcert=ca.pem to the URL. sslmode=no-verify encrypts without checking the server.",
  ],
  [/does not support SSL/, 'Turn TLS on in the server or, on a private network, put sslmode=disable in the URL.'],
  [/valid client certificate/, 'Add sslcert=client.pem&sslkey=client.key to the URL.'],
  [
    /no encryption|SSL off|(SSL|TLS)( connection)? (is )?required|connection is insecure/i,
    'The server may accept only TLS: add sslmode=verify-full to the URL. If that fails too, check pg_hba.conf.',
  ],
];

function readErrorCode(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code ?? '');
}

/**
 * In a failover, connections reach a server that cannot write yet, or no longer. The pool drops a connection whose
 * query failed, so the next try looks the address up again.
 */
export function isReadOnly(error: unknown): boolean {
  return readErrorCode(error) === '25006';
}

/** Could the same request succeed in a moment? */
export function isPassing(error: unknown): boolean {
  return isReadOnly(error) || PASSING_CODE.test(readErrorCode(error)) || PASSING_MESSAGE.test(messageOf(error));
}

/** The driver's error is not kept as the cause: it can hold the client, and so the password. */
export function explain(error: unknown, where: string): HaltwiseError {
  if (error instanceof HaltwiseError) return error;
  const cause = error instanceof AggregateError ? error.errors[0] : error;
  return new HaltwiseError('STORE', `The store ${where} failed: ${messageOf(cause)}.${adviceFor(error)}`);
}

function adviceFor(error: unknown): string {
  const code = readErrorCode(error);
  const tls = TLS_ADVICE.find(([sign]) => sign.test(`${code} ${messageOf(error)}`));
  if (tls) return ` ${tls[1]}`;
  if (isReadOnly(error)) return ' Give the address of the primary server, and check that it may write.';
  if (isPassing(error)) return ' Check the address, and that PostgreSQL is running.';
  if (code.startsWith('28') || messageOf(error).startsWith('SASL')) return ' Check the user and the password.';
  if (code === '3D000') return ' Create the database first.';
  if (code === '42501') return ' The user must own the two schemas, or be allowed to create them.';
  if (code === '42601' || code === '42939') return ' Give `schema` a name that is not reserved.';
  if (code === '53100') return ' Nothing stored was lost; free some disk space.';
  return '';
}

/** The URL without its user, password and options, for messages. Refuses one in which they cannot be told apart. */
export function describeUrl(url: string): string {
  const [, authority, rest = ''] = /^postgres(?:ql)?:\/\/([^/?#]*)(.*)$/i.exec(url) ?? [];
  const host = authority?.slice(authority.lastIndexOf('@') + 1);
  if (host === undefined || rest.includes('@') || !URL.canParse(`postgres://${host}/`)) {
    throw new HaltwiseError(
      'CONFIG',
      'A PostgreSQL URL looks like postgres://user:password@host:5432/database. Percent-encode any @ / ? # in its parts.',
    );
  }
  return `postgres://${host}${rest.replace(/[?#].*/, '')}`;
}
