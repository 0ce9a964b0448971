import { newerStore } from '../encoding.js';
import { INDEX_VERSION } from '../indexing/entries.js';
import { turnIndexes } from '../indexing/rows.js';
import type { Database } from './database.js';

/** A text's rowid is its run's id, shifted left by this many bits, plus its event's number. */
export const SEQ_BITS = 24;

/** The test for the texts of the run with this id. */
export function textsOfRun(id: string): string {
  return `index_texts.rowid BETWEEN (${id} << ${SEQ_BITS}) AND (${id} << ${SEQ_BITS}) + ${2 ** SEQ_BITS - 1}`;
}

const FORGET = `
  DELETE FROM index_turns WHERE created_at = OLD.created_at AND run = OLD.id;
  DELETE FROM index_texts WHERE ${textsOfRun('OLD.id')};
  DELETE FROM index_todo WHERE run = OLD.id;`;

const NOTE_IF_BEHIND = `
  INSERT OR IGNORE INTO index_todo SELECT NEW.id WHERE NEW.seq > 0 AND NEW.seq IS NOT (
    SELECT seq FROM index_turns WHERE created_at = NEW.created_at AND run = NEW.id ORDER BY turn DESC LIMIT 1
  );`;

// `index_todo` holds the runs that must be indexed from their logs. Triggers keep it, so it also has the runs that an
// earlier release writes. The turns are stored in the order of time, which is how statistics read them.
const TABLES = `
  CREATE TABLE index_turns (
    started_at INTEGER NOT NULL,
    run INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    agent TEXT NOT NULL,
    owner TEXT,
    parent TEXT,
    status TEXT NOT NULL,
    reason TEXT,
    marks TEXT NOT NULL,
    waits TEXT,
    waiting_since INTEGER,
    wake_at INTEGER,
    steps INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost_usd REAL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (started_at, run, turn)
  ) WITHOUT ROWID;
  ${turnIndexes('', { holdsMarks: true })};
  CREATE VIRTUAL TABLE index_texts USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
  CREATE TABLE index_todo (run INTEGER PRIMARY KEY);
  INSERT INTO index_todo SELECT id FROM runs WHERE status <> '';
  CREATE TRIGGER index_inserted AFTER INSERT ON runs BEGIN ${NOTE_IF_BEHIND} END;
  CREATE TRIGGER index_appended AFTER UPDATE OF seq ON runs BEGIN ${NOTE_IF_BEHIND} END;
  CREATE TRIGGER index_hidden AFTER UPDATE OF created_at ON runs BEGIN ${FORGET} END;
  CREATE TRIGGER index_deleted AFTER DELETE ON runs BEGIN ${FORGET} END;
  CREATE TABLE index_version (version INTEGER NOT NULL);
  INSERT INTO index_version VALUES (${INDEX_VERSION});`;

/** The index of an earlier version is made again from the logs. */
const DROP = `
  DROP TRIGGER index_inserted; DROP TRIGGER index_appended; DROP TRIGGER index_hidden; DROP TRIGGER index_deleted;
  DROP TABLE index_turns; DROP TABLE index_texts; DROP TABLE index_todo; DROP TABLE index_version;
  DROP INDEX index_runs_by_owner;`;

export function hasIndex(db: Database): boolean {
  return indexVersionOf(db) !== undefined;
}

function indexVersionOf(db: Database): number | undefined {
  if (db.all("SELECT 1 FROM sqlite_master WHERE name = 'index_version'").length === 0) return undefined;
  const version = db.all<{ version: number }>('SELECT version FROM index_version')[0]?.version ?? 0;
  if (version > INDEX_VERSION) throw newerStore(db.path, version, INDEX_VERSION);
  return version;
}

function makeTables(db: Database): void {
  const version = indexVersionOf(db);
  if (version !== INDEX_VERSION) db.exec(version === undefined ? TABLES : DROP + TABLES);
}

/**
 * Gives a function that makes the index's tables, unless the file has those of this version. It is called before the
 * first write or query that needs them, so a file that is only read stays as it was.
 */
export function indexMaker(db: Database): () => Promise<void> | undefined {
  let making: Promise<void> | undefined;
  let isMade = false;

  async function make(): Promise<void> {
    try {
      if ((await db.use(() => indexVersionOf(db))) !== INDEX_VERSION)
        await db.transact('IMMEDIATE', () => makeTables(db));
      isMade = true;
    } finally {
      making = undefined;
    }
  }

  return () => {
    if (!isMade) making ??= make();
    return making;
  };
}
