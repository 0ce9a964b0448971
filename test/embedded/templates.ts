/** A chat template that knows tools, and writes a call in a tag. */
export const TOOL_TEMPLATE = `{% if tools %}<|im_start|>tools {{ tools | tojson }}<|im_end|>{% endif %}
{%- for m in messages %}<|im_start|>{{ m.role }}: {{ m.content }}
{%- for call in m.tool_calls or [] %}<tool_call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>{% endfor -%}
<|im_end|>{% endfor %}<|im_start|>assistant: `;

/** One that knows neither tools nor a system role, and insists that turns alternate. */
export const STRICT_TEMPLATE = `{% for m in messages %}
{%- if m.role != ['user', 'assistant'][loop.index0 % 2] %}{{ raise_exception('Roles must alternate.') }}{% endif -%}
[{{ m.role }}] {{ m.content }} {% endfor %}[assistant] `;

/** One that lists the tools and asks for calls in a tag, but leaves earlier calls out. */
export const FORGETFUL_TEMPLATE = `{% if tools %}Call {{ tools[0] | string }} in <tool_call>.<|im_end|>{% endif %}
{%- for m in messages %}{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}{{ 'assistant: ' }}`;
