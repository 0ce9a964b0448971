import { messageOf } from '../../core/base/errors.js';
import type { Host } from './format.js';
import { startReplay } from './haltwise.js';

/** A SQLite file with our application id. Nobody else's database is opened. */
export function isStore(head: Buffer): boolean {
  return head.toString('latin1', 0, 16) === 'SQLite format 3\0' && head.toString('latin1', 68, 72) === 'HALT';
}

/** Replays a store's runs, newest first, and pauses after each. */
export async function* readStore(path: string, host: Host): AsyncGenerator<void> {
  const { sqliteStore } = await import('../../stores/sqlite/index.js');
  const store = sqliteStore(path);
  try {
    let cursor: string | undefined;
    do {
      const page = await store.list({ cursor });
      for (const { runId } of page.runs) {
        try {
          const replay = startReplay(host.guards);
          for (const event of await store.read(runId)) replay.add(event);
          host.emit({ id: runId, format: 'haltwise', ...replay.end() });
        } catch (error) {
          host.problem(undefined, `run ${runId} was skipped. ${messageOf(error)}`);
        }
        yield;
      }
      cursor = page.next;
    } while (cursor !== undefined);
  } finally {
    await store.close();
  }
}
