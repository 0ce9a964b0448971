import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, vi } from 'vitest';
import { chat, serve } from '../support/providers/index.js';
import { runInProcess } from './in-process.js';

export const ROOT = join(import.meta.dirname, '..', '..');
export const MAIN = join(ROOT, 'dist', 'cli', 'main.js');

export const call = (tool, args = {}) => ({ calls: [{ tool, args }] });
export const GET = call('get_order', { id: 'A1' });
export const REFUND = call('refund', { id: 'A1' });

/** A shop agent that follows a script. `refund` adds a line to refunds.txt; `hang` says so and waits for an abort. */
export function shop(script, options = '', prelude = '') {
  return `
    import { appendFileSync } from 'node:fs';
    import { createAgent, tool } from 'haltwise';
    import { scriptedModel } from 'haltwise/testing';
    ${prelude}
    const define = (effect, run, more) => tool({ description: 'A tool.', input: { type: 'object' }, effect, run, ...more });
    export default createAgent({
      name: 'shop',
      model: scriptedModel(${typeof script === 'string' ? script : JSON.stringify(script)}),
      tools: {
        get_order: define('read', ({ id }, { context }) => ({ id, status: 'card expired', ...context })),
        echo: define('read', ({ text }) => text),
        hang: define('read', () => new Promise(() => console.error('hanging'))),
        refund: define('write', ({ id }) => { appendFileSync('refunds.txt', id + '\\n'); return 'sent'; }, {
          approval: { impact: ({ id }) => 'Refund $50 for ' + id },
        }),
      },
      ${options}
    });`;
}

/**
 * A loopback OpenAI-compatible endpoint, with the flags that reach it. A request for a reading takes nothing from the
 * script: it gets the next of `endings`, or else `done`, and is listed in `readings`.
 */
export async function endpoint(script, key = null, endings = []) {
  const scripted = await serve(chat({ key }), script);
  const readings = [];
  const front = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (body && JSON.parse(body).response_format) {
      const content = JSON.stringify({ ending: endings[readings.push(JSON.parse(body)) - 1] ?? 'done' });
      const chunk = { choices: [{ index: 0, delta: { content }, finish_reason: 'stop' }] };
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      return response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
    }
    const { url, method, headers } = request;
    const onward = forward(scripted.url + url, { method, headers }, (reply) =>
      pipeline(reply, response.writeHead(reply.statusCode, reply.headers), () => {}),
    );
    onward.on('error', () => response.destroy()).end(body);
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close().closeAllConnections());
  const url = `http://127.0.0.1:${front.address().port}`;
  return { ...scripted, url, readings, flags: ['--model', 'my-model', '--base-url', `${url}/v1`] };
}

/**
 * A folder in which this package is installed. `run`, `json` and `paste` run the command in the test's own process.
 * `start` and `shell` start a real one, which only signals, crashes, real pipes and servers need.
 */
export function project(files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'haltwise-cli-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(ROOT, join(dir, 'node_modules', 'haltwise'));
  const write = (name, content) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);

  function launch(program, args, { input = '', env = {} } = {}) {
    const child = spawn(program, args, { cwd: dir, env: { ...process.env, ...env } });
    onTestFinished(() => void child.kill('SIGKILL'));
    const seen = { out: '', err: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (seen.out += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (seen.err += text));
    child.stdin.on('error', () => {});
    if (input !== null) child.stdin.end(input);
    return {
      child,
      ended: once(child, 'close').then(([code]) => ({ code, ...seen })),
      shows: (pattern) =>
        vi.waitFor(
          () =>
            pattern.exec(seen.out + seen.err) ?? Promise.reject(new Error(`No ${pattern} in ${seen.out}${seen.err}`)),
          { timeout: 40_000 },
        ),
    };
  }
  const start = (args, options?) => launch(process.execPath, [MAIN, ...args], options);
  const run = (args, options?) => runInProcess(MAIN, dir, args, options);
  return {
    dir,
    write,
    launch,
    start,
    run,
    json: async (args, options?) => JSON.parse((await run([...args, '--json'], options)).out),
    /** Runs a command that was printed, with its words as a shell reads them. */
    paste(line, options?) {
      const words = execFileSync('sh', ['-c', `printf '%s\\0' ${line}`], { cwd: dir, encoding: 'utf8' }).split('\0');
      expect(words.slice(0, 2)).toEqual(['node', MAIN]);
      return run(words.slice(2, -1), options);
    },
    shell: (line, options?) => launch('sh', ['-c', line], options).ended,
    read: (name) => readFileSync(join(dir, name), 'utf8'),
    list: (name = '') => readdirSync(join(dir, name)).filter((entry) => entry !== 'node_modules'),
  };
}

/** The command that is printed under a heading. */
export function printed(text, heading) {
  const lines = text.split('\n');
  const place = lines.findIndex((line) => line.startsWith(heading));
  if (place < 0) throw new Error(`No "${heading}" in ${text}`);
  return lines[place + 1].trim();
}
