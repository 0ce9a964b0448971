// What a feature is given to work with: a folder, stores, the command, and servers on loopback.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { serve } from 'haltwise/server';
import { sqliteStore } from 'haltwise/sqlite';
import { makeAgent } from './agent.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const AGENT_FILE = here('agent.js');

/** One measurement's surroundings. `close` removes all that was made for it. */
export class Bench {
  folder = mkdtempSync(join(tmpdir(), 'haltwise-features-'));
  database = join(this.folder, 'runs.db');
  /** The CPU time of the commands that have ended, in ms. */
  commandCpu = 0;
  #closers = [];

  constructor(seed) {
    this.seed = seed;
  }

  write(name, content) {
    writeFileSync(join(this.folder, name), content);
    return name;
  }

  async openStore(path = this.database) {
    const store = sqliteStore(path);
    this.#closers.push(() => store.close());
    await store.list();
    return store;
  }

  /** Runs `haltwise` in the folder, and gives what it printed. */
  async command(args, env = {}) {
    const child = spawn(process.execPath, ['-r', here('report-cpu.cjs'), here('../../dist/cli/main.js'), ...args], {
      cwd: this.folder,
      env: { PATH: process.env.PATH, HALTWISE_STORE: this.database, BENCH_SEED: this.seed, ...env },
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    });
    const [[code], out, errors, cpu] = await Promise.all([once(child, 'exit'), ...child.stdio.slice(1).map(text)]);
    assert.equal(code, 0, `haltwise ${args[0]}: ${(errors + out).slice(-600)}`);
    const { user, system } = JSON.parse(cpu);
    this.commandCpu += (user + system) / 1000;
    return out;
  }

  /** Serves the agent on SQLite. Returns a function that makes a request, and gives the body of its response. */
  async serve({ tools, store } = {}) {
    const agent = makeAgent(this.seed, { tools, store: store ?? (await this.openStore()) });
    const { url, token, close } = await serve({ agent, port: 0, host: '127.0.0.1', token: crypto.randomUUID() });
    this.#closers.push(close);
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    return async (path, body) => {
      const init = body && { method: 'POST', body: JSON.stringify(body) };
      const response = await fetch(new URL(`/v1/${path}`, url), { headers, ...init });
      const answer = await response.text();
      assert(response.ok, answer);
      return answer;
    };
  }

  /** The address of an API that answers every request alike. */
  async serveApi() {
    const server = createServer((_request, response) => response.end('The item is in stock.')).listen(0, '127.0.0.1');
    this.#closers.push(() => server.close().closeAllConnections());
    await once(server, 'listening');
    return `http://127.0.0.1:${server.address().port}`;
  }

  async close() {
    for (const close of this.#closers.reverse()) await close();
    rmSync(this.folder, { recursive: true });
  }
}
