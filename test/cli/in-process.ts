// Starting Node and loading the command takes far longer than most commands do, so the tests lend it their process.
import { Console } from 'node:console';
import { Readable, Writable } from 'node:stream';
import { onTestFinished } from 'vitest';
import { runProgram } from '../../src/cli/program.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** A process has one folder and one set of streams, so commands take turns. */
let turn: Promise<unknown> = Promise.resolve();

/** `input` is text, bytes or a stream. `env` is added to the environment. */
export function runInProcess(main, dir, args, { input = '', env = {} } = {}) {
  const undo = [];
  const restore = () => {
    for (const step of undo.splice(0).reverse()) step();
  };
  // A command that hangs must not keep the process from the next test.
  onTestFinished(() => {
    restore();
    turn = Promise.resolve();
  });

  function replace(owner, name, value) {
    const before = Object.getOwnPropertyDescriptor(owner, name);
    Object.defineProperty(owner, name, { value, configurable: true, writable: true });
    undo.push(() => Object.defineProperty(owner, name, before));
  }

  async function run() {
    const seen = { out: '', err: '' };
    const collect = (name) =>
      new Writable({
        write(chunk, _encoding, done) {
          seen[name] += chunk;
          done();
        },
      });
    replace(process, 'stdin', input instanceof Readable ? input : Readable.from([Buffer.from(input)]));
    replace(process, 'stdout', collect('out'));
    replace(process, 'stderr', collect('err'));
    replace(process, 'argv', [process.execPath, main, ...args]);
    replace(globalThis, 'console', new Console(process.stdout, process.stderr));
    for (const [name, value] of Object.entries(env)) {
      const before = process.env[name];
      undo.push(() => {
        if (before === undefined) delete process.env[name];
        else process.env[name] = before;
      });
      process.env[name] = String(value);
    }
    for (const signal of SIGNALS) {
      const before = process.listeners(signal);
      undo.push(() => {
        for (const listener of process.listeners(signal)) if (!before.includes(listener)) process.off(signal, listener);
      });
    }
    undo.push(process.chdir.bind(process, process.cwd()));
    process.chdir(dir);
    return { code: await runProgram(args), ...seen };
  }

  const ended = turn.then(run).finally(restore);
  turn = ended.catch(() => {});
  return ended;
}
