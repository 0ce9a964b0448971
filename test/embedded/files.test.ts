import { mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { GGMLQuantizationType, gguf as readHeader } from '@huggingface/gguf';
import { beforeEach, describe, expect, test } from 'vitest';
import { convert as convertFolder, type Recipe } from '../../src/models/embedded/convert.js';
import { resolveEmbedded } from '../../src/models/embedded/index.js';
import { checkpoint, gguf, RAMP } from './checkpoint.js';

let folder: string;
let path: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'haltwise-'));
  path = join(folder, 'model.gguf');
  return () => rmSync(folder, { recursive: true });
});

describe('a file that the user names', () => {
  const refusal = (text) => ({ code: 'CONFIG', message: expect.stringContaining(`${path} ${text}`) });

  test('a missing file is named', async () => {
    await expect(resolveEmbedded(path)).rejects.toMatchObject(refusal('does not exist'));
  });

  test.each(['', '<!doctype html>', 'version https://git-lfs.github.com/spec/v1'])('%j is not GGUF', async (text) => {
    writeFileSync(path, text);
    await expect(resolveEmbedded(path)).rejects.toMatchObject(refusal('is not in GGUF format'));
  });

  test('a file cut anywhere is called cut short', async () => {
    const whole = await gguf(40);
    for (let length = 4; length < whole.length; length++) {
      writeFileSync(path, whole.subarray(0, length));
      await expect(resolveEmbedded(path)).rejects.toMatchObject(refusal('is cut short'));
    }
  });

  test('a header of noise is called damaged', async () => {
    writeFileSync(path, Buffer.concat([Buffer.from('GGUF'), Buffer.alloc(500, 0xff)]));
    await expect(resolveEmbedded(path)).rejects.toMatchObject(refusal('is cut short or damaged'));
  });

  test('an unknown local name gets the known ones', async () => {
    await expect(resolveEmbedded('local/qwen')).rejects.toThrow('Use local, local/qwen3-1.7b');
  });
});

describe('converting a checkpoint', () => {
  const WHOLE = { weights: ['model.safetensors'], type: 'Q8_0' } as const;
  const SPLIT = { weights: ['1.safetensors', '2.safetensors'], type: 'Q4_0' } as const;

  async function convert(files = checkpoint(), recipe: Recipe = WHOLE) {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    await convertFolder(folder, recipe, path);
    const { metadata, tensorInfos, tensorDataOffset } = await readHeader(path, { allowLocalFile: true });
    const info = (name) => tensorInfos.find((tensor) => tensor.name === name);
    const data = (name) => readFileSync(path).subarray(Number(tensorDataOffset + info(name).offset));
    const block = (name, index) => {
      const isQ8 = info(name).dtype === GGMLQuantizationType.Q8_0;
      const bytes = data(name).subarray(index * (isQ8 ? 34 : 18));
      const half = bytes.readUInt16LE(0);
      const [sign, exponent, mantissa] = [half >> 15 ? -1 : 1, (half >> 10) & 31, (half & 1023) / 1024];
      const scale = sign * (exponent === 0 ? mantissa * 2 ** -14 : (1 + mantissa) * 2 ** (exponent - 15));
      const level = (i) => (isQ8 ? bytes.readInt8(2 + i) : ((bytes[2 + (i % 16)] >> (i < 16 ? 0 : 4)) & 15) - 8);
      return Array.from({ length: 32 }, (_, i) => level(i) * scale + 0);
    };
    const tensors = tensorInfos.map(({ name, shape, dtype }) => `${name} ${shape} ${GGMLQuantizationType[dtype]}`);
    return { metadata, tensors, data, block };
  }

  test('tensors get the names and shapes of llama.cpp, and the vocabulary and chat template are kept', async () => {
    const { metadata, tensors } = await convert();
    expect(tensors).toEqual([
      'token_embd.weight 32,2 Q8_0',
      'blk.0.attn_q.weight 32,8 Q8_0',
      'blk.0.attn_v.weight 32,8 Q8_0',
      'blk.0.ffn_up.weight 32,3 Q8_0',
      'output_norm.weight 3 F32',
    ]);
    expect(metadata).toMatchObject({
      'tokenizer.chat_template': '{{ 模板 }}',
      'tokenizer.ggml.tokens': ['<end>', 'a', '<call>', '[PAD3]'],
      'tokenizer.ggml.token_type': [3, 1, 4, 5],
      'tokenizer.ggml.merges': ['a a', 'aa a'],
    });
  });

  test('a Granite checkpoint in two files becomes one Q4_0 model with its scales', async () => {
    const config = { model_type: 'granite', logits_scaling: 8, embedding_multiplier: 12 };
    const { metadata, tensors } = await convert(checkpoint(config, [...SPLIT.weights]), SPLIT);
    expect(tensors.map((tensor) => tensor.split(' ')[2])).toEqual(['Q8_0', 'Q4_0', 'Q4_0', 'Q4_0', 'F32']);
    expect(metadata).toMatchObject({
      'general.architecture': 'granite',
      'granite.logit_scale': 8,
      'granite.embedding_scale': 12,
      'granite.rope.dimension_count': 4,
      'tokenizer.ggml.pre': 'refact',
    });
  });

  test('Q4_0 gives each value its nearest level, whatever the sign and size of the scale', async () => {
    const { block } = await convert(checkpoint({}, [...SPLIT.weights]), SPLIT);
    const nearest = RAMP.map((value) => Math.min(7, Math.round(value * 2048)) / 2048);
    expect(block('blk.0.ffn_up.weight', 0)).toEqual(nearest.map((value) => value + 0));
    expect(block('blk.0.ffn_up.weight', 1)).toEqual(nearest.map((value) => 0 - value / 64));
    expect(block('blk.0.ffn_up.weight', 2)).toEqual(RAMP.map(() => 0));
  });

  test('a chat template in a file of its own is kept', async () => {
    const files = { ...checkpoint(), 'chat.jinja': Buffer.from('{{ own }}') };
    const { metadata } = await convert(files, { ...WHOLE, template: 'chat.jinja' });
    expect(metadata['tokenizer.chat_template']).toBe('{{ own }}');
  });

  test('an unknown architecture is refused', async () => {
    await expect(convert(checkpoint({ model_type: 'mamba' }))).rejects.toThrow('mamba is not known');
  });

  test('norms stay exact, and small weights and zeros survive quantisation', async () => {
    const { data, block } = await convert();
    expect([0, 4, 8].map((at) => data('output_norm.weight').readFloatLE(at))).toEqual([1, -0.5, 2]);
    expect(block('token_embd.weight', 0)).toEqual(RAMP.map((value) => expect.closeTo(value, 4)));
    expect(block('token_embd.weight', 1)).toEqual(RAMP.map(() => 0));
  });

  test("a query head's halves are interleaved, and a value head's are not", async () => {
    const { block } = await convert();
    const order = (name) => Array.from({ length: 8 }, (_, row) => Math.round(block(name, row)[0]));
    expect(order('blk.0.attn_q.weight')).toEqual([1, 3, 2, 4, 5, 7, 6, 8]);
    expect(order('blk.0.attn_v.weight')).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  });

  test('a checkpoint of over 2 GiB converts', async () => {
    const { data } = await convert();
    const expected = data('output_norm.weight');
    truncateSync(join(folder, 'model.safetensors'), 3 * 2 ** 30);
    rmSync(path);
    await convertFolder(folder, WHOLE, path);
    expect(data('output_norm.weight')).toEqual(expected);
  });

  test('a checkpoint that is cut short leaves no model behind', async () => {
    const files = checkpoint();
    files['model.safetensors'] = files['model.safetensors'].subarray(0, -2);
    await expect(convert(files)).rejects.toThrow('cut short');
    expect(readdirSync(folder).sort()).toEqual(Object.keys(files).sort());
  });
});
