// Turns a run's log into a case, in the form that users write. Pure.

import { toArray } from '../core/base/chain.js';
import { HaltwiseError } from '../core/base/errors.js';
import { canonical, type JsonObject, signature, toJson } from '../core/base/json.js';
import type { EventOf, RunEvent } from '../core/contracts/events.js';
import type { Content, FileRef, InputPart, Part } from '../core/contracts/model.js';
import { filesIn, taskOf, textOf } from '../core/contracts/parts.js';
import { parseFailure } from '../core/contracts/tool.js';
import { apply, fold } from '../core/log/apply.js';
import type { Observation } from '../core/log/calls.js';
import { withData } from '../core/log/files.js';
import { INITIAL, type State } from '../core/log/state.js';
import { changesOf, stateOf } from '../core/outcome/changes.js';
import type { CaseReply, CaseTurn, Recorded, RecordedCall } from './case.js';

type Turn = Omit<CaseTurn, 'expect'> & { replies: CaseReply[]; expect?: object };

/** Each turn is expected to end as it did, with the same changes. The answer's words are left free. */
export function caseFromRun(events: readonly RunEvent[], name: string): JsonObject {
  const turns: Turn[] = [];
  const verdicts = new Map<string, boolean>();
  const whole = fold(events);
  let state = INITIAL;
  for (const event of events) {
    const turn = turns.at(-1);
    // A message that joins a turn is in the log twice: when it came, and when the model heard it.
    if (event.type === 'message_queued' || (event.type === 'user_message' && !event.joins)) {
      turns.push(turnOf(event, state, whole));
    } else if (event.type === 'input_received' && event.content) {
      // An answer that holds files can only be sent as a message.
      turns.push({ task: contentOf(event.content, whole), replies: [] });
    } else if (event.type === 'input_received') {
      turn?.replies.push(replyOf(event, state));
      if (turn) turn.expect = undefined;
    }
    state = apply(state, event);
    if (event.type === 'halted' && turn) turn.expect = expectationOf(state);
    for (const goal of state.turn.goals) if (goal.check) verdicts.set(goal.check, goal.state === 'verified');
  }
  const last = turns.at(-1);
  if (!last || state.status === 'running' || state.status === 'queued') {
    throw new HaltwiseError('CONFIG', `Run ${state.header.runId} is ${state.status}. Wait until it ends or waits.`);
  }

  const { context, owner, history } = events[0] as EventOf<'run_started'>;
  const written = turns.map(({ replies, expect, ...turn }) => ({
    ...turn,
    ...(replies.length > 0 && { replies }),
    expect,
  }));
  const recorded: Recorded[] = [...callsOf(state), ...[...verdicts].map(([check, passed]) => ({ check, passed }))];
  return toJson({
    name,
    context,
    owner,
    history: history
      ?.map(({ role, content }) => ({ role, content: contentOf(content, whole) }))
      .filter(({ content }) => content),
    ...(written.length === 1 ? written[0] : { turns: written }),
    recorded,
  }) as JsonObject;
}

function turnOf(event: EventOf<'user_message' | 'message_queued'>, before: State, whole: State): Turn {
  const task = contentOf(event.content, whole);
  const isUnlisted =
    event.goals.length === 1 &&
    event.goals[0]?.bare &&
    !event.goals[0].check &&
    event.goals[0].text === taskOf(event.content);
  const goals = event.goals.map(({ text, check, bare }) => (check || bare ? { text, check, bare } : text));
  const keepsPending = before.calls.open.some(({ request, input }) => request?.kind === 'approval' && !input);
  return {
    task,
    ...(!isUnlisted && goals.length > 0 && { goals }),
    ...(keepsPending && { keepPending: true }),
    replies: [],
  };
}

/** `whole` is the state at the end of the log, which has the bytes of every file. */
function contentOf(parts: readonly Part[], whole: State): Content {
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

function replyOf({ id, approved, answer, args, by, reason }: EventOf<'input_received'>, before: State): CaseReply {
  const request = toArray(before.calls.asked).find((asked) => asked.id === id);
  if (request?.kind !== 'approval') return { answer };
  return { tool: request.tool, when: request.args, approved, args, by: by || undefined, reason: reason || undefined };
}

/** An ending that came from outside, such as an abort or an outage, is not one to expect again. */
function expectationOf(state: State): object {
  const isOwn = state.status !== 'failed' && state.halt?.reason.code !== 'aborted';
  const changes = changesOf(state)
    .filter((change) => ['made', 'unknown', 'pending'].includes(change.state))
    .map(({ tool, args, state: became }) => ({ tool, args, ...(became !== 'made' && { state: became }) }));
  return { status: isOwn ? state.status : undefined, changes };
}

function callsOf(state: State): RecordedCall[] {
  const asked = toArray(state.calls.asked).flatMap((request) => (request.kind === 'approval' ? [request] : []));
  const ran = toArray(state.calls.observations).filter(
    ({ result }) =>
      result.index !== undefined && (result.attempts > 0 || /^(NOT_AUTHORIZED|HOOK_)/.test(result.code ?? '')),
  );
  const unasked = new Map(asked.map(({ tool, args }) => [signature({ tool, args }), { tool, args, asked: true }]));
  const calls = ran.map((seen): RecordedCall => {
    const { tool } = seen.result;
    const args = seen.ran ?? seen.args;
    const wasAsked = asked.some((request) => request.tool === tool && canonical(request.args) === canonical(args));
    unasked.delete(signature({ tool, args }));
    return { tool, args: seen.args, ...(wasAsked && { asked: true }), ...resultOf(seen, state) };
  });
  // Requests whose call never ran as it was asked are kept too, so that a person is asked again.
  return [...calls, ...unasked.values()];
}

function resultOf(seen: Observation, state: State): Pick<RecordedCall, 'result' | 'pending' | 'error'> {
  const { ok, content, source, pending, files, code = 'FAILED' } = seen.result;
  if (ok && files) return { result: toJson(partsOfResult(content, files, state)), pending };
  // For a tool that returned nothing, the content is the runtime's own remark.
  if (ok) return { result: source === 'runtime' ? '' : content, pending };
  const { ok: _ok, ...error } = parseFailure(content) ?? { error_code: code, message: content };
  const isLost = stateOf(seen) === 'unknown' && source === 'runtime';
  return { error: isLost ? { ...error, error_code: 'OUTCOME_UNKNOWN', retryable: false } : error };
}
