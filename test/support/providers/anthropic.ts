import { demand, KEY, onlyFields, pieces, rawArgs, sealed } from './server.js';

/** Anthropic's Messages API. */
export const anthropic = {
  error: (message, status) => ({
    type: 'error',
    error: { type: status === 401 ? 'authentication_error' : 'invalid_request_error', message },
  }),

  check({ url, headers, body }, issued) {
    demand(url === '/v1/messages', 'Not found.', 404);
    demand(headers['x-api-key'] === KEY, 'invalid x-api-key', 401);
    demand(headers['anthropic-version'], 'anthropic-version: header is required');
    onlyFields(body, [
      'model',
      'output_config',
      'max_tokens',
      'system',
      'messages',
      'tools',
      'tool_choice',
      'stream',
      'temperature',
      'thinking',
      'cache_control',
    ]);
    demand(body.max_tokens > 0, 'max_tokens: Field required');
    demand(
      !body.thinking || body.tool_choice?.type !== 'tool',
      'Thinking may not be enabled when tool_choice forces tool use.',
    );
    demand(JSON.stringify(body).split('"cache_control"').length <= 5, 'At most 4 blocks may have cache_control.');
    const ids = new Set();
    let owed = [];
    for (const [index, { role, content }] of body.messages.entries()) {
      demand(role === (index % 2 ? 'assistant' : 'user'), 'messages: roles must alternate, starting with "user"');
      demand(content.length > 0, 'messages: all messages must have non-empty content');
      const answered = content.slice(0, owed.length).map((block) => block.tool_use_id);
      demand(
        owed.every((id) => answered.includes(id)),
        'tool_use ids were found without tool_result blocks immediately after',
      );
      demand(!content.slice(owed.length).some((block) => block.type === 'tool_result'), 'unexpected tool_use_id');
      owed = [];
      for (const block of content) {
        if (block.type === 'text') demand(block.text.trim(), 'text content blocks must contain non-whitespace text');
        if (block.type === 'thinking') {
          demand(sealed(block.signature, issued)?.reasoning === block.thinking, 'Invalid signature in thinking block');
        }
        if (block.type !== 'tool_use') continue;
        demand(/^[\w-]+$/.test(block.id), 'tool_use.id: String should match pattern');
        demand(/^[\w-]{1,128}$/.test(block.name), 'tool_use.name: String should match pattern');
        demand(!ids.has(block.id), 'tool_use ids must be unique');
        const turn = sealed(/seal-\d+/.exec(block.id)?.[0], issued);
        demand(!turn?.reasoning || content[0].type === 'thinking', 'Expected thinking, but found tool_use');
        ids.add(block.id);
        owed.push(block.id);
      }
    }
    demand(body.messages.length % 2 === 1, 'The conversation must end with a user message.');
  },

  play({ text, reasoning, calls, finish, usage = { input: 0, output: 0 } }, seal) {
    const { cached = 0, written = 0 } = usage;
    const blocks = [
      reasoning && [
        { type: 'thinking', thinking: '' },
        ...pieces(reasoning).map((thinking) => ({ type: 'thinking_delta', thinking })),
        { type: 'signature_delta', signature: seal },
      ],
      text && [{ type: 'text', text: '' }, ...pieces(text).map((piece) => ({ type: 'text_delta', text: piece }))],
      ...calls.map((call, index) => [
        { type: 'tool_use', id: call.id ?? `toolu_${seal}_${index}`, name: call.tool, input: {} },
        ...pieces(rawArgs(call)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ]),
    ].filter(Boolean);
    const counts = {
      input_tokens: usage.input - cached - written,
      cache_read_input_tokens: cached,
      cache_creation_input_tokens: written,
      output_tokens: 1,
    };
    const stop_reason = finish === 'length' ? 'max_tokens' : (finish ?? (calls.length > 0 ? 'tool_use' : 'end_turn'));
    return {
      events: [
        { type: 'message_start', message: { id: 'msg_1', role: 'assistant', content: [], usage: counts } },
        { type: 'ping' },
        ...blocks.flatMap(([content_block, ...deltas], index) => [
          { type: 'content_block_start', index, content_block },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        ]),
      ],
      ending: [
        { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: usage.output } },
        { type: 'message_stop' },
      ],
    };
  },
};
