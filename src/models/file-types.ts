// Which files a model is known to take. Where that is not known, the file is sent and the provider decides.

export const PICTURES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
const PDF = 'application/pdf';
const CHAT = [...PICTURES, PDF, 'audio/wav', 'audio/mpeg'];

/** By the `provider` of an AI SDK model. The first that matches counts. */
const PROTOCOLS: [RegExp, string[]][] = [
  [/anthropic|\.responses$/, [...PICTURES, PDF]],
  [/^google/, [...PICTURES, 'image/heic', 'image/heif', PDF, 'audio/*', 'video/*']],
  [/^(?:deepseek|ollama)\b/, PICTURES],
  [/^(?:openai|azure)\.chat$/, CHAT],
];

/** Models gain sight from one version to the next, so this names versions and never a whole family. */
const TEXT_ONLY =
  /(?:^|\/)(?:deepseek-(?:chat|reasoner|r1|v3|v4-pro)\b|gpt-3\.5|gpt-4(?:-32k|-0613)?$|gpt-oss|o[13]-mini\b)/i;

/** What a server of the chat completions protocol may take. */
export const CHAT_FILE_TYPES = [...CHAT, 'video/*'];

export function listFileTypes(provider: string, modelId: string): readonly string[] | undefined {
  return TEXT_ONLY.test(modelId) ? [] : PROTOCOLS.find(([pattern]) => pattern.test(provider))?.[1];
}
