import { findLast, toArray } from '../../core/base/chain.js';
import type { JsonObject } from '../../core/base/json.js';
import { charsWithin, cut } from '../../core/base/text.js';
import type { FileRef } from '../../core/contracts/model.js';
import { fileId } from '../../core/contracts/parts.js';
import type { State } from '../../core/log/state.js';
import { fileNotShown } from '../../core/wording/files.js';
import { FAILURES } from '../../core/wording/results.js';
import { failed, type Result, runtimeResult } from '../calls/results.js';
import { filesFit, resultRoom } from './compaction.js';
import { callLine, morePages, newestLines, pastTheEnd, RECALL_FAILURES } from './wording.js';

const MOST_MATCHES = 20;

/** The `recall` tool: a page of an earlier result from the log, a file, or the calls that hold some text. */
export function recall(state: State, { call, offset, find }: JsonObject): Result {
  const wanted = typeof find === 'string' ? find.toLowerCase() : '';
  if (call === undefined || call === null || call === '') {
    const found = toArray(state.calls.observations).filter(({ args, result }) =>
      `${result.tool} ${JSON.stringify(args)} ${result.content}`.toLowerCase().includes(wanted),
    );
    const files = toArray(state.files.stored).filter(({ file }) => file.text.toLowerCase().includes(wanted));
    const lines = [
      ...files.slice(-MOST_MATCHES).map(({ file }) => file.text),
      ...found.slice(-MOST_MATCHES).map((seen) => callLine(seen)),
    ];
    return lines.length > 0
      ? runtimeResult(newestLines(lines, resultRoom(state)))
      : failed(RECALL_FAILURES.noSuchCall());
  }
  const file = findLast(state.files.stored, ({ file }) => fileId(file) === call)?.file;
  if (file) return withFiles(state, file.text, [file]);

  const id = /^\d+$/.test(String(call)) ? `c${call}` : String(call);
  const { content, files } = findLast(state.calls.observations, ({ result }) => result.call === id)?.result ?? {};
  if (content === undefined) return failed(RECALL_FAILURES.noSuchCall());
  let start = Math.max(0, Math.trunc(Number(offset)) || 0);
  if (wanted) {
    const match = content.toLowerCase().indexOf(wanted, start);
    if (match < 0) return failed(RECALL_FAILURES.notInResult(id));
    start = Math.max(start, match - 200);
  }
  if (start >= content.length) return failed(FAILURES.invalidArguments(pastTheEnd(content.length)));
  const end = start + Math.max(2, charsWithin(content.slice(start), resultRoom(state)));
  const page = cut(content, start, end);
  const text = end < content.length ? `${page}\n${morePages(id, end, content.length)}` : page;
  return files && start === 0 ? withFiles(state, text, files) : runtimeResult(text);
}

function withFiles(state: State, text: string, files: FileRef[]): Result {
  if (filesFit(state, files)) return { ...runtimeResult(text), files };
  return runtimeResult([text, ...files.map((file) => fileNotShown(file, 'size'))].join('\n'));
}
