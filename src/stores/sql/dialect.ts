// What the queries that SQLite and PostgreSQL share need of each. Parameters are written `$1`, `$2` and so on.
import type { Term } from '../../core/search/terms.js';
import type { Deletion } from '../contract.js';
import { storedName } from './encoding.js';

export type Value = string | number | null;

/** The pieces of SQL in which the databases differ. */
export interface Dialect {
  /** What goes before a table's name. */
  prefix: string;
  /** The function that gives the place of one text in another, or 0. */
  position: 'instr' | 'strpos';
  /** The primary key of `index_turns`. */
  turnKey: string;
  /** What follows a table's name to make the database use this index, or else the run's id, if it needs to be told. */
  using(index?: string): string;
  /** A table of the items of a JSON array, in the column `value`. */
  items(json: string): string;
  /** Terms as `index_texts` takes them. */
  spell(terms: readonly Term[]): string;
  /** Adds the rows of `from` to `index_texts`. The other three are expressions over those rows. */
  addTexts(run: string, seq: string, terms: string, from: string): string;
  /** Removes from `index_texts` the runs that this query gives, as its column `run`. */
  removeTexts(runs: string): string;
  /** What begins a transaction that indexes runs, and what ends its query for them, to keep writers from those runs. */
  lockIndex: readonly string[];
  lockRows: string;
}

/** A transaction, which yields each statement and gets its rows. SQLite runs it without a pause, unlike a promise. */
export type Transaction = Generator<[sql: string, ...values: Value[]], void, unknown[]>;

export interface Sql extends Dialect {
  /** The store's name in messages. */
  where: string;
  /** How many turns one statement may count, and how many events one transaction may index. */
  turnsAtOnce: number;
  eventsAtOnce: number;
  /** For a quick statement. */
  all<Row>(sql: string, values: readonly Value[]): Promise<Row[]>;
  /** For a statement that may read much. */
  scan<Row>(sql: string, values: readonly Value[]): Promise<Row[]>;
  /** It may be begun more than once. */
  transact(begin: () => Transaction): Promise<void>;
  /** Makes the index's tables, if opening the store has not. */
  makeIndex?(): Promise<void> | undefined;
  /** Selects the `run` of each text that has all of these terms. With `runs`, it may leave out any other run. */
  selectTexts(given: Parameters, terms: readonly Term[], runs?: readonly number[]): string;
}

/** Collects the parameters of one statement. */
export class Parameters {
  readonly values: Value[] = [];

  text(value: string): string {
    return `$${this.values.push(value)}`;
  }

  integer(value: number): string {
    return `CAST($${this.values.push(value)} AS BIGINT)`;
  }

  /** A test for each of these columns that is given a name. */
  equal(names: Record<string, string | undefined>): string[] {
    return Object.entries(names).flatMap(([column, name]) =>
      name === undefined ? [] : `${column} = ${this.text(storedName(name))}`,
    );
  }
}

export function allOf(tests: readonly string[]): string {
  return tests.join(' AND ') || 'true';
}

/** The test of the runs that `delete` is asked for. */
export function testFilter(dialect: Dialect, { runId, owner, before, except }: Deletion, given: Parameters): string {
  const isOld = before === undefined ? [] : [`updated_at < ${given.integer(Math.ceil(before))}`];
  const isFree = except.length === 0 ? [] : [`run_id NOT IN (${selectNames(dialect, except, given)})`];
  return allOf([...given.equal({ run_id: runId, owner }), ...isOld, ...isFree]);
}

/** Selects these names, as they are stored. */
export function selectNames({ items }: Dialect, names: readonly string[], given: Parameters): string {
  return `SELECT value ->> 0 FROM ${items(given.text(JSON.stringify(names.map((name) => [storedName(name)]))))}`;
}

/** Selects the numbers in a JSON array, as `run`. */
export function selectIds({ items }: Dialect, json: string): string {
  return `SELECT CAST(CAST(value AS TEXT) AS BIGINT) AS run FROM ${items(json)}`;
}

/** Reads numbers that a statement joined with commas. Many rows cost a driver far more than one long text. */
export function numbersIn(joined: string | null | undefined): number[] {
  return joined ? (JSON.parse(`[${joined}]`) as number[]) : [];
}

/** The values of `columns`, an expression that joins numbers with commas, in all the rows of `select`. */
export async function scanNumbers(sql: Sql, columns: string, select: string, given: Parameters): Promise<number[]> {
  const joined = `SELECT string_agg(CAST(${columns} AS TEXT), ',') AS numbers FROM (${select}) AS found`;
  return numbersIn((await sql.scan<{ numbers: string | null }>(joined, given.values))[0]?.numbers);
}
