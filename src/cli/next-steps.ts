// How to go on with a run, as commands that work as printed.

import { isAbsolute } from 'node:path';
import type { Limits } from '../core/contracts/limits.js';
import type { Outcome } from '../core/contracts/outcome.js';
import { spentIn, totalBehind } from '../core/log/budget.js';
import type { State } from '../core/log/state.js';
import type { DriveFlags } from './flags.js';
import { withoutKeys } from './openapi.js';
import { nearby, programWords, quote, withoutSecrets } from './shell.js';
import type { Look } from './view/look.js';
import { findForm, listFields } from './view/request.js';

type Way = [purpose: string, words: string[]];

export interface Situation {
  outcome: Outcome;
  limits: Limits;
  /** Absent if the run could not be read. */
  state?: State;
  flags: DriveFlags;
  /** Also says how to go on with a run that is done, or was a conversation. */
  after?: 'nothing' | 'conversation';
}

export function nextStepLines(look: Look, situation: Situation): string[] {
  const { outcome, flags } = situation;
  const ways = waysOn(situation);
  if (ways.length === 0) return [];
  const command = (words: string[]): string => {
    const rest = [...words, ...flagWords(flags)];
    const { runId } = outcome;
    return [...programWords(), 'resume', ...(runId.startsWith('-') ? [...rest, '--', runId] : [runId, ...rest])]
      .map(quote)
      .join(' ');
  };
  const cleaned = (address: string | undefined): boolean =>
    address !== undefined && withoutSecrets(address) !== address;
  return [
    '',
    ...ways.flatMap(([purpose, words]) => [look.paint('dim', `${purpose}:`), `  ${command(words)}`]),
    ...(cleaned(flags.store)
      ? [look.paint('dim', "The store's password is left out: set PGPASSWORD, or put it back.")]
      : []),
    ...(cleaned(flags.baseUrl) ? [look.paint('dim', "A URL's query or password is left out: put it back.")] : []),
  ];
}

function waysOn({ outcome, limits, state, after }: Situation): Way[] {
  const { status, reason, pending } = outcome;
  const message: Way =
    after === 'conversation'
      ? ['To go on with this conversation', ['--chat']]
      : ['To tell it more', ['--message', 'YOUR MESSAGE']];
  if (status === 'waiting') {
    if (pending.some(({ kind }) => kind === 'person')) {
      return [
        ['To write to the user', ['--say', 'YOUR WORDS']],
        ['To hand back to the agent', ['--hand-back']],
      ];
    }
    if (pending.every(({ kind }) => kind === 'job')) {
      const asked = pending.find(findForm);
      const form = asked && findForm(asked);
      if (asked && form) {
        const blanks = Object.fromEntries(listFields(form).map(([name]) => [name, 'VALUE']));
        const isLink = form.kind === 'link';
        return [
          [
            isLink ? 'Once you have finished there' : 'To fill it in',
            ['--result', `${asked.id}=${JSON.stringify(isLink || blanks)}`],
          ],
          ['To decline', ['--result', `${asked.id}=false`]],
        ];
      }
      const give = (flag: string, text: string): string[] => pending.flatMap(({ id }) => [flag, `${id}=${text}`]);
      return [
        ["To give the job's result", give('--result', 'THE RESULT')],
        ['To say that it failed', give('--error', 'WHY')],
      ];
    }
    const answers = pending.flatMap(({ kind }) => (kind === 'question' ? ['--answer', 'YOUR ANSWER'] : []));
    const decide = (flag: string): string[] =>
      pending.flatMap(({ id, kind }) => (kind === 'approval' ? [flag, id] : []));
    if (decide('--approve').length === 0) return [['To answer', answers]];
    return [
      [
        pending.length === 1 ? 'To approve, with an optional --edit NAME=VALUE' : 'To approve',
        [...decide('--approve'), ...answers],
      ],
      ['To reject, with an optional --reason', [...decide('--reject'), ...answers]],
    ];
  }
  const total = state && totalBehind(state, reason.code);
  if (total) {
    const twice = 2 * Math.max(limits.total?.[total] ?? 0, spentIn(state.usage)[total]);
    const flag = total === 'tokens' ? '--max-total-tokens' : '--max-total-cost';
    return [
      ['To go on with a higher total', [flag, String(total === 'tokens' ? twice : Number(twice.toPrecision(3)))]],
    ];
  }
  if (status === 'done' || after === 'conversation') return after ? [message] : [];
  if (!reason.recoverable) return [];
  if (status !== 'stopped' || reason.code === 'aborted') return [['To carry on', []]];
  const higher = new Map([
    ['steps', ['--max-steps', String(limits.steps * 2)]],
    ['tool_calls', ['--max-tool-calls', String(limits.toolCalls * 2 || 10)]],
    ['time', ['--timeout', `${Math.ceil(limits.time / 500)}s`]],
    ['tokens', ['--max-tokens', String((limits.tokens ?? 0) * 2)]],
    ['cost', ['--max-cost', String((limits.costUsd ?? 0) * 2)]],
  ]).get(reason.code);
  if (higher) return [['To go on with a fresh, larger allowance', higher]];
  const again: Way = ['To try again with a fresh allowance', ['--max-steps', String(limits.steps)]];
  return ['failures', 'blocked'].includes(reason.code) ? [again, message] : [message];
}

function flagWords(flags: DriveFlags): string[] {
  const path = (given: string | undefined): string | undefined => (given && isAbsolute(given) ? nearby(given) : given);
  const api = withoutKeys(flags);
  const values: Record<string, string | string[] | boolean | undefined> = {
    '--agent': path(flags.agent),
    '--store': flags.store && withoutSecrets(flags.store),
    '--cwd': flags.cwd,
    '--model': flags.model,
    '--base-url': flags.baseUrl && withoutSecrets(flags.baseUrl),
    '--context-window': flags.contextWindow?.toString(),
    '--price': flags.price,
    '--reader': flags.reader,
    '--no-reader': flags.reader === false,
    '--mcp': path(flags.mcp),
    '--openapi': path(api.openapi),
    '--openapi-url': api.openapiUrl,
    '--openapi-header': api.openapiHeader,
    '--openapi-include': api.openapiInclude,
    '--check': flags.check,
    '--read-only': flags.readOnly,
    '--no-ask': flags.ask === false,
    '--allow': flags.allow,
    '--allow-network': flags.allowNetwork,
    '--env': flags.env,
    '--no-sandbox': flags.sandbox === false,
    '--yes': flags.yes,
  };
  return Object.entries(values).flatMap(([flag, value]) =>
    value === true ? [flag] : [value || []].flat().flatMap((each) => [flag, each]),
  );
}
