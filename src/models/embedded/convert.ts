import { type FileHandle, open, readFile, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { GGUFValueType } from '@huggingface/gguf';
import { aligned, F32, type Field, Q8_0, type Tensor, writeHeader } from './gguf.js';

/** What `convertSmolLm` reads. */
export const SOURCE_FILES = ['config.json', 'tokenizer_config.json', 'tokenizer.json', 'model.safetensors'];

interface Config {
  hidden_size: number;
  intermediate_size: number;
  max_position_embeddings: number;
  num_attention_heads: number;
  num_key_value_heads: number;
  num_hidden_layers: number;
  rms_norm_eps: number;
  rope_theta: number;
  bos_token_id: number;
  eos_token_id: number;
}

interface Tokenizer {
  added_tokens: { id: number; content: string }[];
  model: { vocab: Record<string, number>; merges: (string | [string, string])[] };
}

interface Source {
  dtype: string;
  shape: number[];
  data_offsets: [number, number];
}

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
const TOKEN = { normal: 1, control: 3 };
const BLOCK = 32;

/** Turns a SmolLM2 checkpoint (Llama architecture, bfloat16) into a Q8_0 GGUF, which appears whole or not at all. */
export async function convertSmolLm(folder: string, target: string): Promise<void> {
  const json = async <Value>(name: string): Promise<Value> => JSON.parse(await readFile(join(folder, name), 'utf8'));
  const config = await json<Config>('config.json');
  const { chat_template } = await json<{ chat_template: string }>('tokenizer_config.json');
  const fields = metadata(config, await json<Tokenizer>('tokenizer.json'), chat_template);

  const weights = (from: number, to: number): Promise<Buffer> => readPart(join(folder, 'model.safetensors'), from, to);
  const dataStart = 8 + Number((await weights(0, 8)).readBigUInt64LE(0));
  const { __metadata__, ...sources }: Record<string, Source> = JSON.parse(String(await weights(8, dataStart)));
  const tensors = Object.entries(sources).map(([name, source]): Tensor & { source: Source } => {
    if (source.dtype !== 'BF16') throw new Error(`${name} is ${source.dtype}, not BF16`);
    const shape = source.shape.toReversed();
    return { name: ggufName(name), shape, type: shape.length > 1 ? Q8_0 : F32, source };
  });

  await writeAtomically(target, join(folder, `${process.pid}.part`), async (file) => {
    await file.writeFile(await writeHeader(fields, tensors));
    for (const { name, shape, type, source } of tensors) {
      const [from, to] = source.data_offsets;
      let values = fromBfloat16(await weights(dataStart + from, dataStart + to));
      if (/\.attn_[qk]\./.test(name)) values = interleave(values, shape[0] ?? 0, headSize(config));
      const data = type === Q8_0 ? quantise(values) : new Uint8Array(values.buffer);
      await file.writeFile(Buffer.concat([data], aligned(data.length)));
    }
  });
}

/** A checkpoint is read a tensor at a time: Node reads no file of over 2 GiB whole. */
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

async function writeAtomically(
  target: string,
  part: string,
  write: (file: FileHandle) => Promise<void>,
): Promise<void> {
  const file = await open(part, 'w');
  try {
    await write(file)
      .then(() => file.sync())
      .finally(() => file.close());
    await rename(part, target);
  } finally {
    await rm(part, { force: true });
  }
}

function headSize(config: Config): number {
  return config.hidden_size / config.num_attention_heads;
}

function metadata(config: Config, tokenizer: Tokenizer, template: string): Record<string, Field> {
  const tokens: string[] = [];
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) tokens[id] = token;
  const types = tokens.map(() => TOKEN.normal);
  for (const { id, content } of tokenizer.added_tokens) [tokens[id], types[id]] = [content, TOKEN.control];
  return {
    'general.architecture': { type: GGUFValueType.STRING, value: 'llama' },
    'llama.block_count': { type: GGUFValueType.UINT32, value: config.num_hidden_layers },
    'llama.context_length': { type: GGUFValueType.UINT32, value: config.max_position_embeddings },
    'llama.embedding_length': { type: GGUFValueType.UINT32, value: config.hidden_size },
    'llama.feed_forward_length': { type: GGUFValueType.UINT32, value: config.intermediate_size },
    'llama.attention.head_count': { type: GGUFValueType.UINT32, value: config.num_attention_heads },
    'llama.attention.head_count_kv': { type: GGUFValueType.UINT32, value: config.num_key_value_heads },
    'llama.attention.layer_norm_rms_epsilon': { type: GGUFValueType.FLOAT32, value: config.rms_norm_eps },
    'llama.rope.dimension_count': { type: GGUFValueType.UINT32, value: headSize(config) },
    'llama.rope.freq_base': { type: GGUFValueType.FLOAT32, value: config.rope_theta },
    'tokenizer.ggml.model': { type: GGUFValueType.STRING, value: 'gpt2' },
    'tokenizer.ggml.pre': { type: GGUFValueType.STRING, value: 'smollm' },
    'tokenizer.ggml.tokens': { type: GGUFValueType.ARRAY, subType: GGUFValueType.STRING, value: tokens },
    'tokenizer.ggml.token_type': { type: GGUFValueType.ARRAY, subType: GGUFValueType.INT32, value: types },
    'tokenizer.ggml.merges': {
      type: GGUFValueType.ARRAY,
      subType: GGUFValueType.STRING,
      value: tokenizer.model.merges.map((merge) => [merge].flat().join(' ')),
    },
    'tokenizer.ggml.bos_token_id': { type: GGUFValueType.UINT32, value: config.bos_token_id },
    'tokenizer.ggml.eos_token_id': { type: GGUFValueType.UINT32, value: config.eos_token_id },
    'tokenizer.ggml.add_bos_token': { type: GGUFValueType.BOOL, value: false },
    'tokenizer.chat_template': { type: GGUFValueType.STRING, value: template },
  };
}

function ggufName(name: string): string {
  const [, layer, part = ''] = /^model\.(?:layers\.(\d+)\.)?(?:\w+\.)?(\w+)\.weight$/.exec(name) ?? [];
  if (!Object.hasOwn(TENSOR_NAMES, part)) throw new Error(`${name} is not a tensor of this architecture`);
  return `${layer === undefined ? '' : `blk.${layer}.`}${TENSOR_NAMES[part]}.weight`;
}

/** A bfloat16 is the upper half of a float32. */
function fromBfloat16(bytes: Buffer): Float32Array {
  const bits = new Uint32Array(bytes.length / 2);
  for (let index = 0; index < bits.length; index++) bits[index] = bytes.readUInt16LE(2 * index) << 16;
  return new Float32Array(bits.buffer);
}

/** Rotary encoding pairs row i of a head with row i + half in the checkpoint, but with its neighbour in llama.cpp. */
function interleave(values: Float32Array, columns: number, rowsPerHead: number): Float32Array {
  const result = new Float32Array(values.length);
  for (let row = 0; row < values.length / columns; row++) {
    const within = row % rowsPerHead;
    const from = row - within + (within >> 1) + (within % 2) * (rowsPerHead / 2);
    result.set(values.subarray(from * columns, (from + 1) * columns), row * columns);
  }
  return result;
}

/** Q8_0: each 32 values become a float16 scale and 32 signed bytes. */
function quantise(values: Float32Array): Uint8Array {
  const out = new DataView(new ArrayBuffer((values.length / BLOCK) * (BLOCK + 2)));
  for (let start = 0, at = 0; start < values.length; start += BLOCK, at += BLOCK + 2) {
    let largest = 0;
    for (let i = 0; i < BLOCK; i++) largest = Math.max(largest, Math.abs(values[start + i] as number));
    const scale = largest / 127;
    out.setUint16(at, float16(scale), true);
    for (let i = 0; i < BLOCK; i++) out.setInt8(at + 2 + i, scale && Math.round((values[start + i] as number) / scale));
  }
  return new Uint8Array(out.buffer);
}

/** The bits of a non-negative number. A mantissa that rounds up carries into the exponent by itself. */
function float16(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  return (exponent + 14) * 1024 + Math.round(value * 2 ** (10 - exponent));
}
