// Turns a stored run into a case, in the form that users write.
import { toArray } from '../core/base/chain.js';
import { HaltwiseError } from '../core/base/errors.js';
import { type JsonObject, signature, toJson } from '../core/base/json.js';
import { oneLine } from '../core/base/text.js';
import type { EventOf, RunEvent } from '../core/contracts/events.js';
import type { Content, FileRef, InputPart, Part } from '../core/contracts/model.js';
import type { Pending } from '../core/contracts/outcome.js';
import { filesIn, taskOf, textOf } from '../core/contracts/parts.js';
import type { Store } from '../core/contracts/store.js';
import { parseFailure } from '../core/contracts/tool.js';
import { apply, fold } from '../core/log/apply.js';
import { withData } from '../core/log/files.js';
import { feedbackOn, INITIAL, type Observation, type State } from '../core/log/state.js';
import { listPending } from '../core/log/waiting.js';
import { turnsOf } from '../core/outcome/turns.js';
import { listChanges, stateOf } from '../features/endings/facts/changes.js';
import type { CaseReply, CaseTurn, RecordedCall } from './case.js';
import { escapePattern } from './match.js';

type Turn = Omit<CaseTurn, 'expect'> & { replies: CaseReply[]; expect?: object };
/** With the number of the run's turn that it begins or joins. */
type NumberedTurn = Turn & { number: number };
type Job = Extract<Pending, { kind: 'job' }>;

/** A run's log, its last state, and the runs of its sub-agents by id. */
interface Tree {
  events: readonly RunEvent[];
  whole: State;
  children: Map<string, Tree>;
}

/**
 * Each turn is expected to end as it did, with the same changes. The answer's words are left free. A turn that the user
 * disliked is the case's last, and is expected to go otherwise.
 */
export async function caseFromRun(store: Store, runId: string, name: string): Promise<JsonObject> {
  const tree = await readTree(store, runId);
  const { status } = tree.whole;
  if (status === 'running' || status === 'queued') {
    throw new HaltwiseError('CONFIG', `Run ${runId} is ${status}. Wait until it ends or waits.`);
  }
  if (tree.events.some((event) => event.type === 'model_replied' && event.direct)) {
    throw new HaltwiseError('CONFIG', `Run ${runId} is one direct call, with no model to test.`);
  }
  const { turns, verdicts, jobs } = rebuildConversation(tree);
  const disliked = turns.find(({ number }) => feedbackOn(tree.whole, number)?.good === false)?.number;
  if (disliked !== undefined) {
    turns.length = turns.findLastIndex(({ number }) => number === disliked) + 1;
    const { text = '', answer = '' } = turnsOf(tree.events)[disliked - 1] ?? {};
    (turns.at(-1) as Turn).expect = expectOtherwise(text, answer, feedbackOn(tree.whole, disliked)?.note);
  }
  const calls = runsIn(tree).flatMap(({ whole }) => listCalls(whole));
  for (const job of jobs.values()) keepAsJob(calls, job);
  const { context, owner, history } = tree.events[0] as EventOf<'run_started'>;
  const written = turns.map(({ replies, expect, number: _number, ...turn }) => ({
    ...turn,
    ...(replies.length > 0 && { replies }),
    expect,
  }));
  return toJson({
    name,
    context,
    owner,
    history: history
      ?.map(({ role, content }) => ({ role, content: rebuildContent(content, tree.whole) }))
      .filter(({ content }) => content),
    ...(written.length === 1 ? written[0] : { turns: written }),
    recorded: [...calls, ...[...verdicts].map(([check, passed]) => ({ check, passed }))],
  }) as JsonObject;
}

async function readTree(store: Store, runId: string): Promise<Tree> {
  const events = await store.read(runId);
  if (events.length === 0) {
    throw new HaltwiseError('RUN_NOT_FOUND', `The case needs the run ${runId}, which is not in this store. Import it.`);
  }
  const children = new Map<string, Tree>();
  for (const event of events) {
    if (event.type !== 'child_reported' || children.has(event.child.runId)) continue;
    children.set(event.child.runId, await readTree(store, event.child.runId));
  }
  return { events, whole: fold(events), children };
}

function runsIn(tree: Tree): Tree[] {
  return [tree, ...[...tree.children.values()].flatMap(runsIn)];
}

/**
 * `jobs` are those that still waited when a turn was over. Any other job is recorded as a call with its result, so it
 * needs no reply.
 */
function rebuildConversation({ events, whole, children }: Tree): {
  turns: NumberedTurn[];
  verdicts: Map<string, boolean>;
  jobs: Map<string, Job>;
} {
  const turns: NumberedTurn[] = [];
  const verdicts = new Map<string, boolean>();
  const jobs = new Map<string, Job>();
  const unseen = new Map(children);
  let waiting: Pending[] = [];
  const noteJobs = (): void => {
    for (const request of waiting) if (request.kind === 'job') jobs.set(request.id, request);
  };
  let state = INITIAL;
  for (const event of events) {
    const turn = turns.at(-1);
    // A message to a busy run is in the log twice: when it came, and when the model heard it.
    if (event.type === 'message_queued' || (event.type === 'user_message' && !event.joins && !event.wasQueued)) {
      noteJobs();
      turns.push({
        ...rebuildTurn(event, state, whole),
        number: state.tally.turn + Number(event.type === 'user_message'),
      });
    } else if (event.type === 'user_message' && !event.joins && turn) {
      turn.number = state.tally.turn + 1;
    } else if (event.type === 'person_said') {
      turn?.replies.push({ say: event.text, by: event.by });
    } else if (event.type === 'input_received' && turn) {
      const request = findRequest(event, whole);
      waiting = waiting.filter(({ id }) => id !== event.id);
      if (request?.kind === 'question' && event.content) {
        // An answer that holds files can only be sent as a message.
        turns.push({ task: rebuildContent(event.content, whole), replies: [], number: turn.number });
      } else if (request?.kind !== 'job' || jobs.has(event.id)) turn.replies.push(rebuildReply(event, whole));
    } else if (event.type === 'child_reported') {
      const child = unseen.get(event.child.runId);
      unseen.delete(event.child.runId);
      if (child) turn?.replies.push(...runsIn(child).flatMap(automaticApprovals));
    }
    state = apply(state, event);
    if (event.type === 'halted' && turn) [turn.expect, waiting] = [buildExpectation(state), listPending(state)];
    for (const goal of state.turn.goals) if (goal.check) verdicts.set(goal.check, goal.state === 'verified');
  }
  noteJobs();
  return { turns, verdicts, jobs };
}

function rebuildTurn(event: EventOf<'user_message' | 'message_queued'>, before: State, whole: State): Turn {
  const task = rebuildContent(event.content, whole);
  const isUnlisted =
    event.goals.length === 1 &&
    event.goals[0]?.bare &&
    !event.goals[0].check &&
    event.goals[0].text === taskOf(event.content);
  const goals = event.goals.map(({ text, check, bare }) => (check || bare ? { text, check, bare } : text));
  const keepsPending = listPending(before).some(({ kind }) => kind !== 'question');
  return {
    task,
    ...(!isUnlisted && goals.length > 0 && { goals }),
    ...(keepsPending && { keepPending: true }),
    replies: [],
  };
}

function findRequest({ id }: EventOf<'input_received'>, whole: State): Pending | undefined {
  return toArray(whole.calls.asked).find((asked) => asked.id === id);
}

function rebuildReply(event: EventOf<'input_received'>, whole: State): CaseReply {
  const { approved, answer, args, by, reason, result = '', content, error } = event;
  if (event.handBack) return { handBack: true, by };
  const request = findRequest(event, whole);
  if (!request || !('tool' in request)) return { answer };
  const fitting = { tool: request.tool, when: request.args };
  if (request.kind === 'approval')
    return { ...fitting, approved, args, by: by || undefined, reason: reason || undefined };
  if (error) return { ...fitting, error: { code: error.error_code, message: error.message, hint: error.next_hint } };
  return { ...fitting, result: content ? toJson(rebuildContent(content, whole)) : result };
}

/** A sub-agent's other replies went through its parent, and are in that log. */
function automaticApprovals({ events, whole }: Tree): CaseReply[] {
  return events.flatMap((event) => (event.type === 'input_received' && event.auto ? [rebuildReply(event, whole)] : []));
}

function keepAsJob(calls: RecordedCall[], { tool, args, info }: Job): void {
  const place = calls.findLastIndex((call) => signature({ args: {}, ...call }) === signature({ tool, args }));
  calls[place < 0 ? calls.length : place] = { tool, args, asked: calls[place]?.asked, job: info };
}

/** An ending that came from outside, such as an abort or an outage, is not one to expect again. */
function buildExpectation(state: State): object {
  const isOwn = state.status !== 'failed' && state.halt?.reason.code !== 'aborted';
  const changes = listChanges(state)
    .filter((change) => ['made', 'unknown', 'pending'].includes(change.state))
    .map(({ tool, args, state: became }) => ({ tool, args, ...(became !== 'made' && { state: became }) }));
  // A refusal is the right ending, and a stop for a fault must not pass for it.
  const reason = state.halt?.reason.code === 'declined' ? 'declined' : undefined;
  return { status: isOwn ? state.status : undefined, reason, changes };
}

/** A longer answer is left to the judge, since a regular expression has a limit on its size. */
const LONGEST_MATCHED = 10_000;

/** The same words fail at no cost, and a judge finds the same fault in other words. */
function expectOtherwise(text: string, answer: string, note: string | undefined): object {
  const judge = note
    ? `The answer gives no cause for this complaint, which a user made of an earlier answer: ${JSON.stringify(note)}`
    : `The answer differs in substance from this one, which a user disliked: ${JSON.stringify(oneLine(answer, 1000))}`;
  // The answer is matched whole, since a better one may repeat it and add what was missing.
  const words = text.trim();
  const isMatched = words !== '' && words.length <= LONGEST_MATCHED;
  return { text: isMatched ? { not: `/^${escapePattern(words)}$/` } : undefined, judge };
}

// The contents and the results in a log, in the form that a case holds them. Pure.

/** `whole` is the state at the end of the log, which has the bytes of every file. */
function rebuildContent(parts: readonly Part[], whole: State): Content {
  if (filesIn(parts).length === 0) return textOf(parts);
  return parts.map((part) => (part.type === 'file' ? rebuildFile(part, whole) : part));
}

function rebuildFile(file: FileRef, whole: State): InputPart {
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
    parts.push(rebuildFile(file, whole));
    rest = after.join(file.text);
  }
  addText(rest);
  return parts;
}

/** The calls of one run's own tools. A sub-agent's calls are in its own log. */
function listCalls(state: State): RecordedCall[] {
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
    return [{ tool, args: seen.args, ...(asked.has(key) && { asked: true }), ...rebuildResult(seen, state) }];
  });
  // Requests whose call never ran as it was asked are kept too, so that a person is asked again.
  return [...calls, ...notRun.values()];
}

function rebuildResult(
  seen: Observation,
  state: State,
): Pick<RecordedCall, 'result' | 'pending' | 'error' | 'handoff'> {
  const { ok, content, source, pending, files, handoff, code = 'FAILED' } = seen.result;
  if (handoff) return { handoff };
  if (ok && files) return { result: toJson(partsOfResult(content, files, state)), pending };
  // For a tool that returned nothing, the content is the runtime's own remark.
  if (ok) return { result: source === 'runtime' ? '' : content, pending };
  const { ok: _ok, ...error } = parseFailure(content) ?? { error_code: code, message: content };
  const isLost = stateOf(seen) === 'unknown' && source === 'runtime';
  return { error: isLost ? { ...error, error_code: 'OUTCOME_UNKNOWN', retryable: false } : error };
}
