import { GGUFValueType } from '@huggingface/gguf';
import { F32, writeHeader } from '../../src/models/embedded/gguf.js';

/** Eight rows of 32 equal values: row r holds r + 1. With two heads, each has four rows. */
const rows = Array.from({ length: 8 * 32 }, (_, index) => Math.floor(index / 32) + 1);
export const RAMP = Array.from({ length: 32 }, (_, index) => (index - 16) / 4096);

const TENSORS = {
  'model.embed_tokens.weight': { shape: [2, 32], values: [...RAMP, ...RAMP.map(() => 0)] },
  'model.layers.0.self_attn.q_proj.weight': { shape: [8, 32], values: rows },
  'model.layers.0.self_attn.v_proj.weight': { shape: [8, 32], values: rows },
  'model.layers.0.mlp.up_proj.weight': {
    shape: [3, 32],
    values: [...RAMP, ...RAMP.map((value) => -value / 64), ...RAMP.map(() => 0)],
  },
  'model.norm.weight': { shape: [3], values: [1, -0.5, 2] },
};

/** The files of a made-up checkpoint, by name. */
export function checkpoint(config = {}, weights = ['model.safetensors']): Record<string, Buffer> {
  const tensors = Object.entries(TENSORS);
  const share = (file) => tensors.filter((_, index) => Math.floor((index * weights.length) / tensors.length) === file);
  return {
    'config.json': json({
      model_type: 'llama',
      hidden_size: 8,
      num_attention_heads: 2,
      num_hidden_layers: 1,
      vocab_size: 4,
      bos_token_id: 0,
      eos_token_id: 0,
      ...config,
    }),
    'tokenizer_config.json': json({ chat_template: '{{ 模板 }}' }),
    'tokenizer.json': json({
      added_tokens: [
        { id: 0, content: '<end>', special: true },
        { id: 2, content: '<call>', special: false },
      ],
      model: { vocab: { a: 1 }, merges: ['a a', ['aa', 'a']] },
    }),
    ...Object.fromEntries(weights.map((name, file) => [name, safetensors(share(file))])),
  };
}

const json = (value) => Buffer.from(JSON.stringify(value));

function safetensors(tensors): Buffer {
  const header = { __metadata__: { format: 'pt' } };
  let data = Buffer.alloc(0);
  for (const [name, { shape, values }] of tensors) {
    const halves = new Uint16Array(Float32Array.from(values).buffer).filter((_, index) => index % 2 === 1);
    header[name] = { dtype: 'BF16', shape, data_offsets: [data.length, data.length + halves.byteLength] };
    data = Buffer.concat([data, Buffer.from(halves.buffer)]);
  }
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json(header).length)).buffer), json(header), data]);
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
