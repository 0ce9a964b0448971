import { existsSync } from 'node:fs';
import { importOptional } from '../../runtime/run/optional.js';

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
/** Where `npm start` puts the package in a clone: apart, so that no later `npm install` prunes it. */
const IN_CLONE = new URL('../../../.haltwise/engine/index.mjs', import.meta.url);

export function importLlamaCpp(): Promise<LlamaCpp> {
  const load = (): Promise<LlamaCpp> =>
    import(PACKAGE).catch((error: unknown) => {
      if (!existsSync(IN_CLONE)) throw error;
      return import(IN_CLONE.href);
    });
  return importOptional(load, 'The embedded model, which is used when no other is named,', PACKAGE);
}
