import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { withCase } from '../../eval/add-case.js';
import { readText } from '../../eval/document.js';
import { caseFromRun } from '../../eval/from-run.js';
import { readCases } from '../../eval/read-cases.js';
import { usage } from '../failure.js';
import { fromOrigin, type PlaceFlags } from '../flags.js';
import { inertJson, print, reserveStdout } from '../output.js';
import { programWords, quote } from '../shell.js';
import { noSuchRun, withPlace } from '../store.js';
import { safe } from '../view/safe.js';

/** Adds a stored run to a file of cases. Without a file, it prints the case as one line of JSON. */
export function caseCommand(
  runId: string | undefined,
  file: string | undefined,
  flags: PlaceFlags & { name?: string },
): Promise<number> {
  if (runId === undefined) throw usage('Give the id of a run.');
  reserveStdout();
  return withPlace(flags, 'empty', async (place) => {
    if (!(await place.store.summary(runId))) throw noSuchRun(runId, place);
    const name = flags.name ?? runId;
    const added = await caseFromRun(place.store, runId, name);
    if (file === undefined) {
      await print(`${inertJson(JSON.stringify(added))}\n`);
      return 0;
    }
    const path = fromOrigin(file);
    const text = withCase(existsSync(path) ? await readText(path, file) : '', file, added);
    // The file is written only if it can be read back, so a name that is taken leaves it as it was.
    readCases(text, file, dirname(path));
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
    const command = [...programWords(), 'eval', file, '--agent', flags.agent ?? 'FILE'].map(quote).join(' ');
    await print(
      safe(
        `Added the case ${JSON.stringify(name)} to ${file}. It expects what happened in the run, so edit "expect" if ` +
          `that was wrong. It holds the run's messages and results.\nRun it with: ${command}\n`,
      ),
    );
    return 0;
  });
}
