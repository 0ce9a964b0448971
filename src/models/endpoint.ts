import { checkOptions, isAmount, isByName, isText, LATER, listOf, oneOf, type Rules } from '../core/base/options.js';
import type { Model, Price } from '../core/contracts/model.js';
import { lookUp } from './catalog.js';
import { chatModel } from './chat/model.js';
import { readBaseUrl, readHeaderValue, withoutQuery } from './connection.js';
import { OLLAMA_PORT, ollamaProfile } from './ollama.js';
import { textProtocol } from './text-protocol.js';

/** Any server that speaks OpenAI's chat completions. */
export interface Endpoint {
  /** The endpoint's own name for the model. */
  name: string;
  /** What comes before `/chat/completions`, such as `http://localhost:8000/v1`. End it in `/responses` for that API. */
  baseUrl: string;
  /** Without one, no key is sent. */
  apiKey?: string | undefined;
  headers?: Record<string, string>;
  contextWindow?: number;
  price?: Price;
  /** The media types of the files that the model takes, such as `['image/*']`, or `[]` for none. */
  fileTypes?: readonly string[];
  /** `'text'` for a model without native tool calls. Default `'native'`. */
  toolCalls?: 'native' | 'text';
}

const RULES: Rules = {
  name: [isText, "the endpoint's own name for the model"],
  baseUrl: LATER,
  apiKey: LATER,
  headers: [
    (value) => isByName(value) && Object.keys(value as object).every((name) => /^[\w!#$%&'*+.^`|~-]+$/.test(name)),
    'an object of strings, with names that HTTP allows',
  ],
  contextWindow: [(value) => Number.isInteger(value) && Number(value) > 0, 'a whole number of tokens above 0'],
  price: [
    (value) => {
      const { input, output, cachedInput = 0, cacheWrite = 0 } = Object(value) as Price;
      return [input, output, cachedInput, cacheWrite].every(isAmount);
    },
    '{ input, output } in US dollars per million tokens',
  ],
  fileTypes: [
    listOf((type) => /^[^/\s]+\/[^/\s]+$/.test(String(type))),
    "a list of media types, such as ['image/*', 'application/pdf']",
  ],
  toolCalls: oneOf('native', 'text'),
};

/** It reads nothing from the environment, so it sends only the credentials that it is given. */
export async function endpointModel(endpoint: Endpoint): Promise<Model> {
  checkOptions(endpoint, RULES, 'model', ['name']);
  const { name, contextWindow, price, fileTypes, toolCalls } = endpoint;
  const url = readBaseUrl(endpoint.baseUrl, 'The base URL');
  const speaksResponses = url.pathname.endsWith('/responses');
  url.pathname = url.pathname.replace(/\/responses$/, '');
  const apiKey = readHeaderValue(endpoint.apiKey ?? '', 'model.apiKey');
  const headers = Object.fromEntries(
    Object.entries(endpoint.headers ?? {}).map(([header, value]) => [
      header,
      readHeaderValue(value, `The header ${header}`),
    ]),
  );
  const connect = speaksResponses ? (await import('./openai.js')).responsesModel : chatModel;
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
