import { createWriteStream } from 'node:fs';
import { mkdir, open, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { HaltwiseError } from '../../core/base/errors.js';
import { explainFileError } from '../input/files.js';
import { type Notices, PAGE_END, pageRun, pageStart } from './page.js';
import type { Report } from './totals.js';

export interface HtmlReport extends Report {
  /** Removes the scratch files. Until `end`, an earlier page at the path stays as it was. */
  close(): Promise<void>;
}

/** The totals head the page and are known last, so the runs wait in a scratch file. */
export async function htmlReport(path: string, guards: string, notices: Notices): Promise<HtmlReport> {
  const fail = (error: unknown): never => {
    throw new HaltwiseError('CONFIG', `Cannot write ${path}: ${explainFileError(error)}. Give --html another path.`, {
      cause: error,
    });
  };
  await checkReplaceable(path).catch(fail);
  await mkdir(dirname(path), { recursive: true }).catch(fail);
  const scratch = join(dirname(path), `.${basename(path)}.${process.pid}`);
  const runs = await open(`${scratch}.runs`, 'w+').catch(fail);
  // Unlinked while open, it leaves nothing behind if the audit is interrupted.
  await rm(`${scratch}.runs`).catch(() => undefined);
  let batch = '';

  return {
    async run(run) {
      batch += pageRun(run);
      if (batch.length < 64 * 1024) return;
      await runs.appendFile(batch).catch(fail);
      batch = '';
    },
    async end(totals) {
      async function* page(): AsyncGenerator<string | Buffer> {
        yield pageStart(totals, guards, notices);
        yield* runs.createReadStream({ start: 0 });
        yield batch + PAGE_END;
      }
      await pipeline(page, createWriteStream(scratch)).catch(fail);
      await rename(scratch, path).catch(fail);
    },
    async close() {
      await runs.close();
      await Promise.all([scratch, `${scratch}.runs`].map((file) => rm(file, { force: true })));
    },
  };
}

/** `--html a.json b.json` must not cost the user a trace. */
async function checkReplaceable(path: string): Promise<void> {
  const info = await stat(path).catch(() => undefined);
  if (!info) return;
  if (!info.isFile()) throw new Error('it is not a regular file');
  if (info.size > 0 && !/\.html?$/i.test(path)) throw new Error('it exists and its name does not end in .html');
}
