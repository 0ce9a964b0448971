// Opt-in: one real tool call through each protocol, against a server that speaks all three, such as llama.cpp's.
//   HALTWISE_TEST_LIVE_URL=http://127.0.0.1:8080/v1 npx vitest run test/models/live.test.ts
import { createAgent, tool } from 'haltwise';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { setEnv } from '../support/providers/index.js';

const { HALTWISE_TEST_LIVE_URL: baseUrl, HALTWISE_TEST_LIVE_MODEL: name = 'live' } = process.env;
const NO_KEY = 'no-key-needed';
const PROTOCOLS = {
  'chat completions': () => ({ name, baseUrl }),
  Messages() {
    setEnv({ ANTHROPIC_BASE_URL: baseUrl, ANTHROPIC_API_KEY: NO_KEY });
    return `anthropic/${name}`;
  },
  Responses: () => ({ name, baseUrl: `${baseUrl}/responses` }),
};

test.skipIf(!baseUrl).each(Object.keys(PROTOCOLS))(
  'a real model calls a tool through %s, and answers from its result',
  { timeout: 16 * 60_000 },
  async (protocol) => {
    const asked = [];
    const get_stock = tool({
      description: 'Gives the number in stock of an item.',
      input: z.object({ item: z.string() }),
      effect: 'read',
      run({ item }) {
        asked.push(item);
        return '437 in stock';
      },
    });
    const agent = createAgent({
      model: PROTOCOLS[protocol](),
      tools: { get_stock },
      settings: { temperature: 0, maxOutputTokens: 120 },
      limits: { steps: 4, time: '15m' },
    });
    const { status, text, reason } = await agent.run('How many of the item "lamp" are in stock? Use get_stock.');
    expect({ status, asked, text }, reason.message).toEqual({
      status: 'done',
      asked: ['lamp'],
      text: expect.stringContaining('437'),
    });
  },
);
