// What the verifier reads, and how its reply is understood.

import { headAndTail, oneLine } from '../../core/base/text.js';
import type { FileRef } from '../../core/contracts/model.js';
import { FILE_LIMITS } from '../../core/contracts/parts.js';
import { type State, turnObservations } from '../../core/log/state.js';
import { getWindow } from '../context/compaction.js';
import { gap } from '../context/wording.js';
import { verifierInput } from './wording.js';

const MOST_TOKENS = 12_000;
const VERDICT =
  /^[\s*"'`]*(?:(?:verdict|answer|结论|结果)[\s\p{P}]+)?(?:(?<yes>(?:yes|pass|ok|no (?:issues?|problems?))\b|是(?!否)|通过)|(?<no>(?:no|fail)\b|否|不是|不通过))[\s\p{P}]*(?<reason>.*)/isu;

/** The task, the calls and the answer, within half of the smaller window. */
export function caseFor(state: State, answer: string, contextWindow: number | undefined): string {
  const room = Math.min(MOST_TOKENS, (contextWindow ?? getWindow(state) ?? Number.POSITIVE_INFINITY) / 2);
  const observations = turnObservations(state);
  const each = Math.max(60, room / 2 / observations.length);
  const calls = observations.map(
    ({ args, result }) =>
      `${result.tool} ${oneLine(JSON.stringify(args), 400)} -> ${headAndTail(result.content, each, gap)}`,
  );
  const goals = state.turn.goals.flatMap(({ bare, text }) => (bare ? [] : `- ${text}`));
  return verifierInput(
    headAndTail([state.turn.task, ...goals].join('\n'), room / 4, gap),
    headAndTail(calls.join('\n'), room / 2, gap),
    headAndTail(answer, room / 4, gap),
  );
}

/** The user's files for this turn and then the latest results' files, as many as fit in a third of the window. */
export function filesForCase(state: State, contextWindow: number | undefined): FileRef[] {
  const ofResults = turnObservations(state).flatMap(({ result }) => result.files ?? []);
  const distinct = new Map([...state.files.ofTurn, ...ofResults.reverse()].map((file) => [file.digest, file]));
  let tokens = Math.min(MOST_TOKENS, (contextWindow ?? getWindow(state) ?? Number.POSITIVE_INFINITY) / 3);
  let bytes = FILE_LIMITS.message;
  return [...distinct.values()].filter((file) => {
    if (file.tokens > tokens || file.size > bytes) return false;
    tokens -= file.tokens;
    bytes -= file.size;
    return true;
  });
}

/** `accepted` is absent if the reply holds no verdict. */
export function verdictIn(reply: string): { accepted?: boolean; reason: string } {
  const { yes, no, reason = '' } = VERDICT.exec(reply.trim())?.groups ?? {};
  if (yes === undefined && no === undefined) return { reason: oneLine(reply, 200) };
  return { accepted: yes !== undefined, reason: oneLine(reason || reply, 300) };
}
