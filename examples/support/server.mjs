// npm run example:support [-- --model PROVIDER/NAME] [--base-url URL] [--port 4300] [--data FOLDER]
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { serve } from '@hono/node-server';
import { memoryStore } from 'haltwise';
import { sqliteStore } from 'haltwise/sqlite';
import { supportAgent } from './agent.mjs';
import { supportApp } from './app.mjs';
import { openShop } from './shop.mjs';

async function main() {
  const { values: flags } = parseArgs({
    options: {
      model: { type: 'string' },
      'base-url': { type: 'string' },
      port: { type: 'string', default: '4300' },
      data: { type: 'string', default: '.haltwise/support' },
    },
  });
  const baseUrl = flags['base-url'];
  mkdirSync(flags.data, { recursive: true });
  let origin = '';

  const agent = supportAgent({
    model: baseUrl ? { name: flags.model ?? '', baseUrl, apiKey: process.env.HALTWISE_API_KEY } : flags.model,
    store: sqliteStore(join(flags.data, 'runs.db')),
    shop: openShop(join(flags.data, 'shop.db')),
    // Post this to your team's chat, or send it by mail.
    notify: ({ runId, text }) => console.log(`\n${text}\n  ${origin}/agent/#/runs/${encodeURIComponent(runId)}`),
  });
  // This calls no model. It finds a missing key now, and not at a customer's first message.
  await agent.with({ store: memoryStore() }).enqueue('Hello', { context: { customer: 'ann' } });

  // Staff stay signed in through a restart.
  const tokenFile = join(flags.data, 'token');
  if (!existsSync(tokenFile)) writeFileSync(tokenFile, crypto.randomUUID(), { mode: 0o600 });
  const token = readFileSync(tokenFile, 'utf8').trim();
  const app = await supportApp(agent, token);
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(flags.port) });
  await once(server, 'listening');
  origin = `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
  console.log(`Customers: ${origin}/\nStaff:     ${origin}/agent/#token=${token}`);

  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await app.close();
  await agent.store.close();
}

await main().then(
  () => process.exit(0),
  (error) => {
    console.error(error.message);
    process.exit(1);
  },
);
