// What a clone needs before it can run an agent: the install, the build, and the engine of the embedded model.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
const ENGINE = join(ROOT, '.haltwise', 'engine');
const ENGINE_VERSION = '3.21.1';

export const args = process.argv.slice(2);
export const wantsHelp = args.includes('--help') || args.includes('-h');
export const say = (line) => process.stderr.write(`${line}\n`);
export const flag = (name) =>
  args.includes(name)
    ? args[args.indexOf(name) + 1]
    : args.find((arg) => arg.startsWith(`${name}=`))?.slice(name.length + 1);

/** Exits if a step fails. */
export function prepareRun() {
  const setup = spawnSync(process.execPath, [join(ROOT, 'scripts', 'setup.mjs')], {
    cwd: ROOT,
    stdio: ['ignore', 2, 2],
  });
  if (setup.status !== 0) process.exit(setup.status ?? 1);
  const model = flag('--model') ?? (process.env.HALTWISE_MODEL || 'local');
  if (!wantsHelp && /(^|[:,])local($|[/,])|\.gguf($|,)/i.test(model)) installEngine();
}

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
