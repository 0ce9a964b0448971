// What the loop does when a provider refuses a prompt that holds files.

import type { FileRef, Message } from '../../core/contracts/model.js';
import { apply } from '../../core/log/apply.js';
import { buildPrompt, localeOfRun, type State } from '../../core/log/state.js';
import { BLAMES_FILE, fileRefusedAdvice } from '../../core/wording/files.js';
import { type FilesRemoved, removalsAfterRefusal, unreadFilesOfTurn } from '../../features/context/files.js';
import type { ModelFailure } from './generate.js';

/**
 * The files to try without, in order. Providers do not say which file they refuse, or even that it was a file, so a
 * removal is stored only together with the reply that it made possible.
 */
export function removalsToTry(state: State, failures: readonly ModelFailure[]): FilesRemoved[] {
  const refusals = failures.filter(mayRefuseFile);
  return refusals.length > 0 ? removalsAfterRefusal(state, refusals.some(blamesFile)) : [];
}

export function messagesWithout(state: State, removal: FilesRemoved): readonly Message<FileRef>[] {
  return buildPrompt(apply(state, { ...removal, seq: state.seq + 1, at: state.at })).messages;
}

/** What to tell the user if it may be their own file that was refused. */
export function refusalAdvice(state: State, failures: readonly ModelFailure[]): string[] {
  const files = failures.some(mayRefuseFile) ? unreadFilesOfTurn(state) : [];
  return files.length > 0 ? [fileRefusedAdvice(files, localeOfRun(state))] : [];
}

/** A model of the caller's own may throw a plain error, which counts as transient. */
function mayRefuseFile(failure: ModelFailure): boolean {
  return failure.kind === 'refused' || (failure.kind === 'transient' && blamesFile(failure));
}

function blamesFile({ message }: ModelFailure): boolean {
  return BLAMES_FILE.test(message) || message.includes('HTTP 413');
}
