import type { Outcome, RunStatus } from '../../core/contracts/outcome.js';
import type { State } from '../../core/log/state.js';
import { changeLines, doubtLines } from './changes.js';
import { dotted, usageLine } from './figures.js';
import { goalLines } from './goals.js';
import { wrap } from './layout.js';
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

/** The answer or what is awaited, then how the run ended, what it used, its goals, its changes and its doubts. */
export function accountLines(look: Look, outcome: Outcome, { requests = true } = {}): string[] {
  const { status, reason, answer, goals, output } = outcome;
  const yes = (fact: boolean): string => (fact ? 'yes' : 'no');
  const facts = dotted(
    `goal complete: ${yes(outcome.goalComplete)}`,
    `loop terminated: ${yes(outcome.loopTerminated)}`,
    `run completed: ${yes(outcome.runCompleted)}`,
  );
  const value = output === undefined || JSON.stringify(output) === answer ? '' : JSON.stringify(output, null, 2);
  const body =
    status === 'waiting'
      ? outcome.pending.map((request) => (requests ? requestLines(look, request).join('\n') : ''))
      : [answerText(look, answer), safe(value)];
  const title = inline(reason.code === status || status === 'done' ? status : `${status} (${reason.code})`);
  return [
    ...body.filter(Boolean).flatMap((text) => ['', text]),
    '',
    look.paint(STATUS_TONES[status], `■ ${title}`) + look.paint('dim', ` · ${usageLine(outcome.usage)}`),
    ...goals.flatMap((goal) => goalLines(look, goal)),
    ...changeLines(look, outcome),
    ...doubtLines(look, outcome),
    ...look.block('  ', facts, 'dim'),
  ];
}
