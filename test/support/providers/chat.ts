import { demand, KEY, onlyFields, pieces, rawArgs, sealed } from './server.js';

const NAME = /^[\w-]{1,64}$/;
const FIELDS = ['model', 'messages', 'stream', 'stream_options', 'tools', 'tool_choice', 'temperature', 'max_tokens'];
const REASONING = { deepseek: 'reasoning_content', openrouter: 'reasoning', ollama: 'reasoning' };

/** Chat completions. `dialect` is `'deepseek'` (thinking; Kimi is the same), `'openrouter'`, `'ollama'` or `'mistral'`. */
export function chat({ dialect, key = KEY, extraFields = [] } = {}) {
  const field = REASONING[dialect];
  return {
    error: (message) => ({ error: { message, type: 'invalid_request_error', param: null, code: null } }),

    check({ url, headers, body }, issued) {
      demand(/^\/v1\/chat\/completions(\?|$)/.test(url), 'Not found.', 404);
      demand(!key || headers.authorization === `Bearer ${key}`, `Incorrect key: ${headers.authorization}`, 401);
      onlyFields(body, [...FIELDS, 'max_completion_tokens', 'response_format', 'reasoning_effort', ...extraFields]);
      demand(body.tools?.length !== 0, "'tools' must not be empty.");
      demand(body.tools || !body.tool_choice, "'tool_choice' is only allowed when 'tools' are specified.");
      demand(
        dialect !== 'deepseek' || typeof body.tool_choice !== 'object',
        'Thinking does not support this tool_choice',
      );
      for (const tool of body.tools ?? []) demand(NAME.test(tool.function.name), 'Invalid function name.');
      const ids = new Set();
      let owed = [];
      let previous = 'system';
      for (const [index, message] of body.messages.entries()) {
        const { role, content, tool_calls: calls } = message;
        onlyFields(message, [
          'role',
          'content',
          'tool_calls',
          'tool_call_id',
          field,
          field === 'reasoning' && 'reasoning_details',
        ]);
        demand(!/system|developer/.test(role) || index === 0, 'The system message must be at the beginning.');
        demand(calls?.length > 0 || (content?.length > 0 && !calls), `The ${role} message must not be empty.`);
        if (role === 'tool') {
          demand(owed.includes(message.tool_call_id), "A 'tool' message must answer a preceding call.");
          owed = owed.filter((id) => id !== message.tool_call_id);
        } else if (index > 0 || !/system|developer/.test(role)) {
          demand(owed.length === 0, "'tool_calls' must be followed by a tool message for each id.");
          demand(role !== previous && (role === 'user' || previous !== 'system'), 'Roles must alternate.');
          demand(
            dialect !== 'mistral' || role !== 'user' || previous !== 'tool',
            "Unexpected role 'user' after 'tool'.",
          );
        }
        for (const call of calls ?? []) {
          demand((dialect === 'mistral' ? /^[a-z\d]{9}$/i : /^.{1,40}$/).test(call.id), 'Invalid tool call id.');
          demand(!ids.has(call.id), 'Duplicate tool call id.');
          demand(NAME.test(call.function.name), 'Invalid function name.');
          JSON.parse(call.function.arguments);
          ids.add(call.id);
          owed.push(call.id);
        }
        if (role === 'assistant' && dialect === 'deepseek') {
          demand(message.reasoning_content, 'The `reasoning_content` in the thinking mode must be passed back.');
        }
        for (const { signature, text } of message.reasoning_details ?? []) {
          demand(sealed(signature, issued)?.reasoning === text, 'Invalid signature in thinking block.');
        }
        if (!/system|developer/.test(role)) previous = role;
      }
      demand(owed.length === 0 && /user|tool/.test(previous), 'The last message must be from the user or a tool.');
    },

    play({ text, reasoning, calls, finish, usage }, seal, { body }) {
      const chunk = (delta, finish_reason = null) => ({ id: 'chat-1', choices: [{ index: 0, delta, finish_reason }] });
      const detail = (fields) =>
        dialect === 'openrouter' && { reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] };
      const thinking = field && reasoning ? pieces(reasoning) : [];
      const counts = usage && {
        prompt_tokens: usage.input,
        completion_tokens: usage.output,
        ...(dialect === 'deepseek'
          ? { prompt_cache_hit_tokens: usage.cached }
          : { prompt_tokens_details: { cached_tokens: usage.cached } }),
      };
      return {
        events: [
          chunk({ role: 'assistant', content: '' }),
          ...thinking.map((piece) => chunk({ [field]: piece, ...detail({ text: piece }) })),
          ...(thinking.length > 0 ? [chunk({ ...detail({ signature: seal }) })] : []),
          ...pieces(text).map((content) => chunk({ content })),
          ...calls.flatMap((call, index) => [
            chunk({
              tool_calls: [
                {
                  index,
                  id: call.id ?? `${seal}-${index}`,
                  type: 'function',
                  function: { name: call.tool, arguments: '' },
                },
              ],
            }),
            ...pieces(rawArgs(call)).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
          ]),
        ],
        ending: [
          chunk({}, finish ?? (calls.length > 0 ? 'tool_calls' : 'stop')),
          ...(counts && body.stream_options?.include_usage ? [{ id: 'chat-1', choices: [], usage: counts }] : []),
          { raw: '[DONE]' },
        ],
      };
    },
  };
}
