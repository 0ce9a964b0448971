// Gateways, local servers and people's own mocks leave out what the provider packages insist on. This fills it in.
import { createParser } from 'eventsource-parser';
import { isObject } from '../core/base/json.js';
import { MAX_DEPTH } from '../reply/arguments.js';
import { parseJson } from '../reply/text-values.js';
import { directFetch } from './connection.js';
import { FILTERED_FINISH, messageWithCause } from './failures.js';

export type Fields = Record<string, unknown>;

/** One protocol's mending of one response. */
export interface Mender {
  /** The events that stand for a whole reply, from a server that ignores `stream` or reports an error with 200. */
  whole(body: Fields): Fields[];
  event(event: Fields): Fields;
  /** What is missing when the server says `[DONE]`. */
  done?(): Fields[];
}

const objectsIn = (list: unknown): Fields[] => (Array.isArray(list) ? list.filter(isObject) : []);
export const errorIn = (body: Fields): Fields =>
  isObject(body.error) ? body.error : { message: JSON.stringify(body) };

/** For one chat completions server. */
export function chatFetch(): typeof fetch {
  const send = adaptingFetch();
  return async (input, init) => mended(await send(input, init), chatMender());
}

export const anthropicFetch: typeof fetch = async (input, init) => mended(await directFetch(input, init), ANTHROPIC);

function chatMender(): Mender {
  // A server that names the field, even as null, and then gives no reason was cut off, whatever it says last.
  let givesReasons = false;
  const mendCall = (call: Fields): Fields => {
    const { arguments: args, ...rest } = isObject(call.function) ? call.function : {};
    return { ...call, function: { ...rest, arguments: isObject(args) ? JSON.stringify(args) : args } };
  };
  return {
    whole(body) {
      if (!Array.isArray(body.choices)) return [{ error: errorIn(body) }];
      const choices = objectsIn(body.choices).map(({ message, ...choice }) => {
        const delta = isObject(message) ? message : {};
        const tool_calls = objectsIn(delta.tool_calls).map((call, index) => ({ ...call, index }));
        return { ...choice, delta: { ...delta, tool_calls }, finish_reason: choice.finish_reason ?? 'stop' };
      });
      return [{ ...body, choices }];
    },
    event(event) {
      if (isObject(event.error)) return { error: { ...event.error, message: messageWithCause(event.error) } };
      if (!Array.isArray(event.choices)) return event.usage && !event.error ? { ...event, choices: [] } : event;
      const choices = objectsIn(event.choices).map((choice) => {
        givesReasons ||= 'finish_reason' in choice;
        const { delta, native_finish_reason: native } = choice;
        // OpenRouter may report a block by the provider's filter as an ordinary stop.
        if (typeof native === 'string' && FILTERED_FINISH.test(native)) choice.finish_reason = native;
        if (isObject(delta) && delta.tool_calls) delta.tool_calls = objectsIn(delta.tool_calls).map(mendCall);
        return { index: 0, ...choice };
      });
      return { ...event, choices };
    },
    done: () => (givesReasons ? [] : [{ choices: [{ delta: {}, finish_reason: 'stop' }] }]),
  };
}

const ANTHROPIC: Mender = {
  whole(body) {
    if (!Array.isArray(body.content)) return [{ type: 'error', error: { type: 'api_error', ...errorIn(body) } }];
    const blocks = objectsIn(body.content).flatMap((block, index) => [
      { type: 'content_block_start', index, content_block: block },
      ...['text', 'thinking', 'signature']
        .filter((field) => block[field])
        .map((field) => ({
          type: 'content_block_delta',
          index,
          delta: { type: `${field}_delta`, [field]: block[field] },
        })),
      { type: 'content_block_stop', index },
    ]);
    return [
      { type: 'message_start', message: { usage: body.usage } },
      ...blocks,
      { type: 'message_delta', delta: { stop_reason: body.stop_reason ?? 'end_turn' }, usage: body.usage },
      { type: 'message_stop' },
    ];
  },
  event(event) {
    // A count of zero is taken for no count.
    const counted = (holder: Fields, field: string): void => {
      holder.usage = { [field]: 0, ...(isObject(holder.usage) && holder.usage) };
    };
    if (event.type === 'message_start' && isObject(event.message)) counted(event.message, 'input_tokens');
    if (event.type === 'message_delta') counted(event, 'output_tokens');
    if (isObject(event.content_block) && event.content_block.type === 'tool_use') event.content_block.id ??= '';
    return event;
  },
};

/** Cuts off what is too deep to be written as JSON again. Arguments that lose something here are still refused as too deep. */
function prune(value: unknown, room = 2 * MAX_DEPTH): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (room === 0) return null;
  for (const [key, item] of Object.entries(value)) (value as Fields)[key] = prune(item, room - 1);
  return value;
}

/** The response as a stream of mended events. What is not understood passes as it came. */
export function mended(response: Response, mender: Mender): Response {
  if (!response.ok || !response.body) return response;
  const mend = (events: Fields[] = []): string[] => events.map((event) => JSON.stringify(mender.event(event)));
  let send: (data: string) => void;
  const parser = createParser({
    onEvent({ data }) {
      const event = prune(parseJson(data));
      if (data.trim() === '[DONE]') mend(mender.done?.()).forEach(send);
      (isObject(event) ? mend([event]) : [data]).forEach(send);
    },
  });

  let held = '';
  let isJson: boolean | undefined;
  const mending = new TransformStream<string, string>({
    start(out) {
      send = (data) => out.enqueue(`data: ${data.replaceAll('\n', '\ndata: ')}\n\n`);
    },
    transform(text) {
      if (isJson === undefined && text.trim()) isJson = text.trimStart().startsWith('{');
      if (isJson) held += text;
      else parser.feed(text);
    },
    flush() {
      // A server may leave out the blank line after its last event.
      parser.feed('\n\n');
      const body = prune(parseJson(held));
      if (isObject(body)) mend(mender.whole(body)).forEach(send);
    },
  });
  const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(mending);
  return new Response(body.pipeThrough(new TextEncoderStream()), { headers: response.headers });
}

/** A change to a request that some servers need, and say so in their refusal. */
interface Change {
  field: string;
  refusal: RegExp;
  make(body: Fields): Fields;
}

const CHANGES: Change[] = [
  // The field only asks for usage, which can be estimated.
  { field: 'stream_options', refusal: /stream_options|include_usage/, make: ({ stream_options: _, ...body }) => body },
  {
    field: 'max_tokens',
    refusal:
      /max_completion_tokens|(?:unsupported|unknown|unrecognized).{0,40}max_tokens|max_tokens.{0,30}(?:not supported|deprecated)/i,
    make: ({ max_tokens, ...body }) => ({ max_completion_tokens: max_tokens, ...body }),
  },
];

/** A `fetch` for one chat completions server. It makes the changes that the server asks for, and remembers those that work. */
function adaptingFetch(): typeof fetch {
  let learned: Change[] = [];
  return async (input, init) => {
    for (let changes = learned; ; ) {
      const changed = (): Fields =>
        changes.reduce((body, { make }) => make(body), JSON.parse(String(init?.body)) as Fields);
      const response = await directFetch(
        input,
        changes.length > 0 ? { ...init, body: JSON.stringify(changed()) } : init,
      );
      if (response.ok) learned = changes;
      if (response.status !== 400 && response.status !== 422) return response;
      const [said, sent] = [await response.clone().text(), changed()];
      const next = CHANGES.find(({ field, refusal }) => field in sent && refusal.test(said));
      if (!next) return response;
      changes = [...changes, next];
    }
  };
}
