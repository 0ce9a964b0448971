import { MAX_RECORD_BYTES, TOO_LARGE } from '../input/limits.js';
import { type Recorder, startRecorder } from '../recorder.js';
import type { RecordedCall } from '../types.js';
import type { Host } from './format.js';
import { fieldsOf, readCall, unpack } from './values.js';

const CHINESE: Record<string, string> = {
  问题: 'Question',
  思考: 'Thought',
  行动输入: 'Action Input',
  行动: 'Action',
  观察: 'Observation',
  最终答案: 'Final Answer',
};
const LABELS = 'Question|Claim|Task|Thought|Action Input|Action|Act|Observation|Obs|Final Answer|Correct answer';
/** A label and its number, plain or in Markdown's bold, and then the text. */
const labelled = (labels: string): string => String.raw`(?:\*\*)?(${labels}) ?(\d*)(?:\*\*)? ?[:：](?:\*\*(?!\S))?`;
const LABEL = new RegExp(String.raw`^\s*(?:\d+ )?${labelled([LABELS, ...Object.keys(CHINESE)].join('|'))}(.*)$`, 's');
const ACTION = new RegExp(String.raw`^[ \t]*${labelled('Action|Act|行动')}`, 'm');
/** What harnesses print between episodes: a rule, or a Python dict of scores. */
const TRAILER = /^(-{5,}|={5,})\s*$|^\{'.*'(reward|em|steps)':/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: verbose agent logs are coloured
const COLOUR = /\x1b\[[\d;]*m/g;

export function looksLikeReact(head: string): boolean {
  return ACTION.test(head.replace(COLOUR, ''));
}

export interface TextReader {
  add(text: string, line: number): void;
  /** False if the text had no action followed by an observation, nor one after a thought. */
  end(): boolean;
}

/** Classic ReAct text. An episode ends at a new question, at `reset`, or when the numbering starts again. */
export function startReact(host: Host): TextReader {
  let run: { recorder: Recorder; number: number } | undefined;
  let field: { label: string; number: number; line: number; text: string; ended?: true } | undefined;
  let task = '';
  let thought = '';
  let action: string | undefined;
  let input: string | undefined;
  let convincing = false;
  let episodes = 0;

  function flushAction(): void {
    if (action === undefined || !run) return;
    convincing ||= thought !== '';
    if (action !== 'Final Answer')
      run.recorder.add({ type: 'reply', text: thought, calls: [parseAction(action, input)] });
    else run.recorder.add({ type: 'reply', answer: input });
    thought = '';
    action = input = undefined;
  }

  function endRun(): void {
    flushAction();
    if (run && convincing) run.recorder.end(`episode ${++episodes}`, 'react');
    run = undefined;
  }

  function endField(): void {
    if (!field) return;
    const { label, number } = field;
    const text = field.text.trim();
    field = undefined;
    if (label === 'Action Input') input = text;
    else if (label.startsWith('Obs')) {
      convincing ||= action !== undefined;
      flushAction();
      run?.recorder.add({ type: 'result', text });
    } else if (label.startsWith('Act')) {
      flushAction();
      if (text === 'reset' || (run && number === 1 && run.number >= 1)) endRun();
      if (!run) {
        run = { recorder: startRecorder(host), number };
        run.recorder.add({ type: 'user', text: task });
      }
      run.number = number;
      action = text;
    } else if (label === 'Thought') {
      flushAction();
      thought = text;
    } else {
      flushAction();
      if (label === 'Final Answer') run?.recorder.add({ type: 'reply', text, answer: text });
      endRun();
      task = text;
    }
  }

  return {
    add(raw, line) {
      const text = raw.replace(COLOUR, '');
      const match = LABEL.exec(text);
      const label = CHINESE[match?.[1] ?? ''] ?? match?.[1] ?? '';
      // An observation may itself show a question or a task, on the line after its label.
      const quoted =
        /^(Question|Claim|Task|Correct)/.test(label) && field?.label.startsWith('Obs') && field.text.trim() === '';
      if (match && !quoted) {
        endField();
        field = { label, number: Number(match[2]), line, text: match[3] as string };
      } else if (field && !field.ended) {
        if (TRAILER.test(text) && field.text.endsWith('\n')) field.ended = true;
        else if (field.text.length + text.length <= MAX_RECORD_BYTES) field.text += `\n${text.trimEnd()}`;
        else {
          host.problem(field.line, `${TOO_LARGE}; the rest of it was skipped`);
          field.ended = true;
        }
      }
    },
    end() {
      endField();
      endRun();
      return episodes > 0;
    },
  };
}

/** `Search[query]`, `search(query)`, a name with an `Action Input`, a JSON object, or a bare command. */
function parseAction(action: string, input: string | undefined): RecordedCall {
  if (input !== undefined) return readCall(undefined, action, input);
  const named = /^([\p{L}\p{N}_.-]+)\s*(?:\[(.*)\]|\((.*)\))$/su.exec(action);
  if (named) return readCall(undefined, named[1], named[2] ?? named[3]);
  const blob = fieldsOf(unpack(action.replace(/^```\w*|```$/g, '')));
  if (blob.action) return readCall(undefined, blob.action, blob.action_input);
  const [verb = ''] = action.split(/\s/, 1);
  return readCall(undefined, verb, action.slice(verb.length).trim());
}
