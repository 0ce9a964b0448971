import { HaltwiseError, messageOf } from '../../core/base/errors.js';

/** Network errors, and the states of a server that is restarting, is out of connections or ended our transaction. */
const PASSING_CODE =
  /^(E(CONN|HOST|NET|PIPE|TIMEDOUT|NOTFOUND|AI_AGAIN|NOENT).*|08...|57P0[1235]|53300|25P03|40001|40P01)$/;
/** The driver gives these no code. */
const PASSING_MESSAGE = /^Connection terminated|^timeout e|^Query read timeout|is not queryable/;

function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code ?? '');
}

/** Could the same request succeed in a moment? */
export function isPassing(error: unknown): boolean {
  return PASSING_CODE.test(codeOf(error)) || PASSING_MESSAGE.test(messageOf(error));
}

/** The driver's error is not kept as the cause: it can hold the client, and so the password. */
export function explain(error: unknown, where: string): HaltwiseError {
  if (error instanceof HaltwiseError) return error;
  const cause = error instanceof AggregateError ? error.errors[0] : error;
  return new HaltwiseError('STORE', `The store ${where} failed: ${messageOf(cause)}.${adviceFor(error)}`);
}

function adviceFor(error: unknown): string {
  const code = codeOf(error);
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
