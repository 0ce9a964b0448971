// Turns a bfloat16 checkpoint of SmolLM2, SmolLM3 or Granite 3 into a quantised GGUF.
import { open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { GGUFValueType } from '@huggingface/gguf';
import { aligned, F32, type Field, Q4_0, Q8_0, type Tensor, writeHeader } from './gguf.js';
import { encode } from './quantise.js';

export interface Recipe {
  /** The checkpoint's safetensors files. */
  weights: readonly string[];
  /** The file of the chat template, if that is not in `tokenizer_config.json`. */
  template?: string;
  type: 'Q4_0' | 'Q8_0';
}

type Config = Record<string, number> & { model_type: string };

interface Tokenizer {
  added_tokens: { id: number; content: string; special: boolean }[];
  model: { vocab: Record<string, number>; merges: (string | [string, string])[] };
}

interface Source {
  dtype: string;
  shape: number[];
  data_offsets: [number, number];
}

/** For each architecture, llama.cpp's name for the rule that splits a text into words. */
const WORD_RULES: Record<string, string> = { llama: 'smollm', smollm3: 'llama-bpe', granite: 'refact' };
// These three map the checkpoint's names to llama.cpp's.
const COUNTS = {
  num_hidden_layers: 'block_count',
  max_position_embeddings: 'context_length',
  hidden_size: 'embedding_length',
  intermediate_size: 'feed_forward_length',
  num_attention_heads: 'attention.head_count',
  num_key_value_heads: 'attention.head_count_kv',
};
const FACTORS = {
  rms_norm_eps: 'attention.layer_norm_rms_epsilon',
  rope_theta: 'rope.freq_base',
  attention_multiplier: 'attention.scale',
  embedding_multiplier: 'embedding_scale',
  residual_multiplier: 'residual_scale',
  logits_scaling: 'logit_scale',
};
const TENSOR_NAMES: Record<string, string> = {
  embed_tokens: 'token_embd',
  norm: 'output_norm',
  input_layernorm: 'attn_norm',
  post_attention_layernorm: 'ffn_norm',
  q_proj: 'attn_q',
  k_proj: 'attn_k',
  v_proj: 'attn_v',
  o_proj: 'attn_output',
  gate_proj: 'ffn_gate',
  up_proj: 'ffn_up',
  down_proj: 'ffn_down',
};
const TOKEN = { normal: 1, control: 3, added: 4, unused: 5 };
const { ARRAY, BOOL, FLOAT32, INT32, STRING, UINT32 } = GGUFValueType;

/** The files of a checkpoint that `convert` reads. */
export function listFiles({ template, weights }: Recipe): string[] {
  return ['config.json', template ?? 'tokenizer_config.json', 'tokenizer.json', ...weights];
}

/** `target` appears whole or not at all. One tensor is in memory at a time. */
export async function convert(folder: string, recipe: Recipe, target: string): Promise<void> {
  const json = async <Value>(name: string): Promise<Value> => JSON.parse(await readFile(join(folder, name), 'utf8'));
  const config = await json<Config>('config.json');
  const template = recipe.template
    ? await readFile(join(folder, recipe.template), 'utf8')
    : (await json<{ chat_template: string }>('tokenizer_config.json')).chat_template;
  const fields = { ...modelFields(config), ...tokenizerFields(config, await json('tokenizer.json'), template) };
  const tensors = (await Promise.all(recipe.weights.map((file) => tensorsIn(join(folder, file), recipe)))).flat();

  async function* pieces(): AsyncGenerator<Uint8Array> {
    yield await writeHeader(fields, tensors);
    for (const tensor of tensors) {
      const size = /\.attn_[qk]\./.test(tensor.name) ? headSize(config) : undefined;
      const data = encode(await tensor.read(), tensor, (row) => (size ? interleaved(row, size) : row));
      yield data;
      yield new Uint8Array(aligned(data.length) - data.length);
    }
  }
  const part = join(folder, `${process.pid}.part`);
  try {
    await writeFile(part, pieces(), { flush: true });
    await rename(part, target);
  } finally {
    await rm(part, { force: true });
  }
}

/** A safetensors file is the length of its JSON index, the index, and then the data. */
async function tensorsIn(path: string, recipe: Recipe): Promise<(Tensor & { read(): Promise<Uint16Array> })[]> {
  const dataStart = 8 + Number((await readPart(path, 0, 8)).readBigUInt64LE(0));
  const { __metadata__, ...index }: Record<string, Source> = JSON.parse(String(await readPart(path, 8, dataStart)));
  return Object.entries(index).map(([name, { dtype, shape, data_offsets }]) => {
    if (dtype !== 'BF16') throw new Error(`${name} is ${dtype}, not BF16`);
    const [from, to] = data_offsets;
    // The embeddings also choose each token that the model writes, so they keep 8 bits.
    const matrixType = recipe.type === 'Q8_0' || name.includes('embed_tokens') ? Q8_0 : Q4_0;
    return {
      name: ggufName(name),
      shape: shape.toReversed(),
      type: shape.length > 1 ? matrixType : F32,
      read: async () => new Uint16Array((await readPart(path, dataStart + from, dataStart + to)).buffer),
    };
  });
}

async function readPart(path: string, from: number, to: number): Promise<Buffer> {
  const file = await open(path);
  try {
    if (to > (await file.stat()).size) throw new Error(`${basename(path)} is cut short`);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(to - from), { position: from });
    if (bytesRead < buffer.length) throw new Error(`${basename(path)} could not be read whole`);
    return buffer;
  } finally {
    await file.close();
  }
}

function modelFields(config: Config): Record<string, Field> {
  const architecture = config.model_type;
  if (!Object.hasOwn(WORD_RULES, architecture)) throw new Error(`the architecture ${architecture} is not known`);
  const copy = (names: Record<string, string>, type: GGUFValueType): [string, Field][] =>
    Object.entries(names)
      .filter(([from]) => from in config)
      .map(([from, to]) => [`${architecture}.${to}`, { type, value: config[from] }]);
  return {
    'general.architecture': { type: STRING, value: architecture },
    [`${architecture}.rope.dimension_count`]: { type: UINT32, value: headSize(config) },
    ...Object.fromEntries([...copy(COUNTS, UINT32), ...copy(FACTORS, FLOAT32)]),
  };
}

function tokenizerFields(config: Config, tokenizer: Tokenizer, template: string): Record<string, Field> {
  const tokens = Array.from({ length: Number(config.vocab_size) }, (_, id) => `[PAD${id}]`);
  const types = tokens.map(() => TOKEN.unused);
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) [tokens[id], types[id]] = [token, TOKEN.normal];
  for (const { id, content, special } of tokenizer.added_tokens) {
    [tokens[id], types[id]] = [content, special ? TOKEN.control : TOKEN.added];
  }
  const merges = tokenizer.model.merges.map((merge) => [merge].flat().join(' '));
  return {
    'tokenizer.ggml.model': { type: STRING, value: 'gpt2' },
    'tokenizer.ggml.pre': { type: STRING, value: WORD_RULES[config.model_type] },
    'tokenizer.ggml.tokens': { type: ARRAY, subType: STRING, value: tokens },
    'tokenizer.ggml.token_type': { type: ARRAY, subType: INT32, value: types },
    'tokenizer.ggml.merges': { type: ARRAY, subType: STRING, value: merges },
    'tokenizer.ggml.bos_token_id': { type: UINT32, value: config.bos_token_id },
    'tokenizer.ggml.eos_token_id': { type: UINT32, value: config.eos_token_id },
    'tokenizer.ggml.add_bos_token': { type: BOOL, value: false },
    'tokenizer.chat_template': { type: STRING, value: template },
  };
}

function headSize(config: Config): number {
  return Number(config.hidden_size) / Number(config.num_attention_heads);
}

function ggufName(name: string): string {
  const [, layer, part = ''] = /^model\.(?:layers\.(\d+)\.)?(?:\w+\.)?(\w+)\.weight$/.exec(name) ?? [];
  if (!Object.hasOwn(TENSOR_NAMES, part)) throw new Error(`${name} is not a tensor of this architecture`);
  return `${layer === undefined ? '' : `blk.${layer}.`}${TENSOR_NAMES[part]}.weight`;
}

/** Rotary encoding pairs row i of a head with row i + half in the checkpoint, but with its neighbour in llama.cpp. */
function interleaved(row: number, rowsPerHead: number): number {
  const within = row % rowsPerHead;
  return row - within + (within >> 1) + (within % 2) * (rowsPerHead / 2);
}
