import { streamOf } from '../../agent/stream.js';
import type { Agent, Reply } from '../../agent/types.js';
import { findLast } from '../../core/base/chain.js';
import type { JsonObject } from '../../core/base/json.js';
import type { Outcome } from '../../core/contracts/outcome.js';
import { fold } from '../../core/log/apply.js';
import type { State } from '../../core/log/state.js';
import { awaitedQuestion, pendingOf } from '../../core/log/waiting.js';
import { joinsTurn } from '../../features/mailbox/messages.js';
import { modelInEnvironment } from '../../models/resolve.js';
import { loadAgent } from '../agent-file.js';
import { assemble, goalsOf } from '../assemble.js';
import { conduct, setStage } from '../conduct.js';
import { readEdit } from '../edits.js';
import { usage } from '../failure.js';
import { namesOf, readFiles, withFiles } from '../files.js';
import { type DriveFlags, limitsOf, workingFolder } from '../flags.js';
import { checkGoal, TERMINAL_AGENT } from '../instructions.js';
import { jobReplies } from '../job-replies.js';
import { userName } from '../person.js';
import { recall } from '../remembered.js';
import type { Request } from '../session.js';
import { quote } from '../shell.js';
import { addressOf, homeOf, noSuchRun, openPlace } from '../store.js';

export interface ResumeFlags extends DriveFlags {
  approve?: string[];
  edit?: string[];
  reject?: string[];
  reason?: string;
  answer?: string[];
  result?: string[];
  error?: string[];
  message?: string;
  keepPending?: boolean;
  chat?: boolean;
}

export async function resumeCommand(runId: string, typed: ResumeFlags): Promise<number> {
  const files = await readFiles(typed.file);
  // Files alone are a message too.
  const given = files.length > 0 ? { ...typed, message: typed.message || namesOf(files) } : typed;
  checkTogether(given);
  const limits = limitsOf(given);
  process.chdir(workingFolder(given));
  const stage = setStage(given);
  if (given.chat && !stage.person) throw usage('--chat needs a terminal. Without one, use --message.');
  const known = addressOf(given) === undefined ? recall(homeOf(given), runId, given) : given;
  const own = known.agent === undefined ? undefined : await loadAgent(known.agent);
  const place = await openPlace(known, own, 'empty');
  try {
    const state = fold(await place.store.read(runId));
    if (state.seq === 0) throw noSuchRun(runId, place);
    const { lineage } = state.header;
    if (lineage) throw usage(`This is a sub-agent's run. Resume the run ${lineage.root}, which drives it.`);
    const flags = fitToRun(known, own, state);
    const { message, keepPending, chat = false } = flags;
    const replies = [...repliesOf(flags, state), ...jobReplies(flags, state, flags.by ?? userName())];
    const assembly = await assemble(flags, own, place);
    const { agent, warnings } = assembly;
    // What a `tools` function gives is meant to change, and it is not called before the run is resumed.
    const { tools = {} } = agent.options;
    const lost =
      typeof tools === 'function' ? [] : state.config.tools.filter(({ name, effect }) => effect && !tools[name]);
    if (lost.length > 0 && !flags.readOnly) {
      warnings.push(`The run no longer has these tools: ${lost.map(({ name }) => name).join(', ')}.`);
    }
    const goals = message === undefined || isReply(flags, state) ? undefined : goalsOf(message, flags);
    const content = message === undefined ? undefined : withFiles(typed.message ?? '', files);
    const ended =
      (state.status === 'done' && !limits?.total) ||
      (state.status === 'stopped' && !limits && state.halt?.reason.code !== 'aborted');
    // With nothing to do, no model is loaded.
    const request: Request =
      ended && message === undefined && replies.length === 0
        ? () => streamOf(() => agent.get(runId))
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
  const both = approve?.find((id) => reject?.includes(id));
  if (both) throw usage(`${both} cannot be both approved and rejected.`);
  if (file && (approve || reject || answer)) {
    throw usage('--file belongs to a message, so it cannot go with --approve, --reject or --answer. Use --message.');
  }
  if (message && (approve || reject || answer)) {
    throw usage('--message cancels what is pending, so it cannot go with --approve, --reject or --answer.');
  }
  if (edit && new Set(approve).size !== 1) throw usage('--edit goes with one --approve ID.');
  if (keepPending && !message) throw usage('--keep-pending goes with --message TEXT.');
  if (reason && !approve && !reject) throw usage('--reason goes with --reject ID or --approve ID.');
  if (goal && !message) throw usage('--goal belongs to a new turn. Add --message.');
}

/** Refuses to go on with another agent, model or check than the run had, unless the user named it. */
function fitToRun(flags: ResumeFlags, own: Agent | undefined, state: State): ResumeFlags {
  const { config, turn } = state;
  const { agent } = state.header;
  if (!own && agent !== TERMINAL_AGENT)
    throw usage(`This run belongs to the agent "${agent}". Name its file with --agent.`);
  const named = flags.model ?? own?.options.model ?? modelInEnvironment();
  if (named === undefined && !/^(text:)?local\b/.test(config.model)) {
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
  // An older log shows --no-ask only by lacking ask_user. It is known by a `recall` that is always offered.
  const isOlder = config.tools.some(({ name, whenCut }) => name === 'recall' && !whenCut);
  const unattended = config.unattended || (isOlder && !had('ask_user'));
  return own ? flags : { ...flags, ...(!had('terminal') && { readOnly: true }), ...(unattended && { ask: false }) };
}

function addedCheck({ check = [] }: ResumeFlags, { turn }: State): string | undefined {
  return check.find((command) => !turn.goals.some((goal) => goal.check === command));
}

/** A message answers a plain question, and the turn goes on with its goals, unless the user lists others. */
function isReply(flags: ResumeFlags, state: State): boolean {
  return awaitedQuestion(state) !== undefined && !flags.goal && !addedCheck(flags, state);
}

/** Answers go to the questions in the order asked, unless one starts with a question's id and `=`. */
function repliesOf(
  { approve = [], edit, reject = [], answer = [], reason, by = userName() }: ResumeFlags,
  state: State,
): Reply[] {
  const pending = pendingOf(state);
  const questions = pending.filter(({ kind }) => kind === 'question').map(({ id }) => id);
  const question = [...approve, ...reject].find((id) => questions.includes(id));
  if (question) throw usage(`${question} is a question. Reply with --answer TEXT.`);
  const addressee = (text: string): string | undefined => questions.find((id) => text.startsWith(`${id}=`));
  const rest = questions.filter((id) => !answer.some((text) => addressee(text) === id));
  const answers = answer.map((text): Reply => {
    const named = addressee(text);
    const id = named ?? rest.shift();
    if (id !== undefined) return { id, answer: named ? text.slice(named.length + 1) : text, by };
    if (questions.length > 0)
      throw usage(`There are more answers than questions. The run asks ${questions.join(', ')}.`);
    const [{ id: first, kind } = { id: '', kind: undefined }] = pending;
    const instead =
      kind === 'job' ? `--result ${first}=TEXT` : kind ? `--approve ${first} or --reject ${first}` : '--message TEXT';
    throw usage(`This run is not waiting for an answer. Use ${instead}.`);
  });
  return [
    ...[...new Set(approve)].map((id) => ({
      id,
      approved: true,
      by,
      args: edit && editsOf(edit, state, id),
      reason: reject.length > 0 ? undefined : reason,
    })),
    ...[...new Set(reject)].map((id) => ({ id, approved: false, by, reason })),
    ...answers,
  ];
}

function editsOf(texts: string[], state: State, id: string): JsonObject {
  const request = findLast(state.calls.asked, (asked) => asked.id === id);
  const edits = texts.map((text) => readEdit(text, request?.kind === 'approval' ? request.args : {}));
  const bad = texts.find((_text, place) => !edits[place]);
  if (bad !== undefined) throw usage(`--edit takes NAME=VALUE, such as amount=50; got ${quote(bad)}.`);
  return Object.fromEntries(edits.flatMap((fields) => Object.entries(fields ?? {})));
}

function nothingToDo({ status }: Outcome): string | undefined {
  return status === 'waiting'
    ? undefined
    : `Nothing was resumed: this run ${status === 'done' ? 'was done' : 'had stopped'} already.`;
}
