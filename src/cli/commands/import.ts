import { open } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { plural } from '../../core/base/numbers.js';
import { importRuns } from '../../stores/transfer.js';
import { decoderFor, markedEncoding } from '../../tools/encoding.js';
import { usage } from '../failure.js';
import { fromOrigin, type PlaceFlags } from '../flags.js';
import { print, printJson, reserveStdout } from '../output.js';
import { withPlace } from '../store.js';

export async function importCommand(file: string | undefined, flags: PlaceFlags & { json?: boolean }): Promise<number> {
  const bytes = await inputOf(file);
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

async function inputOf(file: string | undefined): Promise<AsyncIterable<Buffer>> {
  if (file === undefined && process.stdin.isTTY) throw usage('Name the file to import, or pipe it in.');
  if (file === undefined || file === '-') return process.stdin;
  const handle = await open(fromOrigin(file)).catch(({ code }: NodeJS.ErrnoException) => {
    throw usage(code === 'ENOENT' ? `There is no file ${file}. Check the path.` : `Cannot read ${file} (${code}).`);
  });
  if ((await handle.stat()).isDirectory()) throw usage(`${file} is a folder. Name the file that holds the export.`);
  return handle.createReadStream();
}

async function* decoded(bytes: AsyncIterable<Buffer>): AsyncIterable<string> {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  for await (const chunk of bytes) {
    const encoding = decoder ? undefined : markedEncoding(chunk);
    if (encoding) decoder = decoderFor(encoding);
    yield decoder?.write(chunk.subarray(encoding?.bom.length)) ?? '';
  }
  yield decoder?.end() ?? '';
}
