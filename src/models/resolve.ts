import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { Model } from '../core/contracts/model.js';
import type { Endpoint } from './endpoint.js';
import type { SdkModel } from './sdk/model.js';

export type { Endpoint };

/** A string is `'provider/name'`, `'local'` or a `.gguf` file. `'text:'` before it asks for tool calls as text. */
export type ModelOption = string | Endpoint | SdkModel | Model;

export function modelInEnvironment(): string | undefined {
  return process.env.HALTWISE_MODEL?.trim() || undefined;
}

/** Loads only what the option needs. Throws `CONFIG`, and calls no provider. */
export async function resolveModel(option: ModelOption | undefined): Promise<Model> {
  if (option === undefined) return resolveName(modelInEnvironment() ?? 'local');
  if (typeof option === 'string') return resolveName(option.trim());
  if (isObject(option)) {
    if (typeof option.generate === 'function') return option as unknown as Model;
    if (option instanceof Promise) throw new HaltwiseError('CONFIG', 'model is a promise. Await it first.');
    if ('specificationVersion' in option) return (await import('./sdk/model.js')).sdkModel(option as SdkModel);
    if ('baseUrl' in option) return (await import('./endpoint.js')).endpointModel(option as Endpoint);
  }
  throw new HaltwiseError(
    'CONFIG',
    "model must be a 'provider/name' string, an endpoint { name, baseUrl }, an AI SDK language model or a Model.",
  );
}

async function resolveName(spec: string): Promise<Model> {
  if (spec.startsWith('text:'))
    return (await import('./text-protocol.js')).textProtocol(await resolveName(spec.slice(5)));
  if (spec === 'local' || spec.startsWith('local/') || spec.toLowerCase().endsWith('.gguf')) {
    return await (await import('./embedded/index.js')).resolveEmbedded(spec);
  }
  return (await import('./providers.js')).providerModel(spec);
}
