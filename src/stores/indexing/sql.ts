import type { Term } from '../../core/search/terms.js';
import { storedName } from '../encoding.js';

export type Value = string | number;

/** What the queries over the index need of a database. Their parameters are written `$1`, `$2` and so on. */
export interface Sql {
  /** The store's name in messages. */
  where: string;
  /** What goes before a table's name. */
  prefix: string;
  /** The function that gives the place of one text in another, or 0. */
  position: 'instr' | 'strpos';
  /** How many turns one statement may count. */
  turnsAtOnce: number;
  /** What follows a table's name to make the database use this index, or else the run's id, if it needs to be told. */
  using(index?: string): string;
  /** A test that `column` is among the numbers in the JSON array that `parameter` holds. */
  among(column: string, parameter: string): string;
  all<Row>(sql: string, values: readonly Value[]): Promise<Row[]>;
  /** The runs of up to `most` texts that have all of these terms. A run may be given more than once. */
  runsWith(terms: readonly Term[], most: number): Promise<number[]>;
  /** Every run that has, for each word, a text with all of its terms. Each run is given once. */
  runsWithAll(words: readonly (readonly Term[])[]): Promise<number[]>;
  /** Those of these runs that have a text with all of these terms. */
  narrow(runs: readonly number[], terms: readonly Term[]): Promise<number[]>;
  /** Indexes the runs that the index is behind on: all of them, or those that wait or waited. */
  catchUp(which: 'all' | 'waiting'): Promise<void>;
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

/** Reads numbers that a statement joined with commas. Many rows cost a driver far more than one long text. */
export function numbersIn(joined: string | null | undefined): number[] {
  return joined ? (JSON.parse(`[${joined}]`) as number[]) : [];
}
