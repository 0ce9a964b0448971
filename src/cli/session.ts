// Drives a run before the user's eyes: shows its steps, and puts its requests to the person, if one is there.
import type { Agent, DriveOptions, Reply, RunStream } from '../agent/types.js';
import { codeOf, type ErrorCode, messageOf } from '../core/base/errors.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Outcome } from '../core/contracts/outcome.js';
import { fold } from '../core/log/apply.js';
import { INITIAL, type State } from '../core/log/state.js';
import { nextCall } from '../core/log/waiting.js';
import type { Person } from './person.js';
import { titleLine } from './view/account.js';
import type { Look } from './view/look.js';
import type { Screen } from './view/screen.js';
import { createTimeline } from './view/timeline.js';

export interface Stage {
  look: Look;
  screen: Screen;
  person?: Person;
}

export interface SessionOptions {
  autoApprove?: boolean;
  full?: boolean;
  /** Called once, when the run is first written to. */
  onOpen?(runId: string): void;
}

export type Request = (options: DriveOptions) => RunStream;

export interface Session {
  /** Whether any request has changed the run. */
  readonly moved: boolean;
  /** The run as far as it has been shown. */
  readonly state: State;
  /** Goes on until the run ends, or waits for someone who is not there or has left. */
  drive(request: Request, signal: AbortSignal): Promise<Outcome>;
}

const REFUSED_REPLY: (ErrorCode | undefined)[] = ['BAD_REPLY', 'NOT_APPROVER', 'APPROVAL_EXPIRED'];

export function createSession(
  agent: Agent,
  { look, screen, person }: Stage,
  options: SessionOptions & { runId: string },
): Session {
  const { runId, autoApprove, full, onOpen } = options;
  const timeline = createTimeline(look, INITIAL, { full });
  let moved = false;
  let titled = false;

  async function show(event: RunEvent): Promise<void> {
    if (!moved) onOpen?.(runId);
    moved = true;
    // The run has a past, or another process has driven it since.
    if (event.seq !== timeline.state.seq + 1)
      timeline.state = fold((await agent.store.read(runId)).slice(0, event.seq - 1));
    const lines = timeline.add(event);
    if (!titled && (lines.length > 0 || event.type === 'user_message' || event.type === 'halted')) {
      lines.unshift(titleLine(look, timeline.state));
      titled = true;
    }
    screen.print(lines);
    screen.busy(activityOf(timeline.state));
  }

  async function follow(stream: RunStream): Promise<Outcome> {
    try {
      for await (const item of stream) {
        if (item.type === 'delta') screen.stream(item.text);
        else if (item.type === 'retract') screen.busy(activityOf(timeline.state));
        else await show(item);
      }
      return await stream.outcome;
    } finally {
      screen.busy(undefined);
    }
  }

  return {
    get moved() {
      return moved;
    },
    get state() {
      return timeline.state;
    },
    async drive(request, signal) {
      let outcome = await follow(request({ signal, autoApprove }));
      while (person && outcome.status === 'waiting' && !signal.aborted) {
        // One at a time: what is decided is stored at once, and what it changes shows in the next request.
        const pending = outcome.pending.find(({ kind }) => kind !== 'job');
        const reply: Reply | undefined = pending && (await person.reply(pending, signal));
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

function activityOf(state: State): string | undefined {
  if (state.status !== 'running') return undefined;
  const tool = nextCall(state)?.call.tool;
  if (tool === 'update_goals' || (tool === undefined && state.step?.answering)) return 'Checking';
  return tool === undefined ? 'Thinking' : `Running ${tool}`;
}
