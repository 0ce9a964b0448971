import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { peerError } from '../../runtime/run/optional.js';

// The part of node-llama-cpp that we use. It is declared here so that the project builds without the package.

export interface LlamaCpp {
  getLlama(options: object): Promise<Llama>;
  LlamaGrammarEvaluationState: new (options: { model: LlamaModel; grammar: unknown }) => unknown;
}

export interface Llama {
  readonly cpuMathCores: number;
  loadModel(options: { modelPath: string }): Promise<LlamaModel>;
  createGrammar(options: { grammar: string }): Promise<unknown>;
}

export interface LlamaModel {
  readonly trainContextSize: number;
  readonly fileInfo: { metadata: { tokenizer?: { chat_template?: string } } };
  readonly tokens: {
    bos: number | null;
    bosString: string | null;
    eosString: string | null;
    shouldPrependBosToken: boolean;
  };
  tokenize(text: string, specialTokens: boolean): number[];
  detokenize(tokens: readonly number[], specialTokens: boolean, lastTokens: readonly number[]): string;
  isSpecialToken(token: number | undefined): boolean;
  createContext(options: object): Promise<{ getSequence(): Sequence }>;
}

export interface Sequence {
  readonly contextSize: number;
  readonly nextTokenIndex: number;
  adaptStateToTokens(tokens: number[], allowShift: boolean): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  evaluate(tokens: number[], options: object): AsyncIterable<number>;
}

const PACKAGE = 'node-llama-cpp';

/** The package has native code and finds its own files, so bundlers are told to leave both imports to Node. */
export async function importLlamaCpp(): Promise<LlamaCpp> {
  try {
    return await import(/* webpackIgnore: true */ /* turbopackIgnore: true */ /* @vite-ignore */ PACKAGE);
  } catch (error) {
    const inClone = engineInClone();
    if (!inClone) throw peerError(error, 'The embedded model, which is used when no other is named,', PACKAGE);
    return await import(/* webpackIgnore: true */ /* turbopackIgnore: true */ /* @vite-ignore */ inClone);
  }
}

/**
 * In a clone, `npm start` puts the package in a folder of its own, so that no later `npm install` removes it. The path
 * is not written with `new URL`, since a bundler would then look for the file when it builds.
 */
function engineInClone(): string | undefined {
  // A bundle in CommonJS has no `import.meta.url`.
  if (!import.meta.url) return undefined;
  const path = join(
    /* turbopackIgnore: true */ fileURLToPath(import.meta.url),
    '../../../../.haltwise/engine/index.mjs',
  );
  return existsSync(path) ? pathToFileURL(path).href : undefined;
}
