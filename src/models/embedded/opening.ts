// The part of a reply that comes before its call.
import type { ModelRequest, ToolSpec } from '../../core/contracts/model.js';
import type { Completion, CompletionRequest } from './engine.js';
import { type CallSyntax, literal } from './grammar.js';
import { ANSWER, PLAIN_SYNTAX, THOUGHT } from './plain.js';

const SENTENCE = String.raw`root ::= " " ([^\n.。] | "." [^ \n]){1,160} [.。]? "\n"?`;
const PARAGRAPH = String.raw`root ::= " " [^\n]{1,500}`;

/** Continues the reply, which so far reads `after`. */
export type Write = (options: Pick<CompletionRequest, 'grammar' | 'onText'> & { after: string }) => Promise<Completion>;

interface Opening {
  text: string;
  /** What the reply holds before its call. Absent when it makes none. */
  lead?: string;
}

/** Text until the model ends its turn or opens a call. */
export async function freeText(write: Write, { onDelta, forceTool }: ModelRequest, opener?: string): Promise<Opening> {
  if (opener && forceTool) return { text: '', lead: '' };
  const { text, opened, cut } = await writeUntil(write, { after: '' }, opener ? [opener] : [], (delta) =>
    onDelta('text', delta),
  );
  return opened && !cut ? { text, lead: text } : { text };
}

/** What may be the start of an opener is held back from `show` until it turns out not to be. */
async function writeUntil(
  write: Write,
  start: Omit<Parameters<Write>[0], 'onText'>,
  openers: readonly string[],
  show: (delta: string) => void,
): Promise<{ text: string; opened: boolean; cut: boolean }> {
  let [text, sent, at] = ['', 0, -1];
  const { cut } = await write({
    ...start,
    onText(delta) {
      text += delta;
      at = openers.map((opener) => text.indexOf(opener, sent)).find((found) => found >= 0) ?? -1;
      let safe = at < 0 ? sent : at;
      while (at < 0 && safe < text.length && !openers.some((opener) => opener.startsWith(text.slice(safe)))) safe++;
      show(text.slice(sent, safe));
      sent = safe;
      return at >= 0;
    },
  });
  if (at >= 0) return { text: text.slice(0, at), opened: true, cut };
  if (sent < text.length) show(text.slice(sent));
  return { text, opened: false, cut };
}

/** A model that was not trained on tools picks a label: an answer, or one sentence of thought and then a call. */
export async function plainOpening(
  write: Write,
  request: ModelRequest,
  tools: readonly ToolSpec[],
  tiny: boolean,
): Promise<Opening> {
  const { forceTool, onDelta } = request;
  const labels = tools.length > 0 ? (forceTool ? [THOUGHT] : [THOUGHT, ANSWER]) : [ANSWER];
  const grammar = `root ::= ${labels.map(literal).join(' | ')}`;
  const { text: label } = await write({ after: '', grammar, onText: () => void onDelta('text', '') });
  if (!labels.includes(label)) return { text: '' };
  let started = false;
  const { text, opened, cut } = await writeUntil(
    write,
    { after: label, ...(label === THOUGHT ? { grammar: SENTENCE } : tiny && { grammar: PARAGRAPH }) },
    // An answer that goes on to a call was a thought.
    tools.map(({ name }) => `\n${PLAIN_SYNTAX.before}${name}${PLAIN_SYNTAX.between}{`),
    (delta) => {
      onDelta('text', started ? delta : delta.trimStart());
      started ||= delta.trim() !== '';
    },
  );
  return (label === THOUGHT || opened) && !cut ? { text, lead: `${label}${text.trimEnd()}\n` } : { text };
}

/** What shows that a call has begun: its tag, such as `<tool_call>`, or else its first word. */
export function opener({ before }: CallSyntax): string {
  return /^<[^>]+>|^\[[A-Z_]+\]|^[^\s:]+/.exec(before)?.[0] ?? before;
}
