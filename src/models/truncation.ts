// Some servers cut a long prompt and answer anyway. Ollama drops the oldest messages, so the task goes first.
import { estimateTokens } from '../core/base/tokens.js';
import { type Message, ModelError, type ModelRequest, type Prompt } from '../core/contracts/model.js';
import { messageText } from '../core/log/transcript.js';
import { type PromptCount, readLayout } from './sdk/layout.js';

/** What is known of a server that may cut prompts. */
export interface Truncation {
  /** How to give the server a larger window. */
  advice: string;
  /** The window that the server says it uses. */
  window?(signal: AbortSignal): Promise<number | undefined>;
}

/** Both throw an `overflow`. */
export interface TruncationCheck {
  /** Saves a request that would be cut. */
  before(request: ModelRequest): Promise<void>;
  /** Judges the server's count of the prompt, and gives what the next check needs. */
  after(request: ModelRequest, counted: number): Promise<PromptCount>;
}

/** No server has a smaller window, so a count below this is a placeholder or leaves out cached tokens. */
const SMALLEST_WINDOW = 1_000;
/** Pieces that common tokenisers never join: a word, three digits, three Han characters. */
const PIECE = /[A-Za-z]+|\d{1,3}|\p{Script=Han}{1,3}/gu;
const MARGIN = 0.9;
const ROOMY = 0.7;
/** A prompt that takes this share of the window has lost its first messages, or leaves no room for a reply. */
const FULL = 0.95;
/** Chat templates vary by this many tokens from one prompt to the next. */
const TEMPLATE_SLACK = 30;

/**
 * The check for one model. Unless the server names its window, it goes by the fewest tokens that a prompt can have and
 * not by an estimate, because a false alarm would shrink the window.
 */
export function truncationCheck(server: Truncation, author: string): TruncationCheck {
  let first: { counted: number; roomy: boolean } | undefined;
  const overflow = (cause: string, contextWindow: number): ModelError =>
    new ModelError('overflow', `${cause} ${server.advice}`, { contextWindow });
  const windowFor = async (tokens: number, signal: AbortSignal): Promise<number | undefined> =>
    tokens < SMALLEST_WINDOW ? undefined : await server.window?.(signal);
  const tooSmall = (window: number): ModelError =>
    overflow(`The prompt does not fit the server's window of ${window} tokens.`, window);

  return {
    async before(request) {
      const last = server.window && lastCount(request, author);
      if (!last) return;
      const expected = last.tokens + estimateTokens(last.added.map(messageText).join('\n'));
      const window = await windowFor(expected, request.signal);
      if (window && expected > window * FULL) throw tooSmall(window);
    },

    async after(request, counted) {
      const floor = estimateFloor(request.messages) + piecesIn(request.instructions);
      const pieces = floor + piecesIn(JSON.stringify(request.tools));
      first ??= { counted, roomy: pieces < counted * ROOMY };
      const window = await windowFor(Math.max(counted, pieces), request.signal);
      const last = lastCount(request, author);
      if (window) {
        // A prompt that extends the last one was judged before it was sent.
        const estimate = last ? 0 : estimateTokens(request.instructions + request.messages.map(messageText).join('\n'));
        if (counted > window * FULL || (estimate > window && counted < estimate * ROOMY)) throw tooSmall(window);
        return { tokens: counted, pieces };
      }

      // The very count that a prompt with room to spare got is a constant, as mocks report.
      const isConstant = first.roomy && counted === first.counted;
      const least = Math.max(isConstant ? 0 : floor * MARGIN, last?.isLive(counted) ? last.least : 0);
      if (counted >= SMALLEST_WINDOW && counted < least) {
        const cause = `The server read only ${counted} tokens of a prompt of at least ${Math.round(least)}.`;
        throw overflow(cause, Math.max(counted, last?.tokens ?? 0));
      }
      return { tokens: counted, pieces };
    },
  };
}

interface LastCount {
  /** The server's count of the prompt before this one. */
  tokens: number;
  added: Message[];
  /** The fewest tokens that the prompt can have now. */
  least: number;
  /** False if every count of this conversation is the same number. */
  isLive(counted: number): boolean;
}

/** Undefined unless this prompt extends one that the same server counted. */
function lastCount({ instructions, tools, messages }: Prompt, author: string): LastCount | undefined {
  const countOf = (message: Message | undefined): PromptCount | undefined =>
    message?.role === 'assistant' ? readLayout(message, author)?.prompt : undefined;
  const at = messages.findLastIndex((message) => message.role === 'assistant');
  const count = countOf(messages[at]);
  if (!count) return undefined;
  const [earlier, added] = [messages.slice(0, at), messages.slice(at)];
  if (count.pieces !== estimateFloor(earlier) + piecesIn(instructions) + piecesIn(JSON.stringify(tools)))
    return undefined;
  // Chat templates leave out earlier reasoning once the user speaks again. No token is shorter than a byte.
  const reasoning = earlier.map((message) => (message.role === 'assistant' && message.reasoning) || '').join('');
  const forgotten = added.some(({ role }) => role === 'user') ? Buffer.byteLength(reasoning) : 0;
  return {
    tokens: count.tokens,
    added,
    least: count.tokens - forgotten - TEMPLATE_SLACK + estimateFloor(added) * MARGIN,
    isLive: (counted) => messages.some((message) => (countOf(message)?.tokens ?? counted) !== counted),
  };
}

function estimateFloor(messages: readonly Message[]): number {
  return messages.reduce((floor, message) => floor + piecesIn(messageText(message)), 0);
}

function piecesIn(text: string): number {
  return text.match(PIECE)?.length ?? 0;
}
