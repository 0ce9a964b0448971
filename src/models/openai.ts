import { createOpenAI } from '@ai-sdk/openai';
import { isObject } from '../core/base/json.js';
import { type Model, ModelError } from '../core/contracts/model.js';
import { type ChatConnection, chatModel } from './chat/model.js';
import { directFetch, withoutQuery } from './connection.js';
import { chatFetch, errorIn, type Fields, type Mender, mended } from './lenient.js';
import { type Profile, sdkModel } from './sdk/model.js';

const OWN_MODEL = /^(?:gpt-(?!oss)|o\d|chatgpt-|codex-|ft:)/;
/** From GPT-5.4 on, chat completions take no tools together with reasoning. They do not serve the others at all. */
const NEEDS_RESPONSES = /^gpt-(?:5\.(?:[4-9]|\d\d)|[6-9]|[1-9]\d\b(?!-turbo))(?!.*chat)|-pro\b|codex/;
const NO_SUCH_ROUTE = /^HTTP (?:404|405|501)\b/;

/**
 * An `openai/...` model. Behind `OPENAI_BASE_URL` there may be a gateway, or another provider altogether. All of those
 * speak chat completions, so the Responses API is used there only for a model that needs it.
 */
export function openAiModel(connection: ChatConnection, profile: Profile): Model {
  const { modelId, url, apiKey } = connection;
  const settings = { baseURL: withoutQuery(url), apiKey, fetch: directFetch };
  if (/(^|\.)openai\.com$/.test(url.hostname)) return sdkModel(createOpenAI(settings).responses(modelId), profile);
  if (!OWN_MODEL.test(modelId)) return chatModel(connection, profile);
  const chat = sdkModel(createOpenAI({ ...settings, fetch: chatFetch() }).chat(modelId), profile);
  return NEEDS_RESPONSES.test(modelId) ? orElse(responsesModel(connection, profile), chat) : chat;
}

/** Uses chat completions once the gateway has shown that it has only those. */
function orElse(responses: Model, chat: Model): Model {
  let hasOnlyChat = false;
  return {
    ...responses,
    async generate(request) {
      if (hasOnlyChat) return await chat.generate(request);
      try {
        return await responses.generate(request);
      } catch (error) {
        if (!(error instanceof ModelError && NO_SUCH_ROUTE.test(error.message))) throw error;
        const reply = await chat.generate(request);
        hasOnlyChat = true;
        process.emitWarning(
          `The server at OPENAI_BASE_URL has no Responses API, so ${chat.name} cannot reason while it has tools.`,
          'HaltwiseWarning',
        );
        return reply;
      }
    },
  };
}

/** A model behind the Responses protocol on another server than OpenAI's, such as llama.cpp's. */
export function responsesModel({ modelId, url, apiKey = '', headers }: ChatConnection, profile: Profile): Model {
  const send: typeof fetch = async (input, init) => {
    const sent = new Headers(init?.headers);
    if (sent.get('authorization') === 'Bearer') sent.delete('authorization');
    const body = JSON.parse(String(init?.body)) as { input: Fields[] };
    // OpenAI infers that an item with a role is a message. Other servers must be told.
    body.input = body.input.map((item) => (item.role ? { type: 'message', ...item } : item));
    const response = await directFetch(`${input}${url.search}`, { ...init, headers: sent, body: JSON.stringify(body) });
    return mended(response, responsesMender());
  };
  // The key is never undefined, which would make the package read OpenAI's from the environment.
  const connect = createOpenAI({ baseURL: withoutQuery(url), apiKey, headers, fetch: send });
  const secrets = [...(profile.secrets ?? []), ...url.searchParams.values()];
  return sdkModel(connect.responses(modelId), {
    ...profile,
    secrets,
    filesAfterResults: true,
    host: `${url.hostname}/responses`,
  });
}

function responsesMender(): Mender {
  /** The ids of the reply's items, in the order in which they began. */
  const ids: unknown[] = [];
  return {
    whole: (body) => [{ type: 'error', sequence_number: 0, error: { type: 'api_error', code: '', ...errorIn(body) } }],
    event(event) {
      const { response, item } = event;
      if (isObject(response)) event.response = { created_at: 0, model: '', ...response };
      // Reasoning that is not encrypted cannot be sent back.
      if (isObject(item) && item.encrypted_content === '') item.encrypted_content = null;
      const id = isObject(item) ? item.id : event.item_id;
      if (id === undefined) return event;
      if (!ids.includes(id)) ids.push(id);
      return { output_index: ids.indexOf(id), ...event };
    },
  };
}
