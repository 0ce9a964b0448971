import {
  ModelError,
  type ModelReply,
  type ModelRequest,
  type Prompt,
  type ToolSpec,
} from '../../core/contracts/model.js';
import type { Completion, CompletionRequest, Engine } from './engine.js';
import type { Format } from './formats.js';
import { callGrammar, jsonGrammar } from './grammar.js';
import type { CallSyntax } from './template.js';

const MAX_OUTPUT_TOKENS = 2048;
/** A prompt that leaves less room than this for the reply is an overflow. */
const LEAST_ROOM = 256;
const TEMPERATURE = 0.3;
const MARKER_SHAPE = /<[^\s<>"\\]{1,40}>|\[\/?[A-Z_]{3,30}\]/g;
/** The tags that our own formats write, which a model's vocabulary and template may not know. */
const OUR_TAG = /^<\/?(tool_call|tool_response|think)>$/;
/** The part of a call's start that shows it to be one: a tag such as `<tool_call>`, or else the first word. */
const OPENER = /^<[^>]+>|^\[[A-Z_]+\]|^[^\s:]+/;
/** A model that takes the wrong tag, or begins to invent a result, is made to write a call in its own format. */
const OTHER_OPENERS = ['<tool_call>', '<tool_response>'];

/** Continues the reply, which so far reads `after`. */
type Write = (after: string, options: Pick<CompletionRequest, 'grammar' | 'onText'>) => Promise<Completion>;

/** One reply: free text, then at most one call, which a grammar holds to a tool's name and schema. */
export async function reply(engine: Engine, { render, syntax }: Format, request: ModelRequest): Promise<ModelReply> {
  const { settings, signal, onDelta } = request;
  const prompt = render(withoutMarkers(request, engine));
  const inputTokens = engine.countTokens(prompt);
  if (inputTokens + LEAST_ROOM > engine.contextSize) {
    const message = `The prompt has ${inputTokens} tokens, which leaves no room for a reply in ${engine.contextSize}.`;
    throw new ModelError('overflow', message, { contextWindow: engine.contextSize });
  }

  const pieces: Completion[] = [];
  const spent = (): number => pieces.reduce((sum, { tokens }) => sum + tokens, 0);
  const write: Write = async (after, options) => {
    const room = engine.contextSize - engine.countTokens(prompt + after) - 1;
    const piece = await engine.complete({
      ...options,
      prompt: prompt + after,
      maxTokens: Math.max(0, Math.min((settings.maxOutputTokens ?? MAX_OUTPUT_TOKENS) - spent(), room)),
      temperature: settings.temperature ?? TEMPERATURE,
      seed: request.step,
      signal,
    });
    pieces.push(piece);
    return piece;
  };

  const tools = callable(request);
  const openers = request.tools.length > 0 ? [OPENER.exec(syntax.before)?.[0] ?? syntax.before, ...OTHER_OPENERS] : [];
  const { text, opened } =
    request.forceTool && tools.length > 0
      ? { text: '', opened: true }
      : await writeUntil(
          write,
          openers,
          (delta) => onDelta('text', delta),
          request.replySchema && jsonGrammar(request.replySchema),
        );
  const calls: ModelReply['calls'] = [];
  if (opened && tools.length > 0) {
    const call = await write(text + syntax.before, {
      grammar: callGrammar(tools, syntax),
      onText: (delta) => void onDelta('arguments', delta),
    });
    if (!call.cut) calls.push(readCall(call.text, syntax));
  }

  const cachedInputTokens = Math.min(pieces[0]?.cachedTokens ?? 0, inputTokens);
  return {
    ...splitReasoning(text),
    calls,
    truncated: pieces.some(({ cut }) => cut),
    usage: { inputTokens, outputTokens: spent(), cachedInputTokens },
  };
}

/** A zero-width space breaks up each of the model's markers, so that a tool's result cannot pose as another turn. */
function withoutMarkers({ instructions, tools, messages }: Prompt, engine: Engine): Prompt {
  const breakUp = (found: string): string =>
    OUR_TAG.test(found) || engine.isMarker(found) ? `${found[0]}\u200B${found.slice(1)}` : found;
  return JSON.parse(JSON.stringify({ instructions, tools, messages }).replace(MARKER_SHAPE, breakUp));
}

function callable({ tools, purpose, forceTool }: ModelRequest): readonly ToolSpec[] {
  const only = purpose === 'wrap_up' ? 'finish' : forceTool;
  return only === undefined ? tools : tools.filter(({ name }) => name === only);
}

/** Streams text until the model ends its turn or opens a call. What may be the start of an opener is held back. */
async function writeUntil(
  write: Write,
  openers: readonly string[],
  show: (delta: string) => void,
  grammar: string | undefined,
): Promise<{ text: string; opened: boolean }> {
  let [text, shown, opened] = ['', 0, false];
  const mayOpen = (opener: string): boolean => opener.startsWith(text.slice(shown, shown + opener.length));
  await write('', {
    grammar,
    onText(delta) {
      text += delta;
      const from = shown;
      while (shown < text.length && !openers.some(mayOpen)) shown++;
      show(text.slice(from, shown));
      opened = openers.some((opener) => text.startsWith(opener, shown));
      return opened;
    },
  });
  if (opened) return { text: text.slice(0, shown), opened };
  show(text.slice(shown));
  return { text, opened };
}

function readCall(text: string, { between, after }: CallSyntax): { tool: string; args: string } {
  const at = text.indexOf(between);
  if (at < 0) throw new ModelError('transient', 'The embedded model wrote a call that its grammar does not allow.');
  return { tool: text.slice(0, at), args: text.slice(at + between.length, text.trimEnd().length - after.length) };
}

/** Some models think aloud although their template was asked not to. */
function splitReasoning(text: string): { text: string; reasoning?: string } {
  const [, reasoning, rest = text] = /^\s*(?:<think>)?(.*?)<\/think>(.*)$/s.exec(text) ?? [];
  return { text: rest.trim(), ...(reasoning?.trim() && { reasoning: reasoning.trim() }) };
}
