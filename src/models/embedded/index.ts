import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import type { Model } from '../../core/contracts/model.js';
import { candidatesFor } from './catalog.js';
import { loadEngine } from './engine.js';
import { checkGguf } from './gguf.js';
import { importLlamaCpp } from './llama-cpp.js';
import { embeddedModel } from './model.js';
import { obtain } from './obtain.js';
import { processTerminal } from './terminal.js';

const bySpec = new Map<string, Promise<Model>>();
const byPath = new Map<string, Promise<Model>>();
/** Downloads take turns, because two specs may come to the same file. */
let downloads: Promise<unknown> = Promise.resolve();

/** The model for `local`, `local/NAME` or a path ending in `.gguf`. A file is loaded once in a process. */
export async function resolveEmbedded(spec: string): Promise<Model> {
  if (/\.gguf$/i.test(spec)) return load(resolve(spec.replace(/^~(?=[/\\])/, homedir)), basename(spec));
  const candidates = candidatesFor(spec);
  return once(bySpec, spec, async () => {
    // First, so that nobody waits for a gigabyte that cannot be run.
    await importLlamaCpp();
    const obtained = downloads.then(() => obtain(candidates, processTerminal()));
    downloads = obtained.catch(() => {});
    const { name, path } = await obtained;
    return load(path, name);
  });
}

function load(path: string, name: string): Promise<Model> {
  return once(byPath, path, async () => {
    await checkGguf(path);
    return embeddedModel(name, await loadEngine(await importLlamaCpp(), path));
  });
}

/** A failure is forgotten, so that a later call tries again. */
function once(known: Map<string, Promise<Model>>, key: string, make: () => Promise<Model>): Promise<Model> {
  const model = known.get(key) ?? make();
  known.set(key, model);
  model.catch(() => known.delete(key));
  return model;
}
