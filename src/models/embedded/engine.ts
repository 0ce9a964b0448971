import { availableParallelism } from 'node:os';
import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import type { LlamaCpp, LlamaModel, Sequence } from './llama-cpp.js';

/** A loaded model that continues text. It holds one cache, so it serves one completion at a time. */
export interface Engine {
  contextSize: number;
  template: { source: string | undefined; bos: string; eos: string };
  countTokens(text: string): number;
  /** Whether the text is one of the model's own markers, such as `<|im_end|>`. */
  isMarker(text: string): boolean;
  complete(request: CompletionRequest): Promise<Completion>;
}

export interface CompletionRequest {
  prompt: string;
  /** GBNF. */
  grammar?: string;
  maxTokens: number;
  temperature: number;
  seed: number;
  signal: AbortSignal;
  /** Gets whole characters, and `''` while the prompt is read. Returning true ends the completion. */
  onText(text: string): boolean | undefined;
}

export interface Completion {
  text: string;
  tokens: number;
  /** The tokens of the prompt that did not have to be read again. */
  cachedTokens: number;
  /** It ended at `maxTokens`. */
  cut: boolean;
}

/** The default model's cache takes about 1 GB at this size. */
const CONTEXT_SIZE = 8192;
/** A prompt is read in pieces of this many tokens, so that an abort is heard soon. */
const PIECE = 128;
const SAMPLING = { topK: 20, topP: 0.8 };

export async function loadEngine(library: LlamaCpp, path: string): Promise<Engine> {
  const threads = setting('HALTWISE_LOCAL_THREADS');
  const contextSize = setting('HALTWISE_LOCAL_CONTEXT');
  const complaints: string[] = [];
  try {
    const llama = await library.getLlama({
      build: 'never',
      progressLogs: false,
      logLevel: 'error',
      logger: (_level: string, line: string) => complaints.length === 0 && complaints.push(line),
      maxThreads: threads ?? availableParallelism(),
    });
    complaints.length = 0;
    const model = await llama.loadModel({ modelPath: path });
    const context = await model.createContext({
      contextSize: Math.min(contextSize ?? CONTEXT_SIZE, model.trainContextSize),
      threads: threads ?? Math.min(llama.cpuMathCores, availableParallelism()),
    });
    const sequence = context.getSequence();
    const source = model.fileInfo.metadata.tokenizer?.chat_template;
    return {
      contextSize: sequence.contextSize,
      template: {
        source,
        bos: model.tokens.bosString ?? '',
        eos: model.tokens.eosString ?? '',
      },
      countTokens: (text) => tokenise(model, text).length,
      isMarker(text) {
        const tokens = model.tokenize(text, true);
        // Tags such as <tool_response> are tokens of their own without being special ones.
        return tokens.some((token) => model.isSpecialToken(token)) || (tokens.length === 1 && !!source?.includes(text));
      },
      async complete(request) {
        const grammar = request.grammar && (await llama.createGrammar({ grammar: request.grammar }));
        const state = grammar ? new library.LlamaGrammarEvaluationState({ model, grammar }) : undefined;
        return complete(model, sequence, request, state);
      },
    };
  } catch (error) {
    const cause = (complaints[0] ?? messageOf(error)).trim().split('\n')[0];
    throw new HaltwiseError(
      'CONFIG',
      `Could not load ${path} (${cause}). If the file is damaged, delete it and download it again; or name another model.`,
      { cause: error },
    );
  }
}

async function complete(
  model: LlamaModel,
  sequence: Sequence,
  { prompt, maxTokens, temperature, seed, signal, onText }: CompletionRequest,
  grammarEvaluationState: unknown,
): Promise<Completion> {
  const tokens = tokenise(model, prompt);
  // The last token is always read afresh: sampling needs its logits.
  await sequence.adaptStateToTokens(tokens.slice(0, -1), false);
  const result = { text: '', tokens: 0, cachedTokens: sequence.nextTokenIndex, cut: false };
  let read = result.cachedTokens;
  for (; tokens.length - read > PIECE; read += PIECE) {
    signal.throwIfAborted();
    await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(read, read + PIECE));
    onText('');
  }

  let shown = tokens.length;
  const options = { ...SAMPLING, temperature, seed, grammarEvaluationState };
  for await (const token of sequence.evaluate(tokens.slice(read), options)) {
    signal.throwIfAborted();
    result.cut = result.tokens === maxTokens;
    if (result.cut) break;
    result.tokens++;
    tokens.push(token);
    const text = model.detokenize(tokens.slice(shown), true, tokens.slice(Math.max(0, shown - 3), shown));
    // A Han character or an emoji may be split over up to four tokens.
    if (text.endsWith('\uFFFD') && tokens.length - shown < 4) continue;
    shown = tokens.length;
    result.text += text;
    if (onText(text)) break;
  }
  return result;
}

function tokenise(model: LlamaModel, text: string): number[] {
  const tokens = model.tokenize(text, true);
  const { bos, shouldPrependBosToken } = model.tokens;
  return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
}

function setting(name: string): number | undefined {
  const text = process.env[name]?.trim();
  if (!text) return undefined;
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new HaltwiseError('CONFIG', `${name} must be a whole number of at least 1; got "${text}".`);
}
