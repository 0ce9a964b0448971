import { ModelError, type Prompt } from '../core/contracts/model.js';

/** No server has a smaller window, so a count below this is a placeholder or leaves out cached tokens. */
const SMALLEST_WINDOW = 1_000;
/** Pieces that common tokenisers never join: a word, three digits, three Han characters. */
const PIECE = /[A-Za-z]+|\d{1,3}|\p{Script=Han}{1,3}/gu;
const MARGIN = 0.9;
const ROOMY = 0.7;

/**
 * Some servers cut a long prompt and answer anyway. The check, one for each model, throws an `overflow` when the server
 * counted fewer tokens than the prompt can have. It uses a floor and not an estimate, because a false alarm would
 * shrink the window.
 */
export function truncationCheck(): (prompt: Prompt, counted: number) => void {
  let first: { counted: number; roomy: boolean } | undefined;
  return (prompt, counted) => {
    const floor = floorOf(prompt);
    first ??= { counted, roomy: floor + piecesIn(JSON.stringify(prompt.tools)) < counted * ROOMY };
    if (counted < SMALLEST_WINDOW || counted >= floor * MARGIN) return;
    // The very count that a prompt with room to spare got is a constant, as mocks report.
    if (first.roomy && counted === first.counted) return;
    throw new ModelError(
      'overflow',
      `The server read only ${counted} tokens of a prompt of at least ${floor}. Raise its context length.`,
      { contextWindow: counted },
    );
  };
}

function floorOf({ instructions, messages }: Prompt): number {
  let floor = piecesIn(instructions);
  for (const message of messages) {
    if (message.role === 'tool') floor += piecesIn(message.content);
    else if (message.role === 'user') for (const part of message.content) floor += piecesIn(part.text);
    else floor += piecesIn(message.text) + piecesIn(JSON.stringify(message.calls.map((call) => call.args)));
  }
  return floor;
}

function piecesIn(text: string): number {
  return text.match(PIECE)?.length ?? 0;
}
