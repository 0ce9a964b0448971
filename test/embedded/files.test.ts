import { mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gguf as readHeader } from '@huggingface/gguf';
import { beforeEach, describe, expect, test } from 'vitest';
import { convertSmolLm } from '../../src/models/embedded/convert.js';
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
  async function convert(files = checkpoint()) {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    await convertSmolLm(folder, path);
    const header = await readHeader(path, { allowLocalFile: true });
    const data = (name) =>
      readFileSync(path).subarray(
        Number(header.tensorDataOffset + header.tensorInfos.find((t) => t.name === name).offset),
      );
    const block = (name, index) => {
      const bytes = data(name).subarray(index * 34);
      const [exponent, mantissa] = [bytes.readUInt16LE(0) >> 10, (bytes.readUInt16LE(0) & 1023) / 1024];
      const scale = exponent === 0 ? mantissa * 2 ** -14 : (1 + mantissa) * 2 ** (exponent - 15);
      return Array.from({ length: 32 }, (_, i) => bytes.readInt8(2 + i) * scale);
    };
    return { header, data, block };
  }

  test('tensors get the names and shapes of llama.cpp, and the chat template is kept', async () => {
    const { header } = await convert();
    expect(header.tensorInfos.map(({ name, shape }) => `${name} ${shape}`)).toEqual([
      'token_embd.weight 32,2',
      'blk.0.attn_q.weight 32,8',
      'blk.0.attn_v.weight 32,8',
      'output_norm.weight 3',
    ]);
    expect(header.metadata['tokenizer.chat_template']).toBe('{{ 模板 }}');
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
    await convertSmolLm(folder, path);
    expect(data('output_norm.weight')).toEqual(expected);
  });

  test('a checkpoint that is cut short leaves no model behind', async () => {
    const files = checkpoint();
    files['model.safetensors'] = files['model.safetensors'].subarray(0, -2);
    await expect(convert(files)).rejects.toThrow('cut short');
    expect(readdirSync(folder).sort()).toEqual(Object.keys(files).sort());
  });
});
