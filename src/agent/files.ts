import { misuse } from '../core/base/options.js';
import type { FileInput, Part } from '../core/contracts/model.js';
import { filesIn } from '../core/contracts/parts.js';
import { storedFile, withData } from '../core/log/files.js';
import type { State } from '../core/log/state.js';
import { cannotRead } from '../features/context/files.js';
import type { Setup } from '../runtime/run/setup.js';

/** Throws unless one of the agent's models takes all of the files. */
export function checkReadable({ models }: Setup, content: readonly Part[]): void {
  const files = filesIn(content);
  const reasons = models.map(({ model }) => cannotRead(model, files));
  if (reasons.includes(undefined)) return;
  const said = models.map(({ model }, place) => `The model ${model.name} ${reasons[place]}`);
  throw misuse(`${said.join(' ')} Choose a model that takes the file, or send the message without it.`);
}

export function fileOf(state: State, digest: string): (FileInput & { data: Uint8Array }) | undefined {
  const stored = storedFile(state, digest);
  if (!stored) return undefined;
  const { type, mediaType, name, data } = withData(state, stored.file);
  return { type, mediaType, ...(name && { name }), data: Buffer.from(data, 'base64') };
}
