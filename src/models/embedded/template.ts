import { Template } from '@huggingface/jinja';
import type { ToolSpec } from '../../core/contracts/model.js';
import type { Engine } from './engine.js';

/** How a call is written: `${before}${name}${between}${arguments}${after}`, the arguments in JSON. */
export interface CallSyntax {
  before: string;
  between: string;
  /** The brackets that close the call. */
  after: string;
}

/** A message in the shape that chat templates expect. */
export interface Turn {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
  name?: string;
  tool_call_id?: string;
  tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: object } }[];
}

export interface ChatTemplate {
  /** The text that the model continues as the assistant. */
  render(turns: readonly Turn[], tools?: readonly ToolSpec[]): string;
  /** How the model was trained to write a call, if it was and the arguments are JSON. */
  syntax: CallSyntax | undefined;
  /** Whether it tells the model of the tools that it is given. */
  showsTools: boolean;
}

const CHATML =
  "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}{% endfor %}{{ '<|im_start|>assistant\n' }}";
const QUESTION: Turn = { role: 'user', content: 'Why?' };
const TOOLS = [{ name: 'probe_tool', description: 'probe_description', schema: { type: 'object', properties: {} } }];

/** The template in the model's file, or ChatML if it has none that runs. What it can do is found by trying it. */
export function chatTemplate({ source, bos, eos }: Engine['template']): ChatTemplate {
  const template = source === undefined ? undefined : attempt(() => new Template(source));
  const run = (messages: readonly Turn[], tools: readonly unknown[]): string =>
    (template as Template).render({
      messages,
      ...(tools.length > 0 && { tools }),
      add_generation_prompt: true,
      // Long reasoning costs minutes a step on a CPU.
      enable_thinking: false,
      bos_token: bos,
      eos_token: eos,
    });
  // Our Jinja cannot apply the `string` filter to an object, so a template that does so gets each tool as text.
  const declare = attempt(() => run([QUESTION], TOOLS.map(declaration))) ? declaration : toolJson;
  const raw: ChatTemplate['render'] = (turns, tools = []) => run(turns, tools.map<unknown>(declare));
  if (!attempt(() => raw([QUESTION]).includes(QUESTION.content))) return chatTemplate({ source: CHATML, bos, eos });

  const hasSystem = attempt(() => raw([{ role: 'system', content: 'probe_rule' }, QUESTION]).includes('probe_rule'));
  const role = (turn: Turn): Turn => (turn.role === 'system' && !hasSystem ? { ...turn, role: 'user' } : turn);
  return {
    render: (turns, tools) => raw(joinUserTurns(turns.map(role)), tools),
    syntax: attempt(() => findSyntax(raw)),
    showsTools: attempt(() => raw([QUESTION], TOOLS).includes('probe_description')) ?? false,
  };
}

/** Some templates insist on ids of nine letters and digits. */
export function wireId(id: string): string {
  return id.padStart(9, '0');
}

/** Renders one reply as text and once more as a call. The call begins where the two first differ. */
function findSyntax(render: ChatTemplate['render']): CallSyntax | undefined {
  const [name, id] = ['probe_tool', wireId('c1')];
  const call = { id, type: 'function', function: { name, arguments: { probe_key: 1 } } } as const;
  const asText = render([QUESTION, { role: 'assistant', content: 'Because.' }, QUESTION], TOOLS);
  const asCall = render(
    [
      QUESTION,
      { role: 'assistant', content: '', tool_calls: [call] },
      { role: 'tool', content: 'probe_result', name, tool_call_id: id },
      { role: 'assistant', content: 'So.' },
      QUESTION,
    ],
    TOOLS,
  );
  const after = (text: string): string => text.slice(text.indexOf(QUESTION.content));
  const header = after(asText).indexOf('Because.');
  if (!asCall.includes('probe_description') || !asCall.includes('probe_result') || header < 0) return undefined;
  let start = 0;
  while (start < header && after(asText)[start] === after(asCall)[start]) start++;
  const [, before, between, closing = ''] =
    /^\s*(.+?)probe_tool(.{0,40}?)\{"probe_key": ?1\}([}\]]*)/s.exec(after(asCall).slice(start)) ?? [];
  return before && between ? { before, between, after: closing } : undefined;
}

/** A tool in the shape that chat templates expect. */
function declaration({ name, description, schema: { $schema, ...parameters } }: ToolSpec): {
  type: 'function';
  function: object;
} {
  return { type: 'function', function: { name, description, parameters } };
}

export function toolJson(tool: ToolSpec): string {
  return JSON.stringify(declaration(tool).function);
}

/** Some templates refuse two user turns in a row. */
function joinUserTurns(turns: readonly Turn[]): Turn[] {
  const joined: Turn[] = [];
  for (const turn of turns) {
    const last = joined.at(-1);
    if (turn.role === 'user' && last?.role === 'user') last.content += `\n\n${turn.content}`;
    else joined.push({ ...turn });
  }
  return joined;
}

function attempt<Value>(action: () => Value): Value | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
