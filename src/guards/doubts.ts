// The doubts about the ending of another loop's run: from the facts alone, or from the facts and a reading.
import { detectLocale } from '../core/base/locale.js';
import type { Model } from '../core/contracts/model.js';
import type { Doubt } from '../core/contracts/outcome.js';
import type { Reader } from '../core/contracts/reading.js';
import type { Read } from '../features/endings/asking.js';
import { describeDoubts, readDoubts } from '../features/endings/doubts.js';
import { factualDoubts } from '../features/endings/facts/doubts.js';
import type { LastTurn } from './ending.js';

/** Without `read`, the facts alone decide. */
export function doubtsAbout(turn: LastTurn | undefined, read?: Read): Doubt[] {
  if (!turn) return [];
  // A question that the user has replied to no longer waits for them.
  const fromReading = (read ? readDoubts(read) : []).map((doubt) =>
    doubt.code === 'asks_user' && turn.userReplied ? { ...doubt, weak: true } : doubt,
  );
  const fromFacts = factualDoubts(turn.facts, read?.reading?.madeUpFor);
  return describeDoubts([...fromFacts, ...fromReading], detectLocale(turn.request, 'en'));
}

export function hasAnswer(turn: LastTurn | undefined): turn is LastTurn {
  return turn !== undefined && turn.answer.trim() !== '';
}

/** Has the answer read, if there is one. */
export async function doubtsWithReader(turn: LastTurn | undefined, reader: Model | Reader): Promise<Doubt[]> {
  if (!hasAnswer(turn)) return doubtsAbout(turn);
  const { readTurn } = await import('./read.js');
  return doubtsAbout(turn, await readTurn(turn, reader));
}
