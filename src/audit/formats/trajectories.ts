// Formats in which a run is a list of events or steps: ADK, ATIF and SWE-agent.
import type { Entry, Fields } from '../types.js';
import { listFormat } from './format.js';
import { geminiEntries } from './providers.js';
import {
  fieldsOf,
  listOf,
  plainEntry,
  readCall,
  readName,
  readProse,
  readRole,
  readText,
  readTokens,
  readWords,
} from './values.js';

/** The events of a session of Google's Agent Development Kit. */
export const adk = listFormat(
  'adk',
  (record) =>
    typeof record.author === 'string' &&
    ('invocationId' in record || 'invocation_id' in record || 'parts' in fieldsOf(record.content)),
  eventEntries,
);

function eventEntries(event: Fields): Entry[] {
  // A partial event is a piece of a streamed reply, which comes again whole.
  if (!event.content || event.partial || fieldsOf(event.options).partial) return [];
  const role = event.author === 'user' ? 'user' : 'assistant';
  const tokens = readTokens(event.usageMetadata ?? event.usage_metadata);
  return geminiEntries({ ...fieldsOf(event.content), role }).map((entry) =>
    entry.type === 'reply' ? { ...entry, tokens } : entry,
  );
}

/** The steps of a trajectory in the Agent Trajectory Interchange Format. */
export const atif = listFormat(
  'atif',
  (record) => 'step_id' in record && typeof record.source === 'string',
  atifEntries,
);

function atifEntries(step: Fields): Entry[] {
  // A copied step was taken in an earlier trajectory, and counts there.
  if (step.is_copied_context === true) return [{ type: 'context', text: readProse(step.message) }];
  const results = listOf(fieldsOf(step.observation).results).map(
    (result): Entry => ({
      type: 'result',
      id: readName(result.source_call_id),
      text: readText(result.content ?? result.subagent_trajectory_ref),
    }),
  );
  const calls = listOf(step.tool_calls).map((call) => readCall(call.tool_call_id, call.function_name, call.arguments));
  const role = readRole(step.source);
  if (role !== 'assistant' && calls.length === 0) return [...results, plainEntry(role, step.message)];
  const words = readWords(step.message, step.reasoning_content);
  return [{ type: 'reply', ...words, calls, tokens: readTokens(step.metrics) }, ...results];
}

const isSweStep = (record: Fields): boolean =>
  typeof record.action === 'string' && 'observation' in record && ('thought' in record || 'response' in record);

/** The steps of a SWE-agent trajectory. An action is a command line, and its first word names the tool. */
export const sweAgent = listFormat('swe-agent', isSweStep, sweEntries);

/** Older steps do not keep their prompt, so the first one is given the file's `history`, which holds the request. */
export function withHistory(items: unknown[], history: unknown): unknown[] {
  const [first] = listOf(items.slice(0, 1));
  return first && isSweStep(first) ? [{ history, ...first }, ...items.slice(1)] : items;
}

function sweEntries(step: Fields, isFirst: boolean): Entry[] {
  const request = isFirst ? readRequest(step) : [];
  const action = readText(step.action).trim();
  // The harness ends a run at a limit or an error with a step that has no action.
  if (action === '') return [...request, { type: 'context', text: readProse(step.thought) }];
  const [tool = ''] = action.split(/\s/, 1);
  return [
    ...request,
    { type: 'reply', ...readWords(step.thought), calls: [readCall(undefined, tool, action.slice(tool.length).trim())] },
    { type: 'result', text: readText(step.observation) },
  ];
}

/** The request is the user's last message before the first reply. Demonstrations come before it. */
function readRequest(step: Fields): Entry[] {
  const prompt = [step.history, step.query, step.messages].flatMap(listOf).filter((message) => !message.is_demo);
  const reply = prompt.findIndex(({ role }) => role === 'assistant');
  const request = prompt.slice(0, reply < 0 ? undefined : reply).findLast(({ role }) => role === 'user');
  return request ? [{ type: 'user', text: readProse(request.content) }] : [];
}
