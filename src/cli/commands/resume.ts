import { startStream } from '../../agent/stream.js';
import type { Agent } from '../../agent/types.js';
import type { Outcome } from '../../core/contracts/outcome.js';
import { fold } from '../../core/log/apply.js';
import type { State } from '../../core/log/state.js';
import { awaitedQuestion } from '../../core/log/waiting.js';
import { joinsTurn } from '../../features/mailbox/messages.js';
import { modelInEnvironment } from '../../models/resolve.js';
import { loadAgent } from '../agent-file.js';
import { assemble, collectGoals } from '../assemble.js';
import { conduct, setStage } from '../conduct.js';
import { usage } from '../failure.js';
import { type DriveFlags, pickLimits, workingFolder } from '../flags.js';
import { describe, readMessage, toContent } from '../input.js';
import { userName } from '../person.js';
import { recall } from '../remembered.js';
import { type ReplyFlags, readReplies } from '../replies.js';
import type { Request } from '../session.js';
import { quote } from '../shell.js';
import { findAddress, findHome, noSuchRun, openPlace } from '../store.js';
import { checkGoal, TERMINAL_AGENT } from '../terminal-agent.js';

export interface ResumeFlags extends DriveFlags, ReplyFlags {
  message?: string;
  keepPending?: boolean;
  chat?: boolean;
}

export async function resumeCommand(runId: string, typed: ResumeFlags): Promise<number> {
  checkTogether(typed);
  // Files alone are a message too.
  const sent = typed.message || typed.file ? await readMessage(typed.message ?? '', typed) : undefined;
  if (sent && !describe(sent)) throw usage('The message is empty.');
  const given = { ...typed, message: sent && describe(sent) };
  const limits = pickLimits(given);
  process.chdir(workingFolder(given));
  const stage = setStage(given);
  if (given.chat && !stage.person) throw usage('--chat needs a terminal. Without one, use --message.');
  const known = findAddress(given) === undefined ? recall(findHome(given), runId, given) : given;
  const own = known.agent === undefined ? undefined : await loadAgent(known.agent);
  const place = await openPlace(known, own, 'empty');
  try {
    const state = fold(await place.store.read(runId));
    if (state.seq === 0) throw noSuchRun(runId, place);
    const { lineage } = state.header;
    if (lineage) throw usage(`This is a sub-agent's run. Resume the run ${lineage.root}, which drives it.`);
    // Only the usual store keeps a run's flags.
    const wasReadOnly = !place.home && !known.readOnly && own !== undefined && hadOnlyReads(own, state);
    const flags = fitToRun(wasReadOnly ? { ...known, readOnly: true } : known, own, state);
    const { message, keepPending, chat = false } = flags;
    const replies = readReplies({ by: userName(), ...flags }, state);
    const assembly = await assemble(flags, own, place);
    const { agent, warnings } = assembly;
    if (wasReadOnly) warnings.push('This run had only tools that read, so it stays so. For changes, start a new run.');
    // What a `tools` function gives is meant to change, and it is not called before the run is resumed.
    const { tools = {} } = agent.options;
    const lost =
      typeof tools === 'function' ? [] : state.config.tools.filter(({ name, effect }) => effect && !tools[name]);
    if (lost.length > 0 && !flags.readOnly) {
      warnings.push(`The run no longer has these tools: ${lost.map(({ name }) => name).join(', ')}.`);
    }
    const goals = message === undefined || isReply(flags, state) ? undefined : collectGoals(message, flags);
    const content = sent && toContent(sent);
    const ended =
      (state.status === 'done' && !limits?.total) ||
      (state.status === 'stopped' && !limits && state.halt?.reason.code !== 'aborted');
    // With nothing to do, no model is loaded.
    const request: Request =
      ended && message === undefined && replies.length === 0
        ? () => startStream(() => agent.get(runId))
        : (drive) => agent.resumeStream(runId, { ...drive, limits, replies, message: content, keepPending, goals });
    const plan = { runId, flags, first: { request }, chat, unmoved: chat ? () => undefined : nothingToDo };
    return await conduct(stage, place, assembly, plan).finally(assembly.close);
  } finally {
    await place.store.close();
  }
}

function checkTogether(flags: ResumeFlags): void {
  const { approve, edit, reject, answer, result, error, reason, message, keepPending, goal, file } = flags;
  if ((message || file) && (result || error)) throw usage('--result and --error cannot go with --message or --file.');
  if ((message || file) && (flags.say || flags.handBack))
    throw usage("--message and --file are the user's, so they cannot go with --say or --hand-back.");
  const both = approve?.find((id) => reject?.includes(id));
  if (both) throw usage(`${both} cannot be both approved and rejected.`);
  if (file && (approve || reject || answer)) {
    throw usage('--file belongs to a message, so it cannot go with --approve, --reject or --answer. Use --message.');
  }
  if (message && (approve || reject || answer)) {
    throw usage('--message cancels what is pending, so it cannot go with --approve, --reject or --answer.');
  }
  if (edit && new Set(approve).size !== 1) throw usage('--edit goes with one --approve ID.');
  if (keepPending && !message && !file) throw usage('--keep-pending goes with --message TEXT.');
  if (reason && !approve && !reject) throw usage('--reason goes with --reject ID or --approve ID.');
  if (goal && !message && !file) throw usage('--goal belongs to a new turn. Add --message.');
}

/** Refuses to go on with another agent, model or check than the run had, unless the user named it. */
function fitToRun(flags: ResumeFlags, own: Agent | undefined, state: State): ResumeFlags {
  const { config, turn } = state;
  const { agent } = state.header;
  if (!own && agent !== TERMINAL_AGENT)
    throw usage(`This run belongs to the agent "${agent}". Name its file with --agent.`);
  const named = flags.model ?? own?.options.model ?? modelInEnvironment();
  if (named === undefined && !state.header.directCall && !/^(text:)?local\b/.test(config.model)) {
    throw usage(
      `This run used the model ${config.model}. Name it or another with --model, and --base-url if it had one.`,
    );
  }
  const checks = turn.goals.flatMap(({ check }) => check ?? []);
  const commands = checks.filter((check) => !own || turn.goals.some(({ text }) => text === checkGoal(check)));
  const missing = commands.find((check) => !flags.check?.includes(check));
  const keepsGoals =
    !flags.message || isReply(flags, state) || joinsTurn(state, flags.keepPending ?? false, Date.now());
  if (missing !== undefined && keepsGoals) {
    throw usage(`This run has a check that runs a command. To allow it, add --check ${quote(missing)}`);
  }
  const added = addedCheck(flags, state);
  if (added !== undefined && !flags.message && !flags.chat) {
    throw usage(`This run has no check ${quote(added)}. A new check belongs to a new turn: add --message.`);
  }
  const had = (name: string): boolean => config.tools.some((tool) => tool.name === name);
  return own
    ? flags
    : { ...flags, ...(!had('terminal') && { readOnly: true }), ...(config.unattended && { ask: false }) };
}

/** Whether the agent has tools that make changes, and the run had none. */
function hadOnlyReads({ options: { tools = {} } }: Agent, { config }: State): boolean {
  const changes = ({ effect = 'read' }: { effect?: unknown }): boolean => effect !== 'read';
  return typeof tools !== 'function' && Object.values(tools).some(changes) && !config.tools.some(changes);
}

function addedCheck({ check = [] }: ResumeFlags, { turn }: State): string | undefined {
  return check.find((command) => !turn.goals.some((goal) => goal.check === command));
}

/** A message answers a plain question, and the turn goes on with its goals, unless the user lists others. */
function isReply(flags: ResumeFlags, state: State): boolean {
  return awaitedQuestion(state) !== undefined && !flags.goal && !addedCheck(flags, state);
}

function nothingToDo({ status }: Outcome): string | undefined {
  if (status === 'running')
    return 'It is stored. Another process drives this run, and takes it up before its next step.';
  return status === 'waiting'
    ? undefined
    : `Nothing was resumed: this run ${status === 'done' ? 'was done' : 'had stopped'} already.`;
}
