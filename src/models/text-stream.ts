import type { ModelRequest } from '../core/contracts/model.js';
import { ACTION, FINAL_ANSWER, OBSERVATION, THOUGHT } from '../reply/labels.js';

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
export function sectionStream(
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
