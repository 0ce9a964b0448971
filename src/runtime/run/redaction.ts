import { canonical, type Json } from '../../core/base/json.js';
import { FAILURES } from '../../core/wording/results.js';
import { placeholdersIn, placeholderWithin } from '../../features/calls/placeholders.js';
import { type Refusal, refusal } from '../../features/calls/results.js';
import type { ReadyTool, Setup } from './setup.js';

const MOST_PLACEHOLDERS = 1000;

/** The placeholders that `redact` has put into one run. They are stored with its events, so a later writer has them too. */
export class Placeholders {
  readonly known = new Set<string>();
  readonly #unstored = new Set<string>();

  /** The same setup, with a `redact` whose placeholders are noted here. */
  track(setup: Setup): Setup {
    const { redact } = setup;
    if (!redact) return setup;
    const tracked = (text: string): string => {
      const clean = redact(text);
      if (clean !== text) for (const placeholder of placeholdersIn(text, clean)) this.note(placeholder);
      return clean;
    };
    return { ...setup, redact: tracked };
  }

  /** Refuses a change that would write a placeholder where the real value belongs. */
  screen({ definition, effect }: ReadyTool, args: Json): Refusal | undefined {
    if (effect === 'read' || definition.acceptsPlaceholders) return undefined;
    const found = placeholderWithin(args, this.known);
    return found === undefined ? undefined : refusal(FAILURES.redactedValue(found));
  }

  /** Takes in those of an event that is stored. */
  replay({ placeholders = [] }: { placeholders?: readonly string[] }): void {
    for (const placeholder of placeholders) {
      this.known.add(placeholder);
      this.#unstored.delete(placeholder);
    }
  }

  /** Those that the log holds. */
  stored(): string[] {
    return [...this.known].filter((placeholder) => !this.#unstored.has(placeholder));
  }

  /** Those that the next commit must store. */
  unstored(): string[] | undefined {
    return this.#unstored.size > 0 ? [...this.#unstored] : undefined;
  }

  note(placeholder: string): void {
    if (this.known.has(placeholder) || this.known.size >= MOST_PLACEHOLDERS) return;
    this.known.add(placeholder);
    this.#unstored.add(placeholder);
  }
}

/** A digest of a value that may hold a secret. It is slow to compute, so that a short secret is hard to guess from it. */
export async function seal(value: Json, salt: string): Promise<string> {
  // Loaded here, since these two modules would double the time that the package takes to import.
  const [{ scrypt }, { promisify }] = await Promise.all([import('node:crypto'), import('node:util')]);
  return ((await promisify(scrypt)(canonical(value), salt, 16)) as Buffer).toString('base64url');
}
