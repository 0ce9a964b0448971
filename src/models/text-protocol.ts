import type { Model, ModelReply, ModelRequest } from '../core/contracts/model.js';
import { findFinalAnswer } from '../reply/action-calls.js';
import { ACTION, FINAL_ANSWER, OBSERVATION, THOUGHT } from '../reply/labels.js';
import { findTextCalls } from '../reply/text-calls.js';
import { inTextForm } from './text-form.js';

/**
 * Lets a model without native tool calls use tools, through the classic Thought / Action / Observation form.
 * `forceTool` is not passed on: a request made for one step only would keep the next prompt from extending this one.
 */
export function textProtocol(model: Model): Model {
  return {
    name: model.name,
    contextWindow: model.contextWindow,
    assumedWindow: model.assumedWindow,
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

/** Enough of a line to tell its label. */
const LABEL_LENGTH = 20;

/** `prose` has no label, and is the answer unless an action follows. Inside an `answer` or a `finish`, labels are text. */
type Section = 'start' | 'prose' | 'thought' | 'action' | 'answer' | 'finish';
const STREAMS_AS = {
  start: 'arguments',
  prose: 'text',
  thought: 'reasoning',
  action: 'arguments',
  answer: 'text',
  finish: 'arguments',
} as const;

/**
 * Passes on a reply in the Thought / Action form as it arrives, each section as its kind of delta and without its label.
 * `stopsAtObservation` is asked at each line that starts an observation. Once it says yes, nothing more is passed on.
 */
function sectionStream(
  onDelta: ModelRequest['onDelta'],
  stopsAtObservation: () => boolean,
): { write(delta: string): void; end(): void } {
  let section: Section = 'start';
  let held = '';
  let atLineStart = true;
  let stopped = false;

  const flush = (): void => {
    let text = held;
    held = '';
    if (atLineStart && section !== 'answer' && section !== 'finish') {
      stopped ||= OBSERVATION.test(text) && stopsAtObservation();
      section = sectionAt(text, section);
      if (section === 'thought' || section === 'answer')
        text = text.replace(section === 'answer' ? FINAL_ANSWER : THOUGHT, '');
    }
    atLineStart = text.endsWith('\n');
    if (!stopped) onDelta(STREAMS_AS[section], text);
  };
  return {
    write(delta) {
      for (const piece of delta.split(/(?<=\n)/)) {
        held += piece;
        if (!atLineStart || held.length >= LABEL_LENGTH || held.endsWith('\n')) flush();
      }
    },
    end() {
      if (held) flush();
    },
  };
}

function sectionAt(line: string, before: Section): Section {
  if (ACTION.test(line)) return /^finish\b/i.test(line.replace(ACTION, '')) ? 'finish' : 'action';
  if (FINAL_ANSWER.test(line) && before !== 'prose') return before === 'action' ? 'finish' : 'answer';
  if (before !== 'start' || !line.trim()) return before;
  return THOUGHT.test(line) ? 'thought' : 'prose';
}
