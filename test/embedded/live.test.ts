// Runs a real model: HALTWISE_TEST_LIVE=1 npx vitest run test/embedded/live. `npm start` installs the engine.
import { beforeAll, describe, expect, test } from 'vitest';
import { candidatesFor } from '../../src/models/embedded/catalog.js';
import { loadEngine } from '../../src/models/embedded/engine.js';
import { callGrammar } from '../../src/models/embedded/grammar.js';
import { importLlamaCpp } from '../../src/models/embedded/llama-cpp.js';
import { embeddedModel } from '../../src/models/embedded/model.js';
import { obtain } from '../../src/models/embedded/obtain.js';
import { allows } from './gbnf.js';
import { CASES } from './schemas.js';
import { TOOL_TEMPLATE } from './templates.js';

describe.runIf(process.env.HALTWISE_TEST_LIVE === '1')(
  'the smallest embedded model, live',
  { timeout: 300_000 },
  () => {
    let engine: Awaited<ReturnType<typeof loadEngine>>;
    let model: ReturnType<typeof embeddedModel>;
    beforeAll(async () => {
      const { name, path } = await obtain(candidatesFor('local/smollm2-135m'), process.stderr);
      engine = await loadEngine(await importLlamaCpp(), path);
      model = embeddedModel(name, engine);
    }, 900_000);

    const request = (text, more = {}) => ({
      instructions: 'Answer briefly.',
      tools: [],
      messages: [{ role: 'user', content: [{ type: 'text', text }] }],
      step: 1,
      purpose: 'step',
      settings: { maxOutputTokens: 40 },
      signal: new AbortController().signal,
      onDelta() {},
      ...more,
    });
    const complete = (grammar) =>
      engine.complete({
        prompt: 'Write:',
        grammar,
        maxTokens: 300,
        temperature: 0,
        seed: 1,
        signal: request('').signal,
        onText: () => false,
      });

    test('the converted weights know things, concurrent replies do not mix, and the cache is reused', async () => {
      const ask = (country) => model.generate(request(`What is the capital of ${country}?`));
      const [france, japan] = await Promise.all([ask('France'), ask('Japan')]);
      expect(france.text).toContain('Paris');
      expect(japan.text).toContain('Tokyo');
      expect(japan.usage.cachedInputTokens).toBeGreaterThan(10);
    });

    test.each(CASES)('llama.cpp reads the grammar of $name as the tests do', async ({ schema }) => {
      const grammar = callGrammar([{ name: 'f', description: '', schema }], { between: ' ', after: '' });
      // This model may never close a free string, so the grammar is given short ones.
      const { text } = await complete(grammar.replaceAll(/char\{0,\}/g, 'char{0,8}').replaceAll('){0,}', '){0,1}'));
      expect(allows(grammar, text), text).toBe(true);
    });

    test('characters that span tokens arrive whole', async () => {
      expect((await complete('root ::= "退款失败🙂"')).text).toBe('退款失败🙂');
    });

    test("a call in a template's own format is well formed", async () => {
      const native = embeddedModel('native', { ...engine, template: { ...engine.template, source: TOOL_TEMPLATE } });
      const tools = [{ name: 'get_order', description: 'Look up an order.', schema: CASES[0].schema }];
      const { calls } = await native.generate(
        request('Find order A7.', { tools, forceTool: 'get_order', settings: {} }),
      );
      expect(JSON.parse(calls[0].args)).toEqual({ id: expect.any(String) });
    });

    test('an abort ends a reply, and the next one is sound', async () => {
      const stop = new AbortController();
      const onDelta = () => stop.abort(new Error('Stop.'));
      await expect(
        model.generate(request('Tell a story. '.repeat(200), { signal: stop.signal, onDelta })),
      ).rejects.toThrow('Stop.');
      expect((await model.generate(request('What is the capital of Italy?'))).text).toContain('Rome');
    });
  },
);
