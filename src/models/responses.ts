import { createOpenAI } from '@ai-sdk/openai';
import { isObject } from '../core/base/json.js';
import type { Model } from '../core/contracts/model.js';
import type { ChatConnection } from './chat/model.js';
import { directFetch, withoutQuery } from './connection.js';
import { errorIn, type Fields, type Mender, mended } from './lenient.js';
import { type Profile, sdkModel } from './sdk/model.js';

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
