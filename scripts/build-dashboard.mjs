// Builds the dashboard into one page with its script, styles and fonts inside. dist/dashboard/page.js exports it as text.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const source = (name) => join(root, 'src', 'dashboard', name);
const folder = join(root, 'dist', 'dashboard');
const BUNDLED = ['preact', 'eventsource-parser', '@fontsource-variable/inter', '@fontsource-variable/jetbrains-mono'];

async function bundle(entry, options) {
  const { outputFiles } = await build({
    entryPoints: [source(entry)],
    bundle: true,
    minify: true,
    write: false,
    target: ['chrome123', 'firefox124', 'safari17.5'],
    ...options,
  });
  return outputFiles[0].text.trim();
}

const script = await bundle('main.tsx', { jsx: 'automatic', jsxImportSource: 'preact', inject: [source('buffer.ts')] });
const style = await bundle('styles/index.css', { loader: { '.woff2': 'dataurl' } });
const icon = encodeURIComponent(readFileSync(source('icon.svg'), 'utf8').trim());
const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Haltwise</title>
<link rel="icon" href="data:image/svg+xml,${icon}">
<style>${style}</style>
<body>
<noscript>This page needs JavaScript. 此页面需要 JavaScript。</noscript>
<script>${script}</script>
`;
const licences = BUNDLED.map(
  (name) => `${name}\n\n${readFileSync(join(root, 'node_modules', name, 'LICENSE'), 'utf8')}`,
);

mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, 'LICENSES.txt'), licences.join('\n\n'));
// A server that starts meanwhile never reads half a page.
writeFileSync(join(folder, `${process.pid}.tmp`), `export default ${JSON.stringify(html)};\n`);
renameSync(join(folder, `${process.pid}.tmp`), join(folder, 'page.js'));
