import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { Agent } from '../agent/types.js';
import { codeOf, messageOf } from '../core/base/errors.js';
import { chooseExitCode, usage } from './failure.js';
import { fromOrigin } from './flags.js';

type Module = { default?: unknown };

const loads = new Map<string, number>();

/** Node keeps a module by its URL. A second command in one process must get a new agent, with an open store. */
function freshUrl(path: string): string {
  const count = loads.get(path) ?? 0;
  loads.set(path, count + 1);
  return pathToFileURL(path).href + (count > 0 ? `?${count}` : '');
}

/** The agent that a module exports by default. */
export async function loadAgent(file: string): Promise<Agent> {
  const path = fromOrigin(file);
  if (!isFile(path))
    throw usage(`There is no agent file ${file}. Give --agent a module that exports an agent by default.`);
  const importer = importerFor(file, path);
  let exported: unknown;
  try {
    exported = await (await importer(freshUrl(path))).default;
  } catch (error) {
    if (chooseExitCode(error) === 1 && codeOf(error)) throw error;
    throw usage(`Cannot load ${file}: ${explain(error, file)}`);
  }
  // A module that was compiled to CommonJS has its default export one level down.
  const agent = [exported, (exported as Module | undefined)?.default].find(isAgent);
  if (agent) return agent;
  const fault = exported === undefined ? 'has no default export' : 'has a default export that is not an agent';
  throw usage(`${file} ${fault}. End it with: export default createAgent({ ... })`);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function isAgent(value: unknown): value is Agent {
  const { stream, with: change, options } = Object(value) as Partial<Agent>;
  return typeof stream === 'function' && typeof change === 'function' && options !== undefined;
}

/** tsx goes first where it is installed, since it takes the TypeScript that Node's own stripping does not. */
function importerFor(file: string, path: string): (url: string) => Promise<Module> {
  if (!/\.[cm]?tsx?$/.test(path)) return (url) => import(url);
  const tsx = tsxFrom(path) ?? tsxFrom(import.meta.url);
  // Importing it registers its loaders, as `node --import tsx` does.
  if (tsx) return (url) => import(pathToFileURL(tsx).href).then(() => import(url));
  if (process.features.typescript) return (url) => import(url);
  throw usage(
    `Node ${process.versions.node} cannot run ${file}, which is TypeScript. Use Node 24, or add tsx: npm install -D tsx`,
  );
}

function tsxFrom(module: string): string | undefined {
  try {
    return createRequire(module).resolve('tsx');
  } catch {
    return undefined;
  }
}

function explain(error: unknown, file: string): string {
  const message = messageOf(error).trim().split('\n').slice(0, 2).join(' ');
  const missing = /^Cannot find package '([^']+)'/.exec(message)?.[1];
  if (missing) return `the package ${missing} is not installed beside it. Add it: npm install ${missing}`;
  // Node tells where a module's syntax is wrong only when it prints the error itself.
  if (error instanceof SyntaxError) return `${message.replace(/\.$/, '')}. To see where, run: node ${file}`;
  return message;
}
