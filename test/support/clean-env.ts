import { afterAll, vi } from 'vitest';

// No test may reach a real provider, whatever the developer's shell holds.
const PROVIDER =
  /^(OPENAI|ANTHROPIC|GOOGLE|GEMINI|DEEPSEEK|DASHSCOPE|QWEN|MOONSHOT|KIMI|ZHIPU|ZAI|GLM|OPENROUTER|OLLAMA|LANGSMITH|LANGCHAIN|OTEL|HF_TOKEN)|^HALTWISE_(?!TEST_)|_API_KEY$/;

for (const name of Object.keys(process.env)) if (PROVIDER.test(name)) delete process.env[name];

// The next file runs in the same process.
afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});
