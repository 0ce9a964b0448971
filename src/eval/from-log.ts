// The contents and the results in a log, in the form that a case holds them. Pure.
import { toArray } from '../core/base/chain.js';
import { signature, toJson } from '../core/base/json.js';
import type { Content, FileRef, InputPart, Part } from '../core/contracts/model.js';
import { filesIn, textOf } from '../core/contracts/parts.js';
import { parseFailure } from '../core/contracts/tool.js';
import { withData } from '../core/log/files.js';
import type { Observation, State } from '../core/log/state.js';
import { stateOf } from '../features/endings/facts/changes.js';
import type { RecordedCall } from './case.js';

/** `whole` is the state at the end of the log, which has the bytes of every file. */
export function contentOf(parts: readonly Part[], whole: State): Content {
  if (filesIn(parts).length === 0) return textOf(parts);
  return parts.map((part) => (part.type === 'file' ? fileOf(part, whole) : part));
}

function fileOf(file: FileRef, whole: State): InputPart {
  const { type, mediaType, name, data } = withData(whole, file);
  return { type, mediaType, name, data };
}

/** A result's text names each of its files, in the place where the tool put it. */
function partsOfResult(content: string, files: readonly FileRef[], whole: State): InputPart[] {
  const parts: InputPart[] = [];
  let rest = content;
  const addText = (text: string): unknown =>
    text.trim() && parts.push({ type: 'text', text: text.replace(/^\n|\n$/g, '') });
  for (const file of files) {
    const [before = '', ...after] = rest.split(file.text);
    addText(before);
    parts.push(fileOf(file, whole));
    rest = after.join(file.text);
  }
  addText(rest);
  return parts;
}

/** The calls of one run's own tools. A sub-agent's calls are in its own log. */
export function callsOf(state: State): RecordedCall[] {
  const asked = new Map(
    toArray(state.calls.asked)
      .flatMap((request) => (request.kind === 'approval' && !request.id.includes('.') ? [request] : []))
      .map(({ tool, args }) => [signature({ tool, args }), { tool, args, asked: true }]),
  );
  const notRun = new Map(asked);
  const calls = toArray(state.calls.observations).flatMap((seen): RecordedCall[] => {
    const { tool, index, attempts, code = '' } = seen.result;
    if (index === undefined || (attempts === 0 && !/^(NOT_AUTHORIZED|HOOK_)/.test(code))) return [];
    const key = signature({ tool, args: seen.ran ?? seen.args });
    // A sub-agent runs again in a replay, so its answer is not kept.
    if (seen.subAgent) return [];
    notRun.delete(key);
    return [{ tool, args: seen.args, ...(asked.has(key) && { asked: true }), ...resultOf(seen, state) }];
  });
  // Requests whose call never ran as it was asked are kept too, so that a person is asked again.
  return [...calls, ...notRun.values()];
}

function resultOf(seen: Observation, state: State): Pick<RecordedCall, 'result' | 'pending' | 'error' | 'handoff'> {
  const { ok, content, source, pending, files, handoff, code = 'FAILED' } = seen.result;
  if (handoff) return { handoff };
  if (ok && files) return { result: toJson(partsOfResult(content, files, state)), pending };
  // For a tool that returned nothing, the content is the runtime's own remark.
  if (ok) return { result: source === 'runtime' ? '' : content, pending };
  const { ok: _ok, ...error } = parseFailure(content) ?? { error_code: code, message: content };
  const isLost = stateOf(seen) === 'unknown' && source === 'runtime';
  return { error: isLost ? { ...error, error_code: 'OUTCOME_UNKNOWN', retryable: false } : error };
}
