import { createOpenAI } from '@ai-sdk/openai';
import { onTestFinished, vi } from 'vitest';
import { resolveModel } from '../../../src/models/resolve.js';
import { anthropic } from './anthropic.js';
import { chat } from './chat.js';
import { google } from './google.js';
import { responses } from './responses.js';
import { KEY, serve } from './server.js';

export { chat, KEY, serve };

export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

const preset =
  (spec, prefix, urlVariable = `${prefix}_BASE_URL`, path = '/v1') =>
  (url) => {
    setEnv({ [`${prefix}_API_KEY`]: KEY, [urlVariable]: url + path });
    return spec;
  };

/** Each provider's protocol, and the model option that reaches it at a loopback URL. */
export const PROVIDERS = {
  endpoint: [chat(), (url) => ({ name: 'my-model', baseUrl: `${url}/v1`, apiKey: KEY })],
  mistral: [chat({ dialect: 'mistral' }), (url) => ({ name: 'mistral-small', baseUrl: `${url}/v1`, apiKey: KEY })],
  'openai chat': [chat(), preset('openai/gpt-4.1', 'OPENAI')],
  'openai responses': [responses, (url) => createOpenAI({ baseURL: `${url}/v1`, apiKey: KEY })('gpt-5')],
  'responses endpoint': [responses, (url) => ({ name: 'gpt-5', baseUrl: `${url}/v1/responses`, apiKey: KEY })],
  anthropic: [anthropic, preset('anthropic/claude-sonnet-4-5', 'ANTHROPIC', 'ANTHROPIC_BASE_URL', '')],
  google: [google, preset('google/gemini-3-pro-preview', 'GEMINI', 'GOOGLE_GEMINI_BASE_URL', '')],
  deepseek: [chat({ dialect: 'deepseek' }), preset('deepseek/deepseek-reasoner', 'DEEPSEEK')],
  kimi: [chat({ dialect: 'deepseek' }), preset('kimi-cn/kimi-k2.5', 'MOONSHOT')],
  qwen: [chat({ extraFields: ['enable_thinking'] }), preset('qwen-cn/qwen-plus', 'DASHSCOPE')],
  glm: [chat(), preset('glm/glm-5.2', 'ZAI')],
  openrouter: [chat({ dialect: 'openrouter' }), preset('openrouter/anthropic/claude-sonnet-4.5', 'OPENROUTER')],
  ollama: [chat({ dialect: 'ollama', key: null }), preset('ollama/qwen3:8b', 'OLLAMA', 'OLLAMA_HOST', '')],
};

export async function connect(provider, script) {
  const [protocol, optionAt] = PROVIDERS[provider];
  const server = await serve(protocol, script);
  const option = optionAt(server.url);
  return { ...server, option, model: await resolveModel(option) };
}

export const GET_ORDER = {
  name: 'get_order',
  description: 'Look up an order.',
  schema: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
};

export const user = (text, more) => ({ role: 'user', content: [{ type: 'text', text }], ...more });
export const result = (call, content, tool = 'get_order') => ({ role: 'tool', call, tool, ok: true, content });

export function request(more = {}) {
  return {
    instructions: 'You investigate refunds.',
    tools: [GET_ORDER],
    messages: [user('Where is A1?')],
    step: 1,
    purpose: 'step',
    settings: {},
    signal: new AbortController().signal,
    onDelta: () => {},
    ...more,
  };
}

/** A reply as a later prompt holds it, after a trip through a store. Its calls get ids from `c${first}`. */
export function stored({ text = '', reasoning, calls = [], providerData }, first = 1) {
  const own = calls.map(({ tool, args }, index) => ({
    id: `c${first + index}`,
    tool,
    args: typeof args === 'string' ? JSON.parse(args) : args,
  }));
  return JSON.parse(JSON.stringify({ role: 'assistant', text, reasoning, calls: own, providerData }));
}
