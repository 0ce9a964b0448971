// Runs are kept as FOLDER/MODEL/TASK.ARM.json, each with its transcript beside it. A later run replaces an earlier one.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeWhole } from './files.js';
import type { RunRecord } from './run.js';
import type { Task } from './task.js';
import { transcriptOf } from './transcript.js';

export function save(folder: string, task: Task, run: RunRecord): void {
  const stem = join(folder, run.model.replace(/[^\w-]+/g, '-'), `${task.id}.${run.arm}`);
  writeWhole(`${stem}.txt`, transcriptOf(task, run));
  writeWhole(`${stem}.json`, JSON.stringify(run, null, 2));
}

export function load(folder: string): RunRecord[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.json'))
    .sort()
    .map((file) => {
      const run: RunRecord = JSON.parse(readFileSync(join(folder, file), 'utf8'));
      if (!run.readerCalls)
        throw new Error(`${join(folder, file)} is not a run of this trial. Give --out a new folder.`);
      return run;
    });
}
