import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { Model } from '../core/contracts/model.js';
import { lookUp } from './catalog.js';
import { chatModel } from './chat/model.js';
import { readBaseUrl, readHeaderValue, withoutQuery } from './connection.js';
import { OLLAMA_PORT, ollamaProfile } from './ollama.js';
import type { Endpoint } from './resolve.js';
import { textProtocol } from './text-protocol.js';

const FIELDS = ['name', 'baseUrl', 'apiKey', 'headers', 'contextWindow', 'price', 'fileTypes', 'toolCalls'];

/** It reads nothing from the environment, so it sends only the credentials that it is given. */
export async function endpointModel(endpoint: Endpoint): Promise<Model> {
  const { name, contextWindow, price, fileTypes, toolCalls = 'native' } = endpoint;
  const stray = Object.keys(endpoint).find((field) => !FIELDS.includes(field));
  must(!stray, `${stray} is not an option. Use ${FIELDS.join(', ')}`);
  must(typeof name === 'string' && name.trim() !== '', "name must be the endpoint's own name for the model");
  must(toolCalls === 'native' || toolCalls === 'text', "toolCalls must be 'native' or 'text'");
  must(
    contextWindow === undefined || (Number.isInteger(contextWindow) && contextWindow > 0),
    'contextWindow must be a whole number of tokens above 0',
  );
  must(
    price === undefined ||
      [price?.input, price?.output, price?.cachedInput ?? 0, price?.cacheWrite ?? 0].every(
        (rate) => Number.isFinite(rate) && rate >= 0,
      ),
    'price must be { input, output } in US dollars per million tokens',
  );
  must(
    fileTypes === undefined || (Array.isArray(fileTypes) && fileTypes.every((type) => /^[^/\s]+\/[^/\s]+$/.test(type))),
    "fileTypes must be a list of media types, such as ['image/*', 'application/pdf']",
  );
  must(endpoint.headers === undefined || isObject(endpoint.headers), 'headers must be an object of strings');
  const url = readBaseUrl(endpoint.baseUrl, 'The base URL');
  const speaksResponses = url.pathname.endsWith('/responses');
  url.pathname = url.pathname.replace(/\/responses$/, '');
  const apiKey = readHeaderValue(endpoint.apiKey ?? '', 'model.apiKey');
  const headers = Object.fromEntries(
    Object.entries(endpoint.headers ?? {}).map(([header, value]) => {
      must(/^[\w!#$%&'*+.^`|~-]+$/.test(header), 'headers has a name that HTTP does not allow');
      return [header, readHeaderValue(value, `The header ${header}`)];
    }),
  );
  const connect = speaksResponses ? (await import('./responses.js')).responsesModel : chatModel;
  const model = connect(
    { provider: 'endpoint', modelId: name, url, apiKey, headers },
    {
      name,
      ...lookUp(name, { providerApiUrl: withoutQuery(url) }),
      ...(contextWindow && { contextWindow }),
      ...(price && { price }),
      fileTypes,
      secrets: [apiKey, ...Object.values(headers)],
      keyAdvice: apiKey
        ? "Check the endpoint's key."
        : 'No API key was given: set apiKey, or HALTWISE_API_KEY with --base-url.',
      truncation: { advice: 'Raise its context length.' },
      ...(url.port === OLLAMA_PORT &&
        ollamaProfile(url, name, { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers })),
    },
  );
  return toolCalls === 'text' ? textProtocol(model) : model;
}

function must(holds: boolean, rule: string): void {
  if (!holds) throw new HaltwiseError('CONFIG', `model.${rule}.`);
}
