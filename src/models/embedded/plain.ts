// The form that a model is taught, by example, when its chat template knows no tools.

import { isObject } from '../../core/base/json.js';
import type { Call, Message, ToolSpec } from '../../core/contracts/model.js';
import { textOf } from '../../core/contracts/parts.js';
import { openGoal } from '../../core/log/goal-records.js';
import { goalLines, goalsListed, sentBack } from '../../core/wording/to-model.js';
import { EXAMPLES, type Example, SHORT_EXAMPLES } from './examples.js';
import type { CallSyntax } from './grammar.js';
import { canAddGoals, partsLine } from './parts.js';
import type { Turn } from './template.js';

export const THOUGHT = 'Thought:';
export const ANSWER = 'Answer:';
export const PLAIN_SYNTAX: CallSyntax = { before: 'Action: ', between: ' ' };

const RESULT = 'Result: ';
/** Labelled as a result, the goals are what the model quotes for evidence. */
const GOALS = 'Goals:\n';

export function plainTurns(tools: readonly ToolSpec[], messages: readonly Message[], tiny: boolean): Turn[] {
  const turns = messages.map((message) => turn(message, tools.length > 0 ? `${ANSWER} ` : ''));
  if (tools.length === 0) return turns;
  const plans = !tiny && canAddGoals(tools);
  const closes = tools.some(({ name }) => name === 'finish');
  const examples = (tiny ? SHORT_EXAMPLES : EXAMPLES).flatMap((example) => exampleTurns(example, plans, closes));
  const lines = tools
    .filter(({ name }) => !plans || name !== 'update_goals')
    .map(({ name, description, schema }) => `${name} ${sketch(schema)}: ${description}`);
  return [...examples, { role: 'user', content: menu(lines) }, ...turns];
}

function exampleTurns(example: Example, plans: boolean, closes: boolean): Turn[] {
  const { tools, task, parts, steps, answer, closing, tooEarly } = example;
  const model = (content: string): Turn => ({ role: 'assistant', content });
  const user = (content: string): Turn => ({ role: 'user', content });
  const act = (thought: string, action: string): string => `${THOUGHT} ${thought}\n${PLAIN_SYNTAX.before}${action}`;
  // Parts that the model adds follow the request's own goal. Where it cannot add any, the caller has listed them.
  const goals = [...(plans ? [task] : []), ...parts].map((text, index) => openGoal(index + 1, text));
  const listed = goals.slice(-parts.length);

  const turns = [user(`${menu(tools)}\n\n${task}`)];
  if (closes && closing && !plans) turns.push(user(goalsListed(listed, true)));
  for (const [index, [thought, action, result]] of steps.entries()) {
    const planned = plans && index === 0;
    turns.push(model((planned ? `${partsLine(parts)}\n` : '') + act(thought, action)));
    if (planned && closing) turns.push(user(GOALS + goalLines(goals)));
    turns.push(user(RESULT + result));
    if (index === 0 && closes && tooEarly) {
      turns.push(model(`${ANSWER} ${tooEarly}`), user(sentBack(listed, [], true)));
    }
  }
  if (!closes || !closing) return [...turns, model(`${ANSWER} ${answer}`)];
  const verdicts = closing.verdicts.map((verdict, index) => ({ id: listed[index]?.id, ...verdict }));
  const done = verdicts.filter((verdict) => 'evidence' in verdict);
  const blocked = verdicts.filter((verdict) => 'reason' in verdict);
  const args = { answer, done, ...(blocked.length > 0 && { blocked }) };
  return [...turns, model(act(closing.thought, `finish ${JSON.stringify(args)}`))];
}

function menu(lines: readonly string[]): string {
  return `New conversation. Your tools:\n${lines.join('\n')}`;
}

function turn(message: Message, answerLabel: string): Turn {
  if (message.role === 'user') return { role: 'user', content: textOf(message.content) };
  if (message.role === 'tool') {
    return { role: 'user', content: (message.tool === 'update_goals' ? GOALS : RESULT) + message.content };
  }
  if (message.calls.length === 0) return { role: 'assistant', content: answerLabel + message.text };
  const { before, between } = PLAIN_SYNTAX;
  const isPlan = ({ tool, args }: Call): boolean => tool === 'update_goals' && Object.keys(args).join() === 'add';
  const plans = message.calls.filter(isPlan).map(({ args }) => partsLine(args.add));
  const actions = message.calls
    .filter((call) => !isPlan(call))
    .map(({ tool, args }) => `${before}${tool}${between}${JSON.stringify(args)}`);
  const thought = actions.length > 0 ? [`${THOUGHT} ${message.text}`] : [];
  return { role: 'assistant', content: [...plans, ...thought, ...actions].join('\n') };
}

/** A schema's shape in a fraction of its tokens. */
function sketch(schema: unknown): string {
  if (!isObject(schema)) return 'any';
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value)).join(' | ');
  if (schema.type === 'array') return `[${sketch(schema.items)}]`;
  if (!isObject(schema.properties)) return String(schema.type ?? 'any');
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(schema.properties).map(
    ([key, value]) => `"${key}"${required.includes(key) ? '' : '?'}: ${sketch(value)}`,
  );
  return `{${fields.join(', ')}}`;
}
