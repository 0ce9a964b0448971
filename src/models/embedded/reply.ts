import { ModelError, type ModelReply, type ModelRequest, type ToolSpec } from '../../core/contracts/model.js';
import { pointsToRecall } from '../../core/wording/context.js';
import type { Completion, Engine } from './engine.js';
import { guidedMove, move } from './move.js';
import type { Write } from './opening.js';
import { renderPrompt } from './prompt.js';
import type { ChatTemplate } from './template.js';
import { TINY_PARAMETERS, tinyTools } from './tiny.js';

const MAX_OUTPUT_TOKENS = 2048;
/** A prompt that leaves less room than this for the reply is an overflow. */
const LEAST_ROOM = 256;
const TEMPERATURE = 0.3;

/** One reply, within the room that the window and the output cap leave. */
export async function reply(engine: Engine, template: ChatTemplate, request: ModelRequest): Promise<ModelReply> {
  const { instructions, messages, settings, signal } = request;
  const tiny = engine.parameters < TINY_PARAMETERS;
  const offered = tiny ? tinyTools(request) : neededTools(request);
  const prompt = renderPrompt({ instructions, tools: offered, messages }, template, engine.isMarker, tiny);
  const inputTokens = engine.countTokens(prompt);
  if (inputTokens + LEAST_ROOM > engine.contextSize) {
    const message = `The prompt has ${inputTokens} tokens, which leaves no room for a reply in ${engine.contextSize}.`;
    throw new ModelError('overflow', message, { contextWindow: engine.contextSize });
  }

  const pieces: Completion[] = [];
  const spent = (): number => pieces.reduce((sum, { tokens }) => sum + tokens, 0);
  const write: Write = async ({ after, ...options }) => {
    const room = engine.contextSize - engine.countTokens(prompt + after) - 1;
    const piece = await engine.complete({
      ...options,
      prompt: prompt + after,
      maxTokens: Math.max(0, Math.min((settings.maxOutputTokens ?? MAX_OUTPUT_TOKENS) - spent(), room)),
      temperature: settings.temperature ?? (tiny ? 0 : TEMPERATURE),
      seed: request.step,
      penaliseRepeats: tiny,
      signal,
    });
    pieces.push(piece);
    return piece;
  };

  const asked = { ...request, tools: offered };
  const { text, calls } = await (template.syntax || tiny || offered.length === 0
    ? move(write, asked, template.syntax, tiny)
    : guidedMove(write, asked));
  const cachedInputTokens = Math.min(pieces[0]?.cachedTokens ?? 0, inputTokens);
  return {
    ...splitReasoning(text),
    calls,
    truncated: pieces.some(({ cut }) => cut),
    usage: { inputTokens, outputTokens: spent(), cachedInputTokens },
  };
}

/** Some models think aloud although their template was asked not to. */
function splitReasoning(text: string): { text: string; reasoning?: string } {
  const [, reasoning, rest = text] = /^\s*(?:<think>)?(.*?)<\/think>(.*)$/s.exec(text) ?? [];
  return { text: rest.trim(), ...(reasoning?.trim() && { reasoning: reasoning.trim() }) };
}

/** A small model takes `recall` for a way to look things up, so it gets it only once something has left the prompt. */
function neededTools({ tools, messages }: ModelRequest): readonly ToolSpec[] {
  return messages.some(pointsToRecall) ? tools : tools.filter(({ name }) => name !== 'recall');
}
