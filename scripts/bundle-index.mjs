// Joins what `import 'haltwise'` loads into one file. Node takes longer to find and link 80 modules than to run them.
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const src = fileURLToPath(new URL('../src', import.meta.url));
/** They hold classes, which must be the same ones in every subpath. */
const SHARED = ['./core/base/errors.js', './core/contracts/model.js', './core/contracts/tool.js'];

/** Leaves those, and whatever is loaded lazily, to the files that the compiler wrote. */
function keepApart({ path, resolveDir, kind }) {
  const inDist = `./${relative(src, join(resolveDir, path)).replaceAll('\\', '/')}`;
  return kind === 'dynamic-import' || SHARED.includes(inDist) ? { path: inDist, external: true } : undefined;
}

await build({
  entryPoints: [join(src, 'index.ts')],
  outfile: join(src, '../dist/index.js'),
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
  plugins: [{ name: 'keep-apart', setup: (bundler) => bundler.onResolve({ filter: /^\./ }, keepApart) }],
});
