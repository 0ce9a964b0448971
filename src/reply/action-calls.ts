import type { ToolSpec } from '../core/contracts/model.js';
import { ACTION, FINAL_ANSWER, INPUT, OBSERVATION, THOUGHT } from './labels.js';
import {
  findClosing,
  findUnquoted,
  parametersOf,
  parseJson,
  type TextCall,
  toolNamed,
  typedValue,
} from './text-values.js';

const MOVE = new RegExp(String.raw`${ACTION.source}|(?<final>${FINAL_ANSWER.source})|^(?=Finish\[)`, 'gm');
const OBJECT = /^(?:```\w*\s*)?\{\s*(?:["'}]|\w+\s*:)/;
const NEXT_LABEL = new RegExp([OBSERVATION, THOUGHT, ACTION, FINAL_ANSWER].map(({ source }) => source).join('|'), 'm');

/** The two parts of a reply that gives its answer after "Final Answer:", with no action before it. */
export function findFinalAnswer(text: string): { thought: string; answer: string } | undefined {
  const move = findUnquoted(text, MOVE);
  if (!move?.groups?.final) return undefined;
  const before = text.slice(0, move.index).trim();
  // A worked solution may end with these words too, and all of it is then the answer.
  if (before && !THOUGHT.test(before)) return undefined;
  return { thought: before.replace(THOUGHT, ''), answer: text.slice(move.index + move[0].length).trim() };
}

/** Calls in the classic Thought / Action / Observation form. */
export function findActionCalls(
  text: string,
  tools: readonly ToolSpec[],
): { text: string; calls: TextCall[] } | undefined {
  const move = findUnquoted(text, MOVE);
  if (!move) return undefined;
  const before = text.slice(0, move.index).trim();
  const after = text.slice(move.index + move[0].length);
  const inForm = THOUGHT.test(before);
  const thought = before.replace(THOUGHT, '');
  if (move.groups?.final) {
    const final = findFinalAnswer(text);
    return final && { text: final.thought, calls: [{ tool: 'finish', args: { answer: final.answer } }] };
  }
  const calls: TextCall[] = [];
  let rest = after;
  do {
    const read = readAction(rest.replace(ACTION, '').trim());
    if (!read) break;
    const tool = toolNamed(read.name, tools);
    const isFinish = read.name.toLowerCase() === 'finish';
    if (!tool && (!inForm || isFinish || read.input === undefined)) break;
    rest = read.rest.trim();
    // After ordinary prose, "Action:" may head a piece of advice or an example. Only a whole, last call counts.
    const isLast = rest === '' || NEXT_LABEL.exec(rest)?.index === 0;
    if (before && !inForm && (!isLast || read.input === undefined)) break;
    // An answer written before the results of the calls beside it would be a guess.
    if (isFinish && calls.some((call) => call.tool !== 'update_goals')) break;
    calls.push({ tool: tool?.name ?? read.name, args: argumentsFor(read.input ?? '', tool) });
  } while (ACTION.test(rest));
  return calls.length > 0 ? { text: thought, calls } : undefined;
}

/** One action from the start of the text, in any of its spellings, and what follows it. */
function readAction(text: string): { name: string; input?: string; rest: string } | undefined {
  const [, name, tail = ''] = /^`?([\w.-]+)`?(.*)$/s.exec(text) ?? [];
  if (!name) return undefined;
  const body = tail.trim();
  if (INPUT.test(body)) {
    const input = body.replace(INPUT, '').trim();
    const end = endOfInput(input, name.toLowerCase() === 'finish');
    return { name, input: input.slice(0, end).trim(), rest: input.slice(end) };
  }
  if (OBJECT.test(body)) {
    const end = endOfInput(body, false);
    return { name, input: body.slice(0, end).trim(), rest: body.slice(end) };
  }
  if (!/^(?: ?\[|\()/.test(tail)) return /^[ \t\r]*(?:\n|$)/.test(tail) ? { name, rest: body } : undefined;
  const balanced = findClosing(body);
  const end = balanced < 0 ? body.search(body[0] === '[' ? /\]\s*$/m : /\)\s*$/m) : balanced;
  return end < 0 ? undefined : { name, input: body.slice(1, end).trim(), rest: body.slice(end + 1) };
}

function endOfInput(input: string, isAnswer: boolean): number {
  const enclosed = input.startsWith('{') ? findClosing(input) + 1 : /^```.*?\n```/s.exec(input)?.[0].length;
  if (enclosed && !(isAnswer && input.startsWith('`'))) return enclosed;
  const end = isAnswer ? -1 : input.search(NEXT_LABEL);
  return end < 0 ? input.length : end;
}

function argumentsFor(input: string, tool: ToolSpec | undefined): unknown {
  if (tool?.name === 'finish' && !/^(?:```\w*\s*)?\{.*["']?answer["']?\s*:/s.test(input)) return { answer: input };
  if (input === '' || /^(?:```\w*\s*)?\{/.test(input)) return input;
  const parameters = parametersOf(tool);
  const names = Object.keys(parameters);
  const required = tool?.schema.required;
  const name = names.length === 1 ? names[0] : Array.isArray(required) ? required[0] : undefined;
  if (typeof name !== 'string') return names.length === 0 && /^(?:none|null|n\/a)$/i.test(input) ? {} : input;
  const unquoted = input.startsWith('"') ? parseJson(input) : /^'([^']*)'$/.exec(input)?.[1];
  return { [name]: typedValue(typeof unquoted === 'string' ? unquoted : input, parameters[name]) };
}
