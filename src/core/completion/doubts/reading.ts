import type { Json } from '../../base/json.js';
import { DECLINES, IN_PLACE, READING, SMALL_TALK } from '../../wording/patterns.js';
import { isActionVerb, isAllPurpose, type RequestedAction, requestedActions, type ToolName } from '../actions.js';
import type { Ending, EndingCall } from '../ending.js';
import { bothEnds, latinWords, ownProse, sentencesOf } from '../terms.js';

/** An ending, with what several rules need to know of it worked out once. */
export interface Reading extends Ending {
  /** The task and the user's replies. */
  request: string;
  isSmallTalk: boolean;
  /** The answer's own prose. It is empty for an answer in JSON. */
  prose: string;
  sentences: string[];
  /** The tools that change something. */
  writers: ToolName[];
  actions: RequestedAction[];
  changes: EndingCall[];
  made: EndingCall[];
}

export function readingOf(ending: Ending): Reading {
  const { task, replies = [], answer, calls } = ending;
  const tools = ending.tools ?? [...new Map(calls.map(({ tool, effect }) => [tool, { name: tool, effect }])).values()];
  const writers = tools.filter(({ name, effect }) => countsAsChange({ tool: name, effect }));
  const changes = calls.filter(countsAsChange);
  const prose = /^\s*[[{]\s*["{[][\s\S]*[\]}]\s*$/.test(answer) ? '' : ownProse(answer);
  const isWithdrawn = replies.some((reply) => DECLINES.test(reply));
  return {
    ...ending,
    request: bothEnds([task, ...replies].join('\n')),
    isSmallTalk: task.length < 80 && SMALL_TALK.test(task),
    prose,
    sentences: sentencesOf(prose),
    writers,
    actions: isWithdrawn ? [] : requestedActions(task, writers),
    changes,
    made: changes.filter(({ state }) => state === 'made'),
  };
}

export function countsAsChange({ tool, effect }: Pick<EndingCall, 'tool' | 'effect'>): boolean {
  if (effect) return effect !== 'read';
  const words = latinWords(tool);
  return (
    !words.some((word) => READING.includes(word)) &&
    words.slice(0, 2).some((word) => word !== 'order' && isActionVerb(word))
  );
}

/** Whether a call may have changed something, even if nothing says that it is a change. */
export function mayHaveActed(call: EndingCall): boolean {
  if (isInPlace(call)) return true;
  if (!['made', 'pending', 'unknown'].includes(call.state)) return false;
  if (call.effect) return call.effect !== 'read';
  return isAllPurpose({ name: call.tool }) || !latinWords(call.tool).some((word) => READING.includes(word));
}

/** The change did not run, because it had been made before. */
export function isInPlace(call: EndingCall): boolean {
  return call.state !== 'made' && countsAsChange(call) && IN_PLACE.test(call.text);
}

export function toolOf({ writers }: Reading, call: EndingCall): ToolName {
  return writers.find(({ name }) => name === call.tool) ?? { name: call.tool };
}

/** The short arguments that can name what a call acts on, by their path. Amounts and prose cannot. */
export function targetsOf(args: Json, path = ''): [path: string, value: string][] {
  if (typeof args === 'object' && args !== null) {
    return Object.entries(args).flatMap(([key, value]) => targetsOf(value, Array.isArray(args) ? path : key));
  }
  const isName = typeof args === 'string' && args !== '' && args.length <= 80 && args.split(' ').length <= 4;
  const isId = typeof args === 'number' && !/amount|cents|price|total|count|quantity|qty|line|limit/i.test(path);
  return isName || isId ? [[path, String(args)]] : [];
}
