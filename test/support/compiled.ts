// Vitest and tsx transform each module as it is imported, in every process, and Vitest's modules run slower than Node's
// own. So the source is compiled once before the tests, and they load the result.
import { readdirSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, buildSync } from 'esbuild';

const ROOT = join(import.meta.dirname, '..', '..');
const SOURCE = join(ROOT, 'src');
/** It lies beside `src` and `dist`, so that relative paths out of it hold. */
const COMPILED = join(ROOT, '.compiled');
const FOR_NODE = { format: 'esm', platform: 'node', target: 'node20', sourcemap: 'inline' } as const;

const isCompiled = (file: string) => /^(?!\.\.|dashboard).*\.ts$/.test(file);

export async function setup() {
  rmSync(COMPILED, { recursive: true, force: true });
  const files = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' }).filter(isCompiled);
  await build({ ...FOR_NODE, entryPoints: files.map((file) => join(SOURCE, file)), outdir: COMPILED, outbase: SOURCE });
}

/** A Vite plugin that leads every import of the source to its compiled file. */
export const compiledSource = {
  name: 'compiled-source',
  enforce: 'pre',
  async resolveId(path, importer, options) {
    const found = await this.resolve(path, importer, options);
    const file = relative(SOURCE, found?.id ?? ROOT);
    return isCompiled(file) ? join(COMPILED, file.replace(/ts$/, 'js')) : found;
  },
};

const scripts = new Map<string, string>();

/** The path of a test's script in a form that Node runs by itself. It imports `haltwise` from `dist`. */
export function runnable(script: URL) {
  const source = fileURLToPath(script);
  if (!scripts.has(source)) {
    const outfile = join(COMPILED, 'scripts', `${crypto.randomUUID()}.js`);
    buildSync({ ...FOR_NODE, entryPoints: [source], outfile, bundle: true, packages: 'external', tsconfigRaw: {} });
    scripts.set(source, outfile);
  }
  return scripts.get(source);
}
