import { HaltwiseError } from '../../core/base/errors.js';

/**
 * What to throw when an optional peer fails to load. `install` is what follows `npm install` in the error that a missing
 * one gets.
 *
 * The `await import()` must stand directly in a `try`. That is how a bundler knows to build without the package, and it
 * still includes one that is installed.
 */
export function peerError(error: unknown, feature: string, install: string): unknown {
  const code = (error as { code?: unknown }).code;
  if (code !== 'ERR_MODULE_NOT_FOUND' && code !== 'MODULE_NOT_FOUND') return error;
  return new HaltwiseError('CONFIG', `${feature} needs a package that is not installed. Run: npm install ${install}`, {
    cause: error,
  });
}

/** Throws as Node would for a peer that is missing. Next.js with webpack gives an empty module in its place. */
export function installed<Module extends object>(module: Module): Module {
  const exports = { ...module, ...(module as { default?: object }).default };
  if (Object.keys(exports).some((name) => name !== 'default')) return module;
  throw Object.assign(new Error('The bundler found no such package.'), { code: 'MODULE_NOT_FOUND' });
}

/**
 * Call it before loading a peer that is CommonJS. In an ES module that esbuild has bundled, such a package can reach
 * Node's own modules only through a global `require`. Without a bundler this does nothing.
 */
export function provideRequire(): void {
  if (typeof require !== 'function' || !import.meta.url) return;
  globalThis.require ??= process.getBuiltinModule('node:module').createRequire(import.meta.url);
}
