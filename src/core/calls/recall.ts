import { findLast, toArray } from '../base/chain.js';
import type { JsonObject } from '../base/json.js';
import { charsWithin, cut } from '../base/text.js';
import { resultRoom } from '../context/compaction.js';
import type { State } from '../log/state.js';
import { callLine, morePages, newestLines, pastTheEnd } from '../wording/context.js';
import { FAILURES } from '../wording/results.js';
import { failed, type Result, runtimeResult } from './results.js';

const MOST_MATCHES = 20;

/** The `recall` tool: a page of an earlier result from the log, or the calls that hold some text. */
export function recall(state: State, { call, offset, find }: JsonObject): Result {
  const wanted = typeof find === 'string' ? find.toLowerCase() : '';
  if (call === undefined || call === null || call === '') {
    const found = toArray(state.calls.observations).filter(({ args, result }) =>
      `${result.tool} ${JSON.stringify(args)} ${result.content}`.toLowerCase().includes(wanted),
    );
    if (found.length === 0) return failed(FAILURES.noSuchCall());
    return runtimeResult(
      newestLines(
        found.slice(-MOST_MATCHES).map((seen) => callLine(seen)),
        resultRoom(state),
      ),
    );
  }

  const id = /^\d+$/.test(String(call)) ? `c${call}` : String(call);
  const content = findLast(state.calls.observations, ({ result }) => result.call === id)?.result.content;
  if (content === undefined) return failed(FAILURES.noSuchCall());
  let start = Math.max(0, Math.trunc(Number(offset)) || 0);
  if (wanted) {
    const match = content.toLowerCase().indexOf(wanted, start);
    if (match < 0) return failed(FAILURES.notInResult(id));
    start = Math.max(start, match - 200);
  }
  if (start >= content.length) return failed(FAILURES.invalidArguments(pastTheEnd(content.length)));
  const end = start + Math.max(2, charsWithin(content.slice(start), resultRoom(state)));
  const page = cut(content, start, end);
  return runtimeResult(end < content.length ? `${page}\n${morePages(id, end, content.length)}` : page);
}
