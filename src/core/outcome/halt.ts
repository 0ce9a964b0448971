// The event that ends a run or makes it wait, and what it tells each of its two audiences.

import type { Json } from '../base/json.js';
import type { Cause, EventBody, EventOf } from '../contracts/events.js';
import type { EndStatus } from '../contracts/outcome.js';
import { withdrawnTools } from '../log/allowance.js';
import type { State } from '../log/state.js';
import { accountText, buildAccount, explain } from './account.js';
import { composeAnswer } from './answer.js';

const STATUS: Record<string, EndStatus> = {
  complete: 'done',
  approval: 'waiting',
  question: 'waiting',
  job: 'waiting',
  person: 'waiting',
  model_error: 'failed',
  store_error: 'failed',
  crashed: 'failed',
};

/** If a tool has been withdrawn, these reasons are reported as `failures`, which is their real cause. */
const AFTER_FAILURES = new Set(['incomplete', 'blocked', 'repeat', 'cycle', 'no_gain']);

/** The model's last words. `shown` is the part of them that the user may read. */
interface Words {
  text: string;
  shown: string;
  output?: Json;
}

export function buildHalt(
  state: State,
  given: Cause,
  { text, shown, output }: Words = { text: state.turn.draft, shown: state.turn.shown },
): Extract<EventBody, { type: 'halted' }> {
  const tools = withdrawnTools(state);
  const cause = tools.length > 0 && AFTER_FAILURES.has(given.code) ? { code: 'failures', tools } : given;
  const status = Object.hasOwn(STATUS, cause.code) ? (STATUS[cause.code] as EndStatus) : 'stopped';
  const { reason } = explain(state, cause);
  const said = status === 'waiting' && !state.calls.question ? '' : text;
  return {
    type: 'halted',
    status,
    reason,
    text: said,
    ...(output !== undefined && { output }),
    answer: composeAnswer(state, status, reason.code, shown),
    account: accountText(state, buildAccount(state, { status, reason, text: said })),
  };
}

/** The same halt, with the answer and the account that fit the state now. */
export function haltAgain(
  state: State,
  { status, reason, text, output, aborter }: EventOf<'halted'>,
  shown: string,
): Extract<EventBody, { type: 'halted' }> {
  const answer = composeAnswer(state, status, reason.code, shown);
  return {
    type: 'halted',
    status,
    reason,
    text,
    output,
    aborter,
    answer,
    account: accountText(state, buildAccount(state)),
  };
}

/** The answer and the account of a run that has halted. */
export function splitAnswer(state: State): { answer: string; account: string } {
  if (!state.halt) return { answer: '', account: '' };
  const { status, reason, text, answer, account = '', isBare } = state.halt;
  if (!isBare) return { answer, account };
  const isFalse = state.turn.doubts.some(
    ({ code, weak }) => !weak && ['claims_action', 'imitates_call'].includes(code),
  );
  return { answer: composeAnswer(state, status, reason.code, isFalse ? '' : text), account };
}
