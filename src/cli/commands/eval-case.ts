import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, messageOf } from '../../core/base/errors.js';
import type { JsonObject } from '../../core/base/json.js';
import { plural } from '../../core/base/numbers.js';
import type { Store } from '../../core/contracts/store.js';
import { readText, withCases } from '../../eval/document.js';
import { caseFromRun } from '../../eval/from-run.js';
import { namesIn, readCases } from '../../eval/read-cases.js';
import { complain, usage } from '../failure.js';
import { fromOrigin, type PlaceFlags } from '../flags.js';
import { inertJson, print, reserveStdout } from '../output.js';
import { programWords, quote } from '../shell.js';
import { noSuchRun, withPlace } from '../store.js';
import { safe } from '../view/safe.js';

export interface CaseFlags extends PlaceFlags {
  name?: string;
  disliked?: boolean;
}

/** Adds stored runs to a file of cases. Without a file, it prints each case as one line of JSON. */
export function caseCommand(first: string | undefined, second: string | undefined, flags: CaseFlags): Promise<number> {
  const [runId, file] = flags.disliked ? [undefined, first] : [first, second];
  if (flags.disliked && (second ?? flags.name) !== undefined) {
    throw usage('--disliked finds the runs and names the cases itself. Give only the file.');
  }
  if (!flags.disliked && runId === undefined) throw usage('case needs the id of a run, or --disliked.');
  reserveStdout();
  return withPlace(flags, 'empty', async (place) => {
    if (runId !== undefined && !(await place.store.summary(runId))) throw noSuchRun(runId, place);
    const path = fromOrigin(file ?? '');
    const before = file !== undefined && existsSync(path) ? await readText(path, file) : '';
    const cases =
      runId === undefined
        ? await dislikedCases(place.store, namesIn(before, file ?? ''))
        : [await caseFromRun(place.store, runId, flags.name ?? runId)];
    if (file === undefined) {
      await print(cases.map((one) => `${inertJson(JSON.stringify(one))}\n`).join(''));
      return 0;
    }
    if (cases.length === 0) {
      await print(safe(`No run has a disliked turn that ${file} lacks. The runs were read from ${place.name}.\n`));
      return 0;
    }
    const text = withCases(before, file, cases);
    // The file is written only if it can be read back, so a name that is taken leaves it as it was.
    readCases(text, file, dirname(path));
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
    const added = runId === undefined ? plural(cases.length, 'case') : `the case ${JSON.stringify(cases[0]?.name)}`;
    const command = [...programWords(), 'eval', file, '--agent', flags.agent ?? 'FILE'].map(quote).join(' ');
    await print(
      safe(
        `Added ${added} to ${file}. A case expects what happened in its run, except in a turn that the user disliked. ` +
          `Edit "expect" to say what is right. It holds the run's messages and results.\nRun it with: ${command}\n`,
      ),
    );
    return 0;
  });
}

/** Each is named by its run, so a run that is in the file already is left out. */
async function dislikedCases(store: Store, known: ReadonlySet<unknown>): Promise<JsonObject[]> {
  const cases: JsonObject[] = [];
  let cursor: string | undefined;
  do {
    const page = await store.list({ feedback: 'bad', cursor });
    for (const { runId } of page.runs.filter((run) => !known.has(run.runId))) {
      try {
        cases.push(await caseFromRun(store, runId, runId));
      } catch (error) {
        if (codeOf(error) !== 'CONFIG' && codeOf(error) !== 'RUN_NOT_FOUND') throw error;
        complain(`Left out: ${messageOf(error)}`);
      }
    }
    cursor = page.next;
  } while (cursor !== undefined);
  return cases;
}
