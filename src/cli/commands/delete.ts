import { HaltwiseError } from '../../core/base/errors.js';
import { plural } from '../../core/base/numbers.js';
import { usage } from '../failure.js';
import { duration, omitUnset, type PlaceFlags } from '../flags.js';
import { print, printJson, reserveStdout } from '../output.js';
import { forgetDeleted } from '../remembered.js';
import { noSuchRun, withPlace } from '../store.js';

export interface DeleteFlags extends PlaceFlags {
  owner?: string;
  olderThan?: string;
  json?: boolean;
}

export function deleteCommand(runIds: string[], flags: DeleteFlags): Promise<number> {
  const age = duration('--older-than', flags.olderThan);
  const filter = omitUnset({
    owner: flags.owner,
    before: age === undefined ? undefined : Math.floor(Date.now() - age),
  });
  const filtered = flags.owner !== undefined || age !== undefined;
  if (filtered === runIds.length > 0) {
    throw usage(
      filtered ? 'delete takes ids or filters, not both.' : 'Say which runs: their ids, --owner or --older-than.',
    );
  }
  reserveStdout();
  return withPlace(flags, 'empty', async (place) => {
    const { store, home } = place;
    for (const runId of runIds) if (!(await store.summary(runId))) throw noSuchRun(runId, place);
    let deleted = filtered ? await store.delete(filter) : 0;
    const busy: string[] = [];
    for (const runId of new Set(runIds)) {
      if ((await store.delete({ runId })) > 0) deleted++;
      else busy.push(runId);
    }
    if (home && deleted > 0) await forgetDeleted(home, store);
    await (flags.json ? printJson({ deleted }) : print(`Deleted ${plural(deleted, 'run')}.\n`));
    if (busy.length > 0)
      throw new HaltwiseError('RUN_BUSY', `Still running, and kept: ${busy.join(', ')}. Stop it first.`);
    return 0;
  });
}
