import type { Store } from '../../core/contracts/store.js';
import type { Connection } from './connection.js';
import type { Jobs } from './jobs.js';

/** What a worker needs of a PostgreSQL store beyond the `Store` contract. */
export interface Backend {
  readonly db: Connection;
  readonly jobs: Jobs;
  /** The runs whose jobs this process is working on. */
  readonly working: Set<string>;
}

/** Registered, so that a worker also recognises a store made by a second installed copy of the package. */
export const BACKEND = Symbol.for('haltwise.postgres');

export function backendOf(store: Store): Backend | undefined {
  return (store as { [BACKEND]?: Backend })[BACKEND];
}
