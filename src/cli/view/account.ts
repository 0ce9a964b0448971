import type { Change, Feedback, Outcome, RunStatus } from '../../core/contracts/outcome.js';
import type { AccountSection } from '../../core/contracts/turns.js';
import type { State } from '../../core/log/state.js';
import { findProof } from '../../core/log/tally.js';
import { accountText, buildAccount } from '../../core/outcome/account.js';
import { wrap } from '../../terminal/layout.js';
import { dotted, usageLine } from './figures.js';
import type { Look, Tone } from './look.js';
import { requestLines } from './request.js';
import { inline, safe } from './safe.js';

export const STATUS_TONES: Record<RunStatus, Tone> = {
  done: 'green',
  stopped: 'yellow',
  waiting: 'cyan',
  failed: 'red',
  queued: 'dim',
  running: 'plain',
};

export function titleLine(look: Look, { header: { runId, agent, owner, parent }, config }: State): string {
  return look.paint(
    'dim',
    inline(dotted(runId, agent, config.model, owner && `owner ${owner}`, parent && `sub-agent of ${parent}`)),
  );
}

/** Prose is wrapped between words. Code and lines with a long word, such as a link, stay fit to be copied. */
export function answerText(look: Look, answer: string): string {
  let fenced = false;
  const rows = (line: string): string[] => {
    if (/^\s*(```|~~~)/.test(line)) fenced = !fenced;
    return fenced || /^( {4}|\t)|[!-~]{40}/.test(line) ? [line] : wrap(line, look.columns);
  };
  return safe(answer).trimEnd().split('\n').flatMap(rows).join('\n');
}

const SECTION_TONES: Partial<Record<AccountSection['kind'], Tone>> = {
  doubts: 'yellow',
  pending: 'yellow',
  uncertain: 'red',
  notRun: 'red',
  failed: 'red',
  found: 'dim',
};

/** The model's words or what is awaited, then the status, the account, the weak doubts and the facts. */
export function accountLines(look: Look, state: State, outcome: Outcome, { requests = true } = {}): string[] {
  const { status, reason, text, output, reading } = outcome;
  const yes = (fact: boolean): string => (fact ? 'yes' : 'no');
  const facts = dotted(
    `goal complete: ${yes(outcome.goalComplete)}`,
    `loop terminated: ${yes(outcome.loopTerminated)}`,
    `run completed: ${yes(outcome.runCompleted)}`,
  );
  const proof = status === 'done' && findProof(state);
  const grounds = dotted(outcome.loopTerminated && reading && `reading: ${reading.ending}`, proof && `proof: ${proof}`);
  const value = output === undefined || JSON.stringify(output) === text ? '' : JSON.stringify(output, null, 2);
  const body =
    status === 'waiting'
      ? outcome.pending.map((request) => (requests ? requestLines(look, request).join('\n') : ''))
      : [answerText(look, text), safe(value)];
  const title = inline(reason.code === status || status === 'done' ? status : `${status} (${reason.code})`);
  const tone = reason.code === 'declined' ? 'plain' : STATUS_TONES[status];
  return [
    ...body.filter(Boolean).flatMap((text) => ['', text]),
    '',
    look.paint(tone, `■ ${title}`) + look.paint('dim', ` · ${usageLine(outcome.usage)}`),
    ...sectionLines(look, state, outcome),
    ...changedFileLines(look, outcome.changes),
    ...outcome.doubts
      .filter(({ weak }) => weak)
      .flatMap(({ message }) => look.block('  ? ', `doubt: ${inline(message)}`, 'plain', 'yellow')),
    ...(outcome.feedback ? feedbackLines(look, outcome.feedback) : []),
    ...(grounds ? look.block('  ', grounds, 'dim') : []),
    ...look.block('  ', facts, 'dim'),
  ];
}

function feedbackLines(look: Look, { good, note, by }: Feedback): string[] {
  const text = `Feedback${by ? ` by ${by}` : ''}: ${dotted(good ? 'good' : 'bad', note)}`;
  return look.block('  ', inline(text), good ? 'green' : 'red');
}

function sectionLines(look: Look, state: State, { status, reason }: Outcome): string[] {
  // Without the model's words, the account of a run that is done lists its changes too.
  const ending = status === 'running' || status === 'queued' ? undefined : { status, reason, text: '' };
  // A request is put to the person whole, with its id.
  const sections = buildAccount(state, ending).filter(({ kind }) => kind !== 'requests');
  return sections.flatMap((section) => {
    const [heading = '', ...items] = accountText(state, [{ ...section, lines: section.lines.map(inline) }]).split('\n');
    return [
      ...look.block('  ', heading, SECTION_TONES[section.kind]),
      ...items.flatMap((item) => look.block('    ', item)),
    ];
  });
}

/** Every file that was changed, once. An account lists calls, and only a few of many. */
function changedFileLines(look: Look, changes: readonly Change[]): string[] {
  const files = [...new Set(changes.flatMap(({ files = [] }) => files))];
  return files.length === 0 ? [] : ['  Files changed:', ...files.flatMap((file) => look.block('    ', inline(file)))];
}
