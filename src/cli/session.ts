// Drives a run before the user's eyes: shows its steps, and puts its requests to the person, if one is there.

import type { Agent, RunStream } from '../agent/types.js';
import { codeOf, type ErrorCode, messageOf } from '../core/base/errors.js';
import type { ChildProgress, RunEvent } from '../core/contracts/events.js';
import type { Outcome } from '../core/contracts/outcome.js';
import type { DriveOptions, GoalOption, Reply } from '../core/contracts/requests.js';
import { fold } from '../core/log/apply.js';
import { INITIAL, type State } from '../core/log/state.js';
import { nextCall } from '../core/log/waiting.js';
import { buildOutcome } from '../core/outcome/report.js';
import type { Person } from './person.js';
import { accountLines, titleLine } from './view/account.js';
import type { Look } from './view/look.js';
import { findForm } from './view/request.js';
import type { Screen } from './view/screen.js';
import { createTimeline } from './view/timeline.js';

export interface Stage {
  look: Look;
  screen: Screen;
  person?: Person;
  /** The person may type a message while the run works. */
  steerable?: boolean;
}

export interface SessionOptions {
  autoApprove?: boolean;
  full?: boolean;
  /** The goals of a message that is typed while the run works. */
  goalsFor?(message: string): GoalOption[] | undefined;
  /** Called once, when the run is first written to. */
  onOpen?(runId: string): void;
}

export type Request = (options: DriveOptions) => RunStream;

export interface Session {
  /** Whether any request has changed the run. */
  readonly moved: boolean;
  /** The run as far as it has been shown. */
  readonly state: State;
  /** A message came as the run was ending, and the run has to be resumed to hear it. */
  readonly hasLateMessage: boolean;
  /** The person left while a request was before them, so it need not be shown again. */
  readonly leftAtPrompt: boolean;
  /** Goes on until the run ends, or waits for someone who is not there or has left. */
  drive(request: Request, signal: AbortSignal): Promise<Outcome>;
}

const REFUSED_REPLY: (ErrorCode | undefined)[] = ['BAD_REPLY', 'NOT_APPROVER', 'APPROVAL_EXPIRED'];

export function createSession(
  agent: Agent,
  { look, screen, person, steerable }: Stage,
  options: SessionOptions & { runId: string },
): Session {
  const { runId, autoApprove, full, goalsFor, onOpen } = options;
  const timeline = createTimeline(look, INITIAL, { full });
  let moved = false;
  let titled = false;
  let leftAtPrompt = false;
  let lastEnding: State | undefined;
  let hasLateMessage = false;

  async function show(event: RunEvent): Promise<void> {
    if (!moved) onOpen?.(runId);
    moved = true;
    // The run has a past, or another process has driven it since.
    if (event.seq !== timeline.state.seq + 1)
      timeline.state = fold((await agent.store.read(runId)).slice(0, event.seq - 1));
    const lines = timeline.add(event);
    if (event.type === 'halted') lastEnding = timeline.state;
    // A message that came during the answer begins the next turn at once.
    if (event.type === 'user_message' && event.wasQueued && lastEnding) {
      lines.unshift(...accountLines(look, lastEnding, buildOutcome(lastEnding)));
    }
    if (!titled && (lines.length > 0 || event.type === 'user_message' || event.type === 'halted')) {
      lines.unshift(titleLine(look, timeline.state));
      titled = true;
    }
    screen.print(lines);
    screen.busy(describeActivity(timeline.state));
  }

  /** Sends what the person types, in order, until the signal fires. */
  async function steer(signal: AbortSignal): Promise<void> {
    let sending = Promise.resolve();
    async function send(text: string): Promise<void> {
      try {
        const { status } = await agent.send(runId, text, { keepPending: true, goals: goalsFor?.(text) });
        hasLateMessage ||= status === 'queued';
      } catch (error) {
        screen.print(look.block('! ', `Not sent: ${text}\n${messageOf(error)}`, 'red'));
      }
    }
    await person?.listen(signal, {
      draft: screen.draft,
      send(text) {
        sending = sending.then(() => send(text));
      },
    });
    await sending;
  }

  async function follow(stream: RunStream): Promise<Outcome> {
    const ended = new AbortController();
    let steering: Promise<void> | undefined;
    hasLateMessage = false;
    try {
      for await (const item of stream) {
        if (item.type === 'delta' && item.kind === 'progress') showChild(screen, item);
        else if (item.type === 'delta') screen.stream(item.text);
        else if (item.type === 'retract') screen.busy(describeActivity(timeline.state));
        else await show(item);
        // Not before the run works: until then the embedded model may be asking whether to download itself.
        if (steerable && timeline.state.status === 'running') steering ??= steer(ended.signal);
      }
      return await stream.outcome;
    } finally {
      screen.busy(undefined);
      ended.abort();
      await steering;
    }
  }

  return {
    get moved() {
      return moved;
    },
    get hasLateMessage() {
      return hasLateMessage;
    },
    get leftAtPrompt() {
      return leftAtPrompt;
    },
    get state() {
      return timeline.state;
    },
    async drive(request, signal) {
      let outcome = await follow(request({ signal, autoApprove }));
      while (person && outcome.status === 'waiting' && !signal.aborted && !hasLateMessage) {
        // A job waits for its callback and a hand-over for staff, so neither is asked here.
        // One at a time: what is decided is stored at once, and what it changes shows in the next request.
        const pending =
          outcome.pending.find(({ kind }) => kind === 'approval' || kind === 'question') ??
          outcome.pending.find(findForm);
        const reply: Reply | undefined = pending && (await person.reply(pending, signal));
        leftAtPrompt = pending !== undefined && !reply;
        if (!reply) break;
        timeline.asked.add(reply.id);
        const resume = (replies: Reply[]): Promise<Outcome> =>
          follow(agent.resumeStream(runId, { replies, signal, autoApprove }));
        outcome = await resume([reply]).catch((error: unknown) => {
          if (!REFUSED_REPLY.includes(codeOf(error))) throw error;
          screen.print(look.block('! ', messageOf(error), 'red'));
          // The run passes over a request that has expired, and any other is put to the person again.
          return resume([]);
        });
      }
      return outcome;
    },
  };
}

/** A sub-agent's work is in the passing view only. Its own run keeps its steps. */
function showChild(screen: Screen, { tool, item }: ChildProgress, path = tool): void {
  if (item.type === 'delta' && item.kind === 'progress') showChild(screen, item, `${path} › ${item.tool}`);
  else if (item.type === 'delta') screen.stream(item.text);
  else if (item.type === 'model_replied')
    screen.busy(`Running ${[path, ...item.calls.slice(0, 1).map((call) => call.tool)].join(' › ')}`);
}

function describeActivity(state: State): string | undefined {
  if (state.status !== 'running') return undefined;
  const tool = nextCall(state)?.call.tool;
  if (tool === 'update_goals' || (tool === undefined && state.step?.answering)) return 'Checking';
  return tool === undefined ? 'Thinking' : `Running ${tool}`;
}
