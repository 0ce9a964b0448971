import type { TraceCall, TraceResult } from '../core/contracts/guard.js';
import { stateOfResult } from '../features/endings/facts/result-state.js';
import type { Value } from './arguments.js';
import { scan } from './scan.js';

// Many tools say how a call went only in words. These are known in English and Chinese.

/** Only the start of a result is read: that is where a failure is announced, and later text is usually content. */
export const HEAD_CHARS = 300;

/** JSON that is longer than this is taken for content, and is not parsed. */
const FAILURE_CHARS = 2000;

const FAILURE = new RegExp(
  [
    // Not "0 errors", "no error", `"error": null` or errors.ts.
    String.raw`(?<!\b(?:0|no|without) )(?:error|exception|\bfail(?:ed|ure))s?\b(?![./]\w|[\\"']*\s*[:=]\s*(?:null|none|false|0|""|\[\]))`,
    String.raw`\b(?:traceback|invalid|cannot|could not|unable to|denied|timed out|not found|no such|does not exist)\b`,
    String.raw`\b(?:forbidden|unauthori[sz]ed|too many requests|connection refused|service unavailable)\b`,
    String.raw`\bno (?:\w+ )?(?:results?|match(?:es)?|hits|found)\b`,
    String.raw`"(?:ok|success)": ?false|"(?:results|matches|hits)": ?\[\]`,
    // Not 无异常, 未发现错误, 0个错误 or 失败：0.
    String.raw`(?<!无|没有|未(?:发现|见)|\b0 ?[个条项]?)(?:错误|失败|异常|超时)(?![数：: ]*0(?!\d))`,
    '无效|无法|不存在|找不到|(?:未|没有)(?:找|查询?|搜索?)到|无结果|权限不足|无权限',
  ].join('|'),
  'i',
);
const BAD_EXIT = /\bexit(?:ed with)?[ _]?(?:code|status)\W{1,3}[1-9]/i;
/** Such as `[]` or `{"items": [], "total": 0}`. */
const EMPTY = /^\s*(?:\[\s*\]|\{\s*"\w+":\s*\[\](?:,\s*"\w+":\s*0)?\s*\})\s*$/;
const NULL = /^\s*(?:null|None)\s*$/;
const DONE = /\b(?:success(?:ful(?:ly)?)?|ha(?:s|ve) been \w+ed)\b|成功/i;
/** As a status, not as in "Running 3 tests". Not "pending" or "processing", which are as often the state of a record. */
const RUNNING =
  /(?:\b(?:is|still) |(?<!not )\b(?=[\w-]+(?: progress)?(?: ?[^\w\s]|\s*$)))(?:running|in[ _-]progress|queued)\b|(?:运行|进行|执行|排队)中/i;

/** Whether a call is marked as failed, reports a failure, or ran a command that exited badly. */
export function hasFailed({ ok, text }: TraceResult): boolean {
  if (ok === false || stateOfResult(text.slice(0, FAILURE_CHARS), null, true) === 'failed') return true;
  return BAD_EXIT.test(text.slice(0, HEAD_CHARS)) || BAD_EXIT.test(text.slice(-40));
}

/** Whether a result speaks of a failure. A write that is known to have gone through may well do so, and not be one. */
export function soundsFailed({ effect }: TraceCall, { ok, text }: TraceResult): boolean {
  return !(ok && effect !== undefined && effect !== 'read') && FAILURE.test(text.slice(0, HEAD_CHARS));
}

/** Whether a call found nothing. Many writes answer null, so that counts only for a known read. */
export function isEmpty({ effect }: TraceCall, { text }: TraceResult): boolean {
  if (text.length > HEAD_CHARS) return false;
  return effect === 'read' ? EMPTY.test(text) || NULL.test(text) : effect === undefined && EMPTY.test(text);
}

/** Whether a result opens by saying that something was done. */
export function saysDone({ text }: TraceResult): boolean {
  return DONE.test(text.slice(0, 80));
}

/** Whether a result is a short status of work that is still under way. */
export function saysRunning({ ok, text }: TraceResult): boolean {
  return ok !== false && text.length <= HEAD_CHARS && RUNNING.test(text) && !FAILURE.test(text);
}

const WORD = /\w+/g;

/** Equal for failures of up to `HEAD_CHARS` that differ only where they quote the call's own arguments, whole or by the word. */
export function hashResult(values: readonly Value[], { text }: TraceResult): number {
  const quoted = values.slice(0, 8).map((value) => String(value).slice(0, HEAD_CHARS));
  const words = new Set(quoted.join(' ').match(WORD));
  const rest = quoted.reduce((rest, value) => rest.replaceAll(value, ''), text);
  const unquoted = rest.replace(WORD, (word) => (words.has(word) ? '' : word));
  return scan(unquoted, true).digest;
}
