import { HaltwiseError } from '../../core/base/errors.js';
import type { Recipe } from './convert.js';

export interface Entry {
  name: string;
  /** The model's name in the cache, and in `repo`. */
  file: string;
  /** The repository that publishes the GGUF. */
  repo?: string;
  /** What `file` is made from when no GGUF can be downloaded. */
  checkpoint?: Recipe & { repo: string };
  warning?: string;
}

const ONE_FILE = ['model.safetensors'];
const TWO_FILES = ['model-00001-of-00002.safetensors', 'model-00002-of-00002.safetensors'];

/** What `local` tries, best first. Every model in this file is under the Apache 2.0 licence. */
export const CATALOG: readonly Entry[] = [
  { name: 'local/qwen3-1.7b', file: 'Qwen3-1.7B-Q4_K_M.gguf', repo: 'unsloth/Qwen3-1.7B-GGUF' },
  {
    name: 'local/granite-3.3-2b',
    file: 'granite-3.3-2b-instruct-Q4_0.gguf',
    repo: 'ibm-granite/granite-3.3-2b-instruct-GGUF',
    checkpoint: { repo: 'ibm-granite/granite-3.3-2b-instruct', weights: TWO_FILES, type: 'Q4_0' },
  },
  {
    name: 'local/smollm3-3b',
    file: 'SmolLM3-3B-Q4_0.gguf',
    repo: 'unsloth/SmolLM3-3B-GGUF',
    checkpoint: { repo: 'HuggingFaceTB/SmolLM3-3B', weights: TWO_FILES, template: 'chat_template.jinja', type: 'Q4_0' },
  },
  { name: 'local/qwen2.5-0.5b', file: 'qwen2.5-0.5b-instruct-q4_k_m.gguf', repo: 'Qwen/Qwen2.5-0.5B-Instruct-GGUF' },
  {
    name: 'local/smollm2-135m',
    file: 'SmolLM2-135M-Instruct-Q8_0.gguf',
    checkpoint: { repo: 'HuggingFaceTB/SmolLM2-135M-Instruct', weights: ONE_FILE, type: 'Q8_0' },
    warning: 'It is a real model, but too small to solve much: expect wrong answers.',
  },
];

/** Used only when asked for by name. */
const BY_NAME: readonly Entry[] = [
  {
    name: 'local/smollm2-1.7b',
    file: 'SmolLM2-1.7B-Instruct-Q8_0.gguf',
    checkpoint: { repo: 'HuggingFaceTB/SmolLM2-1.7B-Instruct', weights: ONE_FILE, type: 'Q8_0' },
  },
];

/** `local` is the whole catalog, in order; `local/NAME` is that model and no other. */
export function candidatesFor(spec: string): readonly Entry[] {
  const known = [...CATALOG, ...BY_NAME];
  const entries = spec === 'local' ? CATALOG : known.filter(({ name }) => name === spec.toLowerCase());
  if (entries.length > 0) return entries;
  const names = known.map(({ name }) => name).join(', ');
  throw new HaltwiseError(
    'CONFIG',
    `Unknown embedded model "${spec}". Use local, ${names}, or a path ending in .gguf.`,
  );
}
