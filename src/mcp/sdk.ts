import { installed, peerError, provideRequire } from '../runtime/run/optional.js';

export type Sdk = typeof import('@modelcontextprotocol/client') &
  typeof import('@modelcontextprotocol/client/stdio') &
  typeof import('@modelcontextprotocol/client/ext/tasks');

export async function loadSdk(): Promise<Sdk> {
  provideRequire();
  try {
    return {
      ...installed(await import(/* turbopackOptional: true */ '@modelcontextprotocol/client')),
      ...(await import(/* turbopackOptional: true */ '@modelcontextprotocol/client/stdio')),
      ...(await import(/* turbopackOptional: true */ '@modelcontextprotocol/client/ext/tasks')),
    };
  } catch (error) {
    throw peerError(error, 'MCP', '@modelcontextprotocol/client@2');
  }
}

/** Stops waiting for `work` after `ms`, or when the signal fires. */
export function within<Result>(ms: number, signal: AbortSignal | undefined, work: Promise<Result>): Promise<Result> {
  let release = (): void => {};
  return new Promise<Result>((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no answer in ${ms / 1000}s`)), ms);
    const onAbort = (): void => reject(signal?.reason);
    release = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    };
    signal?.addEventListener('abort', onAbort);
    if (signal?.aborted) onAbort();
    work.then(resolve, reject);
  }).finally(() => release());
}
