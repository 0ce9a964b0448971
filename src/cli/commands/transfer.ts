// `export`, `import` and `delete`.

import { open } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { TextDecoder } from 'node:util';
import { HaltwiseError } from '../../core/base/errors.js';
import { plural } from '../../core/base/numbers.js';
import type { RunQuery } from '../../core/contracts/store.js';
import { exportRuns, importRuns } from '../../stores/transfer.js';
import { usage } from '../failure.js';
import { fromOrigin, omitUnset, type PlaceFlags } from '../flags.js';
import { inertJson, print, printJson, reserveStdout } from '../output.js';
import { forgetDeleted } from '../remembered.js';
import { noSuchRun, withPlace } from '../store.js';
import { safe } from '../view/safe.js';

type ExportFlags = PlaceFlags & Pick<RunQuery, 'status' | 'reason' | 'owner'> & { name?: string };

export function exportCommand(runIds: string[], flags: ExportFlags): Promise<number> {
  const { status, reason, owner, name } = flags;
  const query = omitUnset({ status, reason, owner, agent: name });
  if (runIds.length > 0 && Object.values(query).some(Boolean)) throw usage('export takes ids or filters, not both.');
  reserveStdout();
  return withPlace(flags, 'empty', async (place) => {
    for (const runId of runIds) if (!(await place.store.summary(runId))) throw noSuchRun(runId, place);
    let empty = true;
    for (const each of runIds.length > 0 ? [...new Set(runIds)].map((runId) => ({ runId })) : [query]) {
      for await (const line of exportRuns(place.store, each)) {
        empty = false;
        if (!(await print(`${inertJson(line)}\n`))) return 0;
      }
    }
    if (empty) process.stderr.write(`There are no runs to export in ${safe(place.name)}.\n`);
    return 0;
  });
}

export async function importCommand(file: string | undefined, flags: PlaceFlags & { json?: boolean }): Promise<number> {
  const bytes = await openInput(file);
  reserveStdout();
  return await withPlace(flags, 'create', async ({ store }) => {
    const counts = await importRuns(
      store,
      createInterface({ input: Readable.from(decoded(bytes)), crlfDelay: Infinity }),
    );
    if (counts.imported + counts.skipped === 0)
      throw usage('There is nothing to import. Give what "haltwise export" printed.');
    const skipped = counts.skipped > 0 ? ` The store had ${counts.skipped} already.` : '';
    await (flags.json ? printJson(counts) : print(`Imported ${plural(counts.imported, 'run')}.${skipped}\n`));
    return 0;
  });
}

async function openInput(file: string | undefined): Promise<AsyncIterable<Buffer>> {
  if (file === undefined && process.stdin.isTTY) throw usage('Name the file to import, or pipe it in.');
  if (file === undefined || file === '-') return process.stdin;
  const handle = await open(fromOrigin(file)).catch(({ code }: NodeJS.ErrnoException) => {
    throw usage(code === 'ENOENT' ? `There is no file ${file}. Check the path.` : `Cannot read ${file} (${code}).`);
  });
  if ((await handle.stat()).isDirectory()) throw usage(`${file} is a folder. Name the file that holds the export.`);
  return handle.createReadStream();
}

/** An export is UTF-8, unless Windows PowerShell saved it: that writes UTF-16 with a mark. */
async function* decoded(bytes: AsyncIterable<Buffer>): AsyncIterable<string> {
  let decoder: TextDecoder | undefined;
  for await (const chunk of bytes) {
    decoder ??= new TextDecoder(chunk[0] === 0xff ? 'utf-16le' : 'utf-8');
    yield decoder.decode(chunk, { stream: true });
  }
}

export interface DeleteFlags extends PlaceFlags {
  owner?: string;
  olderThan?: number;
  json?: boolean;
}

export function deleteCommand(runIds: string[], flags: DeleteFlags): Promise<number> {
  const age = flags.olderThan;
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
    // Erasing an owner's runs must not look complete while one of them is still being written.
    const left = flags.owner !== undefined && age === undefined ? (await store.list({ owner: flags.owner })).runs : [];
    const busy = left.map(({ runId }) => runId);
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
