import { demand, KEY, onlyFields, pieces, rawArgs, sealed } from './server.js';

/** OpenAI's Responses API, for an account that keeps no items. */
export const responses = {
  error: (message) => ({ error: { message, type: 'invalid_request_error', param: null, code: null } }),

  check({ url, headers, body }, issued) {
    demand(url === '/v1/responses', 'Not found.', 404);
    demand(headers.authorization === `Bearer ${KEY}`, 'Incorrect API key provided.', 401);
    onlyFields(body, [
      'model',
      'text',
      'input',
      'tools',
      'tool_choice',
      'stream',
      'store',
      'include',
      'max_output_tokens',
      'reasoning',
    ]);
    const ids = new Set();
    const owed = new Set();
    for (const item of body.input) {
      demand(item.type !== 'item_reference', `Item with id '${item.id}' not found.`, 404);
      if (item.type === 'reasoning')
        demand(sealed(item.encrypted_content, issued), 'The content could not be verified.');
      if (item.type === 'function_call_output')
        demand(owed.delete(item.call_id), 'No tool call found for this output.');
      if (item.type !== 'function_call') continue;
      demand(/^.{1,64}$/.test(item.call_id) && !ids.has(item.call_id), 'Invalid or duplicate call_id.');
      demand(/^[\w-]+$/.test(item.name), 'Invalid name.');
      ids.add(item.call_id);
      owed.add(item.call_id);
    }
    demand(owed.size === 0, 'No tool output found for function call.');
  },

  play({ text, reasoning, calls, finish, usage = { input: 0, output: 0 } }, seal, { body }) {
    const encrypted_content = body.include?.includes('reasoning.encrypted_content') ? seal : null;
    const items = [
      reasoning && [
        { type: 'reasoning', id: `rs_${seal}`, encrypted_content },
        { type: 'response.reasoning_summary_part.added', summary_index: 0 },
        ...pieces(reasoning).map((delta) => ({
          type: 'response.reasoning_summary_text.delta',
          summary_index: 0,
          delta,
        })),
        { type: 'response.reasoning_summary_part.done', summary_index: 0 },
      ],
      text && [
        { type: 'message', id: `msg_${seal}` },
        ...pieces(text).map((delta) => ({ type: 'response.output_text.delta', delta })),
      ],
      ...calls.map((call, index) => [
        {
          type: 'function_call',
          id: `fc_${seal}_${index}`,
          call_id: call.id ?? `call_${seal}_${index}`,
          name: call.tool,
          arguments: rawArgs(call),
          status: 'completed',
        },
        ...pieces(rawArgs(call)).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
      ]),
    ].filter(Boolean);
    return {
      events: [
        { type: 'response.created', response: { id: 'resp_1', created_at: 1, model: body.model } },
        ...items.flatMap(([item, ...deltas], output_index) => [
          { type: 'response.output_item.added', output_index, item: { ...item, encrypted_content: undefined } },
          ...deltas.map((delta) => ({ ...delta, item_id: item.id, output_index })),
          { type: 'response.output_item.done', output_index, item },
        ]),
      ],
      ending: [
        {
          type: finish ? 'response.incomplete' : 'response.completed',
          response: {
            incomplete_details: finish ? { reason: finish === 'length' ? 'max_output_tokens' : finish } : null,
            usage: {
              input_tokens: usage.input,
              input_tokens_details: { cached_tokens: usage.cached },
              output_tokens: usage.output,
            },
          },
        },
      ],
    };
  },
};
