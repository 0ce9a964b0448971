import { chmodSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate as letOthersRun, setTimeout as sleep } from 'node:timers/promises';
import Libsql from 'libsql';
import { closed } from '../contract.js';
import type { Value } from '../sql/dialect.js';
import { newerStore } from '../sql/encoding.js';
import { cutOff, explain, foreign, isBusy } from './errors.js';

/** The layout of the tables, kept in `user_version`. */
const VERSION = 1;
/** "HALT", kept in `application_id`. */
const APPLICATION = 0x48414c54;
const PATIENCE_MS = 30_000;

// Of several indexes that fit a list, SQLite takes the last made, so the most selective comes last.
const SCHEMA = `
  CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL UNIQUE,
    agent TEXT NOT NULL,
    owner TEXT,
    status TEXT NOT NULL,
    reason TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    summary TEXT NOT NULL
  );
  CREATE INDEX runs_by_age ON runs (created_at);
  CREATE INDEX runs_by_agent ON runs (agent, created_at);
  CREATE INDEX runs_by_status ON runs (status, created_at);
  CREATE INDEX runs_by_reason ON runs (reason, created_at);
  CREATE INDEX runs_by_owner ON runs (owner, created_at);
  CREATE TABLE events (run INTEGER NOT NULL, seq INTEGER NOT NULL, event TEXT NOT NULL, UNIQUE (run, seq));
  PRAGMA application_id = ${APPLICATION};
  PRAGMA user_version = ${VERSION};`;

// Small pages pack events of any size tightly, and a short write-ahead log keeps an open store small too.
// SQLite's own wait for a lock blocks the event loop, so it is brief; `use` does the longer waiting.
const SETTINGS = `
  PRAGMA page_size = 1024;
  PRAGMA synchronous = FULL;
  PRAGMA fullfsync = ON;
  PRAGMA secure_delete = ON;
  PRAGMA wal_autocheckpoint = 128;
  PRAGMA journal_size_limit = 163840;
  PRAGMA busy_timeout = 20;`;

export interface Database {
  /** With links resolved, so that every process gives the file the same name. */
  readonly path: string;
  all<Row>(sql: string, ...values: Value[]): Row[];
  /** Gives the number of rows that changed. */
  run(sql: string, ...values: Value[]): number;
  exec(sql: string): void;
  /** Runs `work`, again while another process is in the way, and explains its failure. */
  use<Result>(work: () => Result): Promise<Result>;
  /** Like `use`, in a transaction that shuts out every other writer. */
  transact<Result>(work: () => Result): Promise<Result>;
  /**
   * Like `transact`, but it shares its transaction with all others that come in this turn of the event loop. So they
   * wait for the disk once. `work` may be run again, after a rollback.
   */
  transactTogether(work: () => void): Promise<void>;
  /** Resolves once the work that waits for its shared transaction has had it. */
  finishGroup(): Promise<unknown>;
  close(): void;
}

export function openDatabase(path: string): Database {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    let connection: Libsql.Database | undefined;
    try {
      mkdirSync(dirname(path), { recursive: true });
      const size = statSync(path, { throwIfNoEntry: false })?.size;
      // SQLite takes a file of one byte for an empty one.
      if (size === 1) throw foreign(path);
      connection = new Libsql(path);
      // A new store is private to its user. SQLite gives its journal the same mode.
      if (size === undefined) chmodSync(path, 0o600);
      setUp(connection, path);
      return wrap(connection, realpathSync(path));
    } catch (error) {
      connection?.close();
      if (!isBusy(error) || performance.now() > deadline) throw explain(error, path);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5 + Math.random() * 20);
    }
  }
}

/** Writes nothing until the file is known to be empty or ours. */
function setUp(connection: Libsql.Database, path: string): void {
  connection.exec(SETTINGS);
  if (isEmpty(connection, path)) {
    inTransaction(connection, () => isEmpty(connection, path) && connection.exec(SCHEMA));
  }
  // The log's file is made by the first read.
  connection.exec('PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_master');
}

/** Tells the write-ahead log's file from a later one of the same name. */
function identifyLog(path: string): bigint | undefined {
  return statSync(`${path}-wal`, { bigint: true, throwIfNoEntry: false })?.ino;
}

/** Throws for a file that another program or a newer version made. */
function isEmpty(connection: Libsql.Database, path: string): boolean {
  const [{ application, version, objects }] = connection
    .prepare(
      `SELECT application_id AS application, user_version AS version, (SELECT count(*) FROM sqlite_master) AS objects
       FROM pragma_application_id, pragma_user_version`,
    )
    .all() as [{ application: number; version: number; objects: number }];
  if (application === 0 && version === 0 && objects === 0) return true;
  if (application !== APPLICATION) throw foreign(path);
  if (version > VERSION) throw newerStore(path, version, VERSION);
  return false;
}

function inTransaction<Result>(connection: Libsql.Database, work: () => Result): Result {
  connection.exec('BEGIN IMMEDIATE');
  try {
    const result = work();
    connection.exec('COMMIT');
    return result;
  } catch (error) {
    // After some failures, such as a full disk, SQLite has rolled back already.
    if (connection.inTransaction) connection.exec('ROLLBACK');
    throw error;
  }
}

function wrap(connection: Libsql.Database, path: string): Database {
  const statements = new Map<string, Libsql.Statement<[Value[]]>>();
  const log = identifyLog(path);

  // Closing any handle on a file drops this process's locks on it. The next process to leave then takes itself for
  // the last and removes the log, and SQLite would go on committing to a file that nobody else can see.
  function checkLog(): void {
    if (identifyLog(path) !== log) throw cutOff(path);
  }

  function prepared(sql: string): Libsql.Statement<[Value[]]> {
    const statement = statements.get(sql) ?? connection.prepare<[Value[]]>(sql.replaceAll('$', '?'));
    statements.set(sql, statement);
    return statement;
  }

  async function use<Result>(work: () => Result): Promise<Result> {
    const deadline = performance.now() + PATIENCE_MS;
    for (;;) {
      if (!connection.open) throw closed();
      try {
        checkLog();
        const result = work();
        checkLog();
        return result;
      } catch (error) {
        if (!isBusy(error) || performance.now() > deadline) throw explain(error, path);
      }
      await sleep(Math.random() * 20);
    }
  }

  const transact: Database['transact'] = (work) => use(() => inTransaction(connection, work));

  /** False if any work failed, and so none was stored. */
  function commitAll(works: readonly (() => void)[]): boolean {
    try {
      inTransaction(connection, () => {
        for (const work of works) work();
      });
      return true;
    } catch (error) {
      if (isBusy(error)) throw error;
      return false;
    }
  }

  let group: { works: (() => void)[]; committed: Promise<boolean> } | undefined;

  function startGroup(): NonNullable<typeof group> {
    const works: (() => void)[] = [];
    const committed = letOthersRun().then(() => {
      group = undefined;
      return use(() => commitAll(works));
    });
    return { works, committed };
  }

  return {
    path,
    all: <Row>(sql: string, ...values: Value[]) => prepared(sql).all(values) as Row[],
    run: (sql, ...values) => prepared(sql).run(values).changes,
    exec: (sql) => void connection.exec(sql),
    use,
    transact,
    async transactTogether(work) {
      group ??= startGroup();
      group.works.push(work);
      // Alone, each meets only its own failure.
      if (!(await group.committed)) await transact(work);
    },
    finishGroup: async () => await group?.committed.catch(() => {}),
    close() {
      statements.clear();
      if (connection.open) connection.close();
    },
  };
}
