// The results that the runtime gives a model in a tool's place.
import type { JsonObject } from '../base/json.js';
import { duration, oneLine } from '../base/text.js';
import type { CallResult } from '../contracts/events.js';
import type { Finding } from '../contracts/guard.js';
import type { Failure } from '../contracts/tool.js';

export function failure(code: string, message: string, hint?: string, retryable = false): Failure {
  return { ok: false, error_code: code, message, retryable, next_hint: hint ?? null };
}

export const FAILURES = {
  unknownTool: (name: string, tools: readonly string[], search?: string) =>
    failure(
      'UNKNOWN_TOOL',
      `There is no tool "${oneLine(name, 80)}".`,
      search
        ? tools.length > 0
          ? `Use the exact name of a tool that you found: ${tools.join(', ')}.`
          : `Find one with ${search}.`
        : tools.length > 0
          ? `Use one of: ${tools.join(', ')}.`
          : 'Answer without tools.',
    ),
  invalidArguments: (issues: string, schema?: JsonObject) =>
    failure(
      'INVALID_ARGUMENTS',
      issues,
      `Call it again with ${schema ? `arguments that fit ${oneLine(JSON.stringify(schema), 600)}` : 'the arguments put right'}.`,
    ),
  redactedValue: (placeholder: string) =>
    failure(
      'REDACTED_VALUE',
      `Not run: ${JSON.stringify(placeholder)} in the arguments stands for a value that is hidden from you. Writing it would replace the real value.`,
      'Change only the other parts, or tell the user that you cannot.',
    ),
  truncated: () =>
    failure(
      'REPLY_TRUNCATED',
      'Your reply was cut off by the length limit, so none of its calls ran.',
      'Make fewer or shorter calls.',
    ),
  withdrawn: (tool: string) =>
    failure(
      'TOOL_WITHDRAWN',
      `${tool} has failed too often in a row and was not run.`,
      'Go on with the rest of the task.',
    ),
  toolCallLimit: (limit: number) =>
    failure('TOOL_CALL_LIMIT', `Not run: all ${limit} tool calls are used.`, 'Answer with what you have.'),
  refused: (finding: Finding) =>
    failure(
      'CALL_REFUSED',
      `Not run. ${finding.message}`,
      'Do something different, or answer with what you have. Going on like this ends the run.',
    ),
  ending: () => failure('NOT_RUN', 'Not run: the run is ending.'),
  aborted: () =>
    failure(
      'ABORTED',
      'The run was interrupted before this call finished.',
      'Call it again if it is still needed.',
      true,
    ),
  cancelled: () => failure('CANCELLED', 'Cancelled: the user sent a new message instead.', 'Follow the new message.'),
  timeout: (ms: number) =>
    failure('TIMEOUT', `No result came within ${duration(ms)}.`, 'Try once more, or another way.', true),
  pollTimeout: (ms: number) =>
    failure(
      'POLL_TIMEOUT',
      `Not run: it is still pending after ${duration(ms)}.`,
      'Stop polling. Tell the user that it has not finished.',
    ),
  outcomeUnknown: (why: string) =>
    failure(
      'OUTCOME_UNKNOWN',
      `This may or may not have taken effect: ${why}`,
      "Check with a read before anything else. Calling this tool again needs a person's approval.",
    ),
  held: (call: string) =>
    failure(
      'CHANGE_HELD',
      `Not run: the outcome of the earlier change ${call} is unknown, and it may still be running.`,
      'Check on that change with a read, or tell the user. Call this again only if it is still right.',
    ),
  nobodyToAsk: () =>
    failure('UNKNOWN_TOOL', 'Nobody can be asked in this run.', 'Say what you would need. Do not invent an answer.'),
} satisfies Record<string, (...args: never[]) => Failure>;

export const INTERRUPTED = 'the run was interrupted while it ran.';
export const NO_RESULT = '(The call succeeded and returned nothing.)';
export const UNWRITABLE_RESULT = '(The call succeeded, but its result cannot be written as JSON.)';

export function lateResults(results: readonly CallResult[]): string {
  return results
    .map(
      ({ call, tool, ok, content }) =>
        `The outcome of your earlier call of ${tool} (${call}) is now known. It ${ok ? 'succeeded' : 'failed'}: ${oneLine(content, 2000)}`,
    )
    .join('\n');
}
