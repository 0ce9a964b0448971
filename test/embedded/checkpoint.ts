import { GGUFValueType } from '@huggingface/gguf';
import { F32, writeHeader } from '../../src/models/embedded/gguf.js';

/** Eight rows of 32 equal values: row r holds r + 1. With two heads, each has four rows. */
const rows = Array.from({ length: 8 * 32 }, (_, index) => Math.floor(index / 32) + 1);
export const RAMP = Array.from({ length: 32 }, (_, index) => (index - 16) / 4096);

const TENSORS = {
  'model.embed_tokens.weight': { shape: [2, 32], values: [...RAMP, ...RAMP.map(() => 0)] },
  'model.layers.0.self_attn.q_proj.weight': { shape: [8, 32], values: rows },
  'model.layers.0.self_attn.v_proj.weight': { shape: [8, 32], values: rows },
  'model.norm.weight': { shape: [3], values: [1, -0.5, 2] },
};

/** The files of a made-up checkpoint, by name. */
export function checkpoint(): Record<string, Buffer> {
  const header = { __metadata__: { format: 'pt' } };
  let data = Buffer.alloc(0);
  for (const [name, { shape, values }] of Object.entries(TENSORS)) {
    const halves = new Uint16Array(Float32Array.from(values).buffer).filter((_, index) => index % 2 === 1);
    header[name] = { dtype: 'BF16', shape, data_offsets: [data.length, data.length + halves.byteLength] };
    data = Buffer.concat([data, Buffer.from(halves.buffer)]);
  }
  const json = (value) => Buffer.from(JSON.stringify(value));
  const length = Buffer.from(BigUint64Array.of(BigInt(json(header).length)).buffer);
  return {
    'config.json': json({
      hidden_size: 8,
      num_attention_heads: 2,
      num_key_value_heads: 2,
      num_hidden_layers: 1,
      max_position_embeddings: 8,
      intermediate_size: 8,
      rms_norm_eps: 0,
      rope_theta: 1,
      bos_token_id: 0,
      eos_token_id: 0,
    }),
    'tokenizer_config.json': json({ chat_template: '{{ 模板 }}' }),
    'tokenizer.json': json({
      added_tokens: [{ id: 0, content: '<end>' }],
      model: { vocab: { a: 1 }, merges: ['a a'] },
    }),
    'model.safetensors': Buffer.concat([length, json(header), data]),
  };
}

/** A whole GGUF file of about `bytes` bytes, no part of which looks like another. */
export async function gguf(bytes = 4000): Promise<Buffer> {
  const data = Float32Array.from({ length: bytes / 4 }, (_, index) => index);
  const tensors = [{ name: 'weights', shape: [data.length], type: F32 }];
  return Buffer.concat([
    await writeHeader({ 'general.architecture': { type: GGUFValueType.STRING, value: 'llama' } }, tensors),
    Buffer.from(data.buffer),
  ]);
}
