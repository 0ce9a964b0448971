import type { Model, ModelReply, ModelRequest } from '../core/contracts/model.js';
import { findFinalAnswer } from '../reply/action-calls.js';
import { findTextCalls } from '../reply/text-calls.js';
import { inTextForm } from './text-form.js';
import { sectionStream } from './text-stream.js';

/**
 * Lets a model without native tool calls use tools, through the classic Thought / Action / Observation form.
 * `forceTool` is not passed on: a request made for one step only would keep the next prompt from extending this one.
 */
export function textProtocol(model: Model): Model {
  return {
    name: model.name,
    contextWindow: model.contextWindow,
    price: model.price,
    stallMs: model.stallMs,
    fileTypes: model.fileTypes,
    promptForms: ['text', ...(model.promptForms ?? [])],
    async generate(request: ModelRequest): Promise<ModelReply> {
      const { tools } = request;
      const plain = { ...request, ...inTextForm(request), forceTool: undefined };
      if (tools.length === 0) return model.generate(plain);
      const reply = await untilObservation(model, plain, (text) => !!findTextCalls(text, tools));
      const final = findFinalAnswer(reply.text ?? '');
      if (final) return { ...reply, text: final.answer, reasoning: reply.reasoning || final.thought || undefined };
      return { ...reply, ...findTextCalls(reply.text ?? '', tools) };
    },
  };
}

/**
 * Cuts the reply where the model starts to invent a result, which it may otherwise do up to its output cap.
 * A stop sequence would not do: some models refuse one, and it would also cut an answer that has the word.
 */
async function untilObservation(
  model: Model,
  request: ModelRequest,
  hasCall: (text: string) => boolean,
): Promise<ModelReply> {
  const cut = new AbortController();
  const seen = { text: '', reasoning: '', arguments: '' };
  const sections = sectionStream(request.onDelta, () => {
    if (hasCall(seen.text)) cut.abort();
    return cut.signal.aborted;
  });
  const onDelta: ModelRequest['onDelta'] = (kind, delta) => {
    if (cut.signal.aborted) return;
    seen[kind] += delta;
    if (kind !== 'text') return request.onDelta(kind, delta);
    request.onDelta('arguments', '');
    sections.write(delta);
  };
  try {
    const reply = await model.generate({ ...request, onDelta, signal: AbortSignal.any([request.signal, cut.signal]) });
    sections.end();
    return reply;
  } catch (error) {
    if (!cut.signal.aborted || request.signal.aborted) throw error;
    return { text: seen.text, ...(seen.reasoning && { reasoning: seen.reasoning }) };
  }
}
