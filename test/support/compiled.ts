// The tests run against `dist`, the build that users get. Vitest's own modules would also load and run slower.
import { execSync } from 'node:child_process';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const ROOT = join(import.meta.dirname, '..', '..');
const SOURCE = join(ROOT, 'src');
const DIST = join(ROOT, 'dist');
const SCRIPTS = join(ROOT, '.compiled');
const FOR_NODE = { format: 'esm', platform: 'node', target: 'node20', sourcemap: 'inline' } as const;

const isCompiled = (file: string) => /^(?!\.\.|dashboard).*\.ts$/.test(file);
const modified = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Builds if the source has changed, so that a bare `vitest run` never tests old code. */
export function setup() {
  rmSync(SCRIPTS, { recursive: true, force: true });
  const built = modified(join(DIST, 'index.js'));
  const files = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' });
  if (files.some((file) => modified(join(SOURCE, file)) > built))
    execSync('npm run --silent build', { cwd: ROOT, stdio: 'inherit' });
}

/** A Vite plugin that leads every import of the source to its compiled file. */
export const compiledSource = {
  name: 'compiled-source',
  enforce: 'pre',
  async resolveId(path, importer, options) {
    const found = await this.resolve(path, importer, options);
    const file = relative(SOURCE, found?.id ?? ROOT);
    return isCompiled(file) ? join(DIST, file.replace(/ts$/, 'js')) : found;
  },
};

const scripts = new Map<string, string>();

/** The path of a test's script in a form that Node runs by itself. It imports `haltwise` from `dist`. */
export function runnable(script: URL) {
  const source = fileURLToPath(script);
  if (!scripts.has(source)) {
    const outfile = join(SCRIPTS, `${crypto.randomUUID()}.js`);
    buildSync({ ...FOR_NODE, entryPoints: [source], outfile, bundle: true, packages: 'external', tsconfigRaw: {} });
    scripts.set(source, outfile);
  }
  return scripts.get(source);
}
