import { HaltwiseError } from '../core/base/errors.js';
import type { Model } from '../core/contracts/model.js';
import { lookUp } from './catalog.js';
import { directFetch, readBaseUrl, readHeaderValue, withoutQuery } from './connection.js';
import { anthropicFetch } from './lenient.js';
import { OLLAMA_PORT, ollamaProfile } from './ollama.js';
import { type Profile, sdkModel } from './sdk/model.js';

interface Preset {
  protocol: 'openai' | 'anthropic' | 'google' | 'chat';
  baseUrl: string;
  /** Environment variables, of which the first that is set counts. */
  keyVariables: readonly string[];
  urlVariables: readonly string[];
  /** Added to a base URL from the environment that names no API version, as the provider's own clients do. */
  versionPath?: string;
  /** The same provider's other region, which has keys of its own. */
  twin?: string;
}

function chat(baseUrl: string, prefix: string, more: Partial<Preset> = {}): Preset {
  return {
    protocol: 'chat',
    baseUrl,
    keyVariables: [`${prefix}_API_KEY`],
    urlVariables: [`${prefix}_BASE_URL`],
    ...more,
  };
}

const PRESETS: Readonly<Record<string, Preset>> = {
  openai: chat('https://api.openai.com/v1', 'OPENAI', { protocol: 'openai' }),
  anthropic: chat('https://api.anthropic.com/v1', 'ANTHROPIC', { protocol: 'anthropic', versionPath: '/v1' }),
  google: {
    protocol: 'google',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
    urlVariables: ['GOOGLE_GEMINI_BASE_URL'],
    versionPath: '/v1beta',
  },
  deepseek: chat('https://api.deepseek.com', 'DEEPSEEK'),
  qwen: chat('https://dashscope-intl.aliyuncs.com/compatible-mode/v1', 'DASHSCOPE', { twin: 'qwen-cn' }),
  'qwen-cn': chat('https://dashscope.aliyuncs.com/compatible-mode/v1', 'DASHSCOPE', { twin: 'qwen' }),
  kimi: chat('https://api.moonshot.ai/v1', 'MOONSHOT', { twin: 'kimi-cn' }),
  'kimi-cn': chat('https://api.moonshot.cn/v1', 'MOONSHOT', { twin: 'kimi' }),
  glm: chat('https://api.z.ai/api/paas/v4', 'ZAI', { twin: 'glm-cn' }),
  'glm-cn': chat('https://open.bigmodel.cn/api/paas/v4', 'ZHIPUAI', {
    keyVariables: ['ZHIPUAI_API_KEY', 'ZHIPU_API_KEY'],
    twin: 'glm',
  }),
  openrouter: chat('https://openrouter.ai/api/v1', 'OPENROUTER'),
  ollama: {
    protocol: 'chat',
    baseUrl: 'http://127.0.0.1:11434/v1',
    keyVariables: [],
    urlVariables: ['OLLAMA_BASE_URL', 'OLLAMA_HOST'],
    versionPath: '/v1',
  },
};

/** The model that a `'provider/name'` string names. */
export async function providerModel(spec: string): Promise<Model> {
  const [, given = '', modelId = ''] = /^([^/]*)\/(.*)$/.exec(spec) ?? [];
  const provider = given.toLowerCase();
  const preset = Object.hasOwn(PRESETS, provider) ? PRESETS[provider] : undefined;
  if (!preset || !modelId) {
    const shown = JSON.stringify(spec.includes('://') ? 'a URL' : spec.slice(0, 80));
    throw new HaltwiseError(
      'CONFIG',
      `Unknown model ${shown}. Write provider/name with one of ${Object.keys(PRESETS).join(', ')}; or local; or give a base URL for any other server.`,
    );
  }
  const url = baseUrlOf(preset);
  const otherRegion = preset.twin ? ` For a key from the other region, use ${preset.twin}/${modelId}.` : '';
  const key = firstSet(preset.keyVariables);
  if (!key && preset.keyVariables.length > 0) {
    throw new HaltwiseError('CONFIG', `${spec} needs a key. Set ${preset.keyVariables[0]}.${otherRegion}`);
  }
  const apiKey = key && readHeaderValue(key.value, key.name);
  const profile: Profile = {
    name: `${provider}/${modelId}`,
    ...lookUp(modelId, { providerApiUrl: withoutQuery(url) }, { providerApiUrl: preset.baseUrl }),
    secrets: apiKey ? [apiKey] : [],
    ...(key && { keyAdvice: `Check ${key.name}.${otherRegion}` }),
    ...(provider === 'ollama' && ollamaProfile(url, modelId)),
  };
  const settings = { baseURL: withoutQuery(url), apiKey, fetch: directFetch };
  switch (preset.protocol) {
    case 'openai':
      return (await import('./openai.js')).openAiModel({ provider, modelId, url, apiKey }, profile);
    case 'anthropic': {
      const { createAnthropic } = await import('@ai-sdk/anthropic');
      return sdkModel(createAnthropic({ ...settings, fetch: anthropicFetch })(modelId), profile);
    }
    case 'google':
      return sdkModel((await import('@ai-sdk/google')).createGoogle(settings)(modelId), profile);
    case 'chat':
      return (await import('./chat/model.js')).chatModel(
        { provider: provider.replace(/-cn$/, ''), modelId, url, apiKey },
        profile,
      );
  }
}

function firstSet(names: readonly string[]): { name: string; value: string } | undefined {
  return names.map((name) => ({ name, value: process.env[name]?.trim() ?? '' })).find(({ value }) => value);
}

function baseUrlOf(preset: Preset): URL {
  const override = firstSet(preset.urlVariables);
  if (!override) return new URL(preset.baseUrl);
  const { name, value } = override;
  const isBareHost = name === 'OLLAMA_HOST' && !value.includes('://');
  const url = readBaseUrl(isBareHost ? `http://${value.replace(/^(?=:)/, '127.0.0.1')}` : value, name);
  if (isBareHost && !/:\d+(\/|$)/.test(value)) url.port = OLLAMA_PORT;
  if (preset.versionPath && !/\/v\d\w*$/.test(url.pathname)) {
    url.pathname = url.pathname.replace(/\/?$/, preset.versionPath);
  }
  return url;
}
