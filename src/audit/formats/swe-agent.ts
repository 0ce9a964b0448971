import type { Entry, Fields } from '../types.js';
import { listFormat } from './format.js';
import { callOf, listOf, proseOf, textOf, wordsOf } from './values.js';

const isStep = (record: Fields): boolean =>
  typeof record.action === 'string' && 'observation' in record && ('thought' in record || 'response' in record);

/** The steps of a SWE-agent trajectory. An action is a command line, and its first word names the tool. */
export const sweAgent = listFormat('swe-agent', isStep, stepEntries);

/** Older steps do not keep their prompt, so the first one is given the file's `history`, which holds the request. */
export function withHistory(items: unknown[], history: unknown): unknown[] {
  const [first] = listOf(items.slice(0, 1));
  return first && isStep(first) ? [{ history, ...first }, ...items.slice(1)] : items;
}

function stepEntries(step: Fields, isFirst: boolean): Entry[] {
  const request = isFirst ? requestOf(step) : [];
  const action = textOf(step.action).trim();
  // The harness ends a run at a limit or an error with a step that has no action.
  if (action === '') return [...request, { type: 'context', text: proseOf(step.thought) }];
  const [tool = ''] = action.split(/\s/, 1);
  return [
    ...request,
    { type: 'reply', ...wordsOf(step.thought), calls: [callOf(undefined, tool, action.slice(tool.length).trim())] },
    { type: 'result', text: textOf(step.observation) },
  ];
}

/** The request is the user's last message before the first reply. Demonstrations come before it. */
function requestOf(step: Fields): Entry[] {
  const prompt = [step.history, step.query, step.messages].flatMap(listOf).filter((message) => !message.is_demo);
  const reply = prompt.findIndex(({ role }) => role === 'assistant');
  const request = prompt.slice(0, reply < 0 ? undefined : reply).findLast(({ role }) => role === 'user');
  return request ? [{ type: 'user', text: proseOf(request.content) }] : [];
}
