// A file's bytes are stored once in a run, in a `file_stored` event. Messages and results refer to it by its digest.

import { append, findLast } from '../base/chain.js';
import { HaltwiseError } from '../base/errors.js';
import type { EventBody, EventOf, RunEvent } from '../contracts/events.js';
import type { FilePart, FileRef, Part } from '../contracts/model.js';
import { filesIn } from '../contracts/parts.js';
import type { Files, State } from './state.js';

export function filesAfter({ files, turn }: State, event: RunEvent): Files {
  switch (event.type) {
    case 'file_stored':
      return { ...files, stored: append(files.stored, event) };
    case 'run_started':
      return withGiven(files, event);
    case 'user_message': {
      // The files of the history belong to the first turn.
      const beginsLaterTurn = !event.joins && turn.task !== '';
      return withGiven(beginsLaterTurn ? { ...files, ofTurn: [] } : files, event);
    }
    case 'input_received':
      // Without an answer it is a job's result, whose files are a tool's and not the user's.
      return event.answer === undefined ? files : withGiven(files, event);
    default:
      return files;
  }
}

function withGiven(files: Files, event: RunEvent): Files {
  const given = filesIn(partsIn(event));
  return given.length > 0 ? { ...files, ofTurn: [...files.ofTurn, ...given] } : files;
}

export function storedFile({ files }: State, digest: string): EventOf<'file_stored'> | undefined {
  return findLast(files.stored, ({ file }) => file.digest === digest);
}

export function withData(state: State, file: FileRef): FilePart {
  const data = storedFile(state, file.digest)?.data;
  if (data !== undefined) return { ...file, data };
  throw new HaltwiseError('STORE', `The log lacks the bytes of ${file.text}. Import the run again from an export.`);
}

/** An event as listeners, streams and routes give it: without a file's bytes, and without the arguments that `redact` hid. */
export function withoutBytes<Event extends EventBody>(event: Event): Event {
  const hide = <Call extends { real?: unknown }>({ real: _real, ...call }: Call): Omit<Call, 'real'> => call;
  if (event.type === 'model_replied' && event.calls.some(({ real }) => real))
    return { ...event, calls: event.calls.map(hide) };
  if (event.type === 'call_edited' || 'real' in event) return hide(event) as Event;
  if (event.type === 'input_received' && event.edited) return { ...event, edited: hide(event.edited) };
  if (event.type !== 'file_stored') return event;
  const { data: _data, ...rest } = event;
  return rest as Event;
}

/** Moves the bytes out of messages and results, into one event for each file that is new to the run. */
export function withFilesStored(state: State, bodies: readonly EventBody[]): readonly EventBody[] {
  if (!bodies.some((body) => partsIn(body).some(hasData))) return bodies;
  const added = new Set<string>();
  return bodies.flatMap((body) => {
    const stored: EventBody[] = [];
    const bare = withParts(body, (part) => {
      if (!hasData(part)) return part;
      const { data, ...file } = part;
      if (!added.has(file.digest) && !storedFile(state, file.digest)) stored.push({ type: 'file_stored', file, data });
      added.add(file.digest);
      return file;
    });
    return body.type === 'run_started' ? [bare, ...stored] : [...stored, bare];
  });
}

function hasData(part: Part): part is FilePart {
  return 'data' in part;
}

const NO_PARTS: readonly Part[] = [];

/** The parts of an event that may be files. */
function partsIn(body: EventBody): readonly Part[] {
  switch (body.type) {
    case 'run_started':
      return body.history?.flatMap(({ content }) => content) ?? NO_PARTS;
    case 'user_message':
    case 'message_queued':
    case 'input_received':
      return body.content ?? NO_PARTS;
    case 'call_finished':
    case 'call_corrected':
      return body.files ?? NO_PARTS;
    case 'hook_decided':
      return body.result?.files ?? NO_PARTS;
    default:
      return NO_PARTS;
  }
}

function withParts(body: EventBody, change: (part: Part) => Part): EventBody {
  switch (body.type) {
    case 'run_started':
      return { ...body, history: body.history?.map(({ role, content }) => ({ role, content: content.map(change) })) };
    case 'user_message':
    case 'message_queued':
    case 'input_received':
      return body.content ? { ...body, content: body.content.map(change) } : body;
    case 'call_finished':
    case 'call_corrected':
      return body.files ? { ...body, files: filesIn(body.files.map(change)) } : body;
    case 'hook_decided': {
      const { result } = body;
      return result?.files ? { ...body, result: { ...result, files: filesIn(result.files.map(change)) } } : body;
    }
    default:
      return body;
  }
}
