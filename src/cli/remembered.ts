// The flags that a run was started with, so that a plain `resume` finds its agent, model and checks again.
// They name programs to run and hosts to call, so they are never taken from a log, which anyone may have written.
// They are kept beside the store, where no tool can write, and count only in the very folder that they were put in.

import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Store } from '../core/contracts/store.js';
import { type AgentFlags, fromOrigin } from './flags.js';
import { anchored } from './model.js';
import { withoutKeys } from './openapi.js';
import { withoutSecrets } from './shell.js';

interface Note {
  runId: string;
  folder: string;
  flags: AgentFlags;
}

const notesIn = (home: string): string => join(home, 'flags');
const noteOf = (home: string, runId: string): string =>
  join(notesIn(home), `${createHash('sha256').update(runId).digest('hex').slice(0, 32)}.json`);

/** A folder that came with a clone or an archive is another folder. */
function identity(home: string): string {
  const { ino, birthtimeNs } = statSync(home, { bigint: true });
  return `${ino}:${birthtimeNs}`;
}

/** Permissions (--yes, --allow, --allow-network, --env, --no-sandbox) are not kept: they are granted each time. */
export function remember(home: string, runId: string, given: AgentFlags): void {
  const { baseUrl, contextWindow, price, check, readOnly } = given;
  const named = (name: string): string => (baseUrl ? name : anchored(name));
  const model = given.model && named(given.model);
  const reader = given.reader && named(given.reader);
  const flags: AgentFlags = {
    agent: given.agent && fromOrigin(given.agent),
    mcp: given.mcp && fromOrigin(given.mcp),
    ask: given.ask === false ? false : undefined,
    reader: reader === false ? false : undefined,
    ...withoutKeys(given),
    check,
    readOnly,
    ...((!baseUrl || withoutSecrets(baseUrl) === baseUrl) && { model, baseUrl, contextWindow, price, reader }),
  };
  try {
    if (Object.values(flags).every((value) => value === undefined)) {
      rmSync(noteOf(home, runId), { force: true });
      return;
    }
    mkdirSync(notesIn(home), { recursive: true });
    writeFileSync(noteOf(home, runId), JSON.stringify({ runId, folder: identity(home), flags } satisfies Note));
  } catch {
    // The printed command holds the same flags.
  }
}

/** The flags given, over those remembered. A model that is named anew brings its own endpoint, window, price and reader. */
export function recall<Flags extends AgentFlags>(home: string, runId: string, given: Flags): Flags {
  const note = read(noteOf(home, runId));
  if (!note || note.folder !== identity(home)) return given;
  const { model, baseUrl, contextWindow, price, reader, ...rest } = note.flags;
  const sameModel = given.model === undefined || given.model === model;
  const ofModel = sameModel ? { model, baseUrl, contextWindow, price, reader } : reader === false && { reader };
  return { ...rest, ...ofModel, ...given };
}

export async function forgetDeleted(home: string, store: Store): Promise<void> {
  if (!statSync(notesIn(home), { throwIfNoEntry: false })?.isDirectory()) return;
  for (const name of readdirSync(notesIn(home))) {
    const runId = read(join(notesIn(home), name))?.runId;
    if (typeof runId === 'string' && !(await store.summary(runId))) rmSync(noteOf(home, runId), { force: true });
  }
}

function read(path: string): Note | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as Note;
  } catch {
    return undefined;
  }
}
