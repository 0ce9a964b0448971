// `npm start` sets the project up and runs the refund example. `npm start -- "task"` runs that task over the files of
// the current folder instead. Flags go to `haltwise run` as they are.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const ENGINE = join(ROOT, '.haltwise', 'engine');
const ENGINE_VERSION = '3.21.1';
const EXAMPLE_TASK = 'Why did the refund for order A001 fail?';
const SWITCHES = ['--yes', '-y', '--json', '--full', '--read-only', '--no-ask', '--allow-network', '--help', '-h'];
const ALLOWS_CHANGES = /^(-y|--yes|--allow|--check)(=|$)/;
const ENDINGS = {
  0: 'the run is done',
  3: 'the run stopped in order before its task was complete, and the account above says why',
  4: 'the run is waiting for a person, and can be resumed',
};

const say = (line) => process.stderr.write(`${line}\n`);

/** Installs node-llama-cpp with this machine's build alone: its CUDA and Vulkan builds are hundreds of megabytes. */
function installEngine() {
  const entry = join(ENGINE, 'index.mjs');
  const source = `export * from 'node-llama-cpp'; // ${ENGINE_VERSION} ${process.platform} ${process.arch}\n`;
  if (existsSync(join(ROOT, 'node_modules', 'node-llama-cpp'))) return;
  if (existsSync(entry) && readFileSync(entry, 'utf8') === source) return;

  say('Installing node-llama-cpp, which runs the embedded model, into .haltwise/engine (once).');
  const system = { darwin: 'mac', win32: 'win' }[process.platform] ?? process.platform;
  const build = `${system}-${process.arch}`.replace('mac-arm64', 'mac-arm64-metal').replace(/-arm$/, '-armv7l');
  const dependencies = { 'node-llama-cpp': ENGINE_VERSION, [`@node-llama-cpp/${build}`]: ENGINE_VERSION };
  mkdirSync(ENGINE, { recursive: true });
  writeFileSync(join(ENGINE, 'package.json'), JSON.stringify({ private: true, dependencies }, null, 2));
  const install = 'npm install --prefix . --omit=optional --ignore-scripts --no-audit --no-fund --loglevel=error';
  if (spawnSync(install, { cwd: ENGINE, shell: true, stdio: ['ignore', 2, 2] }).status !== 0) {
    say(
      `Could not install node-llama-cpp for ${build}. Try again, or name a model: npm start -- --model PROVIDER/NAME`,
    );
    process.exit(1);
  }
  // Written last, so that an interrupted install is done again.
  writeFileSync(entry, source);
}

const args = process.argv.slice(2);
const flag = (name) =>
  args.includes(name)
    ? args[args.indexOf(name) + 1]
    : args.find((arg) => arg.startsWith(`${name}=`))?.slice(name.length + 1);
const takesValue = (arg = '') => /^--?[a-z][a-z-]*$/.test(arg) && !SWITCHES.includes(arg);
const hasTask = args.some((arg, index) => !arg.startsWith('-') && !takesValue(args[index - 1]));
const wantsHelp = args.includes('--help') || args.includes('-h');
const cwd = process.env.INIT_CWD ?? process.cwd();
const example = relative(cwd, join(ROOT, 'examples', 'refund', 'agent.mjs'));

const setup = spawnSync(process.execPath, [join(ROOT, 'scripts', 'setup.mjs')], { cwd: ROOT, stdio: ['ignore', 2, 2] });
if (setup.status !== 0) process.exit(setup.status ?? 1);
const model = flag('--model') ?? (process.env.HALTWISE_MODEL || 'local');
if (!wantsHelp && /(^|[:,])local($|[/,])|\.gguf($|,)/i.test(model)) installEngine();

if (!wantsHelp && flag('--agent') === undefined) {
  if (hasTask) {
    say(`Running your task on the files of this folder. For the shop's tools, add --agent ${example}`);
    if (!args.some((arg) => ALLOWS_CHANGES.test(arg))) args.unshift('--read-only');
  } else {
    say(`Running the refund example: ${EXAMPLE_TASK}`);
    args.unshift(EXAMPLE_TASK, '--agent', example);
  }
}

// Ctrl-C reaches the command too, which ends the run in order; we wait for that.
process.on('SIGINT', () => {});
const run = spawn(process.execPath, [join(ROOT, 'dist', 'cli', 'main.js'), 'run', ...args], { cwd, stdio: 'inherit' });
process.on('SIGTERM', () => run.kill('SIGTERM'));
run.on('exit', (code) => {
  const ending = ENDINGS[code];
  if (ending && !wantsHelp) say(`\nhaltwise exited with ${code}: ${ending}.`);
  process.exitCode = ending ? 0 : (code ?? 1);
});
