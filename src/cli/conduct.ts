// What `run` and `resume` share: the terminal, the signals, the turns of a conversation and the ending.
import type { Agent } from '../agent/types.js';
import type { Outcome, RunStatus } from '../core/contracts/outcome.js';
import { fold } from '../core/log/apply.js';
import { type Assembly, collectGoals } from './assemble.js';
import type { DriveFlags } from './flags.js';
import { nextStepLines } from './next-steps.js';
import { printJson, reserveStdout } from './output.js';
import { isInBackground, LEAVE, personAt, userName } from './person.js';
import { remember } from './remembered.js';
import { createSession, type Request, type Session, type Stage } from './session.js';
import { catchInterrupts, exitBy, type Interrupts } from './signals.js';
import type { Place } from './store.js';
import { accountLines } from './view/account.js';
import { chooseLook, joined } from './view/look.js';
import { createScreen, makeWayFor } from './view/screen.js';

export interface Plan {
  runId: string;
  flags: DriveFlags;
  /** The first request, or a function that makes it from the first message that the person types. */
  first: { request: Request } | { ask(message: string): Request };
  /** Each answer is followed by a prompt for the next message. */
  chat: boolean;
  /** The message to show if the first request leaves the run as it was, or to another process. */
  unmoved(outcome: Outcome): string | undefined;
}

const EXIT_CODES: Record<RunStatus, number> = { done: 0, failed: 1, stopped: 3, waiting: 4, queued: 3, running: 3 };
/** How long an interrupted request may take to reach the run. Until then, it is loading a model or waiting its turn. */
const GRACE_MS = 500;

/** Call it before an agent file is loaded, since that may log. */
export function setStage({ json, by }: DriveFlags): Stage {
  if (json) reserveStdout();
  const output = json ? process.stderr : process.stdout;
  const look = chooseLook(output);
  const screen = createScreen(output, look);
  if (look.live) makeWayFor(screen, [process.stdout, process.stderr]);
  const present = process.stdin.isTTY && output.isTTY;
  if (!present) return { look, screen };
  const person = personAt(process.stdin, output, look, by ?? userName());
  return { look, screen, person, steerable: look.live && !isInBackground() };
}

export async function conduct(stage: Stage, place: Place, { agent, warnings }: Assembly, plan: Plan): Promise<number> {
  const { look, screen } = stage;
  const { runId, flags } = plan;
  const alarm = chooseLook(process.stderr);
  const session = createSession(agent, stage, {
    runId,
    autoApprove: flags.yes,
    full: flags.full,
    goalsFor: (message) => collectGoals(message, { check: flags.check }),
    onOpen() {
      if (place.home) remember(place.home, runId, flags);
      process.stderr.write(joined(warnings.flatMap((warning) => alarm.block('! ', warning, 'yellow'))));
    },
  });
  const outcome = await converse(agent, stage, session, catchInterrupts(), plan);
  if (!outcome) return 0;

  const unmoved = session.moved && outcome.status !== 'running' ? undefined : plan.unmoved(outcome);
  if (unmoved) screen.print(['', ...look.block('', unmoved, 'yellow')]);
  // A store that has just failed may not be readable either.
  const state = await agent.store.read(runId).then(fold, () => undefined);
  const limits = state?.config.limits ?? agent.limits;
  const after = plan.chat ? 'conversation' : unmoved ? 'nothing' : undefined;
  screen.print(nextStepLines(look, { outcome, limits, state, flags, after }));
  if (flags.json) await printJson(outcome);
  return EXIT_CODES[outcome.status];
}

/** Takes one turn, or turn after turn. Undefined if the person left before the first. */
export async function converse(
  agent: Agent,
  { look, screen, person }: Stage,
  session: Session,
  interrupts: Interrupts,
  { runId, flags, first, chat }: Plan,
): Promise<Outcome | undefined> {
  async function ask(request: (message: string) => Request): Promise<Request | undefined> {
    const message = await person?.message(interrupts.signal);
    return message === undefined || LEAVE.test(message) ? undefined : request(message);
  }
  const nextTurn =
    (message: string): Request =>
    (drive) =>
      agent.resumeStream(runId, { ...drive, message, goals: collectGoals(message, { check: flags.check }) });

  if (chat)
    screen.print(
      look.block('', 'Type a message, also while it works. Ctrl-C stops a turn; Ctrl-D or /exit leaves.', 'dim'),
    );
  let outcome: Outcome | undefined;
  let request = 'request' in first ? first.request : await ask(first.ask);
  while (request) {
    const { signal } = interrupts;
    const leave = (): unknown => setTimeout(() => session.moved || exitBy(signal.reason), GRACE_MS).unref();
    if (!session.moved) signal.addEventListener('abort', leave);
    outcome = await session.drive(request, signal);
    signal.removeEventListener('abort', leave);
    const state = session.moved ? session.state : await agent.store.read(runId).then(fold, () => session.state);
    screen.print(accountLines(look, state, outcome, { requests: !session.leftAtPrompt }));
    if (session.hasLateMessage && !signal.aborted) request = (drive) => agent.resumeStream(runId, drive);
    else request = chat && outcome.status !== 'waiting' && interrupts.rearm() ? await ask(nextTurn) : undefined;
  }
  return outcome;
}
