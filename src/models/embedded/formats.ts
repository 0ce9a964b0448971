// How each kind of model reads tools, calls and results, and how it writes a call.
import type { Call, Message, Prompt } from '../../core/contracts/model.js';
import { textOf } from '../../core/contracts/parts.js';
import type { Engine } from './engine.js';
import { type CallSyntax, chatTemplate, type Turn, toolJson, wireId } from './template.js';

export interface Format {
  /** The text that the model continues as the assistant. */
  render(prompt: Prompt): string;
  syntax: CallSyntax;
}

const BETWEEN = '", "arguments": ';
const TAGGED: CallSyntax = { before: '<tool_call>\n{"name": "', between: BETWEEN, after: '}' };
/** Its subject is far from any likely task. */
const EXAMPLE: Message[] = [
  { role: 'user', content: [{ type: 'text', text: 'When does train K512 leave?' }] },
  { role: 'assistant', text: '', calls: [{ id: 'c0', tool: 'find_train', args: { number: 'K512' } }] },
  { role: 'tool', call: 'c0', tool: 'find_train', ok: true, content: '{"from":"Ghent","leaves":"07:45"}' },
  { role: 'assistant', text: 'Train K512 leaves at 07:45.', calls: [] },
];

/** The chat template in the model's file does as much of the work as it can. */
export function detectFormat(template: Engine['template']): Format {
  const { render, syntax, showsTools } = chatTemplate(template);
  const mentions = (text: string): boolean => template.source?.includes(text) === true;
  const withTurns =
    (turn: (message: Message) => Turn): Format['render'] =>
    ({ instructions, tools, messages }) =>
      render([...system(instructions), ...messages.map(turn)], tools);

  if (syntax) return { syntax, render: withTurns(nativeTurn) };
  // The templates of Granite 3 and SmolLM3 list the tools, but leave earlier calls out.
  if (mentions('<|start_of_role|>') && mentions('<|tool_call|>')) return GRANITE;
  if (showsTools && mentions('<tool_call>')) return { syntax: TAGGED, render: withTurns(taggedTurn) };
  return { syntax: TAGGED, render: (prompt) => render(taughtTurns(prompt)) };
}

/** Granite's own template also indents the list of tools, which costs many tokens. */
const GRANITE: Format = {
  syntax: { before: '<|tool_call|>[{"name": "', between: BETWEEN, after: '}]' },
  render({ instructions, tools, messages }) {
    const how =
      tools.length > 0 ? 'To use a tool, reply only with <|tool_call|> followed by a JSON list of calls.' : '';
    const turns = [
      ...system(instructions, how),
      ...(tools.length > 0 ? [{ role: 'available_tools', content: `[${tools.map(toolJson).join(', ')}]` }] : []),
      ...messages.map((message) => {
        const calls = message.role === 'assistant' ? message.calls.map(callJson).join(', ') : '';
        return { role: message.role, content: renderContent(message) + (calls && `<|tool_call|>[${calls}]`) };
      }),
    ];
    const open = (role: string): string => `<|start_of_role|>${role}<|end_of_role|>`;
    return turns.map(({ role, content }) => `${open(role)}${content}<|end_of_text|>\n`).join('') + open('assistant');
  },
};

/** Calls and results as JSON in tags, inside ordinary turns. Many open models were trained on this form. */
function taggedTurn(message: Message): Turn {
  const content = renderContent(message);
  if (message.role === 'user') return { role: 'user', content };
  if (message.role === 'tool') return { role: 'user', content: `<tool_response>\n${content}\n</tool_response>` };
  const calls = message.calls.map((call) => `<tool_call>\n${callJson(call)}\n</tool_call>`);
  return { role: 'assistant', content: [content, ...calls].join('\n').trim() };
}

/** A model that was not trained on tools is told the tagged form, and copies it from one short exchange. */
function taughtTurns({ instructions, tools, messages }: Prompt): Turn[] {
  if (tools.length === 0) return [...system(instructions), ...messages.map(taggedTurn)];
  const manual = [
    '### Tools\n\nYou may call functions to help the user. Their signatures are within <tools></tools> XML tags:\n',
    `<tools>\n${tools.map(toolJson).join('\n')}\n</tools>\n`,
    'To call a function, return a JSON object with its name and arguments within <tool_call></tool_call> XML tags:',
    '<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call>',
  ];
  return [...system(instructions, manual.join('\n')), ...[...EXAMPLE, ...messages].map(taggedTurn)];
}

function nativeTurn(message: Message): Turn {
  const turn = { role: message.role, content: renderContent(message) };
  if (message.role === 'tool') return { ...turn, name: message.tool, tool_call_id: wireId(message.call) };
  if (message.role === 'user' || message.calls.length === 0) return turn;
  const tool_calls = message.calls.map(
    ({ id, tool, args }) => ({ id: wireId(id), type: 'function', function: { name: tool, arguments: args } }) as const,
  );
  return { ...turn, tool_calls };
}

function system(...paragraphs: string[]): Turn[] {
  const content = paragraphs.join('\n\n').trim();
  return content ? [{ role: 'system', content }] : [];
}

function renderContent(message: Message): string {
  if (message.role === 'user') return textOf(message.content);
  return message.role === 'tool' ? message.content : message.text;
}

/** Spaced as models write it, so that the engine finds the call in its cache when it comes back in the next prompt. */
function callJson({ tool, args }: Call): string {
  return JSON.stringify({ name: tool, arguments: args }, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ', ');
}
