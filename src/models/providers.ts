import { HaltwiseError } from '../core/base/errors.js';
import type { Model } from '../core/contracts/model.js';
import { lookUp } from './catalog.js';
import { directFetch, readBaseUrl, readHeaderValue, withoutQuery } from './connection.js';
import { anthropicFetch, chatFetch } from './lenient.js';
import { OLLAMA_PORT, ollamaProfile } from './ollama.js';
import { PRESETS, type Preset } from './presets.js';
import { type Profile, sdkModel } from './sdk/model.js';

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
    ...lookUp(modelId, { providerApiUrl: preset.baseUrl }),
    secrets: apiKey ? [apiKey] : [],
    ...(key && { keyAdvice: `Check ${key.name}.${otherRegion}` }),
    ...(provider === 'ollama' && ollamaProfile(url, modelId)),
  };
  const settings = { baseURL: withoutQuery(url), apiKey, fetch: directFetch };
  switch (preset.protocol) {
    case 'openai': {
      const { createOpenAI } = await import('@ai-sdk/openai');
      if (/(^|\.)openai\.com$/.test(url.hostname)) return sdkModel(createOpenAI(settings).responses(modelId), profile);
      // Gateways behind OPENAI_BASE_URL all speak chat completions; few speak the Responses API.
      return sdkModel(createOpenAI({ ...settings, fetch: chatFetch() }).chat(modelId), profile);
    }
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
