import { isControlTool } from '../../core/contracts/control-names.js';
import { ModelError, type ModelRequest, type ToolSpec } from '../../core/contracts/model.js';
import { pointsToRecall } from '../../core/wording/context.js';
import { type CallSyntax, callGrammar } from './grammar.js';
import { freeText, opener, plainOpening, type Write } from './opening.js';
import { canAddGoals, partsAreDue, writeParts } from './parts.js';
import { PLAIN_SYNTAX } from './plain.js';
import { knownWords, TINY_BOUNDS } from './tiny.js';

interface Move {
  text: string;
  calls: { tool: string; args: string }[];
}

/** Free text, then at most one call, which a grammar holds to a tool's name and schema. */
export async function move(
  write: Write,
  request: ModelRequest,
  native: CallSyntax | undefined,
  tiny: boolean,
): Promise<Move> {
  const tools = callable(request);
  const syntax = native ?? PLAIN_SYNTAX;
  const { text, lead } = await (request.tools.length > 0 && !native
    ? plainOpening(write, request, tools, tiny)
    : freeText(write, request, tools.length > 0 ? opener(syntax) : undefined));
  if (lead === undefined) return { text, calls: [] };
  // Goals and answers are the model's own words.
  const words = tiny && !tools.some(({ name }) => isControlTool(name)) ? knownWords(request.messages) : [];
  const call = await write({
    after: lead,
    grammar: callGrammar(tools, syntax, tiny ? { ...TINY_BOUNDS, words } : undefined),
    onText: (delta) => void request.onDelta('arguments', delta),
  });
  return { text, calls: call.cut ? [] : [readCall(call.text, syntax, tools)] };
}

/** A move in the plain form by a model that can keep goals. A request's parts become goals beside its first call. */
export async function guidedMove(write: Write, request: ModelRequest): Promise<Move> {
  const asked = { ...request, tools: withinReach(request) };
  if (!partsAreDue(request)) return move(write, asked, undefined, false);
  const { line, parts } = await writeParts(write, request);
  if (parts.length === 0) return { text: '', calls: [] };
  const plan = { tool: 'update_goals', args: JSON.stringify({ add: parts }) };
  if (request.forceTool) return { text: '', calls: [plan] };
  const first = await move((options) => write({ ...options, after: line + options.after }), asked, undefined, false);
  // A lone part is the request itself, and an answer without a call has nothing to quote.
  return parts.length > 1 && first.calls.length > 0 ? { ...first, calls: [plan, ...first.calls] } : first;
}

/** Such a model would finish, or ask the user, before it has looked. It can still do either in a plain answer. */
function withinReach({ tools, messages, purpose, forceTool }: ModelRequest): readonly ToolSpec[] {
  if (forceTool || purpose !== 'step') return tools;
  // The notes of a compaction stand for work, although they are a notice.
  const last = messages.findLast((message) => message.role !== 'user' || !message.notice || pointsToRecall(message));
  if (last?.role === 'user' && !last.notice)
    return tools.filter(({ name }) => name === 'recall' || !isControlTool(name));
  return canAddGoals(tools) ? tools.filter(({ name }) => name !== 'update_goals') : tools;
}

function callable({ tools, purpose, forceTool }: ModelRequest): readonly ToolSpec[] {
  if (purpose === 'summary') return [];
  const only = purpose === 'wrap_up' ? 'finish' : forceTool;
  return only === undefined ? tools : tools.filter(({ name }) => name === only);
}

function readCall(
  text: string,
  { before, between }: CallSyntax,
  tools: readonly ToolSpec[],
): { tool: string; args: string } {
  for (const { name } of tools) {
    const head = before + name + between;
    if (text.startsWith(head)) return { tool: name, args: text.slice(head.length) };
  }
  throw new ModelError('transient', 'The embedded model wrote a call that its grammar does not allow.');
}
