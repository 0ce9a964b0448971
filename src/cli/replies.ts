// The replies that the flags of `resume` give to what a run waits for.

import { findLast } from '../core/base/chain.js';
import type { Json, JsonObject } from '../core/base/json.js';
import type { Reply } from '../core/contracts/requests.js';
import type { State } from '../core/log/state.js';
import { listPending } from '../core/log/waiting.js';
import { usage } from './failure.js';
import { quote } from './shell.js';

export interface ReplyFlags {
  approve?: string[];
  edit?: string[];
  reject?: string[];
  reason?: string;
  answer?: string[];
  result?: string[];
  error?: string[];
  say?: string;
  handBack?: boolean;
  by?: string;
}

export function readReplies(flags: ReplyFlags, state: State): Reply[] {
  return [...readDecisions(flags, state), ...readJobResults(flags, state), ...readStaffReplies(flags, state)];
}

function readStaffReplies({ say, handBack, by }: ReplyFlags, state: State): Reply[] {
  if (say === undefined && !handBack) return [];
  // The run itself judges a reply to a hand-over that has ended: a second hand-back is harmless, and words are refused.
  const id = findLast(state.calls.asked, ({ kind }) => kind === 'person')?.id;
  if (id === undefined) throw usage('This run was not handed over to a person. To write as its user, use --message.');
  return [...(say === undefined ? [] : [{ id, say, by }]), ...(handBack ? [{ id, handBack, by }] : [])];
}

/** Answers go to the questions in the order asked, unless one starts with a question's id and `=`. */
function readDecisions(
  { approve = [], edit, reject = [], answer = [], reason, by }: ReplyFlags,
  state: State,
): Reply[] {
  const pending = listPending(state);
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
    const { id: first, kind = 'question' } = pending[0] ?? {};
    const instead = {
      job: `--result ${first}=TEXT`,
      approval: `--approve ${first} or --reject ${first}`,
      person: '--say TEXT or --hand-back',
      question: '--message TEXT',
    }[kind];
    throw usage(`This run is not waiting for an answer. Use ${instead}.`);
  });
  return [
    ...[...new Set(approve)].map((id) => ({
      id,
      approved: true,
      by,
      args: edit && readEdits(edit, state, id),
      reason: reject.length > 0 ? undefined : reason,
    })),
    ...[...new Set(reject)].map((id) => ({ id, approved: false, by, reason })),
    ...answers,
  ];
}

function readEdits(texts: string[], state: State, id: string): JsonObject {
  const request = findLast(state.calls.asked, (asked) => asked.id === id);
  const edits = texts.map((text) => readEdit(text, request?.kind === 'approval' ? request.args : {}));
  const bad = texts.find((_text, place) => !edits[place]);
  if (bad !== undefined) throw usage(`--edit takes NAME=VALUE, such as amount=50; got ${quote(bad)}.`);
  return Object.fromEntries(edits.flatMap((fields) => Object.entries(fields ?? {})));
}

/** `--result` and `--error` take `ID=TEXT`. The id may be left out while one job is pending. */
function readJobResults({ by, ...flags }: ReplyFlags, state: State): Reply[] {
  const jobs = listPending(state).flatMap(({ id, kind }) => (kind === 'job' ? id : []));
  const read = (flag: string, given: string): { id: string; text: string } => {
    const [, named, text = ''] = /^((?:c\d+\.)*j\d+(?:-[\w-]+)?)=(.*)$/s.exec(given) ?? [];
    if (named !== undefined) return { id: named, text };
    if (jobs.length === 1) return { id: jobs[0] as string, text: given };
    if (jobs.length > 1) throw usage(`Several jobs are pending: ${jobs.join(', ')}. Use ${flag} ID=TEXT.`);
    const last = findLast(state.calls.asked, ({ kind }) => kind === 'job');
    throw usage(last ? `This run no longer waits for the job ${last.id}.` : 'This run is not waiting for a job.');
  };
  return [
    ...(flags.result ?? []).map((given) => read('--result', given)).map(({ id, text }) => ({ id, result: text, by })),
    ...(flags.error ?? []).map((given) => read('--error', given)).map(({ id, text }) => ({ id, error: text, by })),
  ];
}

/**
 * Reads `NAME=VALUE` as an edit of the arguments `shown`. Undefined if the text has another form.
 * The value is JSON where it can be, except that an argument which is text stays text, unless the value is `null`.
 */
export function readEdit(text: string, shown: JsonObject): JsonObject | undefined {
  const [, name, value] = /^([^=\s]+)\s*=\s*(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) return undefined;
  const parsed = readValue(value);
  const staysText = typeof shown[name] === 'string' && typeof parsed !== 'string' && parsed !== null;
  return { [name]: staysText ? value : parsed };
}

/** JSON where it can be, and otherwise the text. A whole number that JSON would round stays text too. */
export function readValue(text: string): Json {
  if (/^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text))) return text;
  try {
    return JSON.parse(text) as Json;
  } catch {
    return text;
  }
}
