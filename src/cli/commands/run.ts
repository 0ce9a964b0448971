import { randomBytes } from 'node:crypto';
import { resolveModel } from '../../models/resolve.js';
import { loadAgent } from '../agent-file.js';
import { assemble, goalsOf } from '../assemble.js';
import { conduct, setStage } from '../conduct.js';
import { usage } from '../failure.js';
import { namesOf, readFiles, withFiles } from '../files.js';
import { contextOf, type DriveFlags, limitsOf, omitUnset, workingFolder } from '../flags.js';
import { modelOptions } from '../model.js';
import type { Request } from '../session.js';
import { openPlace } from '../store.js';
import { readTask } from '../task.js';

export interface RunFlags extends DriveFlags {
  context?: string;
  owner?: string;
  id?: string;
}

export async function runCommand(words: string[], flags: RunFlags): Promise<number> {
  if (words.length > 1)
    throw usage(`run takes one task and got ${words.length}. Put quotes around a text with spaces.`);
  const options = omitUnset({ limits: limitsOf(flags), context: contextOf(flags.context), owner: flags.owner });
  const runId = flags.id ?? `run_${randomBytes(9).toString('hex')}`;
  const files = await readFiles(flags.file);
  process.chdir(workingFolder(flags));
  const stage = setStage(flags);
  const task = words.length === 0 && stage.person ? undefined : await readTask(words[0], files.length > 0);
  const own = flags.agent === undefined ? undefined : await loadAgent(flags.agent);
  // A missing key should show before the person has typed a task.
  if (task === undefined && !own) await resolveModel([modelOptions(flags).model].flat()[0]);

  const place = await openPlace(flags, own, 'create');
  try {
    const assembly = await assemble(flags, own, place);
    const start =
      (text: string): Request =>
      (drive) =>
        assembly.agent.stream(withFiles(text, files), {
          ...drive,
          ...options,
          id: runId,
          goals: goalsOf(text || namesOf(files), flags),
        });
    return await conduct(stage, place, assembly, {
      runId,
      flags,
      first: task === undefined ? { ask: start } : { request: start(task) },
      chat: task === undefined,
      unmoved: () => `A run with the id ${runId} exists, so none was started. That is its outcome.`,
    }).finally(assembly.close);
  } finally {
    await place.store.close();
  }
}
