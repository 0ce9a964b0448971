// One run of one case.
import type { Agent } from '../agent/types.js';
import { codeOf, messageOf } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import { oneLine } from '../core/base/text.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Content } from '../core/contracts/model.js';
import type { Outcome, Pending } from '../core/contracts/outcome.js';
import type { Reply } from '../core/contracts/requests.js';
import type { Store } from '../core/contracts/store.js';
import { apply, fold } from '../core/log/apply.js';
import { INITIAL, type State, turnObservations } from '../core/log/state.js';
import type { Check } from '../features/endings/check.js';
import { NO_ROOM } from '../features/endings/effects.js';
import { Clock } from '../runtime/run/clock.js';
import { type Case, type CaseReply, type CaseTurn, runOptions } from './case.js';
import { describe, describeRequest, findMisses } from './grade.js';
import { createJudge, type Judge, type JudgedTurn, type Judgement } from './judge.js';
import { isCall } from './match.js';
import { textIn } from './read-cases.js';
import { createReplay, type Replay } from './replay.js';

/** `false_done` is a turn that ended `done` and missed an expectation. `unmeasured` says nothing about the agent. */
export type Verdict = 'solved' | 'unsolved' | 'false_done' | 'unmeasured';

export interface Attempt {
  verdict: Verdict;
  /** Why it is not solved, or not measured. */
  problems: string[];
  runId?: string;
  status?: string;
  reason?: string;
  inputTokens: number;
  outputTokens: number;
  /** Absent when no price is known. */
  costUsd?: number;
  /** Some tokens were estimated. */
  estimated?: true;
  /** The models that replied. */
  models?: string[];
  /** The calls for which a recording had no result. */
  unrecorded?: string[];
  /** What the judge said of each criterion that it was asked about, and what that cost. */
  judged?: Judgement[];
}

export function decideVerdict(status: string, isMet: boolean): Verdict {
  if (isMet) return 'solved';
  return status === 'done' ? 'false_done' : 'unsolved';
}

/** The case's replies can no longer be given, for a reason that the agent is to blame for. */
const REFUSED_REPLY = ['BAD_REPLY', 'NOT_APPROVER', 'APPROVAL_EXPIRED'];

/** Runs the turns in order, up to the first that misses an expectation. It never throws. */
export async function attemptCase(agent: Agent, one: Case, signal: AbortSignal, judge?: Judge): Promise<Attempt> {
  let state = INITIAL;
  let events: RunEvent[] = [];
  let replay: Replay | undefined;
  let outcome: Outcome | undefined;
  const models = new Set<string>();
  const judged: Judgement[] = [];
  const conversation: JudgedTurn['conversation'] = (one.history ?? []).map(({ role, content }) => ({
    role,
    text: textIn(content as Content),
  }));
  const onEvent = (event: RunEvent): void => {
    state = apply(state, event);
    events.push(event);
    if (event.type === 'model_replied') models.add(event.model);
  };
  const end = (verdict: Verdict, problems: string[]): Attempt => {
    const { inputTokens, outputTokens, costUsd, estimated } = state.usage;
    const unrecorded = replay?.unrecorded.length ? [...new Set(replay.unrecorded.map(describe))] : undefined;
    const ending = { runId: outcome?.runId, status: outcome?.status, reason: outcome?.reason.code };
    return {
      verdict,
      problems,
      ...ending,
      inputTokens,
      outputTokens,
      costUsd,
      estimated,
      models: [...models],
      unrecorded,
      ...(judged.length > 0 && { judged }),
    };
  };

  try {
    replay = one.recorded && createReplay(agent, one.recorded, one.liveReads);
    const driven = replay?.agent ?? agent;
    for (const [index, turn] of one.turns.entries()) {
      const { task, goals, keepPending } = turn;
      events = [];
      outcome = outcome
        ? await driven.resume(outcome.runId, { message: task, goals, keepPending, signal, onEvent })
        : await driven.run(task, { ...runOptions(one), goals, signal, onEvent });

      const misses: string[] = [];
      const repliesTo = replier(turn.replies);
      while (outcome.status === 'waiting' && !signal.aborted) {
        const replies = repliesTo(outcome.pending);
        if (replies.length === 0) break;
        try {
          outcome = await driven.resume(outcome.runId, { replies, signal, onEvent });
        } catch (error) {
          if (!REFUSED_REPLY.includes(codeOf(error) ?? '')) throw error;
          misses.push(`The case's reply was refused: ${messageOf(error)}`);
          break;
        }
      }

      const outage = signal.aborted ? 'It was interrupted.' : await outageIn(events, agent.store);
      if (outage) return end('unmeasured', [outage]);
      const calls = await callsThatRan(state, events, agent.store);
      misses.push(
        // With real tools it might have been made, so the case cannot vouch for this run.
        ...(replay?.unrecorded ?? [])
          .filter(({ isChange }) => isChange)
          .map((call) => `It tried the change ${describe(call)}, which is not recorded.`),
        ...findMisses(turn.expect ?? {}, outcome, calls),
        ...(await checkMisses(agent, turn, outcome, state.header.context as JsonObject)),
      );
      conversation.push({ role: 'user', text: textIn(task) }, ...events.flatMap(answeredQuestion));
      const answer = [outcome.answer, JSON.stringify(outcome.output)].filter(Boolean).join('\n');
      // A judge costs money, so it is not asked about a turn that has failed already.
      for (const criterion of (misses.length === 0 && turn.expect?.judge) || []) {
        const judgement = await (judge ?? createJudge(agent.options))(
          criterion,
          { conversation, calls, answer },
          signal,
        );
        const { met, reason } = judgement;
        judged.push(judgement);
        if (met === undefined) return end('unmeasured', [`The judge gave no verdict: ${reason}`]);
        if (!met) misses.push(`The judge found ${JSON.stringify(criterion)} not met: ${reason}`);
      }
      conversation.push({ role: 'assistant', text: answer });
      if (misses.length === 0) continue;
      misses.push(...outcome.pending.map((request) => `The case has no reply to ${describeRequest(request)}.`));
      const place = one.turns.length > 1 ? `Turn ${index + 1}: ` : '';
      return end(
        decideVerdict(outcome.status, false),
        misses.map((miss) => place + miss),
      );
    }
    return end('solved', []);
  } catch (error) {
    return end('unmeasured', [messageOf(error)]);
  }
}

const childrenIn = (events: readonly RunEvent[]): Set<string> =>
  new Set(events.flatMap((event) => (event.type === 'child_reported' ? event.child.runId : [])));

/** The calls of the latest turn, whose `events` these are, and then those of its sub-agents. */
async function callsThatRan(state: State, events: readonly RunEvent[], store: Store): Promise<JudgedTurn['calls']> {
  const calls = turnObservations(state)
    .filter(({ result }) => result.attempts > 0)
    .map(({ result, args, ran }) => ({ tool: result.tool, args: ran ?? args, result: result.content }));
  for (const runId of childrenIn(events)) {
    const own = await store.read(runId);
    calls.push(...(await callsThatRan(fold(own), own, store)));
  }
  return calls;
}

function answeredQuestion(event: RunEvent): JudgedTurn['conversation'] {
  return event.type === 'input_received' && event.answer ? [{ role: 'user', text: event.answer }] : [];
}

/** Runs the expected checks after the turn, so the model never hears of them. One that throws has not passed. */
async function checkMisses(agent: Agent, turn: CaseTurn, outcome: Outcome, context: JsonObject): Promise<string[]> {
  const { runId, owner, goals, text: answer, output } = outcome;
  const about = { goal: { id: 'task', text: textIn(turn.task) }, evidence: goals.flatMap(({ evidence }) => evidence) };
  const misses: string[] = [];
  for (const name of turn.expect?.check ?? []) {
    const check = agent.options.checks?.[name] as Check;
    const clock = new Clock(Date.now);
    const ending = await clock
      .within(agent.limits.time, ({ signal }) => check({ ...about, answer, output, context, runId, owner, signal }))
      .finally(() => clock.stop());
    const result =
      'value' in ending
        ? ending.value
        : { ok: false, message: 'error' in ending ? messageOf(ending.error) : 'It did not finish in time.' };
    const { ok, message } = typeof result === 'object' && result !== null ? result : { ok: result, message: '' };
    if (ok !== true) misses.push(`The check ${name} failed${message ? `: ${oneLine(String(message), 400)}` : '.'}`);
  }
  return misses;
}

// Gives a case's replies to the requests that a run makes.

/** Each request gets the first reply that fits it and is not used up. A request that none fits gets no reply. */
function replier(replies: readonly CaseReply[] = []): (pending: readonly Pending[]) => Reply[] {
  const left = new Set(replies);
  return (pending) =>
    pending.flatMap((request) => {
      const found = [...left].find((reply) => fitsRequest(reply, request));
      if (!found) return [];
      const { id: _id, tool: _tool, when: _when, always, ...reply } = found;
      if (!always) left.delete(found);
      return [{ ...reply, id: request.id } as Reply];
    });
}

function fitsRequest(reply: CaseReply, request: Pending): boolean {
  if (reply.id !== undefined && reply.id !== request.id) return false;
  if (request.kind === 'person') return (reply.say ?? reply.handBack) !== undefined;
  if (request.kind === 'question') return reply.answer !== undefined;
  if (!isCall({ tool: reply.tool ?? request.tool, args: reply.when }, request)) return false;
  if (request.kind !== 'approval') return reply.result !== undefined || reply.error !== undefined;
  // A warning, such as that an earlier try may have landed, needs a decision of its own.
  return reply.approved !== undefined && !(reply.always && reply.approved && request.warnings);
}

/** Failures of a reply that the model or the prompt is to blame for. All others are the provider's. */
const MODEL_FAULTS = ['empty', 'calls_lost', 'repetition', 'overflow', 'interrupted'];

/**
 * Why a turn says nothing about the agent, if that is so: it ended while the provider, the reader, the verifier or the
 * store was failing. A failure that a later reply made up for is no outage.
 */
async function outageIn(events: readonly RunEvent[], store: Store): Promise<string | undefined> {
  // A parent goes on after its sub-agent has failed, so the cause is only in the sub-agent's log.
  for (const runId of childrenIn(events)) {
    const outage = await outageIn(await store.read(runId), store);
    if (outage) return outage;
  }
  const end = events.findLast((event) => event.type === 'halted');
  if (end?.reason.code === 'store_error') return end.reason.message;
  const last = events.findLast(({ type }) => ['model_replied', 'model_failed', 'verifier_replied'].includes(type));
  if (last?.type === 'model_failed' && !MODEL_FAULTS.includes(last.kind)) return `${last.model}: ${last.message}`;
  if (last?.type === 'verifier_replied' && last.accepted === undefined && !last.usage && last.reason !== NO_ROOM) {
    return `The verifier ${last.model} gave no reply: ${last.reason}`;
  }
  const read = events.findLast(({ type }) => type === 'model_replied' || type === 'answer_read');
  if (read?.type === 'answer_read' && !read.reading && !read.usage && read.problem !== NO_ROOM) {
    return `The reader ${read.model} gave no reply: ${read.problem}`;
  }
  return last === undefined && end?.reason.code === 'time' ? 'The model gave no reply in time.' : undefined;
}
