import { directFetch } from '../connection.js';

type Body = Record<string, unknown>;

/** A change to a request that some servers need, and say so in their refusal. */
interface Change {
  field: string;
  refusal: RegExp;
  make(body: Body): Body;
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
export function adaptingFetch(): typeof fetch {
  let learned: Change[] = [];
  return async (input, init) => {
    for (let changes = learned; ; ) {
      const changed = (): Body =>
        changes.reduce((body, { make }) => make(body), JSON.parse(String(init?.body)) as Body);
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
