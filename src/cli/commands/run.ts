import { randomBytes } from 'node:crypto';
import type { JsonObject } from '../../core/base/json.js';
import { resolveModel } from '../../models/resolve.js';
import { loadAgent } from '../agent-file.js';
import { assemble, collectGoals } from '../assemble.js';
import { conduct, setStage } from '../conduct.js';
import { usage } from '../failure.js';
import { type DriveFlags, omitUnset, pickLimits, workingFolder } from '../flags.js';
import { describe, readMessage, toContent } from '../input.js';
import { modelOptions } from '../model.js';
import type { Request } from '../session.js';
import { openPlace } from '../store.js';

export interface RunFlags extends DriveFlags {
  context?: JsonObject;
  owner?: string;
  id?: string;
}

export async function runCommand(words: string[], flags: RunFlags): Promise<number> {
  if (words.length > 1)
    throw usage(`run takes one task and got ${words.length}. Put quotes around a text with spaces.`);
  const options = omitUnset({ limits: pickLimits(flags), context: flags.context, owner: flags.owner });
  const runId = flags.id ?? `run_${randomBytes(9).toString('hex')}`;
  process.chdir(workingFolder(flags));
  const stage = setStage(flags);
  const { text: task, files } = await readMessage(words[0], flags);
  const chat = words.length === 0 && stage.person !== undefined;
  if (!chat && !task && files.length === 0) {
    const how = 'Give one in quotes, or pipe it in: haltwise run "Why does the build fail?"';
    throw usage(`${words.length === 0 ? 'There is no task' : 'The task is empty'}. ${how}`);
  }
  const own = flags.agent === undefined ? undefined : await loadAgent(flags.agent);
  // A missing key should show before the person has typed a task.
  if (chat && !own) await resolveModel([modelOptions(flags).model].flat()[0]);

  const place = await openPlace(flags, own, 'create');
  try {
    const assembly = await assemble(flags, own, place);
    const start =
      (text: string): Request =>
      (drive) =>
        assembly.agent.stream(toContent({ text, files }), {
          ...drive,
          ...options,
          id: runId,
          goals: collectGoals(describe({ text, files }), flags),
        });
    return await conduct(stage, place, assembly, {
      runId,
      flags,
      first: chat ? { ask: start } : { request: start(task) },
      chat,
      unmoved: () => `A run with the id ${runId} exists, so none was started. That is its outcome.`,
    }).finally(assembly.close);
  } finally {
    await place.store.close();
  }
}
